//! One attempt: an agent makes a program from an earlier one, and an evaluator scores it.
//!
//! Nothing here knows of the log or of policies. The caller records what happens between the two steps.

use std::sync::Arc;

pub use async_trait::async_trait;
use dreamlog_schemas::event::Usage;
use dreamlog_schemas::{Outcome, Result, Seed};

/// What an agent is asked for.
#[derive(Debug, Clone)]
pub struct Request {
    /// The program to improve.
    pub parent: String,
    /// The attempt's only source of randomness.
    pub seed: Seed,
}

/// What an agent made.
#[derive(Debug, Clone)]
pub struct Reply {
    /// The new program.
    pub program: String,
    /// What the call cost.
    pub usage: Usage,
}

/// Makes an attempt from an earlier one.
#[async_trait]
pub trait Agent: Send + Sync {
    /// The name under which its calls are logged.
    fn model(&self) -> &str;

    /// Makes one program. An error stops the lap, and never becomes an attempt.
    async fn attempt(&self, request: Request) -> Result<Reply>;
}

/// Scores programs.
#[async_trait]
pub trait Evaluator: Send + Sync {
    /// Scores `program` as its users know the score. A bad program is a failed [`Outcome`]; an error
    /// means that the evaluator itself could not work, and stops the lap.
    async fn evaluate(&self, program: &str) -> Result<Outcome>;
}

/// What there is to search for, and who searches.
#[derive(Clone)]
pub struct Problem {
    /// The program that the search starts from.
    pub seed: String,
    /// The name to save a program under.
    pub file_name: String,
    /// Whether a lower score is better.
    pub minimize: bool,
    /// Makes the attempts.
    pub agent: Arc<dyn Agent>,
    /// Scores them.
    pub evaluator: Arc<dyn Evaluator>,
}
