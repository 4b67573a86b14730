//! What a run over a portfolio is given: its rules, its folder and its budget.

use serde::{Deserialize, Serialize};

use crate::Seed;

/// The rules that a portfolio is explored by from now on. `docs/explore.md` describes each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    /// The version of the method.
    pub method: u32,
    /// What the random choices descend from.
    pub seed: Seed,
    /// Who chooses the next task.
    pub chooser: Chooser,
    /// The share of choices that the learned and the static chooser make at random.
    pub exploration: f64,
    /// The share of its error that a revision of the priority removes.
    pub learning_rate: f64,
    /// The salience that [`Chooser::Triggered`] responds to.
    pub trigger: f64,
    /// When a task whose goal is validated gets further laps.
    pub solved: Solved,
    /// Whether tasks get each other's results. Without them, no requirement can be met.
    pub reuse: bool,
    /// Whether results open tasks: those that require them, and those that they announce.
    pub environmental: bool,
    /// Whether late outcomes are collected, and old results checked again.
    pub temporal: bool,
    /// Whether variants of tasks are asked for.
    pub thinking: bool,
    /// How sure a trial must be.
    pub confidence: f64,
    /// The evaluations before a trial's first look.
    pub checks: u32,
    /// The rate of success that a goal of always succeeding stands for.
    pub reliability: f64,
    /// Seconds from one trial of a result to the next.
    pub recheck: f64,
    /// Seconds after which a late outcome is given up.
    pub patience: f64,
    /// How many variants of a task are asked for.
    pub variants: u32,
    /// The most tasks that may be announced or proposed, in all.
    pub new_tasks: u32,
}

impl Default for Rules {
    fn default() -> Self {
        const DAY: f64 = 86_400.0;
        Self {
            method: 1,
            seed: Seed(0),
            chooser: Chooser::Learned,
            exploration: 0.18,
            learning_rate: 0.2,
            trigger: 0.7,
            solved: Solved::Last,
            reuse: true,
            environmental: true,
            temporal: true,
            thinking: true,
            confidence: 0.95,
            checks: 3,
            reliability: 0.8,
            recheck: DAY,
            patience: 30.0 * DAY,
            variants: 3,
            new_tasks: 1_000,
        }
    }
}

/// Who chooses the next task.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chooser {
    /// The highest priority: the prior, and what has been learned.
    Learned,
    /// The highest prior.
    Static,
    /// Any, with equal chances.
    Random,
    /// The one that has waited longest.
    RoundRobin,
    /// As `RoundRobin`, but only declared tasks of the first task's category.
    Fixed,
    /// The most salient, and none below [`Rules::trigger`].
    Triggered,
}

/// When a task whose goal is validated gets further laps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Solved {
    /// When no other task can be chosen.
    Last,
    /// Never.
    Never,
    /// Whenever it is chosen, like any other.
    Compete,
}

/// Where the portfolio is, since another folder may have the same name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Folder {
    /// Its whole path.
    pub path: String,
}

/// The portfolio's limits count from here, for the runs that are given this key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    /// The key, such as a date.
    pub key: String,
}
