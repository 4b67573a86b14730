//! What `explore` records. These events belong to the portfolio, and name a task as their `subject`.
//! Times are seconds since 1970 began, and scores are as stored: higher is better.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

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

/// What stands between a learner and a task.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Boundary {
    /// Nothing.
    #[default]
    Direct,
    /// Another result has to open it.
    Environmental,
    /// Its outcome takes time.
    Temporal,
    /// It has to be thought of.
    Thinking,
}

/// What a task says of itself. Each field is the setting `task.*` of its name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "docs/explore.md describes the settings")]
pub struct Charter {
    pub category: String,
    pub source: String,
    pub boundary: Boundary,
    /// From 0 to 1.
    pub salience: f64,
    /// As the task's users know it. Without one, a result has to beat the seed.
    pub goal: Option<f64>,
    pub minimize: bool,
    pub requires: Vec<String>,
    pub data: Map<String, Value>,
}

impl Default for Charter {
    fn default() -> Self {
        Self {
            category: "general".into(),
            source: "user".into(),
            boundary: Boundary::Direct,
            salience: 0.5,
            goal: None,
            minimize: false,
            requires: Vec::new(),
            data: Map::new(),
        }
    }
}

/// A task joined the portfolio, or its charter was edited.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    /// The task.
    pub subject: String,
    /// How it came.
    pub origin: Origin,
    /// The declared task whose folder it runs in.
    pub home: String,
    /// What it says of itself.
    #[serde(flatten)]
    pub charter: Charter,
}

/// How a task came to a portfolio, or how a result leads to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// By its own settings.
    Declared,
    /// By an evaluator.
    Announced,
    /// By a model.
    Proposed,
}

/// A task came within reach, or went out of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reach {
    /// The task.
    pub subject: String,
    /// Where it stands now.
    pub status: Access,
    /// Why it is out of reach.
    pub reason: Option<String>,
    /// The longest chain of results that leads to it: 0 if it needs none.
    pub depth: u32,
}

/// Whether a task can be worked on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// It can.
    Reachable,
    /// It lacks a result.
    #[default]
    Locked,
    /// It failed, or reached a limit of its own. The next run tries it again.
    Aside,
    /// Its folder is gone.
    Withdrawn,
}

/// A validated result leads to a task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Unlock {
    /// The task that it leads to.
    pub subject: String,
    /// The number of the result.
    pub result: u32,
    /// `Declared` if the task requires it.
    pub how: Origin,
}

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

/// Variants of a task were asked for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Thought {
    /// The task.
    pub subject: String,
    /// How many came.
    pub variants: u32,
}

/// An announced task or a proposed variant was dropped.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    /// The task that it came from.
    pub subject: String,
    /// How.
    pub how: Origin,
    /// Why.
    pub reason: String,
}
