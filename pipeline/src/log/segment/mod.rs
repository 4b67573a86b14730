//! A segment: many commits in one sorted file. It is only a cache, so one that cannot be read is made again from
//! the log, and the query goes on.

mod file;
mod name;
mod write;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow::array::ArrayRef;
use dreamlog_queries::{Batches, Stretch};
use dreamlog_runner::async_trait;
use dreamlog_schemas::{Error, Result};
use tokio::sync::OnceCell;

pub(crate) use self::file::{Fault, SegmentFile};
pub(crate) use self::name::Listed;
use super::piece::{Piece, Span};
use super::reading::Reader;
use super::store::SEGMENTS;

pub(super) struct Segment {
    pub file: SegmentFile,
    reader: Reader,
    /// Whether it was found in the store, and not made here.
    is_listed: bool,
    /// The same rows in the same order.
    stand_in: OnceCell<Arc<Self>>,
    damaged: AtomicBool,
}

impl std::fmt::Debug for Segment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.file.name())
    }
}

/// What users are told of a segment that is passed over.
pub(super) fn passed_over(name: &str, problem: &str) -> Error {
    Error::failed(format!("{SEGMENTS}/{name} is damaged ({problem}), so its commits are read from the log"))
        .hint("delete it; the next run writes it again")
}

impl Segment {
    pub fn new(file: SegmentFile, reader: &Reader, is_listed: bool) -> Arc<Self> {
        Arc::new(Self {
            file,
            reader: reader.clone(),
            is_listed,
            stand_in: OnceCell::new(),
            damaged: false.into(),
        })
    }

    /// One segment, not yet in the store, of the events of `pieces` that lie in `span`.
    pub async fn merge(pieces: &[Piece], span: &Span, reader: &Reader) -> Result<Arc<Self>> {
        Ok(Self::new(write::merge(&Piece::stretches(pieces)?, span).await?, reader, false))
    }

    pub fn span(&self) -> Span {
        let header = &self.file.header;
        Span {
            first: header.first,
            last: header.last,
            previous: header.previous.clone(),
            hash: header.last_hash.clone(),
        }
    }

    /// Whether a read has found it damaged.
    pub fn is_damaged(&self) -> bool {
        self.damaged.load(Ordering::Relaxed)
    }

    async fn make_again(&self, fault: Fault) -> Result<Arc<Self>> {
        match fault {
            Fault::Gone => {}
            Fault::Store(error) => return Err(error),
            Fault::Damaged(problem) => {
                self.damaged.store(true, Ordering::Relaxed);
                (self.reader.warn)(&passed_over(&self.file.name(), &problem));
            }
        }
        let (span, mut pieces) = (self.span(), Vec::new());
        self.reader.read_commits(span.first..=span.last, &mut pieces).await?;
        let again = Self::merge(&pieces, &Span::of(&pieces), &self.reader).await?;
        let same =
            again.span() == span && self.file.has_tallies(|column| again.file.tally_column(column).ok());
        same.then_some(again).ok_or_else(|| Piece::unlike_the_log(&self.file.name()))
    }
}

#[async_trait]
impl Stretch for Segment {
    fn tally_column(&self, column: usize) -> Result<ArrayRef> {
        self.file.tally_column(column)
    }

    fn group_ends(&self) -> &[usize] {
        &self.file.header.group_ends
    }

    fn address(&self) -> Option<String> {
        self.is_listed.then(|| self.span().address())
    }

    async fn read(&self, rows: &[Range<usize>], columns: &[usize]) -> Result<Batches> {
        let stand_in = match self.stand_in.get() {
            Some(stand_in) => stand_in,
            None => match self.file.read(rows, columns).await {
                Ok(batches) => return Ok(batches),
                Err(fault) => self.stand_in.get_or_try_init(|| self.make_again(fault)).await?,
            },
        };
        stand_in.read(rows, columns).await
    }
}
