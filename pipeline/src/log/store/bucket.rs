//! A store behind a network, where any request may fail, and may have been carried out all the same.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use dreamlog_runner::Secrets;
use dreamlog_schemas::{Error, Result};
use futures::TryStreamExt;
use object_store::Error::{AlreadyExists, NotFound, Precondition};
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, WriteMultipart};
use tokio::sync::OnceCell;

use super::cache::Cache;
use super::complaint::Complaint;
use super::object::PART_BYTES;
use super::{Entry, Object, Put, STAGING, StoreOptions};
use crate::clock::{Backoff, pause};

const LEAST_TRIES: u32 = 3;
const BACKOFF: Backoff = Backoff { first: Duration::from_millis(100), longest: Duration::from_secs(5) };

/// Until the store has answered once, silence is more likely a wrong address than an outage.
const PATIENCE_WITH_A_STRANGER: Duration = Duration::from_secs(3);

/// The object that shows whether put-if-absent is honoured, and how many puts race to make it.
const WITNESS: &str = "put-if-absent";
const RACERS: u8 = 8;

pub(in crate::log) struct Bucket {
    pub(super) name: String,
    objects: Arc<dyn ObjectStore>,
    pub(super) secrets: Secrets,
    pub(super) cache: Option<Cache>,
    patience: Duration,
    reached: AtomicBool,
    tested: OnceCell<()>,
}

/// A client would show its credentials.
impl std::fmt::Debug for Bucket {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl Bucket {
    pub(super) fn new(
        name: String,
        objects: Arc<dyn ObjectStore>,
        secrets: Secrets,
        options: &StoreOptions,
    ) -> Self {
        let cache = options.cache.clone().filter(|_| options.cache_bytes > 0);
        let cache = cache.map(|folder| Cache::new(folder, options.cache_bytes, &name));
        Self {
            name,
            objects,
            secrets,
            cache,
            patience: options.patience,
            reached: false.into(),
            tested: OnceCell::new(),
        }
    }

    pub(super) fn uncached(&self) -> Self {
        let options = StoreOptions { patience: self.patience, cache: None, ..StoreOptions::default() };
        Self::new(self.name.clone(), self.objects.clone(), self.secrets.clone(), &options)
    }

    /// Makes `request` until it succeeds, fails for good, or has used up our patience.
    async fn retrying<T, F>(&self, request: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        let (started, mut tries) = (Instant::now(), 0);
        loop {
            let complaint = match request().await {
                Ok(answer) => {
                    self.reached.store(true, Ordering::Relaxed);
                    return Ok(answer);
                }
                Err(cause) => Complaint::new(&cause, &self.secrets),
            };
            let known = self.reached.load(Ordering::Relaxed) || complaint.is_an_answer();
            let patience = if known { self.patience } else { self.patience.min(PATIENCE_WITH_A_STRANGER) };
            let left = patience.saturating_sub(started.elapsed());
            tries += 1;
            if !complaint.may_pass() || (left.is_zero() && tries >= LEAST_TRIES) {
                return Err(complaint.into_error(&self.name));
            }
            pause(BACKOFF.after(tries).min(left)).await;
        }
    }

    /// Whether this put made the object. S3 and GCS refuse with one error, and Azure with another.
    async fn create(&self, key: &Key, bytes: Bytes) -> object_store::Result<bool> {
        match self.objects.put_opts(key, bytes.into(), PutMode::Create.into()).await {
            Err(AlreadyExists { .. } | Precondition { .. }) => Ok(false),
            put => put.map(|_| true),
        }
    }

    /// Fails unless one put at most can make an object. Two writers would otherwise overwrite each other's commits.
    async fn test_put_if_absent(&self) -> Result<()> {
        let key = &Key::from_iter([STAGING, WITNESS]);
        let put = |content: u8| self.retrying(move || self.create(key, vec![b'0' + content].into()));
        if self.get(STAGING, WITNESS).await?.is_none() {
            let made = futures::future::try_join_all((0..RACERS).map(put)).await?;
            if made.into_iter().filter(|made| *made).count() > 1 {
                return self.refuse().await;
            }
        }
        // Racers can all be refused for each other's sake, and then it is the first of these that makes it.
        if put(RACERS).await? && put(RACERS + 1).await? { self.refuse().await } else { Ok(()) }
    }

    async fn refuse(&self) -> Result<()> {
        self.delete(STAGING, WITNESS).await;
        Err(Complaint::overwrites(&self.name))
    }

