//! Where the log lives: a folder or a bucket of objects that are written whole.

mod bucket;
mod cache;
mod cloud;
mod complaint;
mod credentials;
mod folder;
mod object;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use dreamlog_runner::Secrets;
use dreamlog_schemas::{Error, Result};
use object_store::ObjectStore;

use self::bucket::Bucket;
pub(crate) use self::credentials::{
    CLUSTER_TOKEN, CLUSTER_TOKEN_FILE, cloud_secrets, credential_files, variable,
};
use self::folder::Folder;
pub(super) use self::object::Object;

pub(crate) const LOG: &str = "log";
pub(crate) const BLOBS: &str = "blobs";
pub(crate) const PACKS: &str = "packs";
pub(crate) const SEGMENTS: &str = "segments";
pub(crate) const RESULTS: &str = "results";
const STAGING: &str = "staging";

/// The name of commit `number` in [`LOG`].
pub(super) fn commit_file(number: u64) -> String {
    format!("{number:020}.parquet")
}

pub(crate) fn commit_number(file_name: &str) -> Option<u64> {
    file_name.strip_suffix(".parquet").filter(|digits| digits.len() == 20)?.parse().ok()
}

/// How a bucket is used. A folder needs none of this.
#[derive(Debug, Clone)]
pub struct StoreOptions {
    /// Whether to ask the machine's metadata service for credentials, if the environment has none.
    pub instance_credentials: bool,
    /// How long a request is tried again.
    pub patience: Duration,
    /// Where to keep what was read.
    pub cache: Option<PathBuf>,
    /// How much of it.
    pub cache_bytes: u64,
}

impl Default for StoreOptions {
    fn default() -> Self {
        Self {
            instance_credentials: false,
            patience: Duration::from_secs(120),
            cache: cache::usual_folder(),
            cache_bytes: 2 << 30,
        }
    }
}

/// The place that holds one log.
#[derive(Debug, Clone)]
pub struct Store(Place);

#[derive(Debug, Clone)]
enum Place {
    Folder(Arc<Folder>),
    Bucket(Arc<Bucket>),
}

/// How a put-if-absent ended.
#[derive(Debug)]
pub(super) enum Put {
    Created,
    /// The name held this, perhaps from an earlier try of the same put.
    Taken(Bytes),
}

/// An object, as a listing gives it.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub name: String,
    pub size: u64,
    /// Changes when a bucket's object is written again.
    pub tag: Option<String>,
}

impl Store {
    /// A store on `objects`, which must keep what it has acknowledged. It has no cache, and never waits to try again.
    pub fn new(objects: Arc<dyn ObjectStore>) -> Self {
        let options = StoreOptions { patience: Duration::ZERO, cache: None, ..StoreOptions::default() };
        Self(Place::Bucket(Bucket::new(objects.to_string(), objects, Secrets::default(), &options).into()))
    }

    /// The store at a path or a URL, whether or not there is one yet. Nothing is read or written.
    pub fn at(location: &str, options: &StoreOptions) -> Result<Self> {
        let folder = |path: &str| Ok(Self(Place::Folder(Folder::new(path, location).into())));
        match location.split_once("://") {
            None | Some(("file", "")) if location.is_empty() || location == "file://" => {
                Err(Error::usage("the store's path is empty").hint("give --store a folder or a URL"))
            }
            // A job whose mistyped URL became a folder would lose its work with its machine.
            None if !["s3:", "gs:", "az:"].iter().any(|scheme| location.starts_with(scheme)) => {
                folder(location)
            }
            Some(("file", path)) => folder(path),
            _ => {
                let (objects, secrets) = cloud::connect(location, options.instance_credentials)?;
                let name = location.trim_end_matches('/').into();
                Ok(Self(Place::Bucket(Bucket::new(name, objects, secrets, options).into())))
            }
        }
    }

    /// Whether it is a folder that was made to be a store. A bucket is one once it has a commit.
    pub fn is_made(&self) -> Result<bool> {
        match &self.0 {
            Place::Folder(folder) => folder.is_made(),
            Place::Bucket(_) => Ok(false),
        }
    }

    /// Makes its folders, so that they can be written to and hidden from candidates.
    pub fn make(&self) -> Result<()> {
        match &self.0 {
            Place::Folder(folder) => folder.make(),
            Place::Bucket(bucket) => {
                bucket.cache.iter().for_each(cache::Cache::make);
                Ok(())
            }
        }
    }

    /// The folder on this machine that holds its files, or copies of them.
    pub fn folder(&self) -> Option<&Path> {
        match &self.0 {
            Place::Folder(folder) => Some(&folder.root),
            Place::Bucket(bucket) => bucket.cache.as_ref().map(|cache| cache.folder.as_path()),
        }
    }

