//! The set-up of a task whose logged programs are only evaluated again.

use std::path::Path;
use std::sync::Arc;

use dreamlog_runner::Evaluator;
use dreamlog_schemas::Result;

use super::agent::AgentPlan;
use super::{Fingerprint, Setup, Shipped};
use crate::Task;

impl Setup {
    /// For [`Self::scorer`] alone, so the agent may lack its key or its command. A key that it has is still guarded.
    pub(crate) fn to_score(task: &Task, shipped: Option<Shipped>, threads: usize) -> Result<Self> {
        let plan = |base: &Path, shipped: Option<&Shipped>| {
            let plan = AgentPlan::new(task.settings.agent.kind(), task, base, shipped);
            Ok(plan.unwrap_or(AgentPlan::Absent { built_in: false }))
        };
        Self::with_plan(plan, task, shipped, threads)?.with_tools()
    }

    /// The evaluator on this machine, and what may bear on its scores.
    pub(crate) fn scorer(&self, store: Option<&Path>) -> Result<(Arc<dyn Evaluator>, Fingerprint)> {
        let files = self.files();
        let fingerprint = self.fingerprint(&files, &self.seed()?, self.minimizes());
        Ok((self.evaluator(&files, store)?, fingerprint))
    }
}
