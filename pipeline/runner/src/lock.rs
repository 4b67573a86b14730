//! Files by which timed evaluations take turns, among all the processes of a machine.

use std::fs::File;
use std::io;
use std::path::Path;

use dreamlog_schemas::{Error, Result};

/// Opens `path` and has `lock` lock it. The lock lasts until the file is closed, or its process dies.
pub fn lock_file<T>(path: &Path, lock: impl FnOnce(&File) -> io::Result<T>) -> Result<(File, T)> {
    // Another user's file can be locked, though not written.
    let file = File::create_new(path).or_else(|_| File::open(path));
    file.and_then(|file| lock(&file).map(|answer| (file, answer))).map_err(|cause| {
        Error::failed(format!("cannot lock {}: {cause}", path.display()))
            .hint("remove it, or make its folder writable")
    })
}
