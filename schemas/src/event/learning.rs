//! The events about models: their revisions, the attempts that taught them, their trials, and a judge's verdicts.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Details, Outcome};
use crate::{Digest, Seed};

/// A revision of the agent's model. It shares a commit with its examples, and with the call that made it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// `model-` and its number in the task, from 0.
    pub model: String,
    /// The revision that it was trained from.
    pub parent_model: Option<String>,
    /// How it came about.
    pub role: ModelRole,
    /// The setting that made it, with its value.
    pub source: Option<String>,
    /// What a server calls it.
    pub name: Option<String>,
    /// The list of its files.
    pub blob: Digest,
    /// Their size.
    pub bytes: u64,
    /// What it was trained on.
    pub dataset: Option<Dataset>,
    /// Its trainer's seed, from which those of its trial descend.
    pub seed: Seed,
    /// What its trainer said of it.
    pub note: Option<String>,
    /// What else its trainer reported.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub metrics: Map<String, Value>,
    /// What the training cost.
    pub usd: Option<f64>,
    /// How long it took.
    pub seconds: Option<f64>,
}

/// How a revision came about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelRole {
    /// It has no parent, and is deployed with no trial.
    Start,
    /// `learn.command` made it.
    Learnt,
    /// `learn.distil` made it. It is never deployed.
    Distilled,
}

/// How a revision's examples were chosen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dataset {
    /// The SQL.
    pub query: String,
    /// Which of its rows were kept.
    pub filter: Filter,
    /// The least score of a success, as stored, if one was set.
    pub min_score: Option<f64>,
    /// The judge whose verdicts it went by.
    pub judge: Option<String>,
    /// How many rows were kept.
    pub examples: u32,
    /// The list of a folder that has those rows as `dataset.parquet`.
    pub table: Digest,
}

/// Which attempts are learnt from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    /// The successes, by the evaluator's score.
    Score,
    /// Those that the judge takes for successes.
    Judge,
    /// All.
    None,
}

/// A row of a revision's dataset.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Example {
    /// The revision.
    pub model: String,
    /// The row's number, from 0.
    pub place: u32,
    /// The attempt's world.
    pub world: String,
    /// The attempt.
    pub node: u32,
    /// Its program.
    pub blob: Option<Digest>,
}

/// An attempt that tests a revision. It is no node: no policy, dream or dataset sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// The revision that is on trial.
    pub model: String,
    /// Whether that revision made the attempt, or its parent.
    pub arm: Arm,
    /// What its calls are logged under: see [`Arm::world`].
    pub world: String,
    /// The number of its pair, from 1.
    pub node: u32,
    /// The agent's seed, which both attempts of a pair have.
    pub seed: Seed,
    /// How it scored.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// What else the evaluator said.
    #[serde(flatten)]
    pub details: Details,
    /// Whether the score filter would keep it.
    pub success: bool,
    /// Its program.
    pub blob: Option<Digest>,
    /// How long the agent took.
    pub seconds: Option<f64>,
}

/// A side of a trial.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arm {
    /// The revision that is on trial.
    New,
    /// Its parent.
    Old,
}

impl Arm {
    /// The name of this side of the trial of `model`.
    pub fn world(self, model: &str) -> String {
        format!("trial/{model}/{}", if self == Self::New { "new" } else { "old" })
    }
}

/// The learn stage of a lap ended, or a distillation did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lesson {
    /// The revision that it made, if any.
    pub model: Option<String>,
    /// Whether the next lap uses that revision.
    pub deployed: bool,
    /// Why, for people.
    pub reason: String,
    /// The revision against its parent, if it had a trial.
    pub comparison: Option<Comparison>,
}

/// A paired comparison of two revisions. A failure loses to any score.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Comparison {
    /// How many seeds both were given.
    pub pairs: u32,
    /// On how many the new one scored higher.
    pub wins: u32,
    /// On how many it scored lower.
    pub losses: u32,
    /// The chance of so few wins among those that were not ties, were the two as good as each other.
    pub p_value: f64,
}

/// What a judge made of an attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// The attempt's world.
    pub world: String,
    /// The attempt.
    pub node: u32,
    /// The start of the hash of all that defines the judge.
    pub judge: String,
    /// The judge's model, or its command's name.
    pub model: String,
    /// Its answer, unless it gave none that could be read.
    pub success: Option<bool>,
    /// What it said, or why there is no answer.
    pub reason: Option<String>,
    /// Whether the attempt is a success by its score, which the judge never saw.
    pub truth: bool,
}

impl Verdict {
    /// What the calls of `judge` about the attempts of `world` are logged under.
    pub fn calls_world(judge: &str, world: &str) -> String {
        format!("judge/{judge}/{world}")
    }

    /// The blob of a judge's call that answers `success`.
    pub fn answer(success: bool) -> &'static str {
        if success { "yes" } else { "no" }
    }
}