    pub(super) async fn put_if_absent(&self, folder: &str, name: &str, bytes: Bytes) -> Result<Put> {
        self.tested.get_or_try_init(|| self.test_put_if_absent()).await?;
        let key = &Key::from_iter([folder, name]);
        // S3 also refuses a put while a rival's is under way, which may then fail. So a refusal counts only
        // once the object can be read.
        self.retrying(|| async {
            match self.create(key, bytes.clone()).await? {
                true => Ok(Put::Created),
                false => self.read(key).await?.map(Put::Taken).ok_or_else(|| object_store::Error::Generic {
                    store: "bucket",
                    source: format!("it refuses to make {key}, which does not exist").into(),
                }),
            }
        })
        .await
    }

    async fn read(&self, key: &Key) -> object_store::Result<Option<Bytes>> {
        if_found(async { self.objects.get(key).await?.bytes().await }.await)
    }

    pub(super) async fn get(&self, folder: &str, name: &str) -> Result<Option<Bytes>> {
        let key = Key::from_iter([folder, name]);
        self.retrying(|| self.read(&key)).await
    }

    /// Ranges that lie close together share a request.
    pub(super) async fn get_ranges(
        &self,
        folder: &str,
        entry: &Entry,
        ranges: &[Range<u64>],
    ) -> Result<Option<Vec<Bytes>>> {
        let key = Key::from_iter([folder, &entry.name]);
        let cache = self.cache.as_ref().zip(entry.tag.as_ref());
        let label = |tag, range: &Range<u64>| format!("{key} {tag} {range:?}");
        let cached: Vec<_> =
            ranges.iter().map(|range| cache.and_then(|(cache, tag)| cache.get(&label(tag, range)))).collect();
        let lacking = ranges.iter().zip(&cached).filter(|(_, cached)| cached.is_none());
        let lacking: Vec<_> = lacking.map(|(range, _)| range.clone()).collect();
        let fetch = || async { if_found(self.objects.get_ranges(&key, &lacking).await) };
        let fetched = if lacking.is_empty() { Some(Vec::new()) } else { self.retrying(fetch).await? };
        let Some(fetched) = fetched else { return Ok(None) };
        if let Some((cache, tag)) = cache {
            lacking.iter().zip(&fetched).for_each(|(range, bytes)| cache.put(&label(tag, range), bytes));
        }
        let mut fetched = fetched.into_iter();
        Ok(cached.into_iter().map(|cached| cached.or_else(|| fetched.next())).collect())
    }

    /// With `after`, the earlier names may be left out.
    pub(super) async fn list(&self, folder: &str, after: Option<&str>) -> Result<Vec<Entry>> {
        let prefix = Key::from(folder);
        self.retrying(|| {
            let objects = match after {
                Some(name) => self.objects.list_with_offset(Some(&prefix), &Key::from_iter([folder, name])),
                None => self.objects.list(Some(&prefix)),
            };
            let entry = |object: object_store::ObjectMeta| {
                let name = object.location.as_ref().get(folder.len() + 1..).unwrap_or_default().into();
                Entry { name, size: object.size, tag: object.e_tag }
            };
            objects.map_ok(entry).try_collect()
        })
        .await
    }

    pub(super) async fn put(&self, folder: &str, name: &str, content: &Object, size: u64) -> Result<()> {
        let key = &Key::from_iter([folder, name]);
        let unreadable =
            |cause: Error| object_store::Error::Generic { store: "bucket", source: cause.into() };
        self.retrying(|| async {
            if size <= PART_BYTES {
                return self
                    .objects
                    .put(key, content.read_here(0..size).map_err(unreadable)?.into())
                    .await
                    .map(drop);
            }
            let mut upload = WriteMultipart::new_with_chunk_size(
                self.objects.put_multipart(key).await?,
                PART_BYTES as usize,
            );
            for part in content.parts(size) {
                match upload.wait_for_capacity(2).await.and_then(|()| part.map_err(unreadable)) {
                    Ok(part) => upload.put(part),
                    Err(cause) => return upload.abort().await.and(Err(cause)),
                }
            }
            upload.finish().await.map(drop)
        })
        .await
    }

    pub(super) async fn delete(&self, folder: &str, name: &str) {
        self.objects.delete(&Key::from_iter([folder, name])).await.ok();
    }
}

fn if_found<T>(result: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match result {
        Err(NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}
