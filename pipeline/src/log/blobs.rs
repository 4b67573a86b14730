//! Programs and other long texts, compressed and named by the hash of their content.

use dreamlog_schemas::{Digest, Error, Result};

use super::Log;
use super::store::BLOBS;

fn file_name(digest: &Digest) -> String {
    format!("{digest}.zst")
}

impl Log {
    /// Stores `text` durably, so that an event may name it.
    pub async fn put_blob(&self, text: &str) -> Result<Digest> {
        let digest = Digest::of(text);
        let compressed = zstd::bulk::compress(text.as_bytes(), zstd::DEFAULT_COMPRESSION_LEVEL);
        let compressed =
            compressed.map_err(|cause| Error::failed(format!("cannot compress a blob: {cause}")))?;
        self.store.put_if_absent(BLOBS, &file_name(&digest), compressed.into(), &self.ticket()).await?;
        Ok(digest)
    }

    /// The text that `digest` names.
    pub async fn blob(&self, digest: &Digest) -> Result<String> {
        let fault = |problem| {
            Error::failed(format!("{BLOBS}/{} {problem}", file_name(digest)))
                .hint("restore the file from a copy of the store")
        };
        let compressed =
            self.store.get(BLOBS, &file_name(digest)).await?.ok_or_else(|| fault("is missing"))?;
        let text = zstd::decode_all(compressed.as_ref()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        text.filter(|text| Digest::of(text) == *digest).ok_or_else(|| fault("is damaged"))
    }
}
