//! The results of other tasks that a task builds on, and the folder where its evaluator finds them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use dreamlog_runner::Known;
use dreamlog_schemas::{Digest, Error, Result};
use tempfile::TempDir;

use crate::log::program_digest;

#[derive(Clone, Default)]
pub(crate) struct Knowledge {
    pub results: Arc<[Known]>,
    /// Written when it is first needed, and removed with the last copy of the task.
    folder: Arc<OnceLock<std::io::Result<TempDir>>>,
}

impl From<Vec<Known>> for Knowledge {
    fn from(results: Vec<Known>) -> Self {
        Self { results: results.into(), folder: Arc::default() }
    }
}

impl Knowledge {
    /// None if there are no results.
    pub fn folder(&self) -> Result<Option<PathBuf>> {
        let write = || {
            let folder = tempfile::Builder::new()
                .prefix("dreamlog-known")
                .tempdir_in(std::env::temp_dir().canonicalize()?)?;
            Known::write_all(&self.results, folder.path()).map(|()| folder)
        };
        match (!self.results.is_empty()).then(|| self.folder.get_or_init(write)) {
            None => Ok(None),
            Some(Ok(folder)) => Ok(Some(folder.path().into())),
            Some(Err(cause)) => {
                Err(Error::failed(format!("the results that the task builds on cannot be written: {cause}"))
                    .hint("set TMPDIR to a folder with room"))
            }
        }
    }

    /// The hash of the results of the tasks that are `wanted`, if there are any.
    pub fn digest(&self, wanted: impl Fn(&String) -> bool) -> Option<Digest> {
        let line = |known: &Known| format!("{} {}\n", known.task, program_digest(&known.program));
        let lines: String = self.results.iter().filter(|known| wanted(&known.task)).map(line).collect();
        (!lines.is_empty()).then(|| Digest::of(lines))
    }
}
