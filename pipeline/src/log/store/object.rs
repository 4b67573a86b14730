//! The bytes of a segment, wherever they are.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use dreamlog_schemas::{Error, Result};

use super::bucket::Bucket;
use super::{Entry, SEGMENTS};

/// Above the least part that S3 and GCS take, which is 5 MiB.
pub(super) const PART_BYTES: u64 = 8 << 20;

/// Bytes that are read a few at a time.
#[derive(Debug, Clone)]
pub(in crate::log) enum Object {
    Memory(Bytes),
    /// An open file outlives its name.
    File(Arc<File>),
    Remote(Arc<Bucket>, Entry),
}

impl Object {
    /// The bytes in each of `ranges`, unless the object is gone. Those past its end are left out.
    pub async fn read(&self, ranges: &[Range<u64>]) -> Result<Option<Vec<Bytes>>> {
        match self {
            Self::Remote(bucket, entry) => bucket.get_ranges(SEGMENTS, entry, ranges).await,
            local => {
                ranges.iter().map(|range| local.read_here(range.clone())).collect::<Result<_>>().map(Some)
            }
        }
    }

    /// As [`Self::read`], for an object on this machine.
    pub(super) fn read_here(&self, Range { start, end }: Range<u64>) -> Result<Bytes> {
        let unreadable = |cause| Error::failed(format!("cannot read a segment: {cause}"));
        match self {
            Self::Memory(bytes) => {
                Ok(bytes.slice((start as usize).min(bytes.len())..(end as usize).min(bytes.len())))
            }
            Self::File(file) => {
                let mut bytes = vec![0; (end - start) as usize];
                match file.read_exact_at(&mut bytes, start) {
                    Err(cause) if cause.kind() == std::io::ErrorKind::UnexpectedEof => Ok(Bytes::new()),
                    read => read.map(|()| bytes.into()).map_err(unreadable),
                }
            }
            Self::Remote(..) => Err(unreadable(std::io::Error::other("it is not on this machine"))),
        }
    }

    /// All its `size` bytes, in parts that an upload may have.
    pub(super) fn parts(&self, size: u64) -> impl Iterator<Item = Result<Bytes>> {
        (0..size)
            .step_by(PART_BYTES as usize)
            .map(move |start| self.read_here(start..size.min(start + PART_BYTES)))
    }
}
