//! Bytes that hold their own hash, in a JSON header near their end.
//!
//! The hash is that of all the bytes with zeros in its place. So any changed byte is found before the Parquet reader
//! sees it.

use dreamlog_schemas::Digest;
use memchr::memmem::rfind;
use serde::de::DeserializeOwned;

/// The header's key in a file's key-value metadata.
pub(super) const METADATA_KEY: &str = "dreamlog";

/// What a Parquet file begins and ends with.
pub(super) const MAGIC: &[u8] = b"PAR1";

/// Writes the hash over the last zeros that have its length.
pub(super) fn close(bytes: &mut [u8]) -> Option<Digest> {
    let (at, hash) = (rfind(bytes, Digest::zero().as_str().as_bytes())?, Digest::of(&bytes));
    bytes[at..at + Digest::DIGITS].copy_from_slice(hash.as_str().as_bytes());
    Some(hash)
}

pub(super) fn is_intact(bytes: &[u8], hash: &Digest) -> bool {
    rfind(bytes, hash.as_str().as_bytes()).is_some_and(|at| {
        Digest::of_parts([&bytes[..at], Digest::zero().as_str().as_bytes(), &bytes[at + Digest::DIGITS..]])
            == *hash
    })
}

/// The header that opens with `start`. The metadata is the last thing in a file that can hold such text.
pub(super) fn header<T: DeserializeOwned>(bytes: &[u8], start: &[u8]) -> Option<T> {
    serde_json::Deserializer::from_slice(&bytes[rfind(bytes, start)?..]).into_iter().next()?.ok()
}
