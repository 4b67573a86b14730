//! Where the log lives: objects that are written once and never changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use dreamlog_schemas::{Error, Result};
use futures::TryStreamExt;
use object_store::local::LocalFileSystem;
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt, PutMode};

pub(super) const LOG: &str = "log";
pub(super) const BLOBS: &str = "blobs";
const STAGING: &str = "staging";

/// An object store that holds one log.
#[derive(Debug, Clone)]
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    /// Set for a local store, where durability is our job.
    folder: Option<PathBuf>,
    name: String,
}

/// How a put-if-absent ended.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Put {
    Created,
    /// The name was in use, perhaps by an earlier try of this same put.
    Taken,
}

impl Store {
    /// A store on `objects`, which must honour put-if-absent and keep what it has acknowledged.
    pub fn new(objects: Arc<dyn ObjectStore>) -> Self {
        Self { name: objects.to_string(), objects, folder: None }
    }

    /// The store at `location`, if there is one.
    pub fn open(location: &str) -> Result<Option<Self>> {
        let folder = local_folder(location)?;
        let exists = folder.join(LOG).try_exists().map_err(|cause| unusable(location, cause))?;
        exists.then(|| Self::local(folder, location)).transpose()
    }

    /// The store at `location`, made if there is none.
    pub fn create(location: &str) -> Result<Self> {
        let folder = local_folder(location)?;
        let make = || {
            [BLOBS, STAGING, LOG]
                .into_iter()
                .try_for_each(|part| std::fs::create_dir_all(folder.join(part)))?;
            sync(folder)?;
            // The parent may be one that we can enter but not read. Its entry is then left to the system.
            sync(&folder.join("..")).or(Ok(()))
        };
        make().map_err(|cause: std::io::Error| unusable(location, cause))?;
        Self::local(folder, location)
    }

    fn local(folder: &Path, location: &str) -> Result<Self> {
        let objects = LocalFileSystem::new_with_prefix(folder).map_err(|cause| unusable(location, cause))?;
        Ok(Self { objects: Arc::new(objects), folder: Some(folder.into()), name: location.into() })
    }

    /// Its folder, if it is a local one.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// Writes `folder/name` unless it exists. Either way it is durable once the folder is settled.
    /// `ticket` is a name that no other put uses.
    pub(super) async fn put_if_absent(
        &self,
        folder: &str,
        name: &str,
        bytes: Bytes,
        ticket: &str,
    ) -> Result<Put> {
        let key = Key::from_iter([folder, name]);
        let Some(root) = &self.folder else {
            return self.put_result(
                self.objects.put_opts(&key, bytes.into(), PutMode::Create.into()).await.map(drop),
            );
        };
        // The local store never syncs. Syncing before the file gets its name means that a power cut
        // cannot leave a name with half a file behind it.
        let staged = Key::from_iter([STAGING, ticket]);
        self.objects.put(&staged, bytes.into()).await.map_err(|cause| unusable(&self.name, cause))?;
        self.sync(root.join(staged.as_ref())).await?;
        let put = self.put_result(self.objects.copy_if_not_exists(&staged, &key).await);
        // A staged file that stays behind is only litter.
        self.objects.delete(&staged).await.ok();
        put
    }

    /// Makes the names in `folder` durable.
    pub(super) async fn settle(&self, folder: &str) -> Result<()> {
        match &self.folder {
            Some(root) => self.sync(root.join(folder)).await,
            None => Ok(()),
        }
    }

    fn put_result(&self, result: object_store::Result<()>) -> Result<Put> {
        match result {
            Ok(()) => Ok(Put::Created),
            Err(object_store::Error::AlreadyExists { .. } | object_store::Error::Precondition { .. }) => {
                Ok(Put::Taken)
            }
            Err(cause) => Err(unusable(&self.name, cause)),
        }
    }

    async fn sync(&self, path: PathBuf) -> Result<()> {
        let synced = tokio::task::spawn_blocking(move || sync(&path)).await;
        synced.map_err(std::io::Error::other).flatten().map_err(|cause| unusable(&self.name, cause))
    }

    pub(super) async fn get(&self, folder: &str, name: &str) -> Result<Option<Bytes>> {
        match async { self.objects.get(&Key::from_iter([folder, name])).await?.bytes().await }.await {
            Ok(bytes) => Ok(Some(bytes)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(cause) => Err(unusable(&self.name, cause)),
        }
    }

    /// The names in `folder`, in no order.
    pub(super) async fn list(&self, folder: &str) -> Result<Vec<String>> {
        let names = self.objects.list(Some(&Key::from(folder)));
        let names = names.map_ok(|object| object.location.filename().unwrap_or_default().to_owned());
        names.try_collect().await.map_err(|cause| unusable(&self.name, cause))
    }
}

fn sync(path: &Path) -> std::io::Result<()> {
    std::fs::File::open(path)?.sync_all()
}

fn local_folder(location: &str) -> Result<&Path> {
    match location.split_once("://") {
        None if location.is_empty() => {
            Err(Error::usage("the store's path is empty").hint("give --store a folder"))
        }
        None => Ok(Path::new(location)),
        Some(("file", path)) => Ok(Path::new(path)),
        Some((scheme, _)) => Err(Error::usage(format!("this build cannot open {scheme}:// stores"))
            .hint("give --store a local folder")),
    }
}

fn unusable(store: &str, cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("cannot use the store at {store}: {cause}"))
        .hint("check the path, its permissions and its free space, then run the same command again")
}
