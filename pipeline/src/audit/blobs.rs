//! Checks each blob that an event names, once.

use std::collections::HashSet;

use dreamlog_schemas::{Digest, Event, Result};
use futures::{StreamExt, TryStreamExt};
use indexmap::IndexMap;

use super::report::{Check, Report, counted};
use crate::Store;
use crate::learning::parts_of;
use crate::log::blobs::BlobReader;
use crate::log::reading::READS_IN_FLIGHT;
use crate::log::store::BLOBS;
use crate::log::{Flaw, Unread, programs};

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
    /// By their paths, each with the first blob that was missed for it, and the commit that names that.
    flaws: IndexMap<String, (Flaw, Digest, u64)>,
}

impl Blobs {
    pub fn new(store: &Store) -> Self {
        Self {
            reader: BlobReader::new(store.clone()),
            seen: HashSet::new(),
            waiting: Vec::new(),
            checked: 0,
            flaws: IndexMap::new(),
        }
    }

    fn note(&mut self, digest: &Digest, kind: Kind, commit: u64) {
        let half = u128::from_str_radix(&digest.as_str()[..32], 16).unwrap_or_default();
        let is_new = (0..=Kind::Folder as u128).all(|kind| !self.seen.contains(&(half << 2 | kind)));
        if self.seen.insert(half << 2 | kind as u128) {
            self.checked += usize::from(is_new);
            self.waiting.push((digest.clone(), kind, commit));
        }
    }

    pub async fn follow(&mut self, commit: u64, events: &[Event]) -> Result<()> {
        for Event { body, .. } in events {
            let (program, texts) = body.blobs();
            body.folders().into_iter().for_each(|digest| self.note(digest, Kind::Folder, commit));
            program.into_iter().for_each(|digest| self.note(digest, Kind::Program, commit));
            texts.into_iter().for_each(|digest| self.note(digest, Kind::Plain, commit));
        }
        if self.waiting.len() >= BATCH { self.check_waiting().await } else { Ok(()) }
    }

    async fn check_waiting(&mut self) -> Result<()> {
        while !self.waiting.is_empty() {
            let check = async |(digest, kind, commit): (Digest, Kind, u64)| {
                let further = self.reader.fetch(&digest).await.and_then(|content| match kind {
                    Kind::Plain => Ok(Vec::new()),
                    Kind::Program => programs::files_of(&digest, &content),
                    Kind::Folder => parts_of(&digest, &content),
                });
                match further {
                    Ok(further) => Ok((Ok(further), commit)),
                    Err(Unread::File(flaw)) => Ok((Err((flaw, digest)), commit)),
                    Err(Unread::Store(error)) => Err(error),
                }
            };
            let checks = futures::stream::iter(std::mem::take(&mut self.waiting)).map(check);
            for (found, commit) in checks.buffered(READS_IN_FLIGHT).try_collect::<Vec<_>>().await? {
                match found {
                    Ok(further) => further.iter().for_each(|digest| self.note(digest, Kind::Plain, commit)),
                    Err((flaw, digest)) => {
                        self.flaws.entry(flaw.path()).or_insert((flaw, digest, commit));
                    }
                }
            }
        }
        Ok(())
    }

    pub async fn finish(mut self, store: &Store, report: &mut Report) -> Result<()> {
        self.check_waiting().await?;
        let unpacked = self.flaws.values().filter(|(flaw, ..)| flaw.folder == BLOBS).count();
        if unpacked > 1 && store.list(BLOBS).await?.is_empty() {
            self.flaws.retain(|_, (flaw, ..)| flaw.folder != BLOBS);
            let problem = format_args!("it is missing or empty, and events name {unpacked} blobs in it");
            report.fail(Check::Blobs, format_args!("{BLOBS}/"), problem);
        }
        for (path, (flaw, digest, commit)) in &self.flaws {
            let named = if flaw.folder == BLOBS { "it".into() } else { format!("its blob {digest}") };
            report.fail(
                Check::Blobs,
                path,
                format_args!("it {}; commit {commit} names {named}", flaw.problem),
            );
        }
        report.pass(Check::Blobs, counted(self.checked, "blob"), "each has the hash that names it");
        Ok(())
    }
}
