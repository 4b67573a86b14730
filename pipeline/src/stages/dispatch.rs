//! Has evaluations run as jobs, and logs each step before the next, so that a later driver takes them up.
//!
//! A job stays open until its result is in the log. Whoever wants a program evaluated first takes an open job of
//! that program, and only then orders a new one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use dreamlog_runner::{Evaluation, Program};
use dreamlog_schemas::event::{Job, JobStatus};
use dreamlog_schemas::{Body, Error, Outcome, Result};
use indexmap::IndexMap;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use super::{Driver, Progress, Recorder, TaskState};
use crate::clock::Backoff;
use crate::executor::{End, Kit, Launcher, Receipt, Refusal, cancel, launcher};

/// How often a job is tried again after a failure that looks lasting. One bad node should not stop a night.
const SECOND_CHANCES: u32 = 2;

const BACKOFF: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(60) };

pub(super) struct Dispatcher {
    recorder: Recorder,
    kit: Arc<Kit>,
    launcher: Box<dyn Launcher>,
    progress: Arc<dyn Fn(Progress) + Send + Sync>,
    slots: Semaphore,
    /// The jobs of earlier drivers, by their programs, oldest first.
    open: Mutex<HashMap<String, Vec<Job>>>,
    /// Whether a job of this lap has already given a result for the task as it stands.
    pub is_proven: bool,
}

impl Dispatcher {
    /// None without a `kit`. Either way, the open jobs that `lap` cannot use are cancelled.
    pub async fn new(
        driver: &Driver,
        state: &TaskState,
        lap: u32,
        kit: Option<Arc<Kit>>,
    ) -> Result<Option<Self>> {
        if kit.is_none() && !state.has_jobs {
            return Ok(None);
        }
        let recorder = Recorder { lap, ..driver.recorder(state) };
        // Each lap closes what the one before it left open.
        let recent = format!("task = $1 AND kind = 'job' AND lap >= {}", lap.saturating_sub(1));
        let mut jobs = IndexMap::new();
        for event in driver.log.catalog().events(&recent, &[&recorder.task]).await? {
            if let Body::Job(job) = event.body {
                jobs.insert(job.name.clone(), (event.lap >= Some(lap), *job));
            }
        }
        let launcher = kit.as_ref().map(|kit| launcher(kit, &driver.log));
        let wanted =
            launcher.as_ref().zip(kit.as_ref()).map(|(launcher, kit)| (launcher.kind(), &kit.scoring));
        let (mut open, mut cancelled, mut is_proven) = (HashMap::<_, Vec<_>>::new(), Vec::new(), false);
        for (is_current, job) in jobs.into_values() {
            match (is_current && wanted == Some((&job.executor, &job.scoring)), job.status.is_open()) {
                (true, true) => open.entry(job.blob.to_string()).or_default().push(job),
                (true, false) => is_proven |= job.status == JobStatus::Done,
                (false, true) => {
                    cancel(&job).await;
                    cancelled.push(step(job, JobStatus::Cancelled));
                }
                (false, false) => {}
            }
        }
        recorder.record(cancelled).await?;
        Ok(launcher.zip(kit).map(|(launcher, kit)| {
            let slots = Semaphore::new(kit.slots.map_or(Semaphore::MAX_PERMITS, |slots| slots as usize));
            Self {
                recorder,
                kit,
                launcher,
                progress: driver.progress.clone(),
                slots,
                open: open.into(),
                is_proven,
            }
        }))
    }

    /// Evaluates `program` for a world's node, if any. The event that closes its job must be logged with its result.
    pub async fn evaluate(&self, program: &Program, node: Option<(&str, u32)>) -> Result<(Evaluation, Body)> {
        let (_slot, log) = (self.slots.acquire().await, &self.recorder.log);
        let wanted = Job {
            name: String::new(),
            status: JobStatus::Ordered,
            executor: self.launcher.kind().into(),
            id: None,
            world: node.map(|(world, _)| world.into()),
            node: node.map(|(_, node)| node),
            blob: log.put_program(program).await?,
            kit: self.kit.store(log).await?,
            scoring: self.kit.scoring.clone(),
            host: None,
            seconds: None,
            error: None,
        };
        let (mut tries, mut failures) = (0, 0);
        loop {
            let mut job = self.job_for(&wanted).await?;
            let end = match self.result(&mut job).await? {
                Ok(evaluation) => {
                    job.seconds = Some(evaluation.seconds);
                    return Ok((evaluation, step(job, JobStatus::Done)));
                }
                Err(end) => end,
            };
            let error = match end {
                End::OutOfMemory => {
                    let outcome =
                        Outcome::failed("memory", "the cluster ended it for passing its job's memory");
                    return Ok((outcome.into(), step(job, JobStatus::Done)));
                }
                End::Lost(cause) => Error::failed(cause)
                    .hint("run the same command when the cluster is steadier, or raise executor.retries"),
                End::Failed(error) => {
                    failures += 1;
                    error
                }
            };
            let error = Error { message: self.kit.secrets.redact(&error.message), ..error };
            job.error = Some(error.message.clone());
            self.recorder.record([step(job, JobStatus::Lost)]).await?;
            if tries >= self.kit.executor.retries || failures > SECOND_CHANCES {
                return Err(error);
            }
            self.wait(&error, &mut tries).await;
        }
    }

