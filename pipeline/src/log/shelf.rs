//! Keeps the pieces of an open log few: it takes up the segments that others have written, writes those that are
//! due, and deletes those that they replace. Writers do this on the side, and no failure of it fails a run.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use dreamlog_queries::{EventTable, Stretch};
use dreamlog_schemas::{Error, Result};

use super::commit::Commit;
use super::piece::{Piece, Span};
use super::reading::Reader;
use super::segment::{Listed, Segment};
use super::store::{LOG, SEGMENTS};
use crate::clock::pause;

pub(super) struct Shelf {
    pub reader: Reader,
    pub events: Arc<EventTable>,
    pieces: Mutex<Vec<Piece>>,
    /// Held while tidying.
    chores: tokio::sync::Mutex<Chores>,
    due_soon: AtomicBool,
    writer: String,
    tickets: AtomicU64,
}

struct Chores {
    /// Listed segments that could not be opened.
    unusable: HashSet<String>,
    /// Whether the store's segments have been compared with ours.
    looked: bool,
    warned: bool,
}

impl Shelf {
    pub fn new(reader: Reader, pieces: Vec<Piece>, unusable: Vec<String>, writer: &str) -> Arc<Self> {
        let shelf = Self {
            reader,
            events: Arc::default(),
            chores: Chores { unusable: unusable.into_iter().collect(), looked: false, warned: false }.into(),
            pieces: pieces.into(),
            due_soon: false.into(),
            writer: writer.into(),
            tickets: 0.into(),
        };
        shelf.show(&shelf.pieces());
        Arc::new(shelf)
    }

    fn pieces(&self) -> MutexGuard<'_, Vec<Piece>> {
        self.pieces.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn show(&self, pieces: &[Piece]) {
        let segments =
            pieces.iter().filter_map(Piece::as_segment).map(|segment| segment.clone() as Arc<dyn Stretch>);
        self.events.replace(segments.collect(), pieces.iter().flat_map(Piece::loose_rows).cloned().collect());
    }

    /// A name that no other put uses.
    pub fn ticket(&self) -> String {
        format!("{}-{}", self.writer, self.tickets.fetch_add(1, Ordering::Relaxed))
    }

    /// All the commits that this process knows.
    pub fn span(&self) -> Span {
        Span::of(&self.pieces())
    }

    /// Takes in the next commit.
    pub fn push(&self, commit: Arc<Commit>) -> Result<()> {
        let mut pieces = self.pieces();
        commit.header.expect_after(&Span::of(&pieces).hash)?;
        self.events.extend(commit.batches.iter().cloned());
        pieces.push(Piece::Commit(commit));
        Ok(())
    }

    /// Tidies after `delay`, so that a quick writer skips the segments that would soon be merged away.
    pub fn tidy_soon(self: &Arc<Self>, delay: Duration) {
        if !self.due_soon.swap(true, Ordering::Relaxed) {
            let shelf = Arc::downgrade(self);
            tokio::spawn(async move {
                pause(delay).await;
                if let Some(shelf) = shelf.upgrade() {
                    shelf.tidy().await;
                }
            });
        }
    }

    pub async fn tidy(&self) {
        let mut chores = self.chores.lock().await;
        self.due_soon.store(false, Ordering::Relaxed);
        let due = {
            let pieces = self.pieces();
            let suspect = |segment: &Arc<Segment>| !chores.looked || segment.is_damaged();
            Piece::to_merge(&pieces, |_| true).is_some()
                || pieces.iter().filter_map(Piece::as_segment).any(suspect)
        };
        if due
            && let Err(cause) = self.put_in_order(&mut chores).await
            && !std::mem::replace(&mut chores.warned, true)
        {
            let message = format!("segments cannot be written, so the store will be slower to open: {cause}");
            (self.reader.warn)(&Error { message, ..cause });
        }
    }

