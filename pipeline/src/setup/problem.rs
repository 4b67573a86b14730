//! What the stages are given of a task.

use std::path::Path;
use std::sync::Arc;

use dreamlog_runner::{Agent, Evaluator, Known, Program};
use dreamlog_schemas::Result;

use super::{Fingerprint, Setup};
use crate::Kit;

/// What there is to search for, and who searches.
#[derive(Clone)]
pub struct Problem {
    /// The program that the search starts from.
    pub seed: Program,
    /// Whether a lower score is better.
    pub minimize: bool,
    /// Makes the attempts.
    pub agent: Arc<dyn Agent>,
    /// Scores them.
    pub evaluator: Arc<dyn Evaluator>,
    /// If there is one, stages have jobs on other machines score them instead.
    pub kit: Option<Arc<Kit>>,
    /// The results of other tasks that it builds on.
    pub known: Arc<[Known]>,
    /// What may bear on a score.
    pub fingerprint: Arc<Fingerprint>,
}

/// Gives the problem as it stands. It is asked before each lap, since its files may be edited.
pub trait Source: Send {
    /// The problem, for a log that is kept in the folder `store`, if it is local.
    fn problem(&mut self, store: Option<&Path>) -> Result<Problem>;

    /// The settings that the problem is made from, if it is. Learning needs them.
    fn setup(&self) -> Option<&Setup> {
        None
    }
}

impl Source for Problem {
    fn problem(&mut self, _: Option<&Path>) -> Result<Problem> {
        Ok(self.clone())
    }
}
