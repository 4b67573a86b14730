//! Folders of large files, such as weights, as blobs. A file is cut into parts, so that only a few are in memory
//! at once, and so that revisions share the parts that training left alone.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path};
use std::sync::Arc;

use dreamlog_runner::Secrets;
use dreamlog_runner::sandbox::Scratch;
use dreamlog_schemas::{Digest, Error, Result};
use futures::stream::FuturesOrdered;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::unwritable;
use crate::Log;
use crate::log::Unread;
use crate::log::blobs::faulty;

const PART_BYTES: u64 = 8 << 20;
const PARTS_IN_FLIGHT: usize = 4;
const MOST_FILES: usize = 100_000;

/// More than the longest key, so that one is found where it lies across two parts.
const SEAM_BYTES: usize = 4096;

#[derive(Default, Serialize, Deserialize)]
struct List {
    dreamlog_folder: BTreeMap<String, Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    bytes: u64,
    executable: bool,
    parts: Vec<Digest>,
}

fn listed(digest: &Digest, content: &[u8]) -> Result<List, Unread> {
    // A store may come from anyone, and its paths are written to.
    let inside =
        |path: &String| Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    let list =
        serde_json::from_slice(content).ok().filter(|list: &List| list.dreamlog_folder.keys().all(inside));
    list.ok_or_else(|| faulty(digest, "is not a list of a folder's files"))
}

/// The further blobs of the folder `digest`, whose own has `content`.
pub(crate) fn parts_of(digest: &Digest, content: &[u8]) -> Result<Vec<Digest>, Unread> {
    Ok(listed(digest, content)?.dreamlog_folder.into_values().flat_map(|entry| entry.parts).collect())
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("{} cannot be read: {cause}", path.display()))
}

impl Log {
    /// Stores the files of `folder`, or no files, and gives their list and their size. We read with all our own
    /// rights, so a link is followed only to one of the folders `within`.
    pub(crate) async fn put_folder(
        &self,
        folder: Option<&Path>,
        within: &[&Path],
        secrets: &Secrets,
    ) -> Result<(Digest, u64)> {
        let mut list = List::default();
        for folder in folder.into_iter() {
            for entry in WalkDir::new(folder).follow_links(true) {
                let entry = entry.map_err(|cause| unreadable(folder, cause))?;
                let (path, name) = (entry.path(), entry.path().strip_prefix(folder).unwrap_or(folder));
                let real = path.canonicalize().map_err(|cause| unreadable(path, cause))?;
                if !within.iter().any(|allowed| real.starts_with(allowed)) {
                    return Err(Error::failed(format!(
                        "`{}` is a link that leads out of the model",
                        name.display()
                    ))
                    .hint("copy the file there instead"));
                } else if list.dreamlog_folder.len() == MOST_FILES {
                    return Err(Error::failed(format!("the model has more than {MOST_FILES} files"))
                        .hint("leave only its weights there"));
                } else if entry.file_type().is_file() {
                    let name = name.to_str().ok_or_else(|| unreadable(path, "its name is not UTF-8"))?;
                    list.dreamlog_folder.insert(name.into(), self.put_file(path, name, secrets).await?);
                }
            }
        }
        let bytes = list.dreamlog_folder.values().map(|entry| entry.bytes).sum();
        Ok((self.put_blob(serde_json::json!(list).to_string().as_bytes()).await?, bytes))
    }

    async fn put_file(&self, path: &Path, name: &str, secrets: &Secrets) -> Result<Entry> {
        let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
        let executable = file.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0);
        let mut entry = Entry { bytes: 0, executable, parts: Vec::new() };
        let (mut puts, mut seam) = (FuturesOrdered::new(), name.as_bytes().to_vec());
        loop {
            let mut part = Vec::new();
            (&file).take(PART_BYTES).read_to_end(&mut part).map_err(|cause| unreadable(path, cause))?;
            seam.extend(&part[..part.len().min(SEAM_BYTES)]);
            if secrets.are_in(&seam) || secrets.are_in(&part) {
                return Err(Error::failed(format!("`{}` holds a key", secrets.redact(name)))
                    .hint("keep keys out of the files that are saved: the store keeps them for good"));
            } else if part.is_empty() {
                entry.parts.extend(puts.try_collect::<Vec<_>>().await?);
                return Ok(entry);
            }
            seam = part[part.len().saturating_sub(SEAM_BYTES)..].to_vec();
            entry.bytes += part.len() as u64;
            puts.push_back(async move { self.put_blob(&part).await });
            if puts.len() == PARTS_IN_FLIGHT {
                entry.parts.extend(puts.try_next().await?);
            }
            tokio::task::yield_now().await;
        }
    }

    /// Writes the files that `digest` lists into `folder`, which exists.
    pub(crate) async fn unpack_folder(&self, digest: &Digest, folder: &Path) -> Result<()> {
        for (name, entry) in listed(digest, &self.blob(digest).await?)?.dreamlog_folder {
            let path = folder.join(name);
            let file =
                std::fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| File::create(&path));
            let mut file = file.map_err(|cause| unwritable(&path, cause))?;
            let parts = futures::stream::iter(entry.parts).map(|part| async move { self.blob(&part).await });
            let mut parts = parts.buffered(PARTS_IN_FLIGHT);
            while let Some(part) = parts.try_next().await? {
                file.write_all(&part).map_err(|cause| unwritable(&path, cause))?;
                // A local store never waits, and Ctrl-C must get its turn.
                tokio::task::yield_now().await;
            }
            if entry.executable {
                file.set_permissions(PermissionsExt::from_mode(0o755))
                    .map_err(|cause| unwritable(&path, cause))?;
            }
        }
        Ok(())
    }
}

/// The files of the two revisions that were last used, on local disk: a lap's model, and the one on trial.
#[derive(Default)]
pub(crate) struct ModelFolders(tokio::sync::Mutex<Vec<(Digest, Arc<Scratch>)>>);

impl ModelFolders {
    /// A folder with the files that `digest` lists. It lasts as long as what is returned.
    pub async fn get(&self, log: &Log, digest: &Digest) -> Result<Arc<Scratch>> {
        let mut kept = self.0.lock().await;
        let known = kept.iter().position(|(own, _)| own == digest).map(|at| kept.remove(at).1);
        kept.truncate(1);
        let folder = match known {
            Some(folder) => folder,
            None => {
                let folder = Scratch::new().await?;
                log.unpack_folder(digest, &folder.path()).await?;
                Arc::new(folder)
            }
        };
        kept.insert(0, (digest.clone(), folder.clone()));
        Ok(folder)
    }
}
