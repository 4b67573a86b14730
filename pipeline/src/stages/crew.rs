//! What a stage that makes calls is put together from, and how its jobs run side by side.

use std::sync::Arc;
use std::time::Duration;

use dreamlog_runner::Agent;
use dreamlog_schemas::{Error, Limits, Result};
use tokio::task::JoinSet;

use super::calling::Caller;
use super::halt::Halt;
use super::ledger::Ledger;
use super::{Driver, Recorder};

impl Driver {
    /// What the task has spent. Its scores count towards the target unless it has `changed` since them.
    pub(super) async fn ledger(&self, minimize: bool, changed: bool) -> Result<Ledger> {
        Ledger::load(self.log.catalog(), &self.task.name, self.task.settings.caps, minimize, changed).await
    }

    /// A caller that has yet to hear from `agent`.
    pub(super) fn caller(
        &self,
        recorder: Recorder,
        world: String,
        role: &'static str,
        agent: Arc<dyn Agent>,
        ledger: Ledger,
    ) -> Caller {
        Caller {
            recorder,
            world,
            role,
            agent,
            ledger,
            interrupt: self.options.interrupt.clone(),
            progress: self.progress.clone(),
            patience: Duration::from_secs_f64(self.task.settings.agent.patience),
            reached: false.into(),
            answered: false.into(),
            counts_crashes: false,
        }
    }

    /// Runs the `jobs` of `caller`, `deploy.workers` at a time, and has `note` see each result. After a halt none
    /// begins, and those in flight still finish: they are paid for.
    pub(super) async fn side_by_side<T: Send + 'static>(
        &self,
        caller: &Caller,
        mut jobs: impl Iterator<Item = impl Future<Output = Result<T, Halt>> + Send + 'static>,
        mut note: impl FnMut(T) -> Result<()>,
    ) -> Result<(), Halt> {
        let width = self.task.settings.limits.over(Limits::default())?.workers as usize;
        let (mut running, mut halted) = (JoinSet::new(), None);
        loop {
            while halted.is_none()
                && running.len() < width
                && let Some(job) = jobs.next()
            {
                running.spawn(job);
            }
            let Some(done) = running.join_next().await else { return halted.map_or(Ok(()), Err) };
            let done =
                done.unwrap_or_else(|cause| Err(Error::failed(format!("a call crashed: {cause}")).into()));
            if let Err(halt) = done.and_then(|done| Ok(note(done)?)) {
                caller.ledger.halt(halt.clone());
                halted = halted.filter(|first| matches!(first, Halt::Failed(_))).or(Some(halt));
            }
        }
    }
}
