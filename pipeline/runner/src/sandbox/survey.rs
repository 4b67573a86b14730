//! Sorts the files of a task's folder into those that a job may read and those that it must not.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::access::is_env_file;
use crate::Secrets;

/// A file larger than this is data, and is not searched for keys. Nor is any past the total.
const SEARCHED_BYTES: u64 = 16 << 20;
const SEARCHED_IN_ALL: u64 = 256 << 20;

/// Tools' caches and other tools' runs. They are large, may hold anything, and are no job's business.
const LEFTOVERS: [&str; 3] = ["__pycache__", "openevolve_output", "skydiscover_output"];

/// A look through a folder that jobs may read, for what they must not.
#[derive(Debug, Default)]
pub struct TaskFiles {
    /// Hidden files and folders, `.env` files, stores, leftovers, and files that hold a key.
    pub private: Vec<PathBuf>,
    /// What its links lead to.
    pub linked: Vec<PathBuf>,
    /// Its other files, in order. Those of installed packages are left out.
    pub files: Vec<PathBuf>,
    /// The folders of those packages.
    pub packages: Vec<PathBuf>,
    /// Its other folders.
    pub folders: Vec<PathBuf>,
}

impl TaskFiles {
    /// Looks through `folder`, which is absolute.
    pub fn survey(folder: &Path, secrets: &Secrets) -> Self {
        let (mut survey, mut searched) = (Self::default(), 0);
        let mut entries =
            WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else { continue };
            let (path, name, is_folder) =
                (entry.path(), entry.file_name().to_string_lossy(), entry.file_type().is_dir());
            let holds = |part| is_folder && path.join(part).exists();
            let packages = holds("pyvenv.cfg") || holds("conda-meta") || name == "node_modules";
            let mut holds_a_key = || {
                let length = entry.metadata().ok().filter(std::fs::Metadata::is_file).map(|file| file.len());
                let length = length.filter(|length| {
                    *length <= SEARCHED_BYTES && searched < SEARCHED_IN_ALL && !secrets.is_empty()
                });
                searched += length.unwrap_or(0);
                length.is_some() && std::fs::read(path).is_ok_and(|bytes| secrets.are_in(&bytes))
            };
            let private = name.starts_with('.')
                || is_env_file(&name)
                || (holds("log") && holds("blobs"))
                || LEFTOVERS.contains(&&*name)
                || holds_a_key();
            if private && !packages {
                survey.private.push(path.into());
            } else if entry.path_is_symlink() {
                survey.linked.push(path.into());
            }
            if is_folder && (private || packages) {
                survey.packages.extend(packages.then(|| path.into()));
                entries.skip_current_dir();
            } else if is_folder {
                survey.folders.push(path.into());
            } else if entry.file_type().is_file() && !private {
                survey.files.push(path.into());
            }
        }
        survey
    }
}
