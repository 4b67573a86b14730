//! Keeps other evaluations off the processor while one is timed, those of other dreamlog processes too.

use std::fs::File;
use std::io;

use dreamlog_runner::lock_file;
use dreamlog_runner::sandbox::broken;
use dreamlog_schemas::Result;

const LOCK_FILE: &str = "dreamlog-timing.lock";

/// A turn on the processor, which ends when it is dropped or its process dies.
pub struct Turn {
    _lock: File,
}

impl Turn {
    /// For work that may go on beside other work, but not beside a timing.
    pub async fn shared() -> Result<Self> {
        Self::take(File::lock_shared).await
    }

    /// For a timing.
    pub async fn alone() -> Result<Self> {
        Self::take(File::lock).await
    }

    async fn take(lock: fn(&File) -> io::Result<()>) -> Result<Self> {
        let waiting =
            tokio::task::spawn_blocking(move || lock_file(&std::env::temp_dir().join(LOCK_FILE), lock));
        Ok(Self { _lock: waiting.await.map_err(broken)??.0 })
    }
}
