//! dreamlog as a library: run laps with an agent and an evaluator of your own, and query what they logged.
//!
//! Describe the problem as a [`Search`], [open](Store::open) a [`Store`], and [run](Store::run) it. The store is the
//! same that the `dreamlog` command reads, so `status`, `report` and `audit` work on it. `examples/own_task.rs` is a
//! whole program. All of it needs Tokio's multi-thread runtime.

use std::num::NonZero;
use std::path::Path;
use std::sync::Arc;

pub use arrow;
use arrow::array::RecordBatch;
pub use dreamlog_pipeline::Ending;
pub use dreamlog_pipeline::cluster::{Cluster, Token};
use dreamlog_pipeline::import::Import;
pub use dreamlog_pipeline::import::Summary as Imported;
#[cfg(feature = "polars")]
pub use dreamlog_pipeline::polars;
use dreamlog_pipeline::{
    Best, Driver, Fingerprint, Log, LogOptions, Problem, RunOptions, StoreOptions, SystemClock, Task,
    TaskState, Until,
};
use dreamlog_queries::query_error;
pub use dreamlog_runner::agents::{Answer, Order, Reply, Request};
pub use dreamlog_runner::{Agent, Evaluation, Evaluator, Program, async_trait};
use dreamlog_schemas::Digest;
pub use dreamlog_schemas::event::Operator;
pub use dreamlog_schemas::{Error, Outcome, Result, Seed};
use futures::TryStreamExt;

/// What to search for, and who searches.
#[derive(Clone)]
pub struct Search {
    task: String,
    seed: Program,
    agent: Arc<dyn Agent>,
    evaluator: Arc<dyn Evaluator>,
    /// Settings as `--set` takes them, such as `deploy.budget=40` or `task.minimize=true`.
    pub settings: Vec<String>,
    /// Change this when the evaluator scores otherwise than before. The task then gets a new version.
    pub evaluator_revision: String,
    /// What the laps' random numbers descend from. Without it, the task's last one goes on, or 0.
    pub run_seed: Option<Seed>,
}

impl Search {
    /// The task of this name, in which `agent` improves on `seed`. The evaluator runs in this process, with no sandbox.
    pub fn new(
        task: &str,
        seed: Program,
        agent: impl Agent + 'static,
        evaluator: impl Evaluator + 'static,
    ) -> Self {
        let (agent, evaluator) = (Arc::new(agent), Arc::new(evaluator));
        let (settings, evaluator_revision) = Default::default();
        Self { task: task.into(), seed, agent, evaluator, settings, evaluator_revision, run_seed: None }
    }
}

/// An open store. It shows what was there when it was opened, and what it has written since.
pub struct Store(Arc<Log>);

impl Store {
    /// The store in a folder or at a URL. The first write makes it.
    pub async fn open(location: &str) -> Result<Self> {
        Self::open_with(location, None).await
    }

    /// As [`Self::open`], with its dreams and queries split among the workers of `cluster`.
    pub async fn open_on(location: &str, cluster: &Cluster) -> Result<Self> {
        Self::open_with(location, Some(cluster)).await
    }

    async fn open_with(location: &str, cluster: Option<&Cluster>) -> Result<Self> {
        let store = dreamlog_pipeline::Store::at(location, &StoreOptions::default())?;
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
        Log::open_on(cluster, store, log_options(threads)).await.map(Self)
    }

    /// Deploys, dreams and selects until the task has `laps` finished laps. After a crash, the same call resumes.
    pub async fn run(&self, search: &Search, laps: u32) -> Result<Ending> {
        let Search { seed, agent, evaluator, .. } = search.clone();
        let mut task = Task::named(&search.task, &search.settings)?;
        task.settings.start_as_suits(&*agent);
        let options =
            RunOptions { seed: search.run_seed, ..RunOptions::of(Some(&self.0), &task, None, false).await? };
        let minimize = task.minimizes().unwrap_or(false);
        self.0.store().make()?;
        let scoring = Digest::of(format!("{minimize} {}", search.evaluator_revision));
        let mut fingerprint = Fingerprint::default();
        fingerprint.parts =
            [("the seed".into(), self.0.put_program(&seed).await?), ("the evaluator".into(), scoring)].into();
        fingerprint.decisive = fingerprint.parts.keys().cloned().collect();
        let mut problem = Problem {
            seed,
            minimize,
            agent,
            evaluator,
            kit: None,
            known: [].into(),
            fingerprint: fingerprint.into(),
        };
        let driver = Driver { log: self.0.clone(), task, options, progress: Arc::new(|_| {}) };
        let ending = driver.run(&mut problem, Until::Laps(laps)).await;
        futures::join!(problem.agent.close(), problem.evaluator.close(), self.0.close());
        ending
    }

    /// Adds another tool's runs to `task`, as `dreamlog import` does.
    pub async fn import(&self, path: impl AsRef<Path>, task: &str) -> Result<Imported> {
        let task = Task::named(task, &[])?;
        let import = Import::read(path.as_ref(), &task, self.0.catalog().threads()).await?;
        self.0.store().make()?;
        let imported = import.record(&self.0, &task).await;
        self.0.close().await;
        imported
    }

    /// The best program of `task`, with its score as the evaluator gives it.
    pub async fn best(&self, task: &str) -> Result<Option<(Program, f64)>> {
        let catalog = self.0.catalog();
        catalog.expect_task(task).await?;
        let Some((blob, best)) = Best::programs(Best::all(catalog, task).await?, 1).pop() else {
            return Ok(None);
        };
        Ok(Some((self.0.program(&blob).await?, TaskState::load(catalog, task).await?.shown(best.score))))
    }

    /// The answer to a query of the views, as Arrow.
    pub async fn sql(&self, query: &str) -> Result<Vec<RecordBatch>> {
        self.0.catalog().stream_with(query, &[]).await?.try_collect().await.map_err(query_error)
    }

    /// The answer to a query of the views, as a Polars frame.
    #[cfg(feature = "polars")]
    pub async fn frame(&self, query: &str) -> Result<polars::prelude::DataFrame> {
        self.0.frame(query).await
    }
}

/// For the command, which opens its logs the same way.
#[doc(hidden)]
#[expect(clippy::disallowed_methods, reason = "two processes with one seed must still be told apart")]
pub fn log_options(threads: usize) -> LogOptions {
    LogOptions::new(Arc::new(SystemClock), &uuid::Uuid::new_v4().simple().to_string(), threads)
}
