//! A portfolio's tasks, and how they come within reach.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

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
