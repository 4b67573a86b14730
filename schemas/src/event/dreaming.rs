//! The events about policies: their revisions, the dreams that try them, and the choice among them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Limits, Seed};

/// A revision of a policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    /// Its name and the start of its text's hash.
    pub policy: String,
    /// The name that it shares with the revisions that differ only in their parameters' values.
    pub family: String,
    /// The revision that was current when this one was written.
    pub parent_policy: Option<String>,
    /// Who wrote it.
    pub author: Author,
    /// Its whole text, with its values as the header's defaults.
    pub sql: String,
}

/// Who wrote a policy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    /// It ships with dreamlog.
    Library,
    /// It was given on the command line.
    User,
    /// A dream drew its parameters.
    Search,
    /// The policy writer wrote it.
    Writer,
}

/// How the laps of a task's version have gone so far.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Standing {
    /// Their best score.
    pub record: Option<f64>,
    /// How many of them have ended since it rose.
    pub laps_stalled: u32,
}

/// How a candidate did in a dream's race.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// The revision.
    pub policy: String,
    /// Its parameters' values.
    pub params: BTreeMap<String, serde_json::Number>,
    /// Its mean under the dream's objective, unless it failed.
    pub value: Option<f64>,
    /// Its mean best.
    pub best: Option<f64>,
    /// Its mean attempts.
    pub probes: Option<f64>,
    /// Its mean rounds.
    pub rounds: Option<f64>,
    /// How many worlds it ran on before it dropped out.
    pub worlds: u32,
    /// Why it failed.
    pub error: Option<String>,
}

/// A dream ended. It shares a commit with its candidates.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Dream {
    /// The method and its version, which changes whenever a seed would dream differently.
    pub method: String,
    /// The run's seed.
    pub run_seed: Seed,
    /// The dream's own seed.
    pub seed: Seed,
    /// The recorded worlds that it drew from.
    pub pool: Vec<String>,
    /// How many attempts each imported one had then, since a later import may add to it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub imported: BTreeMap<String, u32>,
    /// What each episode could spend.
    #[serde(flatten)]
    pub limits: Limits,
    /// How many candidates it was asked to draw.
    pub candidates: u32,
    /// The policy that was current.
    pub incumbent: String,
    /// The winner of the race.
    pub policy: String,
    /// The winner against the incumbent on fresh worlds, unless they are one or either failed.
    pub confirmation: Option<Confirmation>,
    /// Why the incumbent failed.
    pub incumbent_error: Option<String>,
    /// Why the incumbent cannot stay, though it works.
    pub incumbent_fault: Option<String>,
    /// What it was asked for.
    #[serde(default)]
    pub aim: Aim,
    /// The writer's revisions that compiled, in order.
    #[serde(default)]
    pub written: Vec<String>,
    /// What the next lap should give under the winner and the incumbent, by their ids.
    #[serde(default)]
    pub forecasts: BTreeMap<String, Forecast>,
    /// How the lap before it did against its forecast.
    pub review: Option<Review>,
}

/// A paired comparison of two policies.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Confirmation {
    /// How many worlds both ran on.
    pub worlds: u32,
    /// The mean of the winner's value less the incumbent's; under `thrift`, of the incumbent's cost less the winner's.
    pub gain: f64,
    /// The lower end of the gain's 90% interval.
    pub low: f64,
    /// The upper end.
    pub high: f64,
    /// The interval that also allows for the luck of the recorded branches.
    pub doubt: Option<Doubt>,
}

/// The 90% interval of a gain over pools drawn again from the recorded branches.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    /// How many real branches there are.
    pub branches: u32,
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

/// The next lap's policy was chosen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// The choice.
    pub policy: String,
    /// The policy that was current.
    pub incumbent: String,
    /// Why, for people.
    pub reason: String,
    /// The winner against the incumbent.
    pub confirmation: Option<Confirmation>,
    /// What the next lap should give.
    pub forecast: Option<Forecast>,
}

impl Selection {
    /// The reason that marks one which no dream stands behind.
    pub const FIXED: &str = "kept: the policy is fixed";

    /// Whether the run was told never to change its policy.
    pub fn is_fixed(&self) -> bool {
        self.reason == Self::FIXED
    }
}

/// What a dream was asked for, beyond its pool, limits and seed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Aim {
    /// `best`, `thrift`, `paper`, `sweep` or a SQL expression.
    pub objective: String,
    /// Whether it ran on the recorded trees, and not on resampled ones.
    pub recorded: bool,
    /// The price of an attempt under `paper`, if one was given.
    pub beta1: Option<f64>,
    /// The reward for attempts a round under `paper`.
    pub beta2: f64,
    /// Whether `thrift` saves dollars, and not calls.
    pub saves_usd: bool,
    /// Under `thrift`, the policy whose expected best must be kept.
    pub anchor: Option<String>,
    /// Whether the next lap starts from the best program so far.
    pub from_best: bool,
    /// What the next lap's policy is told.
    pub standing: Standing,
    /// A family that may not win, because it kept falling short of its forecasts.
    pub barred: Option<String>,
}

/// What the next lap should give under one policy.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    /// Its expected best.
    pub best: f64,
    /// One lap in ten ends below this.
    pub low: f64,
    /// One lap in ten ends above this.
    pub high: f64,
    /// How far it is expected to raise the task's best.
    pub gain: f64,
    /// Its expected attempts.
    pub probes: f64,
    /// Its expected rounds.
    pub rounds: f64,
    /// What those attempts should cost.
    pub usd: f64,
    /// The share of its dreamt attempts that no recorded branch had made.
    pub borrowed: f64,
}

/// A lap's outcome beside its forecast.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Review {
    /// The lap's world.
    pub world: String,
    /// What was expected.
    pub forecast: Forecast,
    /// What it reached.
    pub best: Option<f64>,
    /// Its policy's family.
    pub family: String,
    /// How many laps of that family in a row have ended below `forecast.low`, this one included.
    pub short_laps: u32,
}
