//! How a run is asked to differ from its task's settings, and which policy a name means.

use std::path::Path;
use std::sync::Arc;

use dreamlog_queries::{Candidate, Policy, library};
use dreamlog_schemas::{Error, Result, Seed, suggest};

use crate::{Interrupt, Log, Task, read_text};

/// How a run differs from its task's settings.
#[derive(Debug, Clone, Default)]
pub struct RunOptions {
    /// The seed of the stages that have yet to begin. Without one, the task's last seed goes on, or 0.
    pub seed: Option<Seed>,
    /// The policy for the next lap that begins. Unless `fixed`, naming the same one again changes nothing,
    /// so that a resumed run keeps what its dreams have found.
    pub policy: Option<Candidate>,
    /// Never dream, and keep the policy.
    pub fixed: bool,
    /// Makes one lap for each key, however often it is given. Only for [`Until::Next`] and [`Driver::deploy`].
    pub key: Option<String>,
    /// Stops the run early.
    pub interrupt: Interrupt,
}

impl RunOptions {
    /// With the `policy` that is named or else that of the settings, and fixed if either says so.
    pub async fn of(log: Option<&Log>, task: &Task, policy: Option<&str>, fixed: bool) -> Result<Self> {
        // A file that the settings name is in the task's folder.
        let set = task.settings.policy.as_ref().map(|name| {
            let file = task.folder.as_ref().map(|folder| folder.join(name)).filter(|file| file.is_file());
            file.map_or(name.clone(), |file| file.display().to_string())
        });
        let policy = match policy.or(set.as_deref()) {
            Some(name) => Some(Candidate::with_defaults(&find_policy(log, task, name).await?)),
            None => None,
        };
        Ok(Self { policy, fixed: fixed || task.settings.fixed, ..Self::default() })
    }
}

/// The policy in the file `name`, or else the shipped one or the revision of that name.
pub async fn find_policy(log: Option<&Log>, task: &Task, name: &str) -> Result<Arc<Policy>> {
    let path = Path::new(name);
    if path.exists() && !path.is_dir() {
        return Policy::compile(
            &path.file_stem().unwrap_or_default().to_string_lossy(),
            &read_text(path, 1)?,
        );
    }
    let found = match log {
        Some(log) => log.catalog().policy(&task.name, name).await?,
        None => library::find(name).transpose()?,
    };
    found.ok_or_else(|| {
        let problem = format!("`{name}` is not a file, a shipped policy or a revision in the store");
        Error::failed(problem).hint(suggest(name, library::names()))
    })
}
