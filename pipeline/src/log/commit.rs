//! A commit's file: plain Parquet, with a header in its key-value metadata.
//!
//! The header seals the whole file, and the next commit's `previous` pins this one.

use std::sync::Arc;

use arrow::array::RecordBatch;
use bytes::Bytes;
use dreamlog_schemas::{Digest, Error, FORMAT_VERSION, Result, rows};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serde::{Deserialize, Serialize};

use super::seal::{self, METADATA_KEY};
use super::store::{Store, commit_file};

const HEADER_START: &[u8] = br#"{"dreamlog_format":"#;

/// Compressing fewer rows of `attrs` than the first costs more bytes than it saves. For fewer rows of the other columns
/// than the second, it costs more time than all else.
const COMPRESSED_ROWS: [usize; 2] = [8, 512];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Header {
    dreamlog_format: u32,
    pub commit: u64,
    /// Unique to the process that wrote it, which can so tell its own put from a rival's.
    pub writer: String,
    pub previous: Digest,
    pub hash: Digest,
}

#[derive(Debug)]
pub(crate) struct Commit {
    pub header: Header,
    pub batches: Vec<RecordBatch>,
}

/// The error for a commit that is not as it was written.
pub(crate) fn damaged(number: u64, problem: impl std::fmt::Display) -> Error {
    Error::failed(format!("commit {number} (log/{}) {problem}", commit_file(number)))
        .hint("restore the file from a copy of the store; nothing was changed")
}

/// The error for a gap in the log.
pub(crate) fn missing(number: u64) -> Error {
    damaged(number, "is missing, though later commits exist")
}

impl Header {
    /// Fails unless it follows the commit that has this hash.
    pub fn expect_after(&self, previous: &Digest) -> Result<()> {
        let number = self.commit;
        match self.previous == *previous {
            true => Ok(()),
            false => Err(damaged(
                number,
                format_args!("does not follow commit {}: one of them was replaced", number - 1),
            )),
        }
    }
}

impl Commit {
    /// Commit `number` of `batches`, and its file.
    pub fn seal(
        number: u64,
        writer: &str,
        previous: Digest,
        batches: Vec<RecordBatch>,
    ) -> Result<(Self, Bytes)> {
        let header = Header {
            dreamlog_format: FORMAT_VERSION,
            commit: number,
            writer: writer.into(),
            previous,
            hash: Digest::zero(),
        };
        let mut commit = Self { header, batches };
        let unwritable = |cause: String| Error::failed(format!("cannot encode commit {number}: {cause}"));
        let mut file = commit.to_parquet().map_err(|cause| unwritable(cause.to_string()))?;
        commit.header.hash =
            seal::close(&mut file).ok_or_else(|| unwritable("its header is missing".into()))?;
        Ok((commit, file.into()))
    }

    /// How many events it has.
    pub fn rows(&self) -> usize {
        self.batches.iter().map(RecordBatch::num_rows).sum()
    }

    fn to_parquet(&self) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        let [of_attrs, of_others] = COMPRESSED_ROWS.map(|least| match self.rows() < least {
            true => Compression::UNCOMPRESSED,
            false => Compression::ZSTD(ZstdLevel::default()),
        });
        let properties = WriterProperties::builder()
            .set_compression(of_others)
            .set_column_compression("attrs".into(), of_attrs)
            .set_dictionary_enabled(false)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(true)
            .set_key_value_metadata(Some(vec![KeyValue::new(
                METADATA_KEY.into(),
                serde_json::to_string(&self.header)?,
            )]));
        let options =
            ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let mut writer = ArrowWriter::try_new_with_options(Vec::new(), rows::schema(), options)?;
        self.batches.iter().try_for_each(|batch| writer.write(batch))?;
        Ok(writer.into_inner()?)
    }

    /// Commit `number`, which is known to have been made.
    pub async fn fetch(store: &Store, number: u64) -> Result<Self> {
        Self::read(number, store.commit(number).await?.ok_or_else(|| missing(number))?)
    }

    /// Checks and decodes the file of commit `number`.
    pub fn read(number: u64, file: Bytes) -> Result<Self> {
        let header = checked_header(number, &file)?;
        let options = ArrowReaderOptions::new().with_schema(Arc::clone(&rows::schema()));
        let decode = || -> Result<_, Box<dyn std::error::Error>> {
            let reader = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options)?;
            Ok(reader.with_batch_size(8192).build()?.collect::<Result<_, _>>()?)
        };
        Ok(Self {
            header,
            batches: decode().map_err(|cause| damaged(number, format_args!("cannot be read: {cause}")))?,
        })
    }
}

pub(super) fn checked_header(number: u64, file: &[u8]) -> Result<Header> {
    #[derive(Deserialize)]
    struct Version {
        dreamlog_format: u32,
    }
    if let Some(Version { dreamlog_format }) = seal::header(file, HEADER_START)
        && dreamlog_format > FORMAT_VERSION
    {
        let problem = format!(
            "commit {number} has format {dreamlog_format}, and this dreamlog reads up to {FORMAT_VERSION}"
        );
        return Err(Error::failed(problem).hint("upgrade dreamlog"));
    }
    let header: Header =
        seal::header(file, HEADER_START).ok_or_else(|| match file.ends_with(seal::MAGIC) {
            true => {
                damaged(number, "is damaged: it lacks dreamlog's header, as if another tool had rewritten it")
            }
            false => damaged(number, "is damaged: it is cut short, or is not Parquet"),
        })?;
    match header.commit {
        _ if !seal::is_intact(file, &header.hash) => {
            Err(damaged(number, "is damaged: its bytes do not match its hash"))
        }
        written if written != number => Err(damaged(number, format_args!("was written as commit {written}"))),
        _ => Ok(header),
    }
}

#[cfg(test)]
mod tests {
    use dreamlog_schemas::{Body, Event, event};

    use super::*;

    #[test]
    fn every_changed_byte_and_every_cut_is_found() {
        let task =
            Body::Task(event::Task { folder: Some(r#"{"dreamlog_format":9}"#.into()), ..Default::default() });
        let events = [Event { task: "0".repeat(70), lap: None, version: 1, body: task }];
        let batches = rows::stamp(&rows::Unstamped::batches(&events).unwrap(), 1, 0).unwrap();
        let (commit, file) = Commit::seal(1, "writer", Digest::zero(), batches).unwrap();
        assert_eq!(Commit::read(1, file.clone()).unwrap().batches, commit.batches);
        assert!(file.len() < 3_000, "a one-row commit takes {} bytes", file.len());
        for at in 0..file.len() {
            let mut changed = file.to_vec();
            changed[at] ^= 1;
            assert!(Commit::read(1, changed.into()).is_err(), "byte {at}");
            assert!(Commit::read(1, file.slice(..at)).is_err(), "cut at {at}");
        }
    }
}
