//! Runs a round's attempts, a trial's or a judge's calls at the same time.

use dreamlog_schemas::{Error, Result};
use tokio::task::JoinSet;

use super::halt::Halt;
use super::ledger::Ledger;

impl Ledger {
    /// Runs `work` that calls on this ledger, `workers` at a time, and has `note` see each result. After a halt no call
    /// begins, and those in flight still finish: they are paid for.
    pub async fn side_by_side<T: Send + 'static>(
        &self,
        workers: u32,
        mut work: impl Iterator<Item = impl Future<Output = Result<T, Halt>> + Send + 'static>,
        mut note: impl FnMut(T) -> Result<()>,
    ) -> Result<(), Halt> {
        let (mut running, mut halted) = (JoinSet::new(), None);
        loop {
            while halted.is_none()
                && running.len() < workers as usize
                && let Some(next) = work.next()
            {
                // It halts the ledger itself, since another may be about to call before this loop hears of it.
                let ledger = self.clone();
                running.spawn(async move { next.await.inspect_err(|halt| ledger.halt(halt.clone())) });
            }
            let Some(done) = running.join_next().await else { return halted.map_or(Ok(()), Err) };
            let done = done
                .unwrap_or_else(|cause| Err(Error::failed(format!("an attempt crashed: {cause}")).into()));
            if let Err(halt) = done.and_then(|done| Ok(note(done)?)) {
                self.halt(halt.clone());
                halted = Some(halt.after(halted));
            }
        }
    }
}
