//! The log: numbered commits of events, each made with put-if-absent and chained to the one before.

mod blobs;
mod commit;
mod programs;
mod store;

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use arrow::array::AsArray;
use dreamlog_queries::{Catalog, EventTable};
use dreamlog_schemas::{Digest, Error, Event, Result, rows};
use futures::{StreamExt, TryStreamExt};
use tokio::sync::oneshot;
use tokio::sync::oneshot::error::TryRecvError;

use self::commit::{Commit, damaged, file_name, number_of};
pub(crate) use self::programs::program_digest;
pub use self::store::Store;
use self::store::{BLOBS, LOG, Put};
use crate::Clock;

const READS_IN_FLIGHT: usize = 16;

/// How long a commit waits for company. Each costs a file and two syncs, however few its events.
const LINGER: Duration = Duration::from_millis(2);

/// What a log takes from outside itself.
#[derive(Clone)]
pub struct LogOptions {
    /// Stamps the commits.
    pub clock: Arc<dyn Clock>,
    /// A name that no other open log has, of letters, digits and `-`.
    pub writer: String,
    /// How many cores its queries may use.
    pub threads: usize,
}

/// An open log. Its views show what it held when it was opened, and what was appended through it since.
pub struct Log {
    store: Store,
    options: LogOptions,
    events: Arc<EventTable>,
    catalog: Catalog,
    head: tokio::sync::Mutex<Head>,
    waiting: Mutex<Vec<Append>>,
    tickets: AtomicU64,
    /// The blobs that we have stored.
    stored: Mutex<HashSet<Digest>>,
}

/// Events that wait for a commit, and where to say how it went.
type Append = (Vec<Event>, oneshot::Sender<Result<()>>);

/// The last commit that this process knows.
struct Head {
    number: u64,
    hash: Digest,
    /// How many of the blobs that we have stored are durable.
    settled_blobs: usize,
    /// The tasks that another writer has added to since we opened the log. What we decided for them
    /// rests on an old view.
    contested: HashSet<String>,
    /// Tasks that another writer has only imported into, which need not stop a lap and its paid calls.
    imported: HashSet<String>,
}

impl Head {
    fn advance(&mut self, commit: Commit, events: &EventTable) -> Result<()> {
        if commit.header.previous != self.hash {
            return Err(damaged(
                commit.header.commit,
                format_args!("does not follow commit {}: one of them was replaced", self.number),
            ));
        }
        (self.number, self.hash) = (commit.header.commit, commit.header.hash);
        events.extend(commit.batches);
        Ok(())
    }
}

impl Log {
    /// Reads and verifies every commit in `store`.
    pub async fn open(store: Store, options: LogOptions) -> Result<Arc<Self>> {
        let events = Arc::new(EventTable::default());
        let mut head = Head {
            number: 0,
            hash: Digest::zero(),
            settled_blobs: 0,
            contested: HashSet::new(),
            imported: HashSet::new(),
        };
        // A listing can miss a commit that is made while it runs, so it only tells how far to read.
        let last = store.list(LOG).await?.iter().filter_map(|name| number_of(name)).max().unwrap_or(0);
        let reads = futures::stream::iter(1..=last).map(|number| tokio::spawn(read(store.clone(), number)));
        let mut commits = reads.buffered(READS_IN_FLIGHT).map_err(|cause| Error::failed(cause.to_string()));
        while let Some(commit) = commits.try_next().await? {
            head.advance(commit?, &events)?;
        }
        drop(commits);
        let catalog = Catalog::new(events.clone(), options.threads)?;
        Ok(Arc::new(Self {
            store,
            options,
            events,
            catalog,
            head: head.into(),
            waiting: Mutex::default(),
            stored: Mutex::default(),
            tickets: 0.into(),
        }))
    }

    /// The views.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// Where it is kept.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The clock that stamps it.
    pub fn clock(&self) -> &dyn Clock {
        &*self.options.clock
    }

