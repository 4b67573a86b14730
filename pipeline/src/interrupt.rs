//! Stopping work from outside, as Ctrl-C does.

use dreamlog_schemas::{Error, Result};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::watch;

/// Asks a run to stop within moments. What has finished is kept, and the same run resumes.
#[derive(Debug, Clone, Default)]
pub struct Interrupt(watch::Sender<bool>);

impl Interrupt {
    /// Asks.
    pub fn trigger(&self) {
        self.0.send_replace(true);
    }

    pub(crate) fn is_triggered(&self) -> bool {
        *self.0.borrow()
    }

    /// What work fails with when it is asked to stop.
    pub(crate) fn error() -> Error {
        Error::failed("interrupted").hint("all that had finished is kept; run the same command to resume")
    }

    /// Runs `work`, unless it is asked to stop first.
    pub async fn guard<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let mut asked = self.0.subscribe();
        tokio::select! {
            biased;
            _ = asked.wait_for(|asked| *asked) => Err(Self::error()),
            done = work => Ok(done),
        }
    }

    /// As [`Self::guard`], for `work` that never yields. It is left to itself when it is asked to stop.
    pub(crate) async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        // A simulation has one thread, so that it repeats exactly.
        if Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread {
            return self.guard(async { work() }).await;
        }
        let done = self.guard(tokio::task::spawn_blocking(work)).await?;
        done.map_err(|cause| Error::failed(format!("the policy crashed: {cause}")))
    }
}
