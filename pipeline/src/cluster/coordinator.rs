//! Knows which workers are there, and gives the tasks of one that is lost to the others.

use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::collect;
use datafusion::prelude::SessionConfig;
use datafusion_distributed::DistributedExt;
use dreamlog_queries::{Crew, Head, Plan, query_error};
use dreamlog_schemas::{Error, Result};
use futures::future::join_all;
use tokio::sync::Mutex;
use url::Url;

use super::address::shown;
use super::links::{Absence, Links};
use super::task::{Work, rebuilt};
use super::{Cluster, codec, stage};
use crate::Warn;

/// How often tasks are sent again after a broken call, while every worker seems well.
const MOST_HICCUPS: usize = 3;

/// An error names no more workers than this.
const MOST_NAMED: usize = 5;

pub(super) struct Coordinator {
    links: Links,
    context: Arc<TaskContext>,
    head: Box<dyn Fn() -> Head + Send + Sync>,
    roster: Mutex<Roster>,
    warn: Warn,
}

#[derive(Default)]
struct Roster {
    /// The commit that the workers were last asked for.
    head: Option<Head>,
    /// The worker of each core. Neighbours are on different workers, so that a few tasks spread too.
    cores: Arc<[Url]>,
    /// What became of the others.
    losses: Vec<String>,
}

impl Roster {
    fn cores(&self) -> Result<Arc<[Url]>> {
        if self.cores.is_empty() {
            let more = if self.losses.len() > MOST_NAMED { "; …" } else { "" };
            let losses = self.losses[..self.losses.len().min(MOST_NAMED)].join("; ");
            return Err(Error::failed(format!("no worker of the cluster is left: {losses}{more}")).hint(
                "start `dreamlog worker` there and run the same command again, or leave out --cluster",
            ));
        }
        Ok(self.cores.clone())
    }
}

/// Puts back the marks on columns that the wire has lost.
fn with_schema_of(task: &Plan, batches: Vec<RecordBatch>) -> Result<Vec<RecordBatch>> {
    let marked = batches.into_iter().map(|batch| rebuilt(&batch, task.schema(), batch.columns().to_vec()));
    marked.collect::<Result<_, _>>().map_err(query_error)
}

impl std::fmt::Debug for Coordinator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.links.urls().map(shown)).finish()
    }
}

impl Coordinator {
    /// Of `cluster`, for a log whose last commit `head` gives. No worker is called yet.
    pub fn new(cluster: &Cluster, head: impl Fn() -> Head + Send + Sync + 'static) -> Result<Self> {
        let links = Links::new(cluster)?;
        let session = codec::session(SessionConfig::new().with_distributed_channel_resolver(links.clone()));
        let (context, warn) = (session.map_err(query_error)?.task_ctx(), cluster.warn.clone());
        Ok(Self { links, context, head: Box::new(head), roster: Mutex::default(), warn })
    }

    /// How many cores the worker at `url` has, if it can read the store up to `head`.
    async fn greet(&self, url: &Url, head: &Head) -> Result<usize, Absence> {
        let cores = self.links.ping(url).await?;
        let check = vec![Work::Check(head.clone())];
        let mut outcome = stage::run(self.context.session_config(), check, vec![url.clone()]).await;
        match outcome.answers.pop().flatten() {
            Some(Ok(rows)) if !rows.is_empty() => Ok(cores),
            Some(Ok(_)) => Err(Absence::Refused(
                Error::failed(format!("the worker at {} serves another store", shown(url))).hint(format!(
                    "start it with the same --store; its own lacks our commit {}",
                    head.commit
                )),
            )),
            Some(Err(problem)) => Err(Absence::Lost(problem)),
            None => Err(Absence::Lost(outcome.trouble)),
        }
    }

    /// Asks all the workers, so one that was lost can come back.
    async fn muster(&self, roster: &mut Roster, head: Head) -> Result<()> {
        let (mut present, mut lost) = (Vec::new(), Vec::new());
        for (url, greeted) in
            self.links.urls().zip(join_all(self.links.urls().map(|url| self.greet(url, &head))).await)
        {
            match greeted {
                Ok(cores) => present.push((url, cores)),
                Err(Absence::Refused(error)) => return Err(error),
                Err(Absence::Lost(cause)) => lost.push((url.clone(), cause)),
            }
        }
        let turns = 0..present.iter().map(|(_, cores)| *cores).max().unwrap_or(0);
        let cores = turns.flat_map(|turn| present.iter().filter(move |(_, cores)| turn < *cores));
        *roster = Roster {
            head: Some(head),
            cores: cores.map(|(url, _)| (*url).clone()).collect(),
            losses: Vec::new(),
        };
        self.note_losses(roster, lost);
        Ok(())
    }