    /// Its path or URL, for a process in another folder.
    pub(crate) fn location(&self) -> String {
        match &self.0 {
            Place::Folder(folder) => std::path::absolute(&folder.root)
                .unwrap_or_else(|_| folder.root.clone())
                .display()
                .to_string(),
            Place::Bucket(bucket) => bucket.name.clone(),
        }
    }

    /// Whether `text` holds a credential of the cloud that it is in, or the token of its workers.
    pub(crate) fn is_opened_by(&self, text: &str) -> bool {
        matches!(&self.0, Place::Bucket(bucket) if bucket.secrets.are_in(text.as_bytes()))
            || Secrets::new(cloud_secrets(CLUSTER_TOKEN)).are_in(text.as_bytes())
    }

    /// The same store, with every read going to the real thing.
    pub(crate) fn uncached(&self) -> Self {
        match &self.0 {
            Place::Folder(_) => self.clone(),
            Place::Bucket(bucket) => Self(Place::Bucket(bucket.uncached().into())),
        }
    }

    /// Writes `folder/name` unless it exists. Either way it is durable once the folder is settled.
    /// `ticket` is a name that no other put uses.
    pub(super) async fn put_if_absent(
        &self,
        folder: &'static str,
        name: &str,
        bytes: Bytes,
        ticket: &str,
    ) -> Result<Put> {
        match &self.0 {
            Place::Folder(local) => local.put_if_absent(folder, name, bytes, ticket).await,
            Place::Bucket(bucket) => bucket.put_if_absent(folder, name, bytes).await,
        }
    }

    /// Makes the names in `folder` durable.
    pub(super) async fn settle(&self, folder: &'static str) -> Result<()> {
        match &self.0 {
            Place::Folder(local) => local.settle(folder).await,
            Place::Bucket(_) => Ok(()),
        }
    }

    /// The file of commit `number`, if it has been made.
    pub(crate) async fn commit(&self, number: u64) -> Result<Option<Bytes>> {
        self.get(LOG, &commit_file(number)).await
    }

    pub(super) async fn get(&self, folder: &str, name: &str) -> Result<Option<Bytes>> {
        match &self.0 {
            Place::Folder(local) => local.get(folder, name),
            Place::Bucket(bucket) => bucket.get(folder, name).await,
        }
    }

    /// The cache of a remote store.
    pub(super) fn cache(&self) -> Option<&cache::Cache> {
        match &self.0 {
            Place::Folder(_) => None,
            Place::Bucket(bucket) => bucket.cache.as_ref(),
        }
    }

    /// What is in `folder`, in no order.
    pub(crate) async fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        match &self.0 {
            Place::Folder(local) => local.list(folder),
            Place::Bucket(bucket) => bucket.list(folder, None).await,
        }
    }

    /// The highest number of a commit, if it is past `known`. The search costs the same however large that is.
    pub(crate) async fn last_commit(&self, known: u64) -> Result<u64> {
        let listed = match &self.0 {
            _ if known == 0 => self.list(LOG).await?,
            Place::Bucket(bucket) => bucket.list(LOG, Some(&commit_file(known))).await?,
            Place::Folder(local) => return local.probe(known),
        };
        Ok(listed.iter().filter_map(|entry| commit_number(&entry.name)).fold(known, u64::max))
    }

    /// A listed segment, unless it is known to be gone.
    pub(super) fn segment(&self, entry: &Entry) -> Result<Option<Object>> {
        match &self.0 {
            Place::Folder(local) => {
                Ok(local.open(SEGMENTS, &entry.name)?.map(|file| Object::File(file.into())))
            }
            Place::Bucket(bucket) => Ok(Some(Object::Remote(bucket.clone(), entry.clone()))),
        }
    }

    /// Writes the `size` bytes of `content`, in place of any object of that name.
    pub(super) async fn replace(
        &self,
        folder: &str,
        name: &str,
        content: &Object,
        size: u64,
        ticket: &str,
    ) -> Result<()> {
        match &self.0 {
            Place::Folder(local) => local.put(folder, name, content.clone(), size, ticket).await,
            Place::Bucket(bucket) => bucket.put(folder, name, content, size).await,
        }
    }

    /// What stays behind is only litter, so this cannot fail.
    pub(super) async fn delete(&self, folder: &str, name: &str) {
        match &self.0 {
            Place::Folder(local) => local.delete(folder, name),
            Place::Bucket(bucket) => bucket.delete(folder, name).await,
        }
    }
}

impl std::fmt::Display for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match &self.0 {
            Place::Folder(folder) => &folder.name,
            Place::Bucket(bucket) => &bucket.name,
        })
    }
}
