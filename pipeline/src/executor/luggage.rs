//! A task's files on the machine of a job.
//!
//! They are laid out under a scratch folder by their whole paths, so that every relative path in the settings leads
//! where it did. What does not travel is linked to the same path on that machine.

use std::io;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use dreamlog_runner::Program;
use dreamlog_schemas::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::settings::Grants;

/// Whole paths on the driver's machine.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Luggage {
    /// Those that travel. The kit has each under its number.
    pub files: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
    /// Used where the job's machine has them.
    pub linked: Vec<PathBuf>,
    /// The job's machine must have them.
    pub needed: Vec<PathBuf>,
    /// The relative paths of `sandbox.read` and `sandbox.write`.
    pub read: Vec<PathBuf>,
    pub written: Vec<PathBuf>,
    /// What the driver hides. A job is given no keys, and so cannot tell which files hold one.
    pub private: Vec<PathBuf>,
}

/// Where `path` is in `scratch`.
pub(super) fn place(scratch: &Path, path: &Path) -> PathBuf {
    scratch.join(path.components().filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>())
}

impl Luggage {
    /// Takes its files out of `kit`, and makes the folder `base` too.
    pub(super) fn lay_out(&self, kit: &mut Program, scratch: &Path, base: &Path) -> Result<()> {
        if let Some(path) = self.needed.iter().find(|path| !path.exists()) {
            return Err(Error::failed(format!(
                "{} does not travel with a job, and is not there",
                path.display()
            ))
            .hint("put it at that path on every node; docs/executors.md says what travels"));
        }
        let mut write = || -> io::Result<()> {
            let moved = self.files.iter().enumerate().filter_map(|(number, path)| {
                Some((place(scratch, path).display().to_string(), kit.files.remove(&number.to_string())?))
            });
            Program { files: moved.collect() }.write(scratch)?;
            let make = |folder: &Path| std::fs::create_dir_all(place(scratch, folder));
            make(base)?;
            let staying = [&self.linked, &self.needed, &self.read, &self.written].into_iter().flatten();
            staying.filter(|path| path.exists()).try_for_each(|path| self.link(scratch, path, base))?;
            self.folders.iter().try_for_each(|folder| make(folder))
        };
        write().map_err(|cause| {
            Error::failed(format!("the task cannot be laid out in {}: {cause}", scratch.display()))
                .hint("set TMPDIR to a folder with room")
        })
    }

    /// Links `path`, or what it has beside the files that travelled. The task's own folder is as the driver has it.
    fn link(&self, scratch: &Path, path: &Path, base: &Path) -> io::Result<()> {
        let link = place(scratch, path);
        match link.symlink_metadata() {
            Err(_) => {
                std::fs::create_dir_all(link.parent().unwrap_or(scratch)).and_then(|()| symlink(path, link))
            }
            // One that is reached through a link is the machine's own already.
            Ok(there) if there.is_dir() && path != base && link.canonicalize()? == link => {
                std::fs::read_dir(path)?.try_for_each(|entry| self.link(scratch, &entry?.path(), base))
            }
            Ok(_) => Ok(()),
        }
    }

    /// Has `grants` cover what the links lead to.
    pub(super) fn grant(self, grants: &mut Grants) {
        grants.read.extend(self.read.into_iter().filter(|path| path.exists()));
        grants.write.extend(self.written.into_iter().filter(|path| path.exists()));
        grants.private = self.private;
    }
}
