//! Everything that the log records. A field that is named like a column of [`crate::rows`] is stored
//! in that column and the others in `attrs`, so a field's name is part of the format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Digest, Limits, Seed};

/// One fact about a task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// The task's name.
    pub task: String,
    /// The lap that it belongs to, from 1. A dream before the first lap has 0, and an import none.
    pub lap: Option<u32>,
    /// What happened.
    #[serde(flatten)]
    pub body: Body,
}

/// The kinds of event, in the order in which a lap writes them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's type says what it is")]
pub enum Body {
    Task(Task),
    Policy(Policy),
    Lap(Lap),
    Pick(Pick),
    Call(Call),
    Node(Node),
    World(World),
    Candidate(Candidate),
    Dream(Dream),
    Selection(Selection),
}

/// A task was defined, or its definition changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// Whether stored scores are the negation of what its users see.
    pub minimize: bool,
    /// The folder that it was read from, unless it is a shipped task.
    pub folder: Option<String>,
}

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
}

/// A lap began. It is finished by its first [`Selection`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lap {
    /// The world that it records.
    pub world: String,
    /// The policy that it deploys.
    pub policy: String,
    /// The policy that the user named for the run, which a dream may since have replaced.
    pub given_policy: Option<String>,
    /// What it may spend.
    #[serde(flatten)]
    pub limits: Limits,
    /// The run's seed.
    pub run_seed: Seed,
    /// The world's seed, from which `noise` and the attempts' seeds descend.
    pub seed: Seed,
}

/// The policy decided on an attempt. Committed before the agent is called.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    /// The world that it adds to.
    pub world: String,
    /// The round, from 1.
    pub round: u32,
    /// The number that the attempt gets.
    pub node: u32,
    /// The node that it extends.
    pub parent: u32,
    /// The agent's seed.
    pub seed: Seed,
}

/// An agent was called. Committed before its program is evaluated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The world of the attempt.
    pub world: String,
    /// The attempt.
    pub node: u32,
    /// Who was called, such as `agent`.
    pub role: String,
    /// The model, or the name of a built-in agent.
    pub model: String,
    /// How it ended.
    pub status: CallStatus,
    /// The program that it made.
    pub blob: Option<Digest>,
    /// What it cost.
    #[serde(flatten)]
    pub usage: Usage,
    /// How long it took.
    pub seconds: Option<f64>,
}

/// How a call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    /// With a reply.
    Ok,
    /// The process died before a reply was logged, and the call was made again.
    Lost,
}

/// What a call cost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Tokens sent.
    pub input_tokens: u64,
    /// Tokens received.
    pub output_tokens: u64,
    /// US dollars.
    pub usd: f64,
}

/// An attempt's outcome, or a root.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Its tree.
    pub world: String,
    /// 0 for the root, then in order of creation.
    pub node: u32,
    /// The node that it extends.
    pub parent: Option<u32>,
    /// Its distance from the root.
    pub depth: u32,
    /// The round that made it: 0 for a lap's root, and unknown for an import.
    pub round: Option<u32>,
    /// How it scored.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Its program.
    pub blob: Option<Digest>,
    /// Its id in the file that it was imported from.
    pub name: Option<String>,
}

/// A score, or the reason that there is none.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    /// It was scored.
    Ok {
        /// Finite, and higher is better. [`Outcome::scored`] sees to the first.
        score: f64,
    },
    /// It has no score.
    Failed {
        /// One word, which policies can read.
        fail_class: String,
        /// What went wrong.
        error: Option<String>,
    },
    /// A root that was never scored.
    None,
}

impl Outcome {
    /// The class of a failure of which nothing is known.
    pub const UNKNOWN_CLASS: &str = "unknown";

    /// A score. NaN and the infinities are failures.
    pub fn scored(score: f64) -> Self {
        match score.is_finite() {
            true => Self::Ok { score },
            false => Self::failed("invalid", format!("the score is {score}")),
        }
    }

    /// A failure with its explanation.
    pub fn failed(class: &str, error: impl Into<String>) -> Self {
        Self::Failed { fail_class: class.into(), error: Some(error.into()) }
    }

    /// The score, if there is one.
    pub fn score(&self) -> Option<f64> {
        match self {
            Self::Ok { score } => Some(*score),
            _ => None,
        }
    }

    /// The class of a failure.
    pub fn fail_class(&self) -> Option<&str> {
        match self {
            Self::Failed { fail_class, .. } => Some(fail_class),
            _ => None,
        }
    }
}

/// A world is complete, and can be replayed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct World {
    /// Its name.
    pub world: String,
    /// What `noise` is drawn from.
    pub seed: Seed,
    /// For an import, the hash of its nodes, by which a second import is recognised.
    pub digest: Option<Digest>,
}

/// How a candidate did in a dream's race.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// The revision.
    pub policy: String,
    /// Its parameters' values.
    pub params: BTreeMap<String, serde_json::Number>,
    /// Its mean best, unless it failed.
    pub value: Option<f64>,
    /// How many worlds it ran on before it dropped out.
    pub worlds: u32,
    /// Why it failed.
    pub error: Option<String>,
}

/// A dream ended. It shares a commit with its candidates.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dream {
    /// The method and its version, which changes whenever a seed would dream differently.
    pub method: String,
    /// The run's seed.
    pub run_seed: Seed,
    /// The dream's own seed.
    pub seed: Seed,
    /// The recorded worlds that it drew from.
    pub pool: Vec<String>,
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
}

/// A paired comparison of two policies.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Confirmation {
    /// How many worlds both ran on.
    pub worlds: u32,
    /// The mean of the winner's best less the incumbent's.
    pub gain: f64,
    /// The lower end of the gain's 90% interval.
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
}
