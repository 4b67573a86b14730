//! Reads a segment's file, and trusts none of it.
//!
//! The file is plain Parquet with the log's schema. Between its last row group and its footer lies an index, which
//! other readers pass over: a hash for each column chunk, and then the tallies as a Parquet file of their own. The
//! header seals the index and the footer, so every byte is checked before it is decoded.

use std::ops::Range;
use std::sync::OnceLock;

use arrow::array::{ArrayRef, RecordBatch};
use bytes::{Buf, Bytes};
use dreamlog_queries::{Batches, Stretch, Tallies};
use dreamlog_schemas::{Digest, Error, rows};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection,
};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy};
use parquet::file::reader::{ChunkReader, Length};
use serde::{Deserialize, Serialize};

use super::name::{Listed, file_name};
use crate::log::seal::{self, MAGIC};
use crate::log::store::{Object, Store};

/// Raise it when the index, the tallies or the order of rows change. A build ignores other layouts than its own.
pub(super) const LAYOUT: u32 = 1;

const HEADER_START: &[u8] = br#"{"dreamlog_segment":"#;
const BATCH_ROWS: usize = 8192;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(super) dreamlog_segment: u32,
    pub first: u64,
    pub last: u64,
    /// The hashes of the commit before the first, and of the last.
    pub previous: Digest,
    pub last_hash: Digest,
    pub(super) group_ends: Vec<usize>,
    /// Where the hashes, the tallies and the footer begin.
    pub(super) offsets: [u64; 3],
    pub(super) hash: Digest,
}

