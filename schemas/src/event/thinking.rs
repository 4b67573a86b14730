//! The operators that make attempts, and what a lap needs in order to choose among them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Digest;

/// A way to make an attempt from an earlier one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operator {
    /// Change it a little. This is what an attempt does unless it is told otherwise.
    #[default]
    Vary,
    /// Keep its principle, and drop particulars.
    Abstract,
    /// Bring in what worked elsewhere.
    Transfer,
    /// Replace one part with another kind.
    Substitute,
    /// Take it apart, and work on one part.
    Decompose,
    /// Join it with another attempt.
    Combine,
    /// Change the order of its parts.
    Permute,
    /// Change its magnitudes.
    Rescale,
}

impl Operator {
    /// In the order of their numbers.
    pub const ALL: [Self; 8] = {
        use Operator::*;
        [Vary, Abstract, Transfer, Substitute, Decompose, Combine, Permute, Rescale]
    };

    const NAMES: [&str; 8] =
        ["vary", "abstract", "transfer", "substitute", "decompose", "combine", "permute", "rescale"];

    /// Its name in the log, in settings and in policies.
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// The one of this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|operator| operator.name().eq_ignore_ascii_case(name))
    }

    /// Whether it is the usual one, which the log leaves unsaid.
    pub fn is_usual(&self) -> bool {
        *self == Self::Vary
    }
}

/// A node of any task, as the second parent of an attempt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecondParent {
    /// Its task, unless that is the attempt's own.
    pub task: Option<String>,
    /// Its world.
    pub world: String,
    /// Its number there.
    pub node: u32,
    /// Its program.
    pub blob: Digest,
}

/// How an attempt is made.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Making {
    /// By which operator.
    #[serde(skip_serializing_if = "Operator::is_usual")]
    pub operator: Operator,
    /// With what else, for `combine` and `transfer`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second: Option<Box<SecondParent>>,
}

/// How an operator has done. Older attempts count for less than one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Yield {
    /// Its attempts.
    pub attempts: f64,
    /// Those that did better than their parents.
    pub improved: f64,
}

impl Yield {
    /// The same rate, on `weight` times the evidence.
    #[must_use]
    pub fn times(self, weight: f64) -> Self {
        Self { attempts: self.attempts * weight, improved: self.improved * weight }
    }
}

/// All that a lap's choice of operators and second parents rests on, beside its own nodes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Thinking {
    /// The operators that its agent has.
    pub able: Vec<Operator>,
    /// Those to choose from where the policy names none.
    pub operators: Vec<Operator>,
    /// How each had done before this lap.
    pub yields: BTreeMap<Operator, Yield>,
    /// What `transfer` may draw on.
    pub donors: Vec<SecondParent>,
}
