//! What makes an attempt from an earlier one.

mod blocks;
mod chat;
mod cli;
mod llm;
mod patch;
mod presets;
mod price;
mod prompt;
pub mod reply;
mod structured;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use dreamlog_schemas::event::{Operator, Usage};
use dreamlog_schemas::{Error, Result, Seed};
use serde::Serialize;
use tokio::sync::SemaphorePermit;

pub use self::chat::{Chat, LlmConfig, Model};
pub use self::cli::{CliAgent, CliConfig};
pub use self::llm::LlmAgent;
pub use self::presets::Preset;
pub use self::price::Price;
pub(crate) use self::prompt::fenced;
pub use self::prompt::{Edits, Prompt, PromptConfig, Prompter};
pub use self::structured::Space;
pub(crate) use self::wire::Part;
pub use self::wire::{Api, Endpoint};
use crate::Program;

/// What an agent is asked for. Scores are as the task's users know them.
#[derive(Debug, Clone, Default)]
pub struct Request {
    /// The number that the attempt gets.
    pub node: u32,
    /// The attempt's only source of randomness.
    pub seed: Seed,
    /// The program to improve.
    pub parent: Program,
    /// The latest attempts on the way to it, oldest first. Empty for an agent that is free.
    pub branch: Vec<Arc<Step>>,
    /// The best programs of earlier laps with their scores, the best first. Empty for an agent that is free.
    pub earlier: Arc<[(f64, Program)]>,
    /// How to make the attempt. It is one of [`Agent::operators`].
    pub operator: Operator,
    /// For `combine` and `transfer`, the other program, if there is one.
    pub second: Option<Program>,
    /// The results of other tasks that this one builds on.
    pub known: Arc<[Known]>,
}

/// A validated result of another task.
#[derive(Debug, Clone)]
pub struct Known {
    /// That task.
    pub task: String,
    /// The world of the attempt that gave it.
    pub world: String,
    /// That attempt.
    pub node: u32,
    /// As that task's users know it.
    pub score: f64,
    /// Its program.
    pub program: Program,
}

impl Known {
    /// Makes `folder`, with each result in it as a file or a folder that is named after its task.
    pub fn write_all(known: &[Self], folder: &std::path::Path) -> std::io::Result<()> {
        std::fs::create_dir_all(folder)?;
        known.iter().try_for_each(|known| known.program.write(&folder.join(known.task.replace('/', "_"))))
    }
}

/// An earlier attempt of a branch, or its root, as a prompt may show it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Step {
    node: u32,
    score: Option<f64>,
    fail_class: Option<String>,
    error: Option<String>,
    feedback: Option<String>,
    metrics: Option<String>,
    note: Option<String>,
    change: Option<String>,
}

/// A call that is ready to be made.
#[derive(Debug, Clone, Default)]
pub struct Order {
    /// The name under which it is logged.
    pub model: String,
    /// What is sent.
    pub prompt: Prompt,
    /// The most that it can cost, if that is known.
    pub most_usd: Option<f64>,
}

/// How one call ended. No key is in it.
#[derive(Debug, Clone)]
pub struct Reply {
    /// What came of it.
    pub answer: Answer,
    /// What the agent wrote.
    pub text: Option<String>,
    /// What it said of its change, in a sentence or two.
    pub note: Option<String>,
    /// What it cost.
    pub usage: Usage,
}

/// What came of a call.
#[derive(Debug, Clone)]
pub enum Answer {
    /// A program to evaluate.
    Program(Program),
    /// A reply that gives no program. The attempt fails with this class and explanation.
    Unusable(&'static str, String),
    /// No reply. This is never an attempt's outcome.
    Unanswered(Outage),
}

/// Why a call got no reply.
#[derive(Debug, Clone)]
pub struct Outage {
    /// The cause.
    pub error: Error,
    /// How many calls one attempt may spend on this cause, if there is a limit other than time.
    pub tries: Option<u32>,
    /// How long the other side asked us to wait.
    pub wait: Option<Duration>,
    /// Whether this prompt may be at fault, as one that is too long or is flagged, and not the settings.
    pub of_this_prompt: bool,
    /// Whether a command ran, and failed.
    pub crashed: bool,
    /// Whether there was anyone at the other end.
    pub reached: bool,
    /// Whether the work may have been done, and so billed, all the same.
    pub maybe_billed: bool,
}

impl Outage {
    /// A refusal that costs nothing.
    pub(crate) fn new(error: Error, tries: Option<u32>) -> Self {
        Self {
            error,
            tries,
            wait: None,
            of_this_prompt: false,
            crashed: false,
            reached: true,
            maybe_billed: false,
        }
    }
}

impl From<Answer> for Reply {
    fn from(answer: Answer) -> Self {
        Self { answer, text: None, note: None, usage: Usage { usd: Some(0.0), ..Usage::default() } }
    }
}

/// Makes an attempt from an earlier one.
#[async_trait]
pub trait Agent: Send + Sync {
    /// Whether it costs nothing and reads no history, as a built-in optimiser does.
    fn is_free(&self) -> bool {
        false
    }

    /// Whether it is given the best program on the way to its parent, and not the last. An agent that cannot
    /// score its own changes would otherwise wander.
    fn backtracks(&self) -> bool {
        false
    }

    /// The operators that it can make attempts by.
    fn operators(&self) -> Vec<Operator> {
        vec![Operator::Vary]
    }

    /// Prepares a call, so that it can be paid for in advance.
    fn order(&self, request: &Request) -> Result<Order>;

    /// Waits until it can begin a call at once, so that a call's time is not that of its queue.
    async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        None
    }

    /// Makes exactly one call.
    async fn call(&self, request: &Request, order: &Order) -> Reply;

    /// Ends what it has started.
    async fn close(&self) {}
}
