//! A task that is built into the binary.

use std::sync::Arc;

use dreamlog_runner::evaluators::Harness;
use dreamlog_runner::{Agent, BuiltIn, Evaluator, Puzzle};

use super::Setup;

/// A task that is built into the binary.
#[derive(Clone)]
pub struct Shipped {
    /// The task, for a model.
    pub description: String,
    /// The name to save a program of the built-in agent under.
    pub file_name: &'static str,
    /// The seed of the built-in agent.
    pub seed: String,
    /// Whether a lower score is better.
    pub minimize: bool,
    /// The built-in agent.
    pub agent: Arc<dyn Agent>,
    /// What its programs are, and what scores them.
    pub scoring: Scoring,
}

/// What a shipped task's programs are, and what scores them.
#[derive(Clone)]
pub enum Scoring {
    /// The built-in agent makes data, such as a packing, and any other a Python program that prints it.
    Data {
        /// Checks and scores the data.
        checker: Arc<dyn Evaluator>,
        /// The seed of those other agents.
        python_seed: String,
    },
    /// Every agent edits the same source code.
    Source(Arc<dyn Harness>),
}

impl Shipped {
    /// A task whose programs are data.
    pub fn puzzle<P: Puzzle>(puzzle: P) -> Self {
        let (description, seed, python_seed) = (puzzle.description(), puzzle.seed(), puzzle.python_seed());
        let agent = Arc::new(BuiltIn(puzzle));
        let scoring = Scoring::Data { checker: agent.clone(), python_seed };
        Self { description, file_name: P::FILE_NAME, seed, minimize: P::MINIMIZE, agent, scoring }
    }

    /// The name and the text of the seed of the built-in agent, or else of any other.
    pub fn seed_for(&self, built_in: bool) -> (&'static str, &str) {
        match &self.scoring {
            Scoring::Data { python_seed, .. } if !built_in => ("program.py", python_seed),
            _ => (self.file_name, &self.seed),
        }
    }
}

impl Setup {
    /// None if the task has an evaluator of its own.
    fn scoring(&self) -> Option<&Scoring> {
        self.shipped
            .as_ref()
            .filter(|_| self.task.settings.task.evaluate.is_none())
            .map(|shipped| &shipped.scoring)
    }

    pub(super) fn checker(&self) -> Option<Arc<dyn Evaluator>> {
        let Scoring::Data { checker, .. } = self.scoring()? else { return None };
        Some(checker.clone())
    }

    pub(super) fn harness(&self) -> Option<&dyn Harness> {
        let Scoring::Source(harness) = self.scoring()? else { return None };
        Some(harness.as_ref())
    }
}
