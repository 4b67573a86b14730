//! The decisions of a lap, each logged before it is carried out.

use serde::{Deserialize, Serialize};

use super::{Making, Standing, Thinking};
use crate::{Limits, Seed};

/// A lap began, or began again in a new world because its task had changed. Its first [`Selection`] finishes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lap {
    /// The world that it records.
    pub world: String,
    /// The policy that it deploys.
    pub policy: String,
    /// The policy that the user named for the run, which a dream may since have replaced.
    pub given_policy: Option<String>,
    /// The revision of the agent's model, if the task learns.
    pub model: Option<String>,
    /// The key that a scheduler gave it. No other lap of the task has the same.
    pub key: Option<String>,
    /// What it may spend.
    #[serde(flatten)]
    pub limits: Limits,
    /// Whether it has a dollar cap of its own, which may drop the last picks of any round, or all of them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub capped: bool,
    /// The run's seed.
    pub run_seed: Seed,
    /// The world's seed, from which `noise` and the attempts' seeds descend.
    pub seed: Seed,
    /// What its policy is told of the earlier laps.
    #[serde(flatten)]
    pub standing: Standing,
    /// Set if it uses other operators than `vary`.
    pub thinking: Option<Thinking>,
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
    /// How the attempt is to be made.
    #[serde(flatten)]
    pub making: Making,
}

/// A user named a policy while a lap was open. The next lap deploys it, whatever is selected meanwhile.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Appointment {
    /// The revision.
    pub policy: String,
}