    async fn put_in_order(&self, chores: &mut Chores) -> Result<()> {
        let store = &self.reader.store;
        // A segment must not outlast a power cut that its commits do not.
        let head = self.span().last;
        store.settle(LOG).await?;
        let listed = Listed::all(store).await?;
        let damaged = self.segments().into_iter().filter(|segment| segment.is_damaged());
        chores.unusable.extend(damaged.map(|segment| segment.file.name()));
        self.adopt(&listed, chores).await?;

        let usable = listed.iter().filter(|listed| !chores.unusable.contains(&listed.entry.name));
        let mut stored: Vec<_> = usable.map(|listed| (listed.first, listed.last)).collect();
        while let Some(members) = self.next_to_write(&stored, head) {
            let span = Span::of(&members);
            let segment = Segment::merge(&members, &span, &self.reader).await?;
            let (file, name) = (&segment.file, segment.file.name());
            store.replace(SEGMENTS, &name, &file.object, file.size, &self.ticket()).await?;
            chores.unusable.remove(&name);
            stored.push((span.first, span.last));
            self.put_in_place(segment);
        }

        let kept: Vec<_> = self.segments().iter().map(|segment| segment.span()).collect();
        let holds = |span: &Span, listed: &Listed| {
            let within = span.first <= listed.first && listed.last <= span.last;
            within
                && (span.first, span.last) != (listed.first, listed.last)
                && stored.contains(&(span.first, span.last))
        };
        let replaced = listed.iter().filter(|listed| kept.iter().any(|span| holds(span, listed)));
        futures::future::join_all(replaced.map(|listed| store.delete(SEGMENTS, &listed.entry.name))).await;
        chores.looked = true;
        Ok(())
    }

    fn segments(&self) -> Vec<Arc<Segment>> {
        self.pieces().iter().filter_map(Piece::as_segment).cloned().collect()
    }

    /// The places of the pieces that hold just these commits.
    fn places(pieces: &[Piece], first: u64, last: u64) -> Option<Range<usize>> {
        let start = pieces.binary_search_by_key(&first, |piece| piece.ends().0).ok()?;
        Some(start..pieces.binary_search_by_key(&last, |piece| piece.ends().1).ok()? + 1)
    }

    async fn adopt(&self, listed: &[Listed], chores: &mut Chores) -> Result<()> {
        let wanted = {
            let pieces = self.pieces();
            let joins_pieces = |listed: &&Listed| {
                let members = Self::places(&pieces, listed.first, listed.last).map(|places| &pieces[places]);
                members.is_some_and(|members| !matches!(members, [Piece::Segment(_)]))
            };
            Listed::cover(
                listed
                    .iter()
                    .filter(|listed| !chores.unusable.contains(&listed.entry.name))
                    .filter(joins_pieces),
            )
        };
        let opened = self.reader.open_all(&wanted).await?;
        chores.unusable.extend(opened.unusable);
        for segment in opened.segments {
            if !self.put_in_place(segment.clone()) {
                chores.unusable.insert(segment.file.name());
            }
        }
        Ok(())
    }

    /// The next pieces up to commit `head` that are due to be merged, or one that no `stored` segment holds.
    fn next_to_write(&self, stored: &[(u64, u64)], head: u64) -> Option<Vec<Piece>> {
        let pieces = self.pieces();
        let pieces = &pieces[..pieces.partition_point(|piece| piece.ends().1 <= head)];
        let is_stored = |(first, last)| stored.iter().any(|held| held.0 <= first && last <= held.1);
        let unstored = || pieces.iter().position(|piece| !piece.is_loose() && !is_stored(piece.ends()));
        let places =
            Piece::to_merge(pieces, |_| true).or_else(|| unstored().map(|place| place..place + 1))?;
        Some(pieces[places].to_vec())
    }

    /// Puts `segment` in the place of the pieces that it holds, if it holds the same commits as they do.
    fn put_in_place(&self, segment: Arc<Segment>) -> bool {
        let (mut pieces, span) = (self.pieces(), segment.span());
        let places = Self::places(&pieces, span.first, span.last);
        let Some(places) = places.filter(|places| Span::of(&pieces[places.clone()]) == span) else {
            return false;
        };
        pieces.splice(places, [Piece::Segment(segment)]);
        self.show(&pieces);
        true
    }
}
