//! The events that make up a world: its nodes, their measurements, and its end.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Making;
use crate::{Digest, Seed};

/// A node's program was evaluated, other than the once that gives most nodes their outcome.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// The node's world.
    pub world: String,
    /// The node.
    pub node: u32,
    /// Its program.
    pub blob: Digest,
    /// Why it was measured.
    pub reason: Reason,
    /// What it scored.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// How long it took.
    pub seconds: f64,
}

/// Why a program was measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The node's score is the mean of several of these.
    Repeat,
    /// It was its lap's best, which may have been luck.
    Confirm,
    /// It was among the best when the task changed.
    Rescore,
}

/// An attempt's outcome, or a root.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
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
    /// What else the evaluator said.
    #[serde(flatten)]
    pub details: Details,
    /// Its program. An attempt whose reply was unusable has none, and its children start from its parent's.
    pub blob: Option<Digest>,
    /// The revision that made it, or the model that was called if the task does not learn.
    pub model: Option<String>,
    /// How it was made.
    #[serde(flatten)]
    pub making: Making,
    /// In a lap with operators: whether it scored higher than its nearest ancestor that has a score.
    pub improved: Option<bool>,
    /// What the agent said of it.
    pub note: Option<String>,
    /// What its calls cost.
    pub usd: Option<f64>,
    /// How long its calls and its evaluations took.
    pub seconds: Option<f64>,
    /// For a root that is an earlier lap's best: that node's world and number.
    pub origin: Option<(String, u32)>,
    /// Its id in the file that it was imported from.
    pub name: Option<String>,
}

/// What an evaluator says beside the score.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// Words for the next attempt's prompt.
    pub feedback: Option<String>,
    /// Further results, as the evaluator gave them.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub metrics: Map<String, Value>,
    /// Results that no prompt may show.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub private: Map<String, Value>,
}

/// A score, or the reason that there is none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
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
    #[default]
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

    /// The same outcome with its score negated if `minimize`: from what users know to what is stored, or back.
    #[must_use]
    pub fn oriented(self, minimize: bool) -> Self {
        match self {
            Self::Ok { score } => Self::scored(if minimize { -score } else { score }),
            other => other,
        }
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

/// A world is complete, and can be replayed. An imported one has a further such event each time that it grows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct World {
    /// Its name.
    pub world: String,
    /// What `noise` is drawn from.
    pub seed: Seed,
    /// For an import, the hash of its nodes, by which a second import is recognised.
    pub digest: Option<Digest>,
}
