//! Programs as blobs. One file is stored as it is. A folder is a list of its files' blobs, so that
//! attempts share the files that they do not change.

use std::collections::BTreeMap;

use dreamlog_runner::{File, Program};
use dreamlog_schemas::{Digest, Result};
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::blobs::faulty;
use super::{Log, Unread};

const LIST_START: &[u8] = br#"{"dreamlog_files":"#;
const FILES_IN_FLIGHT: usize = 8;

#[derive(Serialize, Deserialize)]
struct List {
    dreamlog_files: BTreeMap<String, Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    blob: Digest,
    executable: bool,
}

/// The list that stands for `program`, unless it can stand for itself.
fn list(program: &Program) -> Option<Vec<u8>> {
    let entry = |(path, file): (&String, &File)| {
        (path.clone(), Entry { blob: Digest::of(&file.bytes), executable: file.executable })
    };
    let listed = program.sole().is_none_or(|file| file.bytes.starts_with(LIST_START));
    listed.then(|| {
        serde_json::json!(List { dreamlog_files: program.files.iter().map(entry).collect() })
            .to_string()
            .into()
    })
}

/// The name that `program` has as a blob.
pub(crate) fn program_digest(program: &Program) -> Digest {
    list(program).map_or_else(|| Digest::of_parts(program.sole().map(|file| &file.bytes[..])), Digest::of)
}

/// The list in the `content` of the program `digest`, unless that is one file.
fn listed(digest: &Digest, content: &[u8]) -> Result<Option<List>, Unread> {
    // A store may come from anyone, and its paths are written to.
    let safe =
        |list: &List| list.dreamlog_files.keys().all(|path| Program::can_hold(path) || path == Program::SOLE);
    let list = || serde_json::from_slice(content).ok().filter(safe);
    let list = || list().ok_or_else(|| faulty(digest, "is not a list of a program's files"));
    content.starts_with(LIST_START).then(list).transpose()
}

/// The further blobs of the program `digest`, whose own has `content`.
pub(crate) fn files_of(digest: &Digest, content: &[u8]) -> Result<Vec<Digest>, Unread> {
    let entries = listed(digest, content)?.into_iter().flat_map(|list| list.dreamlog_files.into_values());
    Ok(entries.map(|entry| entry.blob).collect())
}

impl Log {
    /// Stores `program`, so that an event may name it.
    pub async fn put_program(&self, program: &Program) -> Result<Digest> {
        let puts: Vec<_> = program.files.values().map(|file| self.put_blob(&file.bytes)).collect();
        futures::stream::iter(puts).buffered(FILES_IN_FLIGHT).try_collect::<Vec<_>>().await?;
        match list(program) {
            Some(list) => self.put_blob(&list).await,
            None => Ok(program_digest(program)),
        }
    }

    /// The program that `digest` names.
    pub async fn program(&self, digest: &Digest) -> Result<Program> {
        Ok(self.read_program(digest).await?)
    }

    /// As [`Self::program`], for a caller that goes on past a bad file.
    pub(crate) async fn read_program(&self, digest: &Digest) -> Result<Program, Unread> {
        let content = self.blobs.fetch(digest).await?;
        let Some(list) = listed(digest, &content)? else { return Ok(Program::single(content)) };
        let read = |(path, Entry { blob, executable })| async move {
            Ok((path, File { bytes: self.blobs.fetch(&blob).await?, executable }))
        };
        let reads: Vec<_> = list.dreamlog_files.into_iter().map(read).collect();
        futures::stream::iter(reads)
            .buffered(FILES_IN_FLIGHT)
            .try_collect()
            .await
            .map(|files| Program { files })
    }
}
