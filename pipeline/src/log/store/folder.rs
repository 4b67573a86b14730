//! A store in a local folder, where durability is our job.
//!
//! A file is written under another name and synced before it gets its own, so a power cut cannot leave a name with
//! half a file behind it. A hard link gives the name, since it fails if the name is taken.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use dreamlog_schemas::{Error, Result};

use super::{BLOBS, Entry, LOG, Object, PACKS, Put, RESULTS, STAGING, commit_file};

/// How many numbers past the last commit are tried, before the steps begin to double.
const LOOK_AHEAD: u64 = 128;

/// A staged file this old was left by a process that died.
const LITTER_AGE: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug)]
pub(super) struct Folder {
    pub root: PathBuf,
    pub name: String,
}

fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

fn if_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

impl Folder {
    pub fn new(path: &str, name: &str) -> Self {
        Self { root: path.into(), name: name.into() }
    }

    fn unusable(&self, cause: io::Error) -> Error {
        let hint = match cause.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                "free some space, then run the same command to resume"
            }
            _ if self.root.is_file() => {
                "that is a file, and a store is a folder: if it is an archive, unpack it"
            }
            _ => "check the path, its permissions and its free space, then run the same command again",
        };
        Error::failed(format!("cannot use the store at {}: {cause}", self.name)).hint(hint)
    }

    pub fn is_made(&self) -> Result<bool> {
        self.root.join(LOG).try_exists().map_err(|cause| self.unusable(cause))
    }

    pub fn make(&self) -> Result<()> {
        let make = || {
            [BLOBS, PACKS, RESULTS, STAGING, LOG]
                .into_iter()
                .try_for_each(|part| std::fs::create_dir_all(self.root.join(part)))?;
            sync(&self.root)?;
            // The parent may be one that we can enter but not read. Its entry is then left to the system.
            sync(&self.root.join("..")).or(Ok(()))
        };
        make().map_err(|cause| self.unusable(cause))
    }

    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let folder = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&folder)).await;
        done.map_err(io::Error::other).flatten().map_err(|cause| self.unusable(cause))
    }

    /// Has `write` fill a file and `place` give it its name.
    fn staged<T>(
        &self,
        ticket: &str,
        write: impl FnOnce(&mut File) -> io::Result<()>,
        place: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let path = self.root.join(STAGING).join(ticket);
        let placed = File::create(&path).and_then(|mut file| {
            write(&mut file)?;
            file.sync_all()?;
            place(&path)
        });
        std::fs::remove_file(&path).ok();
        placed
    }

    pub async fn put_if_absent(
        self: &Arc<Self>,
        folder: &str,
        name: &str,
        bytes: Bytes,
        ticket: &str,
    ) -> Result<Put> {
        let (path, ticket) = (self.root.join(folder).join(name), ticket.to_owned());
        let link = move |staged: &Path| match std::fs::hard_link(staged, &path) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                Ok(Put::Taken(std::fs::read(&path)?.into()))
            }
            Err(cause) if matches!(cause.kind(), ErrorKind::Unsupported | ErrorKind::PermissionDenied) => {
                Err(io::Error::other(format!("put-if-absent needs a hard link, which was refused: {cause}")))
            }
            linked => linked.map(|()| Put::Created),
        };
        self.blocking(move |local| local.staged(&ticket, |file| file.write_all(&bytes), link)).await
    }

    pub async fn put(
        self: &Arc<Self>,
        folder: &str,
        name: &str,
        content: Object,
        size: u64,
        ticket: &str,
    ) -> Result<()> {
        let (folder, name, ticket) = (self.root.join(folder), name.to_owned(), ticket.to_owned());
        self.blocking(move |local| {
            std::fs::create_dir_all(&folder)?;
            let write = |file: &mut File| {
                local.sweep(file).ok();
                content.parts(size).try_for_each(|part| file.write_all(&part.map_err(io::Error::other)?))
            };
            local.staged(&ticket, write, |staged| std::fs::rename(staged, folder.join(name)))
        })
        .await
    }

    /// Removes staged files that are long older than `fresh`.
    fn sweep(&self, fresh: &File) -> io::Result<()> {
        let now = fresh.metadata()?.modified()?;
        for entry in std::fs::read_dir(self.root.join(STAGING))?.flatten() {
            if now.duration_since(entry.metadata()?.modified()?).is_ok_and(|age| age > LITTER_AGE) {
                std::fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }

    pub async fn settle(self: &Arc<Self>, folder: &'static str) -> Result<()> {
        self.blocking(move |local| sync(&local.root.join(folder))).await
    }

    pub fn get(&self, folder: &str, name: &str) -> Result<Option<Bytes>> {
        if_found(std::fs::read(self.root.join(folder).join(name)).map(Bytes::from))
            .map_err(|cause| self.unusable(cause))
    }

    pub fn open(&self, folder: &str, name: &str) -> Result<Option<File>> {
        if_found(File::open(self.root.join(folder).join(name))).map_err(|cause| self.unusable(cause))
    }

    pub fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        let list = || {
            let mut entries = Vec::new();
            for entry in if_found(std::fs::read_dir(self.root.join(folder)))?.into_iter().flatten() {
                let entry = entry?;
                if let Some(file) = if_found(std::fs::metadata(entry.path()))? {
                    entries.push(Entry {
                        name: entry.file_name().to_string_lossy().into(),
                        size: file.len(),
                        tag: None,
                    });
                }
            }
            Ok(entries)
        };
        list().map_err(|cause| self.unusable(cause))
    }

    /// The last commit from `known` on. It looks well past a missing one, so that a gap is not taken for the end.
    pub fn probe(&self, known: u64) -> Result<u64> {
        let (log, mut last, mut step) = (self.root.join(LOG), known, 1);
        while step < 1 << 24 {
            match log.join(commit_file(last + step)).try_exists().map_err(|cause| self.unusable(cause))? {
                true => (last, step) = (last + step, 1),
                false => step += if step < LOOK_AHEAD { 1 } else { step },
            }
        }
        Ok(last)
    }

    pub fn delete(&self, folder: &str, name: &str) {
        std::fs::remove_file(self.root.join(folder).join(name)).ok();
    }
}
