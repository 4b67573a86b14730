//! What a replay or a scan needs to know of workers: who they are, and how much work a task is.

use std::sync::Arc;

use arrow::array::RecordBatch;
use async_trait::async_trait;
use datafusion::common::runtime::SpawnedTask;
use datafusion::physical_plan::ExecutionPlan;
use dreamlog_schemas::{Digest, Error, Result};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

/// While the answers to one wave of tasks come back, the next is being worked on.
const WAVES_AHEAD: usize = 2;

/// An operator, with those below it.
pub type Plan = Arc<dyn ExecutionPlan>;

/// A commit of one store. Only who can read the store knows the hash.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Head {
    /// Its number, or 0 for the empty log.
    pub commit: u64,
    /// Its hash, which pins all the commits before it.
    pub hash: Digest,
}

/// The workers of one open log.
#[async_trait]
pub trait Crew: std::fmt::Debug + Send + Sync {
    /// The last commit that the log knows.
    fn head(&self) -> Head;

    /// How many cores the workers have. Fails if there are none.
    async fn cores(&self) -> Result<usize>;

    /// Whether a worker would understand `task`.
    fn can_send(&self, task: &Plan) -> bool;

    /// All the batches of each of `tasks`, which have one partition. They go to the cores in turn, from `first_core` on.
    async fn run(&self, tasks: Vec<Plan>, first_core: usize) -> Result<Vec<Vec<RecordBatch>>>;
}

/// A stretch of a leaf's work that is not cut further.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Unit {
    /// About how many events would take as long to read.
    pub weight: usize,
    /// Whether its input is in this process alone.
    pub stays: bool,
}

/// The batches of `waves`, in their order.
pub(crate) fn in_order<Wave>(
    waves: impl Iterator<Item = Wave> + Send + 'static,
) -> BoxStream<'static, Result<RecordBatch>>
where
    Wave: Future<Output = Result<Vec<RecordBatch>>> + Send + 'static,
{
    let started = futures::stream::iter(waves).map(SpawnedTask::spawn).buffered(WAVES_AHEAD);
    let answers = started.map(|ended| ended.unwrap_or_else(|cause| Err(Error::failed(cause.to_string()))));
    answers.map_ok(|batches| futures::stream::iter(batches).map(Ok)).try_flatten().boxed()
}