    /// Logs the end of jobs whose results go into no event.
    pub async fn close(&self, ends: impl IntoIterator<Item = Body>) -> Result<()> {
        self.recorder.record(ends).await
    }

    /// An open job of the `wanted` program, or else a new one. Either way it has been submitted.
    async fn job_for(&self, wanted: &Job) -> Result<Job> {
        let earlier = {
            let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
            open.get_mut(wanted.blob.as_str()).filter(|jobs| !jobs.is_empty()).map(|jobs| {
                let its_own =
                    jobs.iter().position(|job| (&job.world, job.node) == (&wanted.world, wanted.node));
                Job { world: wanted.world.clone(), node: wanted.node, ..jobs.remove(its_own.unwrap_or(0)) }
            })
        };
        let (mut job, may_be_taken) = match earlier {
            Some(job) if job.id.is_some() => return Ok(job),
            Some(job) => (job, true),
            None => {
                let job = Job { name: self.recorder.log.new_job_name(), ..wanted.clone() };
                self.recorder.record([step(job.clone(), JobStatus::Ordered)]).await?;
                (job, false)
            }
        };
        job.id = self.submit(&job, may_be_taken).await?;
        self.recorder.record([step(job.clone(), JobStatus::Submitted)]).await?;
        Ok(job)
    }

    /// Returns its id, unless it has run and been forgotten. A submission that seemed to fail may have got through.
    async fn submit(&self, job: &Job, mut may_be_taken: bool) -> Result<Option<String>> {
        let (log, started, mut tries) = (&self.recorder.log, Instant::now(), 0);
        let mut words = self.kit.words(log);
        words.extend([job.kit.to_string(), job.blob.to_string(), job.name.clone()]);
        loop {
            if may_be_taken {
                let id = self.launcher.find(&job.name).await?;
                if id.is_some() || log.result(&job.name).await?.is_some() {
                    return Ok(id);
                }
            }
            match self.launcher.submit(&job.name, &words).await {
                Ok(id) => return Ok(Some(id)),
                Err(Refusal { error, may_pass })
                    if may_pass && started.elapsed() < self.kit.executor.patience =>
                {
                    self.wait(&error, &mut tries).await;
                }
                Err(refusal) => return Err(refusal.error),
            }
            may_be_taken = true;
        }
    }

    /// Waits for `job`. What it has left in the store counts, whatever became of it afterwards.
    async fn result(&self, job: &mut Job) -> Result<Result<Evaluation, End>> {
        let tell = |reason: &str| (self.progress)(Progress::Queued { reason });
        let end = self.launcher.follow(job, &tell).await?;
        let Some(receipt) = self.recorder.log.result(&job.name).await? else { return Ok(Err(end)) };
        // The job was not given the keys, and so could not look out for them.
        Ok(match serde_json::from_str(&self.kit.secrets.redact(&String::from_utf8_lossy(&receipt))) {
            Ok(Receipt::Evaluated { host, outcome, details, seconds }) => {
                job.host = Some(host);
                Ok(Evaluation { outcome, details, seconds })
            }
            Ok(Receipt::Unable { host, error, hint }) => {
                let error = Error::failed(format!("a job could not evaluate on {host}: {error}"));
                job.host = Some(host);
                Err(End::Failed(Error { hint, ..error }))
            }
            Err(cause) => Err(End::Failed(
                Error::failed(format!("the result of {} cannot be read: {cause}", job.name))
                    .hint("install this version of dreamlog on the nodes"),
            )),
        })
    }

    async fn wait(&self, error: &Error, tries: &mut u32) {
        *tries += 1;
        let wait = BACKOFF.after(*tries);
        (self.progress)(Progress::Waiting { error, wait });
        sleep(wait).await;
    }
}

fn step(job: Job, status: JobStatus) -> Body {
    Body::Job(Job { status, ..job }.into())
}
