//! Opens a log: its segments, and then the commits that they lack. Neither takes longer as the log grows.

use std::ops::RangeInclusive;
use std::sync::Arc;

use dreamlog_schemas::{Error, Result};
use futures::{StreamExt, TryStreamExt};

use super::Warn;
use super::commit::{Commit, damaged};
use super::piece::{Piece, Span};
use super::segment::{Fault, Listed, Segment, SegmentFile, passed_over};
use super::store::{SEGMENTS, Store};

pub(crate) const READS_IN_FLIGHT: usize = 32;

/// Past this much memory, commits that no segment holds are sorted into temporary files.
const LOOSE_BYTES: u64 = 96 << 20;

/// How often to list the segments, if some are merged away before they can be opened.
const LISTINGS: usize = 3;

#[derive(Clone)]
pub(super) struct Reader {
    pub store: Store,
    pub warn: Warn,
}

/// The segments that could be opened, and the names of those that could not.
#[derive(Default)]
pub(super) struct Opened {
    pub segments: Vec<Arc<Segment>>,
    pub unusable: Vec<String>,
    any_gone: bool,
}

pub(crate) fn past_the_end(at: u64, last: u64) -> Error {
    Error::failed(format!("there is no commit {at}")).hint(format!("the log ends at commit {last}"))
}

impl Reader {
    pub async fn open_all(&self, listed: &[&Listed]) -> Result<Opened> {
        let opens: Vec<_> = listed.iter().map(|listed| SegmentFile::open(&self.store, listed)).collect();
        let (files, mut opened) = (futures::stream::iter(opens).buffered(READS_IN_FLIGHT), Opened::default());
        for (listed, file) in listed.iter().zip(files.collect::<Vec<_>>().await) {
            match file {
                Ok(file) => {
                    opened.segments.push(Segment::new(file, self, true));
                    continue;
                }
                Err(Fault::Store(error)) => return Err(error),
                Err(Fault::Gone) => opened.any_gone = true,
                Err(Fault::Damaged(problem)) => (self.warn)(&passed_over(&listed.entry.name, &problem)),
            }
            opened.unusable.push(listed.entry.name.clone());
        }
        Ok(opened)
    }

    /// The segments that begin by commit `until`.
    pub async fn segments(&self, until: u64) -> Result<Opened> {
        let mut opened = Opened::default();
        for _ in 0..LISTINGS {
            let all = Listed::all(&self.store).await?;
            let usable = all.iter().filter(|listed| listed.first <= until);
            let earlier = std::mem::take(&mut opened.unusable);
            let usable: Vec<_> = usable.filter(|listed| !earlier.contains(&listed.entry.name)).collect();
            opened = self.open_all(&Listed::cover(usable)).await?;
            opened.unusable.extend(earlier);
            if !opened.any_gone {
                break;
            }
        }
        Ok(opened)
    }

    /// The log up to commit `at`, or else all of it, from `segments` where they reach.
    pub async fn pieces(&self, segments: Vec<Arc<Segment>>, at: Option<u64>) -> Result<Vec<Piece>> {
        let covered = segments.last().map_or(0, |segment| segment.span().last);
        let anchored =
            futures::future::OptionFuture::from(segments.last().map(|last| self.expect_in_log(last, at)));
        let (last, anchored) = futures::join!(self.store.last_commit(covered), anchored);
        let last = match (last?, at) {
            (last, Some(at)) if at > last => return Err(past_the_end(at, last)),
            (last, at) => at.unwrap_or(last),
        };
        let (mut pieces, last_span) = (Vec::new(), anchored.transpose()?);
        for segment in segments {
            self.read_commits(Span::of(&pieces).last + 1..=segment.span().first - 1, &mut pieces).await?;
            let mut piece = Piece::Segment(segment);
            if let Some(span) = last_span.as_ref().filter(|span| span.last < piece.ends().1) {
                piece = Piece::Segment(Segment::merge(&[piece], span, self).await?);
            }
            piece.expect_after(pieces.last())?;
            pieces.push(piece);
        }
        self.read_commits(Span::of(&pieces).last + 1..=last, &mut pieces).await?;
        Ok(pieces)
    }

    /// The span of `segment` up to `at`, once the log has borne it out. Going on from a segment whose commits are
    /// gone would bury their loss.
    async fn expect_in_log(&self, segment: &Segment, at: Option<u64>) -> Result<Span> {
        let span = segment.span();
        if let Some(at) = at.filter(|at| *at < span.last) {
            return Ok(Span { last: at, hash: Commit::fetch(&self.store, at).await?.header.hash, ..span });
        }
        let file = self.store.commit(span.last).await?.ok_or_else(|| {
            damaged(span.last, format_args!("is missing, though {SEGMENTS}/{} holds it", segment.file.name()))
                .hint(format!("restore it from a copy of the store, or delete {SEGMENTS}/ to go on from the log as it is"))
        })?;
        let same = Commit::read(span.last, file)?.header.hash == span.hash;
        same.then_some(span).ok_or_else(|| Piece::unlike_the_log(&segment.file.name()))
    }

    /// Adds the commits with these `numbers` to `pieces`, which end just before them.
    pub async fn read_commits(&self, numbers: RangeInclusive<u64>, pieces: &mut Vec<Piece>) -> Result<()> {
        let reads = futures::stream::iter(numbers).map(|number| Commit::fetch(&self.store, number));
        let (mut commits, mut loose_bytes) = (reads.buffered(READS_IN_FLIGHT), 0);
        while let Some(commit) = commits.try_next().await? {
            let piece = Piece::Commit(commit.into());
            if !pieces.is_empty() || piece.ends().0 == 1 {
                piece.expect_after(pieces.last())?;
            }
            loose_bytes += piece.loose_bytes();
            pieces.push(piece);
            if loose_bytes > LOOSE_BYTES {
                while let Some(places) = Piece::to_merge(pieces, Piece::is_loose) {
                    let members = &pieces[places.clone()];
                    let segment = Segment::merge(members, &Span::of(members), self).await?;
                    pieces.splice(places, [Piece::Segment(segment)]);
                }
                loose_bytes = 0;
            }
        }
        Ok(())
    }
}
