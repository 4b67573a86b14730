//! Programs, prompts and replies, compressed and named by the hash of their content.

use std::sync::PoisonError;

use dreamlog_queries::BlobSource;
use dreamlog_schemas::{Digest, Error, Result};
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt};

use super::packs::Packs;
use super::reading::READS_IN_FLIGHT;
use super::store::{BLOBS, Put, Store};
use super::{Log, Unread};

/// More blobs than this at once go into packs.
const MOST_UNPACKED: usize = 256;

fn file_name(digest: &Digest) -> String {
    format!("{digest}.zst")
}

pub(crate) fn faulty(digest: &Digest, problem: &str) -> Unread {
    Unread::file(BLOBS, &file_name(digest), problem)
}

impl Log {
    /// Stores `content`, so that an event may name it.
    pub async fn put_blob(&self, content: &[u8]) -> Result<Digest> {
        let (digest, stored) =
            (Digest::of(content), || self.stored.lock().unwrap_or_else(PoisonError::into_inner));
        if !stored().contains(&digest) {
            let compressed = zstd::bulk::compress(content, zstd::DEFAULT_COMPRESSION_LEVEL);
            let compressed =
                compressed.map_err(|cause| Error::failed(format!("cannot compress a blob: {cause}")))?;
            let (name, compressed) = (file_name(&digest), bytes::Bytes::from(compressed));
            if let Put::Taken(there) =
                self.store().put_if_absent(BLOBS, &name, compressed.clone(), &self.shelf.ticket()).await?
            {
                unpacked(&digest, &there)?;
            }
            self.store().cache().inspect(|cache| cache.put(&name, &compressed));
            stored().insert(digest.clone());
        }
        Ok(digest)
    }

    /// Stores many blobs at once, each with its hash.
    pub(crate) async fn put_blobs(&self, blobs: Vec<(Digest, Vec<u8>)>) -> Result<()> {
        if blobs.len() > MOST_UNPACKED {
            return self.put_packs(blobs).await;
        }
        let puts: Vec<_> = blobs.iter().map(|(_, content)| self.put_blob(content)).collect();
        futures::stream::iter(puts).buffered(READS_IN_FLIGHT).try_for_each(async |_| Ok(())).await
    }

    /// Stores `text`, unless it is empty.
    pub(crate) async fn put_text(&self, text: &str) -> Result<Option<Digest>> {
        if text.is_empty() { Ok(None) } else { self.put_blob(text.as_bytes()).await.map(Some) }
    }

    /// The content that `digest` names.
    pub async fn blob(&self, digest: &Digest) -> Result<Vec<u8>> {
        Ok(self.blobs.fetch(digest).await?)
    }
}

/// Finds blobs, in files of their own or in packs.
pub(crate) struct BlobReader {
    store: Store,
    packs: Packs,
}

impl BlobReader {
    pub fn new(store: Store) -> Self {
        Self { store, packs: Packs::new() }
    }

    /// The content that `digest` names.
    pub async fn fetch(&self, digest: &Digest) -> Result<Vec<u8>, Unread> {
        let (store, name) = (&self.store, file_name(digest));
        if let Some(pack) = self.packs.known_place(digest) {
            return self.packs.read(store, pack, digest).await;
        }
        if let Some(copy) = store.cache().and_then(|cache| cache.get(&name)) {
            return unpacked(digest, &copy);
        }
        if let Some(compressed) = store.get(BLOBS, &name).await? {
            let content = unpacked(digest, &compressed)?;
            store.cache().inspect(|cache| cache.put(&name, &compressed));
            return Ok(content);
        }
        let pack = self.packs.place(store, digest).await?.ok_or_else(|| faulty(digest, "is missing"))?;
        self.packs.read(store, pack, digest).await
    }
}

impl BlobSource for BlobReader {
    fn content(&self, digest: Digest) -> BoxFuture<'_, Result<Vec<u8>>> {
        Box::pin(async move { Ok(self.fetch(&digest).await?) })
    }
}

fn unpacked(digest: &Digest, compressed: &[u8]) -> Result<Vec<u8>, Unread> {
    let content = zstd::decode_all(compressed).ok();
    content.filter(|content| Digest::of(content) == *digest).ok_or_else(|| faulty(digest, "is damaged"))
}