    /// Makes `events` durable, all of them or none. Appends that wait together share a commit.
    ///
    /// # Errors
    /// If another writer has added to one of their tasks, nothing was written. After an error of the
    /// store the commit may yet have landed, and opening the log again tells.
    pub async fn append(&self, events: Vec<Event>) -> Result<()> {
        let waiting = || self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        let (sender, mut receiver) = oneshot::channel();
        let interrupted = || Err(Error::failed("a commit was interrupted"));
        if events.is_empty() {
            return Ok(());
        }
        waiting().push((events, sender));
        // Whoever gets the lock commits for all who wait.
        let mut head = tokio::select! {
            biased;
            result = &mut receiver => return result.unwrap_or_else(|_| interrupted()),
            head = self.head.lock() => head,
        };
        match receiver.try_recv() {
            Err(TryRecvError::Empty) => {}
            answered => return answered.unwrap_or_else(|_| interrupted()),
        }
        tokio::time::sleep(LINGER).await;
        let (appends, senders): (Vec<_>, Vec<_>) = std::mem::take(&mut *waiting()).into_iter().unzip();
        let events: Vec<_> = appends.into_iter().flatten().collect();
        let result = self.commit(&mut head, &events).await;
        for sender in senders {
            sender.send(result.clone()).ok();
        }
        result
    }

    /// Blobs are durable before a commit can name them, and the commit before it counts as made.
    async fn commit(&self, head: &mut Head, events: &[Event]) -> Result<()> {
        let blobs = self.stored.lock().unwrap_or_else(PoisonError::into_inner).len();
        if blobs > head.settled_blobs {
            self.store.settle(BLOBS).await?;
            head.settled_blobs = blobs;
        }
        self.put_commit(head, events).await?;
        self.store.settle(LOG).await
    }

    async fn put_commit(&self, head: &mut Head, events: &[Event]) -> Result<()> {
        loop {
            let fenced = |event: &&Event| {
                head.contested.contains(&event.task)
                    || event.lap.is_none() && head.imported.contains(&event.task)
            };
            if let Some(event) = events.iter().find(fenced) {
                return Err(Error::failed(format!("another process is writing to task `{}`", event.task))
                    .hint("let it finish, then run this command again; nothing that was committed is lost"));
            }
            let number = head.number + 1;
            let batches = rows::encode(events, number, self.clock().now().as_micros() as i64)?;
            let (ours, file) = Commit::seal(number, &self.options.writer, head.hash.clone(), batches)?;
            if self.store.put_if_absent(LOG, &file_name(number), file, &self.ticket()).await? == Put::Created
            {
                return head.advance(ours, &self.events);
            }
            let winner = read(self.store.clone(), number).await?;
            // A store that retries can report our own put as a lost race.
            if winner.header.hash == ours.header.hash {
                return head.advance(ours, &self.events);
            }
            self.follow(head, winner)?;
            while let Some(file) = self.store.get(LOG, &file_name(head.number + 1)).await? {
                self.follow(head, Commit::read(head.number + 1, file)?)?;
            }
        }
    }

    /// Takes in a commit that we did not know of.
    fn follow(&self, head: &mut Head, commit: Commit) -> Result<()> {
        if commit.header.writer != self.options.writer {
            for batch in &commit.batches {
                let (tasks, kinds) = (batch["task"].as_string::<i32>(), batch["kind"].as_string::<i32>());
                for row in 0..batch.num_rows() {
                    let is_import = batch["lap"].is_null(row) && kinds.value(row) != "task";
                    let noted = if is_import { &mut head.imported } else { &mut head.contested };
                    noted.insert(tasks.value(row).into());
                }
            }
        }
        head.advance(commit, &self.events)
    }

    fn ticket(&self) -> String {
        format!("{}-{}", self.options.writer, self.tickets.fetch_add(1, Ordering::Relaxed))
    }
}

async fn read(store: Store, number: u64) -> Result<Commit> {
    let file = store.get(LOG, &file_name(number)).await?;
    Commit::read(number, file.ok_or_else(|| damaged(number, "is missing, though later commits exist"))?)
}