    fn note_losses(&self, roster: &mut Roster, lost: Vec<(Url, String)>) {
        if !lost.is_empty() {
            let is_there = |url: &&Url| lost.iter().all(|(lost, _)| lost != *url);
            roster.cores = roster.cores.iter().filter(is_there).cloned().collect();
        }
        for (url, cause) in lost {
            roster.losses.push(format!("{} ({cause})", shown(&url)));
            if !roster.cores.is_empty() {
                let problem =
                    format!("the worker at {} is lost ({cause}), so the others do its share", shown(&url));
                (self.warn)(&Error::failed(problem));
            }
        }
    }

    /// Drops the workers that do not answer. Returns whether any has gone since `cores` were the roster's.
    async fn call_the_roll(&self, cores: &Arc<[Url]>) -> bool {
        let mut roster = self.roster.lock().await;
        if Arc::ptr_eq(cores, &roster.cores) {
            let ping = async |url: &Url| match self.links.ping(url).await.err()? {
                Absence::Refused(error) => Some((url.clone(), error.message)),
                Absence::Lost(cause) => Some((url.clone(), cause)),
            };
            let pings: Vec<_> = self.links.urls().filter(|url| cores.contains(url)).map(ping).collect();
            self.note_losses(&mut roster, join_all(pings).await.into_iter().flatten().collect());
        }
        !Arc::ptr_eq(cores, &roster.cores)
    }

    /// Runs here a task that the worker at `url` failed at. An error is then the query's own, as one process gives it.
    /// If there is none, the fault was the worker's.
    async fn check_failure(&self, task: &Plan, url: &Url, problem: String) -> Result<Vec<RecordBatch>> {
        let batches = collect(task.clone(), self.context.clone()).await.map_err(query_error)?;
        let mut roster = self.roster.lock().await;
        if roster.cores.contains(url) {
            self.note_losses(&mut roster, vec![(url.clone(), problem)]);
        }
        Ok(batches)
    }
}

#[async_trait]
impl Crew for Coordinator {
    fn head(&self) -> Head {
        (self.head)()
    }

    async fn cores(&self) -> Result<usize> {
        let (mut roster, head) = (self.roster.lock().await, self.head());
        if roster.head.as_ref() != Some(&head) || roster.cores.is_empty() {
            self.muster(&mut roster, head).await?;
        }
        Ok(roster.cores()?.len())
    }

    fn can_send(&self, task: &Plan) -> bool {
        codec::survives(task, &self.context)
    }

    async fn run(&self, tasks: Vec<Plan>, first_core: usize) -> Result<Vec<Vec<RecordBatch>>> {
        let (mut done, mut hiccups) = (vec![Vec::new(); tasks.len()], 0);
        let mut waiting = Vec::from_iter(0..tasks.len());
        while !waiting.is_empty() {
            let cores = self.roster.lock().await.cores()?;
            let urls: Vec<_> =
                (0..waiting.len()).map(|turn| cores[(first_core + turn) % cores.len()].clone()).collect();
            let works = waiting.iter().map(|&task| Work::Run(tasks[task].clone())).collect();
            let outcome = stage::run(self.context.session_config(), works, urls.clone()).await;
            for ((task, url), answer) in
                std::mem::take(&mut waiting).into_iter().zip(urls).zip(outcome.answers)
            {
                match answer {
                    Some(Ok(batches)) => done[task] = with_schema_of(&tasks[task], batches)?,
                    Some(Err(problem)) => {
                        done[task] = self.check_failure(&tasks[task], &url, problem).await?
                    }
                    None => waiting.push(task),
                }
            }
            if !waiting.is_empty() && !self.call_the_roll(&cores).await {
                hiccups += 1;
                if hiccups > MOST_HICCUPS {
                    return Err(Error::failed(format!(
                        "calls to the workers keep breaking off: {}",
                        outcome.trouble
                    ))
                    .hint("check the network between the machines, or raise --cluster-patience"));
                }
            }
        }
        Ok(done)
    }
}
