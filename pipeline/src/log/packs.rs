//! Many blobs in one Parquet file. An import brings programs by the hundred thousand, and a file, a sync or a request
//! for each would take far longer than reading them did.
//!
//! An index says which pack has which blob. It is only a cache: a pack that no index covers is read to find out.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::{ArrayRef, AsArray, BinaryArray, RecordBatch, StringArray};
use arrow::buffer::Buffer;
use bytes::Bytes;
use dreamlog_schemas::{Digest, Error, Result};
use futures::{StreamExt, TryStreamExt};
use moka::future::Cache;
use moka::policy::EvictionPolicy;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::reading::READS_IN_FLIGHT;
use super::store::{PACKS, Put, Store};
use super::{Log, Unread};

/// A pack is read whole, so it ends once its blobs have this many bytes.
const PACK_BYTES: usize = 2 << 20;

/// How many packs are kept decoded.
const MOST_OPEN: u64 = 64;

const PACK_ENDING: &str = ".parquet";
const INDEX_ENDING: &str = ".index";

type Failure = Box<dyn std::error::Error + Send + Sync>;
type Contents = Arc<HashMap<Digest, Buffer>>;

/// The blobs of each pack, by its file's name.
type Index = BTreeMap<String, Vec<Digest>>;

impl Log {
    /// Stores `blobs` in packs, so that an event may name them. Neighbours compress best if they are alike.
    pub(super) async fn put_packs(&self, blobs: Vec<(Digest, Vec<u8>)>) -> Result<()> {
        let (mut groups, mut group, mut bytes) = (Vec::new(), Vec::new(), 0);
        for blob in blobs {
            if bytes >= PACK_BYTES {
                groups.push(std::mem::take(&mut group));
                bytes = 0;
            }
            bytes += Digest::DIGITS + blob.1.len();
            group.push(blob);
        }
        groups.push(group);
        let put = async |group: Vec<(Digest, Vec<u8>)>| {
            let encoded = tokio::task::spawn_blocking(move || {
                Ok::<_, Failure>((encode(&group)?, group.into_iter().map(|(digest, _)| digest).collect()))
            });
            let (file, digests) = encoded.await.map_err(Failure::from).flatten().map_err(unwritable)?;
            Ok::<_, Error>((self.put_by_hash(file, PACK_ENDING).await?, digests))
        };
        let in_flight = 2 * self.options.threads;
        let index: Index =
            futures::stream::iter(groups).map(put).buffer_unordered(in_flight).try_collect().await?;
        self.put_by_hash(serde_json::to_vec(&index).map_err(|cause| unwritable(cause.into()))?, INDEX_ENDING)
            .await?;
        self.store().settle(PACKS).await
    }

    async fn put_by_hash(&self, file: Vec<u8>, ending: &str) -> Result<String> {
        let name = format!("{}{ending}", Digest::of(&file));
        match self.store().put_if_absent(PACKS, &name, file.into(), &self.shelf.ticket()).await? {
            Put::Taken(there) if !is_intact(&name, &there) => Err(faulty(&name, "is damaged").into()),
            _ => Ok(name),
        }
    }
}

fn unwritable(cause: Failure) -> Error {
    Error::failed(format!("cannot build a pack of programs: {cause}"))
}

fn faulty(name: &str, problem: &str) -> Unread {
    Unread::file(PACKS, name, problem)
}

fn is_intact(name: &str, file: &[u8]) -> bool {
    name.starts_with(Digest::of(file).as_str())
}

fn encode(blobs: &[(Digest, Vec<u8>)]) -> Result<Vec<u8>, Failure> {
    let names = StringArray::from_iter_values(blobs.iter().map(|(digest, _)| digest.as_str()));
    let contents = BinaryArray::from_iter_values(blobs.iter().map(|(_, content)| content));
    let batch =
        RecordBatch::try_from_iter([("blob", Arc::new(names) as ArrayRef), ("content", Arc::new(contents))])?;
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None);
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build()))?;
    writer.write(&batch)?;
    Ok(writer.into_inner()?)
}

fn decode(file: Bytes) -> Result<Contents, Failure> {
    let mut contents = HashMap::new();
    for batch in ParquetRecordBatchReader::try_new(file, PACK_BYTES / Digest::DIGITS)? {
        let batch = batch?;
        let names = batch.column_by_name("blob").and_then(AsArray::as_string_opt::<i32>);
        let values = batch.column_by_name("content").and_then(AsArray::as_binary_opt::<i32>);
        let (names, values) = names.zip(values).ok_or("it has other columns")?;
        for (name, ends) in names.iter().flatten().zip(values.value_offsets().windows(2)) {
            let content = values.values().slice_with_length(ends[0] as usize, (ends[1] - ends[0]) as usize);
            contents.insert(name.to_owned().try_into()?, content);
        }
    }
    Ok(contents.into())
}

