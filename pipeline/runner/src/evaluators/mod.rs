//! What scores a program.

mod command;
mod furniture;
mod harness;
pub mod report;

use async_trait::async_trait;
use dreamlog_schemas::event::Details;
use dreamlog_schemas::{Outcome, Result};

pub use self::command::{CommandEvaluator, Protocol, Recipe};
pub(crate) use self::furniture::Furniture;
pub use self::harness::{Harness, Needs};
pub(crate) use self::report::last_object;
use crate::Program;

/// What an evaluator found.
#[derive(Debug, Clone)]
pub struct Evaluation {
    /// The score as the task's users know it, or why there is none.
    pub outcome: Outcome,
    /// Its feedback and further metrics.
    pub details: Details,
    /// How long it took, without waiting for its turn.
    pub seconds: f64,
}

impl From<Outcome> for Evaluation {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, details: Details::default(), seconds: 0.0 }
    }
}

/// Scores programs.
#[async_trait]
pub trait Evaluator: Send + Sync {
    /// A bad program is a failed [`Outcome`]. An error means that the evaluator itself could not work,
    /// and stops the lap.
    async fn evaluate(&self, program: &Program) -> Result<Evaluation>;

    /// Ends what it has started.
    async fn close(&self) {}
}
