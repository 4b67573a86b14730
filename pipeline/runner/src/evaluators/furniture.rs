//! What an evaluator finds in its working folder: the task's files, as if it were run there by hand.
//!
//! Small entries are copies, so that it can write over its build products and not go on with stale ones.
//! The rest are links, which it can only read.

use std::fs::File;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

const MOST_COPIED_FILES: usize = 200;
const MOST_COPIED_BYTES: u64 = 4 << 20;

enum Kind {
    Folder,
    Copy,
    Link,
}

/// Paths within the task's folder, parents first.
#[derive(Default)]
pub(crate) struct Furniture {
    folder: PathBuf,
    pieces: Vec<(PathBuf, Kind)>,
}

impl Furniture {
    /// All of `folder` but what is `private`. Files that are `linked` are never copied.
    pub fn plan(folder: &Path, private: &[PathBuf], linked: &[PathBuf]) -> Self {
        let (mut pieces, mut files, mut bytes) = (Vec::new(), MOST_COPIED_FILES, MOST_COPIED_BYTES);
        let walk = |root: &Path| WalkDir::new(root).follow_root_links(false).sort_by_file_name().into_iter();
        let is_shown = |entry: &walkdir::DirEntry| !private.iter().any(|path| path == entry.path());
        let inside = |path: &Path| PathBuf::from(path.strip_prefix(folder).unwrap_or(path));
        for top in WalkDir::new(folder)
            .min_depth(1)
            .max_depth(1)
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .filter(is_shown)
        {
            let entries: Vec<_> = walk(top.path()).filter_entry(is_shown).flatten().take(files + 1).collect();
            if entries.len() > files {
                pieces.push((inside(top.path()), Kind::Link));
                continue;
            }
            files -= entries.len();
            for entry in entries {
                let size = entry
                    .metadata()
                    .ok()
                    .filter(|file| file.is_file() && !linked.iter().any(|path| path == entry.path()));
                let left = size.and_then(|file| bytes.checked_sub(file.len())).inspect(|left| bytes = *left);
                pieces.push((
                    inside(entry.path()),
                    if entry.file_type().is_dir() {
                        Kind::Folder
                    } else {
                        left.map_or(Kind::Link, |_| Kind::Copy)
                    },
                ));
            }
        }
        Self { folder: folder.into(), pieces }
    }

    pub fn set_up_in(&self, work: &Path) -> std::io::Result<()> {
        for (path, kind) in &self.pieces {
            let (from, to) = (self.folder.join(path), work.join(path));
            match kind {
                Kind::Folder => std::fs::create_dir(to)?,
                Kind::Link => std::os::unix::fs::symlink(from, to)?,
                // Build tools go by the time of a file. One that has gone since is simply not there.
                Kind::Copy => match from.metadata() {
                    Ok(file) => std::fs::copy(from, &to)
                        .and_then(|_| File::open(to)?.set_modified(file.modified()?))?,
                    Err(_) => continue,
                },
            }
        }
        Ok(())
    }
}