/// What has been read of a store's packs.
pub(super) struct Packs {
    places: Mutex<HashMap<Digest, Arc<str>>>,
    /// The files that `places` covers. It is held while more are read.
    surveyed: tokio::sync::Mutex<HashSet<String>>,
    /// A bad pack is kept too, or each of its blobs would fetch it again.
    open: Cache<Arc<str>, Result<Contents, Unread>>,
}

impl Packs {
    pub fn new() -> Self {
        let open = Cache::builder().max_capacity(MOST_OPEN).eviction_policy(EvictionPolicy::lru()).build();
        Self { places: Mutex::default(), surveyed: Default::default(), open }
    }

    /// The pack that is known to have `digest`.
    pub fn known_place(&self, digest: &Digest) -> Option<Arc<str>> {
        self.places.lock().unwrap_or_else(PoisonError::into_inner).get(digest).cloned()
    }

    /// The pack that has `digest`, if any does.
    pub async fn place(&self, store: &Store, digest: &Digest) -> Result<Option<Arc<str>>> {
        let mut surveyed = self.surveyed.lock().await;
        if let Some(place) = self.known_place(digest) {
            return Ok(Some(place));
        }
        let listed = store.list(PACKS).await?;
        for ending in [INDEX_ENDING, PACK_ENDING] {
            let names = listed.iter().map(|entry| entry.name.clone());
            let unread = names.filter(|name| name.ends_with(ending) && !surveyed.contains(name));
            let reads: Vec<_> = unread.map(|name| survey(store, name)).collect();
            let mut indexes = futures::stream::iter(reads).buffered(READS_IN_FLIGHT);
            while let Some(index) = indexes.try_next().await? {
                let mut places = self.places.lock().unwrap_or_else(PoisonError::into_inner);
                for (name, digests) in index {
                    let place = Arc::<str>::from(name.as_str());
                    places.extend(digests.into_iter().map(|digest| (digest, place.clone())));
                    surveyed.insert(name);
                }
            }
            if let Some(place) = self.known_place(digest) {
                return Ok(Some(place));
            }
        }
        Ok(None)
    }

    /// The blob `digest` of the pack `name`.
    pub async fn read(&self, store: &Store, name: Arc<str>, digest: &Digest) -> Result<Vec<u8>, Unread> {
        let read = async { unless_the_store_failed(contents(store, &name).await) };
        let contents =
            Box::pin(self.open.try_get_with(name.clone(), read)).await.map_err(Arc::unwrap_or_clone)??;
        let content = contents.get(digest).filter(|content| Digest::of(content.as_slice()) == *digest);
        content.map(|content| content.to_vec()).ok_or_else(|| faulty(&name, &format!("lacks blob {digest}")))
    }
}

fn unless_the_store_failed<T>(read: Result<T, Unread>) -> Result<Result<T, Unread>> {
    if let Err(Unread::Store(error)) = read { Err(error) } else { Ok(read) }
}

/// What the file `name` says of where blobs are. The file itself is among the keys, even if it says nothing.
async fn survey(store: &Store, name: String) -> Result<Index> {
    let (mut index, mut own) = (Index::new(), Vec::new());
    if name.ends_with(INDEX_ENDING) {
        let file = unless_the_store_failed(intact_file(store, &name).await)?.unwrap_or_default();
        index = serde_json::from_slice(&file).unwrap_or_default();
        // A store may come from anyone, and these names become paths.
        let is_hash = |stem: &str| Digest::try_from(stem.to_owned()).is_ok();
        index.retain(|pack, _| pack.strip_suffix(PACK_ENDING).is_some_and(is_hash));
    } else if let Ok(contents) = unless_the_store_failed(contents(store, &name).await)? {
        own.extend(contents.keys().cloned());
    }
    index.insert(name, own);
    Ok(index)
}

async fn contents(store: &Store, name: &str) -> Result<Contents, Unread> {
    let file = intact_file(store, name).await?;
    decode(file).map_err(|cause| faulty(name, &format!("cannot be read: {cause}")))
}

async fn intact_file(store: &Store, name: &str) -> Result<Bytes, Unread> {
    if let Some(copy) = store.cache().and_then(|cache| cache.get(name)) {
        return Ok(copy);
    }
    let file = store.get(PACKS, name).await?.ok_or_else(|| faulty(name, "is missing"))?;
    if !is_intact(name, &file) {
        return Err(faulty(name, "is damaged"));
    }
    store.cache().inspect(|cache| cache.put(name, &file));
    Ok(file)
}
