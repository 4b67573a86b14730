//! The log: numbered commits of events, each made with put-if-absent and chained to the one before.

mod append;
pub(crate) mod blobs;
pub(crate) mod commit;
pub(crate) mod elsewhere;
mod fence;
mod packs;
mod piece;
pub(crate) mod programs;
pub(crate) mod reading;
mod results;
mod seal;
pub(crate) mod segment;
mod shelf;
pub(crate) mod store;
mod unread;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dreamlog_queries::{Catalog, Head};
use dreamlog_schemas::{Digest, Error, Result};

pub(crate) use self::append::Right;
use self::append::{Append, Pen};
use self::blobs::BlobReader;
use self::fence::Fence;
pub(crate) use self::fence::Sighting;
use self::piece::Piece;
pub(crate) use self::programs::program_digest;
use self::reading::{Opened, Reader};
use self::shelf::Shelf;
pub use self::store::{Store, StoreOptions};
pub(crate) use self::unread::{Flaw, Unread};
use crate::Clock;

/// Is told of trouble that changes no result.
pub type Warn = Arc<dyn Fn(&Error) + Send + Sync>;

/// What a log takes from outside itself.
#[derive(Clone)]
pub struct LogOptions {
    /// Stamps the commits.
    pub clock: Arc<dyn Clock>,
    /// A name that no other open log has, of letters, digits and `-`.
    pub writer: String,
    /// How many cores its queries may use.
    pub threads: usize,
    /// Shows the log as it was just after this commit. It cannot then be written to.
    pub at: Option<u64>,
    /// Who is told of a damaged segment, or of one that cannot be written.
    pub warn: Warn,
    /// How long a commit waits for company. Each costs a file and two syncs, however few its events.
    pub linger: Duration,
    /// How long after a commit the segments are brought up to date.
    pub tidy_after: Duration,
}

impl LogOptions {
    /// The whole log at the usual pace, with no one to warn.
    pub fn new(clock: Arc<dyn Clock>, writer: &str, threads: usize) -> Self {
        let (linger, tidy_after) = (Duration::from_millis(2), Duration::from_secs(2));
        Self { clock, writer: writer.into(), threads, at: None, warn: Arc::new(|_| {}), linger, tidy_after }
    }
}

/// An open log. Its views show what it held when it was opened, and all up to its own latest commit.
pub struct Log {
    options: LogOptions,
    shelf: Arc<Shelf>,
    catalog: Catalog,
    blobs: Arc<BlobReader>,
    /// Whoever holds it commits for all who wait.
    pen: tokio::sync::Mutex<Pen>,
    waiting: Mutex<Vec<Append>>,
    fence: Mutex<Fence>,
    /// The blobs that we have stored.
    stored: Mutex<HashSet<Digest>>,
}

impl Log {
    /// Opens the segments of `store`, and reads and verifies the commits that they lack.
    pub async fn open(store: Store, options: LogOptions) -> Result<Arc<Self>> {
        let reader = Reader { store, warn: options.warn.clone() };
        let opened = reader.segments(options.at.unwrap_or(u64::MAX)).await?;
        Self::new(reader, opened, options).await
    }

    /// Reads and verifies every commit, as if there were no segments.
    pub(crate) async fn open_from_commits(store: Store, options: LogOptions) -> Result<Arc<Self>> {
        Self::new(Reader { store, warn: options.warn.clone() }, Opened::default(), options).await
    }

    async fn new(reader: Reader, opened: Opened, options: LogOptions) -> Result<Arc<Self>> {
        let pieces = reader.pieces(opened.segments, options.at).await?;
        Self::of_pieces(reader, pieces, opened.unusable, options)
    }

    fn of_pieces(
        reader: Reader,
        pieces: Vec<Piece>,
        unusable: Vec<String>,
        options: LogOptions,
    ) -> Result<Arc<Self>> {
        let blobs = Arc::new(BlobReader::new(reader.store.clone()));
        let shelf = Shelf::new(reader, pieces, unusable, &options.writer);
        Ok(Arc::new(Self {
            catalog: Catalog::new(shelf.events.clone(), options.threads)?.with_blobs(blobs.clone()),
            blobs,
            shelf,
            options,
            pen: Default::default(),
            waiting: Mutex::default(),
            fence: Mutex::default(),
            stored: Mutex::default(),
        }))
    }

    /// The views.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Where it is kept.
    pub fn store(&self) -> &Store {
        &self.shelf.reader.store
    }

    /// The clock that stamps it.
    pub fn clock(&self) -> &dyn Clock {
        &*self.options.clock
    }

    /// The number of the last commit that this process knows, or 0.
    pub fn head(&self) -> u64 {
        self.shelf.span().last
    }

    pub(crate) fn last_commit(&self) -> Head {
        self.shelf.span().head()
    }

    /// Gives [`Self::last_commit`] as it then is, to one whom the log itself holds.
    pub(crate) fn last_commit_later(&self) -> impl Fn() -> Head + Send + Sync + use<> {
        let shelf = self.shelf.clone();
        move || shelf.span().head()
    }

    /// Whether the store has commits that this process does not know. Opening it again shows them.
    pub async fn is_behind(&self) -> Result<bool> {
        Ok(self.store().last_commit(self.head()).await? > self.head())
    }

    /// Brings the segments up to date, if anything was committed. Leaving this out loses nothing but speed.
    pub async fn close(&self) {
        if self.pen.lock().await.has_written {
            self.shelf.tidy().await;
        }
    }
}
