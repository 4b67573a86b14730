//! Checks each blob that an event names, once.

use std::collections::HashSet;

use dreamlog_schemas::{Digest, Error, Event, Result};
use futures::{StreamExt, TryStreamExt};

use super::report::{Check, Report, counted};
use crate::Store;
use crate::learning::parts_of;
use crate::log::blobs::BlobReader;
use crate::log::programs;
use crate::log::reading::READS_IN_FLIGHT;

/// How many blobs are gathered before they are fetched side by side.
const BATCH: usize = 1024;

/// What a blob was met as, which says how to find the blobs that it lists.
#[derive(Clone, Copy)]
enum Kind {
    Plain,
    Program,
    Folder,
}

pub(super) struct Blobs {
    reader: BlobReader,
    /// Half of each hash, which is enough to tell millions apart. The last two bits are its kind.
    seen: HashSet<u128>,
    /// Each with the first commit to name it.
    waiting: Vec<(Digest, Kind, u64)>,
    checked: usize,
}

impl Blobs {
    pub fn new(store: &Store) -> Self {
        Self { reader: BlobReader::new(store.clone()), seen: HashSet::new(), waiting: Vec::new(), checked: 0 }
    }

    fn note(&mut self, digest: &Digest, kind: Kind, commit: u64) {
        let half = u128::from_str_radix(&digest.as_str()[..32], 16).unwrap_or_default();
        let is_new = (0..=Kind::Folder as u128).all(|kind| !self.seen.contains(&(half << 2 | kind)));
        if self.seen.insert(half << 2 | kind as u128) {
            self.checked += usize::from(is_new);
            self.waiting.push((digest.clone(), kind, commit));
        }
    }

    pub async fn follow(&mut self, commit: u64, events: &[Event], report: &mut Report) -> Result<()> {
        for Event { body, .. } in events {
            let (program, texts) = body.blobs();
            body.folders().into_iter().for_each(|digest| self.note(digest, Kind::Folder, commit));
            program.into_iter().for_each(|digest| self.note(digest, Kind::Program, commit));
            texts.into_iter().for_each(|digest| self.note(digest, Kind::Plain, commit));
        }
        if self.waiting.len() >= BATCH { self.check_waiting(report).await } else { Ok(()) }
    }

    async fn check_waiting(&mut self, report: &mut Report) -> Result<()> {
        while !self.waiting.is_empty() {
            let (waiting, mut further) = (std::mem::take(&mut self.waiting), Vec::new());
            let check = async |(digest, kind, commit): (Digest, Kind, u64)| {
                let files = |content: Vec<u8>| match kind {
                    Kind::Plain => Ok(Vec::new()),
                    Kind::Program => programs::files_of(&digest, &content),
                    Kind::Folder => parts_of(&digest, &content),
                };
                let content = self.reader.fetch(&digest).await;
                content.map(|content| (content.and_then(files), digest.clone(), commit))
            };
            let checks = futures::stream::iter(waiting).map(check).buffered(READS_IN_FLIGHT);
            for (files, digest, commit) in checks.try_collect::<Vec<_>>().await? {
                match files {
                    Ok(files) => further.extend(files.into_iter().map(|file| (file, commit))),
                    Err(Error { message, .. }) => {
                        let (path, problem) = message.split_once(' ').unwrap_or_default();
                        let named = if path.contains(digest.as_str()) {
                            "it".into()
                        } else {
                            format!("its blob {digest}")
                        };
                        report.fail(
                            Check::Blobs,
                            path,
                            format_args!("it {problem}; commit {commit} names {named}"),
                        );
                    }
                }
            }
            further.iter().for_each(|(file, commit)| self.note(file, Kind::Plain, *commit));
        }
        Ok(())
    }

    pub async fn finish(mut self, report: &mut Report) -> Result<()> {
        self.check_waiting(report).await?;
        report.pass(Check::Blobs, counted(self.checked, "blob"), "each has the hash that names it");
        Ok(())
    }
}
