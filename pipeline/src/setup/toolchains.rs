//! The tools of a task's commands, found once. That starts a Python, and `explore` sets a task up for each lap.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use dreamlog_runner::CommandLine;
use dreamlog_runner::sandbox::Toolchain;
use dreamlog_schemas::Result;

/// A command's words, and the folder where its paths start.
type Key = (Vec<String>, PathBuf);

/// Shared by the copies of a task.
#[derive(Clone, Default)]
pub(crate) struct Toolchains(Arc<Mutex<HashMap<Key, Toolchain>>>);

impl Toolchains {
    pub(super) fn find(&self, command: &CommandLine, base: &Path) -> Result<Toolchain> {
        let (mut found, key) =
            (self.0.lock().unwrap_or_else(PoisonError::into_inner), (command.words().into(), base.into()));
        if let Some(tools) = found.get(&key) {
            return Ok(tools.clone());
        }
        Ok(found.entry(key).or_insert(Toolchain::find(command.words(), base)?).clone())
    }
}
