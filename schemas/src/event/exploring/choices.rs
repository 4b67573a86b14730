//! Which task gets a lap, what that brings, and what the priority learns from it.

use serde::{Deserialize, Serialize};

use super::Boundary;

/// What the priority knows of a task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the first four are the charter's")]
pub struct Cues {
    pub category: String,
    pub source: String,
    pub boundary: Boundary,
    pub salience: f64,
    /// A fading mean of its laps' gains, which starts at 1.
    pub progress: f64,
    /// Whether no task of its category, boundary and source has a validated result.
    pub novel: bool,
}

/// A task was chosen for a lap. Committed before the lap begins.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// The number of the choice, from 1.
    pub step: u32,
    /// The task.
    pub subject: String,
    /// Whether it was drawn at random.
    pub explored: bool,
    /// Its priority.
    pub priority: f64,
    /// What that was worked out from.
    #[serde(flatten)]
    pub cues: Cues,
    /// How many tasks it was chosen from.
    pub candidates: u32,
    /// The tasks that were on offer, if not all were.
    pub offered: Option<Vec<String>>,
    /// The numbers of the results that it is given.
    pub known: Vec<u32>,
}

/// What a choice has brought.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Harvest {
    /// The choice.
    pub step: u32,
    /// Its task.
    pub subject: String,
    /// How far its lap came.
    pub status: Ripeness,
    /// The lap's world.
    pub world: Option<String>,
    /// The version of the task that scored it.
    pub task_version: u32,
    /// What the task's seed scores.
    pub baseline: Option<f64>,
    /// The best score.
    pub score: Option<f64>,
    /// From 0 to 1: how much that improves on the task's best.
    pub gain: f64,
    /// The lap's calls.
    pub calls: u64,
}

/// How far a lap came.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ripeness {
    /// To its end.
    Finished,
    /// To a limit of the portfolio. It goes on when that is raised.
    Paused,
    /// Its task was set aside.
    Dropped,
    /// It ended earlier, and this is an outcome that has arrived since.
    Late,
}

/// The learned weights of one task's [`Cues`], which are added to the prior's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is the weight of the cue of its name")]
pub struct Weights {
    pub bias: f64,
    pub category: f64,
    pub source: f64,
    pub boundary: f64,
    pub salience: f64,
    pub progress: f64,
    pub novel: f64,
}

/// A choice was credited, and the priority revised.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Priority {
    /// The number of the revision, from 1.
    pub revision: u32,
    /// The choice.
    pub step: u32,
    /// Its task.
    pub subject: String,
    /// What it is credited for.
    pub reason: Merit,
    /// The result that earned it.
    pub result: Option<u32>,
    /// How much.
    pub reward: f64,
    /// The new weights of the choice's cues. All others stay.
    pub weights: Weights,
}

/// What a choice is credited for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Merit {
    /// Its lap's gain.
    Lap,
    /// The gain of an outcome that arrived later.
    Late,
    /// A task's entry in the repertoire.
    Validated,
    /// The tasks that this brought within reach.
    Unlocked,
    /// Those last two, taken back.
    Invalidated,
}
