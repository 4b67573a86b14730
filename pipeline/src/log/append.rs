//! Adds to the log. Appends that wait together share a commit, and a writer that loses the race for a number reads
//! what it has missed, decides again what it may write, and tries the next.

use std::borrow::Cow;
use std::sync::{Arc, MutexGuard, PoisonError};

use dreamlog_schemas::rows::Unstamped;
use dreamlog_schemas::{Error, Event, Result, rows};
use tokio::sync::oneshot;
use tokio::sync::oneshot::error::TryRecvError;

use super::Log;
use super::commit::Commit;
use super::fence::{Fence, Sighting};
use super::reading::READS_IN_FLIGHT;
use super::store::{BLOBS, LOG, Put, commit_file};
use crate::clock::pause;

/// What an append needs of its task.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Right {
    /// That no other writer has taken it.
    Holder,
    /// Nothing: it takes the task, or ends a call of our own.
    Anyone,
}

/// Gives the events to write, in the light of the calls that other writers have ended.
type Draft = Box<dyn Fn(&[Sighting]) -> Vec<Event> + Send + Sync>;

enum Content {
    Fixed(Vec<Event>),
    Drafted(String, Draft),
    /// An import into this task. It can be millions of events, which are far smaller as columns.
    Imported(String, Vec<Unstamped>),
}

/// Events that wait for a commit, and where to say which one they got.
pub(super) struct Append {
    content: Content,
    right: Right,
    done: oneshot::Sender<Result<Option<u64>>>,
}

#[derive(Default)]
pub(super) struct Pen {
    /// How many of the blobs that we have stored are durable.
    settled_blobs: usize,
    pub has_written: bool,
}

impl Append {
    fn imported(&self) -> &[Unstamped] {
        if let Content::Imported(_, batches) = &self.content { batches } else { &[] }
    }

    fn events(&self, fence: &Fence) -> Result<Vec<Cow<'_, Event>>> {
        let events: Vec<_> = match &self.content {
            Content::Fixed(events) => events.iter().map(Cow::Borrowed).collect(),
            Content::Drafted(task, draft) => {
                draft(fence.sightings(task)).into_iter().map(Cow::Owned).collect()
            }
            Content::Imported(task, _) => return fence.admit(task, true).map(|()| Vec::new()),
        };
        for alike in
            events.chunk_by(|a, b| a.task == b.task && a.lap == b.lap).filter(|_| self.right == Right::Holder)
        {
            fence.admit(&alike[0].task, alike[0].lap.is_none())?;
        }
        Ok(events)
    }
}

impl Log {
    /// Makes `events` durable, all of them or none.
    ///
    /// # Errors
    /// If another writer has taken or added to one of their tasks, nothing was written. After an error of the
    /// store the commit may yet have landed, and opening the log again tells.
    pub async fn append(&self, events: Vec<Event>) -> Result<()> {
        if !events.is_empty() {
            self.submit(Content::Fixed(events), Right::Holder).await?;
        }
        Ok(())
    }

    /// As [`Self::append`], for events of `task` that belong to no lap.
    pub(crate) async fn append_imported(&self, task: &str, batches: Vec<Unstamped>) -> Result<()> {
        self.submit(Content::Imported(task.into(), batches), Right::Holder).await.map(drop)
    }

    /// Appends what `draft` gives for the calls of `task` that other writers have ended since we claimed it, up to
    /// the very commit before its own. Returns that commit's number, unless there was nothing to write.
    pub(crate) async fn append_drafted(
        &self,
        task: &str,
        right: Right,
        draft: impl Fn(&[Sighting]) -> Vec<Event> + Send + Sync + 'static,
    ) -> Result<Option<u64>> {
        self.submit(Content::Drafted(task.into(), Box::new(draft)), right).await
    }

    fn fence(&self) -> MutexGuard<'_, Fence> {
        self.fence.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether this process has ever claimed `task`.
    pub(crate) fn has_claimed(&self, task: &str) -> bool {
        self.fence().has_claimed(task)
    }

    /// Fails if another writer is known to have taken `task`.
    pub(crate) fn expect_to_hold(&self, task: &str) -> Result<()> {
        self.fence().admit(task, false)
    }