/// Why a segment cannot be read.
#[derive(Debug)]
pub(crate) enum Fault {
    /// It was merged into a longer one, or another build wrote it.
    Gone,
    Damaged(String),
    Store(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

fn damaged(problem: impl ToString) -> Fault {
    Fault::Damaged(problem.to_string())
}

#[derive(Debug)]
pub(crate) struct SegmentFile {
    pub header: Header,
    pub(in crate::log) object: Object,
    pub size: u64,
    /// The file of the tallies, and each of its columns once a query has needed it.
    tallies: (Bytes, ArrowReaderMetadata),
    tally_columns: Vec<OnceLock<Result<ArrayRef, String>>>,
    /// The end of the file, with the index and at least the footer.
    tail: Bytes,
    footer: OnceLock<Result<ArrowReaderMetadata, String>>,
}

async fn read_one(object: &Object, range: Range<u64>) -> Result<Bytes, Fault> {
    let bytes =
        object.read(std::slice::from_ref(&range)).await?.and_then(|mut all| all.pop()).ok_or(Fault::Gone)?;
    (bytes.len() as u64 == range.end - range.start).then_some(bytes).ok_or_else(|| damaged("it is cut short"))
}

impl SegmentFile {
    pub async fn open(store: &Store, listed: &Listed) -> Result<Self, Fault> {
        let file = Self::of(store.segment(&listed.entry)?.ok_or(Fault::Gone)?, listed.entry.size).await?;
        match file.name() == listed.entry.name {
            true => Ok(file),
            false => Err(damaged(format_args!("it was written as {}", file.name()))),
        }
    }

    pub(super) async fn of(object: Object, size: u64) -> Result<Self, Fault> {
        #[derive(Deserialize)]
        struct Layout {
            dreamlog_segment: u32,
        }
        if size == 0 {
            return Err(damaged("it is empty"));
        }
        // A request costs more than bytes do, and this much usually brings the index and the milestones.
        let guess = if matches!(object, Object::Remote(..)) { (size / 40).max(1 << 20) } else { 16 << 10 };
        let mut tail = read_one(&object, size.saturating_sub(guess)..size).await?;
        let start = size - tail.len() as u64;
        let Some(header) = seal::header::<Header>(&tail, HEADER_START) else {
            let foreign = seal::header(&tail, HEADER_START)
                .is_some_and(|Layout { dreamlog_segment }| dreamlog_segment != LAYOUT);
            return Err(if foreign { Fault::Gone } else { damaged("it has no header") });
        };
        let [hashes, tallies, footer] = header.offsets;
        let hash_bytes = header.group_ends.len() * rows::schema().fields().len() * Digest::DIGITS;
        if ![hashes, tallies, footer, size.saturating_sub(8)].is_sorted()
            || tallies - hashes != hash_bytes as u64
        {
            return Err(damaged("its header does not fit it"));
        }
        if hashes < start {
            tail = [read_one(&object, hashes..start).await?, tail].concat().into();
        }
        let from = |offset: u64| tail.slice(tail.len() - (size - offset) as usize..);
        if !seal::is_intact(&from(hashes), &header.hash) {
            return Err(damaged("its index does not match its hash"));
        }
        if header.dreamlog_segment != LAYOUT {
            return Err(Fault::Gone);
        }
        let (tallies, options) = (
            from(tallies).slice(..(footer - tallies) as usize),
            ArrowReaderOptions::new().with_schema(Tallies::schema()),
        );
        let layout = ArrowReaderMetadata::load(&tallies, options).map_err(damaged)?;
        let tally_columns = Tallies::schema().fields().iter().map(|_| OnceLock::new()).collect();
        Ok(Self {
            header,
            object,
            size,
            tallies: (tallies, layout),
            tally_columns,
            tail,
            footer: OnceLock::new(),
        })
    }

    pub fn name(&self) -> String {
        file_name(self.header.first, self.header.last, &self.header.last_hash)
    }

    /// As [`Stretch::tally_column`].
    pub fn tally_column(&self, column: usize) -> Result<ArrayRef, Error> {
        let decode = || -> Result<_, Box<dyn std::error::Error>> {
            let (file, layout) = self.tallies.clone();
            let only = ProjectionMask::leaves(layout.parquet_schema(), [column]);
            let reader =
                ParquetRecordBatchReaderBuilder::new_with_metadata(file, layout).with_projection(only);
            let whole = reader.with_batch_size(usize::MAX).build()?.next().ok_or("it has no tallies")??;
            Ok(whole.column(0).clone())
        };
        self.tally_columns[column]
            .get_or_init(|| decode().map_err(|cause| cause.to_string()))
            .clone()
            .map_err(undecodable)
    }

    /// Whether its tallies have these columns.
    pub(super) fn has_tallies(&self, columns: impl Fn(usize) -> Option<ArrayRef>) -> bool {
        (0..self.tally_columns.len())
            .all(|column| self.tally_column(column).is_ok_and(|own| Some(own) == columns(column)))
    }

    /// The bytes of `range`, if they came with the tail.
    fn in_tail(&self, range: Range<u64>) -> Option<Bytes> {
        let start = range.start.checked_sub(self.size - self.tail.len() as u64)? as usize;
        (range.end <= self.size).then(|| self.tail.slice(start..start + (range.end - range.start) as usize))
    }

    fn footer(&self) -> Result<&ArrowReaderMetadata, Fault> {
        let parse = || {
            let bytes = self.in_tail(self.header.offsets[2]..self.size - 8).unwrap_or_default();
            let lean =
                ParquetMetaDataOptions::new().with_column_stats_policy(ParquetStatisticsPolicy::SkipAll);
            let footer = ParquetMetaDataReader::decode_metadata_with_options(&bytes, Some(&lean))?;
            let ends = footer.row_groups().iter().scan(0, |end, group| {
                *end += group.num_rows() as usize;
                Some(*end)
            });
            if !ends.eq(self.header.group_ends.iter().copied()) {
                return Err(ParquetError::General("its footer and its header disagree".into()));
            }
            ArrowReaderMetadata::try_new(footer.into(), ArrowReaderOptions::new().with_schema(rows::schema()))
        };
        self.footer.get_or_init(|| parse().map_err(|cause| cause.to_string())).as_ref().map_err(damaged)
    }

    /// The chunks of `columns` in a row group, checked.
    async fn chunks(&self, group: usize, columns: &[usize]) -> Result<Chunks, Fault> {
        let layout = self.footer()?.metadata().row_group(group);
        let ranges = columns.iter().map(|&column| layout.column(column).byte_range());
        let ranges: Vec<_> = ranges.map(|(start, length)| start..start + length).collect();
        if ranges.iter().any(|range| range.end > self.header.offsets[0]) {
            return Err(damaged("its footer does not fit it"));
        }
        let lacking: Vec<_> =
            ranges.iter().filter(|range| self.in_tail((*range).clone()).is_none()).cloned().collect();
        let mut fetched = self.object.read(&lacking).await?.ok_or(Fault::Gone)?.into_iter();
        let checked = |(range, column): (Range<u64>, &usize)| {
            let bytes = self.in_tail(range.clone()).or_else(|| fetched.next()).unwrap_or_default();
            let at =
                self.header.offsets[0] + ((group * layout.num_columns() + column) * Digest::DIGITS) as u64;
            match self
                .in_tail(at..at + Digest::DIGITS as u64)
                .is_some_and(|hash| hash == Digest::of(&bytes).as_str())
            {
                true => Ok((range.start, bytes)),
                false => Err(damaged(format_args!("row group {group} does not match its hash"))),
            }
        };
        ranges.into_iter().zip(columns).map(checked).collect::<Result<_, _>>().map(Chunks)
    }

    /// As [`Stretch::read`].
    pub async fn read(&self, rows: &[Range<usize>], columns: &[usize]) -> Result<Batches, Fault> {
        let (ends, footer, mut readers) = (&self.header.group_ends, self.footer()?, Vec::new());
        for (group, rows) in <dyn Stretch>::by_group(ends, rows) {
            let first = group.checked_sub(1).map_or(0, |before| ends[before]);
            let within = rows.into_iter().map(|rows| rows.start - first..rows.end - first);
            let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(
                self.chunks(group, columns).await?,
                footer.clone(),
            )
            .with_row_groups(vec![group])
            .with_projection(ProjectionMask::leaves(footer.parquet_schema(), columns.iter().copied()))
            .with_row_selection(RowSelection::from_consecutive_ranges(within, ends[group] - first))
            .with_batch_size(BATCH_ROWS);
            readers.push(reader.build().map_err(damaged)?);
        }
        Ok(Box::new(readers.into_iter().flatten().map(|batch| batch.map_err(undecodable))))
    }

    /// Shows `visit` every row, and fails unless the tallies are those of the rows.
    pub async fn verify(&self, mut visit: impl FnMut(&RecordBatch)) -> Result<(), Fault> {
        if read_one(&self.object, 0..MAGIC.len() as u64).await? != MAGIC {
            return Err(damaged("it does not begin as a Parquet file does"));
        }
        let (mut tallies, columns, mut start) =
            (Tallies::default(), Vec::from_iter(0..rows::schema().fields().len()), 0);
        for &end in &self.header.group_ends {
            let group = std::mem::replace(&mut start, end)..end;
            for batch in self.read(&[group], &columns).await? {
                let batch = batch.map_err(damaged)?;
                tallies.add(&batch);
                visit(&batch);
            }
        }
        let tallies = tallies.finish();
        self.has_tallies(|column| Some(tallies.column(column).clone()))
            .then_some(())
            .ok_or_else(|| damaged("its tallies are not those of its rows"))
    }
}

/// Bytes that match their hash and are not Parquet were forged.
fn undecodable(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("a segment cannot be decoded: {cause}")).hint("`dreamlog audit` names it")
}

/// Parts of a file, each with its offset.
struct Chunks(Vec<(u64, Bytes)>);

impl Chunks {
    fn from(&self, start: u64) -> parquet::errors::Result<Bytes> {
        let holder =
            self.0.iter().find(|(offset, bytes)| (*offset..offset + bytes.len() as u64).contains(&start));
        let (offset, bytes) =
            holder.ok_or_else(|| ParquetError::EOF("a page lies outside its chunk".into()))?;
        Ok(bytes.slice((start - offset) as usize..))
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.last().map_or(0, |(offset, bytes)| offset + bytes.len() as u64)
    }
}

impl ChunkReader for Chunks {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        self.from(start).map(Buf::reader)
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        self.from(start)?.get_bytes(0, length)
    }
}
