//! A portfolio's results, and the checks that validate them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A result, as it stands from now on. It ends the result's trial, if one is open.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Its number, from 1.
    pub result: u32,
    /// Its task.
    pub subject: String,
    /// The choice that brought it.
    pub step: u32,
    /// The attempt's world.
    pub world: String,
    /// The attempt.
    pub node: u32,
    /// The hash of its program.
    pub program: String,
    /// What is known of it.
    pub status: Validity,
    /// Whether it is its task's entry in the repertoire.
    pub held: bool,
    /// The mean of its latest trial, or before that the attempt's score. None while its outcome is awaited.
    pub score: Option<f64>,
    /// The standard error of that mean.
    pub standard_error: f64,
    /// The evaluations of that trial.
    pub evaluations: u32,
    /// Why it has this status.
    pub reason: String,
    /// When it got it.
    pub since: f64,
    /// When it is next evaluated.
    pub due: Option<f64>,
}

/// What is known of a result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Validity {
    /// It may reach the goal.
    Tentative,
    /// It does.
    Validated,
    /// It does, but its score has moved, or a better result has taken its place.
    Revised,
    /// It does not.
    Invalidated,
}

/// A result was evaluated again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    /// Its number.
    pub result: u32,
    /// Its task.
    pub subject: String,
    /// None if it failed, or has no outcome yet.
    pub score: Option<f64>,
    /// For a task with no goal, what the seed scored beside it.
    pub control: Option<f64>,
    /// Why it failed.
    pub error: Option<String>,
    /// If it has no outcome yet, when to ask again.
    pub due: Option<f64>,
    /// What the evaluator says that it is worth.
    pub worth: Option<f64>,
    /// What the evaluator announced, if that is news.
    pub opens: Option<Value>,
}