    /// The calls of `task` that other writers are known to have ended since we claimed it.
    pub(crate) fn sightings(&self, task: &str) -> Vec<Sighting> {
        self.fence().sightings(task).to_vec()
    }

    async fn submit(&self, content: Content, right: Right) -> Result<Option<u64>> {
        if let Some(at) = self.options.at {
            return Err(Error::usage(format!("the store as it was at commit {at} cannot be written to"))
                .hint("leave out --at"));
        }
        let waiting = || self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        let (done, mut receiver) = oneshot::channel();
        let interrupted = || Err(Error::failed("a commit was interrupted"));
        waiting().push(Append { content, right, done });
        let mut pen = tokio::select! {
            biased;
            result = &mut receiver => return result.unwrap_or_else(|_| interrupted()),
            pen = self.pen.lock() => pen,
        };
        match receiver.try_recv() {
            Err(TryRecvError::Empty) => {}
            answered => return answered.unwrap_or_else(|_| interrupted()),
        }
        pause(self.options.linger).await;
        let mut appends = std::mem::take(&mut *waiting());
        let outcomes = self.commit(&mut pen, &appends).await;
        for (index, append) in appends.drain(..).enumerate() {
            append
                .done
                .send(outcomes.as_ref().map_err(Error::clone).and_then(|each| each[index].clone()))
                .ok();
        }
        receiver.await.unwrap_or_else(|_| interrupted())
    }

    /// Blobs are durable before a commit can name them, and the commit before it counts as made.
    async fn commit(&self, pen: &mut Pen, appends: &[Append]) -> Result<Vec<Result<Option<u64>>>> {
        let (store, blobs) = (self.store(), self.stored.lock().unwrap_or_else(PoisonError::into_inner).len());
        if blobs > pen.settled_blobs {
            store.settle(BLOBS).await?;
            pen.settled_blobs = blobs;
        }
        loop {
            let (head, mut events) = (self.shelf.span(), Vec::new());
            let number = head.last + 1;
            let (mut outcomes, mut batches) = (Vec::new(), Vec::new());
            for append in appends {
                let own = append.events(&self.fence());
                let written = |own: &Vec<_>| (own.len() + append.imported().len() > 0).then_some(number);
                outcomes.push(own.as_ref().map(written).map_err(Error::clone));
                if let Ok(own) = own {
                    events.extend(own);
                    batches.extend_from_slice(append.imported());
                }
            }
            batches.extend(Unstamped::batches(&events)?);
            if batches.is_empty() {
                return Ok(outcomes);
            }
            let batches = rows::stamp(&batches, number, self.clock().now().as_micros() as i64)?;
            let (ours, file) = Commit::seal(number, &self.options.writer, head.hash, batches)?;
            match store.put_if_absent(LOG, &commit_file(number), file.clone(), &self.shelf.ticket()).await? {
                // A store that retries can report our own put as a lost race.
                Put::Taken(theirs) if theirs != file => self.catch_up(Commit::read(number, theirs)?).await?,
                _ => {
                    self.follow(ours)?;
                    store.settle(LOG).await?;
                    pen.has_written = true;
                    self.shelf.tidy_soon(self.options.tidy_after);
                    return Ok(outcomes);
                }
            }
        }
    }

    /// Takes in the `winner` of a race, and the commits after it. The more there prove to be, the more are read at once.
    async fn catch_up(&self, winner: Commit) -> Result<()> {
        let (mut next, mut width) = (winner.header.commit + 1, 1);
        self.follow(winner)?;
        loop {
            let read = |number| self.store().commit(number);
            for file in futures::future::try_join_all((next..next + width).map(read)).await? {
                let Some(file) = file else { return Ok(()) };
                self.follow(Commit::read(next, file)?)?;
                next += 1;
            }
            width = (2 * width).min(READS_IN_FLIGHT as u64);
        }
    }

    /// Takes in the next commit.
    fn follow(&self, commit: Commit) -> Result<()> {
        let commit = Arc::new(commit);
        self.shelf.push(commit.clone())?;
        if commit.header.writer != self.options.writer {
            return self.fence().note_theirs(&commit);
        }
        self.fence().note_ours(&commit);
        Ok(())
    }
}
