//! The replay operator. Episodes are cut into chunks, which are dealt to the partitions in turn, and
//! each chunk gives one batch. So results stream, and taking from the partitions in turn keeps their order.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::metrics::{
    BaselineMetrics, ExecutionPlanMetricsSet, MetricBuilder, MetricsSet,
};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use futures::StreamExt;

use super::lockstep::Stepper;
use super::output::{Chunk, Labels};
use super::{Detail, Replay, ReplayOrder};
use crate::crew::Unit;

/// At most this many attempts a chunk, which is some milliseconds of work between yields.
const CHUNK_ATTEMPTS: usize = 400_000;

/// Enough chunks a partition that uneven ones even out.
const CHUNKS_A_PARTITION: usize = 4;

/// An episode's row, with the work behind it, weighs as much as one event for each so many attempts.
const ATTEMPTS_AN_EVENT: usize = 8;

#[derive(Debug, Clone)]
pub(crate) struct ReplayExec {
    replay: Arc<Replay>,
    detail: Detail,
    labels: Arc<Labels>,
    /// For each partition, the episodes of each of its chunks.
    chunks: Vec<Vec<Range<usize>>>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl Replay {
    /// Its episodes in about `wanted` chunks, or more if those would be long.
    pub(super) fn chunks(&self, wanted: usize) -> Vec<Range<usize>> {
        let (episodes, worlds) = (self.episodes(), self.worlds.len());
        let most = CHUNK_ATTEMPTS / self.limits.budget.max(50) as usize;
        let size = episodes.div_ceil(wanted).max(64).min(most).max(1);
        // Whole candidates, where a chunk has room for one.
        let size = if size > worlds { size - size % worlds } else { size };
        (0..episodes).step_by(size).map(|start| start..episodes.min(start + size)).collect()
    }
}

/// `chunks` dealt in turn to at most so many `hands`.
pub(super) fn dealt(chunks: &[Range<usize>], hands: usize) -> Vec<Vec<Range<usize>>> {
    let hand = |first| chunks.iter().skip(first).step_by(hands).cloned().collect();
    (0..chunks.len().clamp(1, hands)).map(hand).collect()
}

impl ReplayExec {
    /// `schema` has any of the columns of `detail`, and of [`super::output::failure_fields`].
    pub fn new(replay: Arc<Replay>, detail: Detail, schema: SchemaRef) -> Self {
        let chunks = dealt(&replay.chunks(replay.threads * CHUNKS_A_PARTITION), replay.threads);
        let labels = Arc::new(Labels::new(&replay, &schema));
        Self::of_chunks(replay, detail, schema, labels, chunks)
    }

    pub(super) fn of_chunks(
        replay: Arc<Replay>,
        detail: Detail,
        schema: SchemaRef,
        labels: Arc<Labels>,
        chunks: Vec<Vec<Range<usize>>>,
    ) -> Self {
        let properties = Arc::new(PlanProperties::new(
            EquivalenceProperties::new(schema),
            Partitioning::UnknownPartitioning(chunks.len()),
            EmissionType::Incremental,
            Boundedness::Bounded,
        ));
        Self { replay, detail, labels, chunks, properties, metrics: ExecutionPlanMetricsSet::new() }
    }

    /// The replay of only these `chunks` of a partition.
    pub fn part(&self, partition: usize, chunks: Range<usize>) -> Self {
        let chunks = vec![self.chunks[partition][chunks].to_vec()];
        Self::of_chunks(self.replay.clone(), self.detail, self.schema(), self.labels.clone(), chunks)
    }

    pub fn units(&self, partition: usize) -> Vec<Unit> {
        let budget = self.replay.limits.budget as usize;
        let weight =
            if self.detail == Detail::Attempts { budget } else { budget.div_ceil(ATTEMPTS_AN_EVENT) };
        self.chunks[partition]
            .iter()
            .map(|chunk| Unit { weight: chunk.len() * weight, stays: false })
            .collect()
    }

    /// That of its first partition.
    pub fn order(&self) -> Option<ReplayOrder> {
        ReplayOrder::new(&self.replay, self.detail, &self.chunks[0])
    }

    pub fn partitions(&self) -> usize {
        self.properties.partitioning.partition_count()
    }
}

impl DisplayAs for ReplayExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let Replay { candidates, worlds, limits, .. } = &*self.replay;
        write!(f, "ReplayExec: candidates={}, worlds={}", candidates.len(), worlds.len())?;
        write!(f, ", workers={}, budget={}, partitions={}", limits.workers, limits.budget, self.partitions())
    }
}

impl ExecutionPlan for ReplayExec {
    fn name(&self) -> &str {
        "ReplayExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (schema, detail, labels) = (self.schema(), self.detail, self.labels.clone());
        let baseline = BaselineMetrics::new(&self.metrics, partition);
        let counts = Chunk::TOTALS.map(|name| MetricBuilder::new(&self.metrics).counter(name, partition));
        let mut stepper = Stepper::new(self.replay.clone());
        let yielding = futures::stream::iter(self.chunks[partition].clone()).then(|numbers| async {
            tokio::task::yield_now().await;
            numbers
        });
        let batches = yielding.map(move |numbers| {
            let _timer = baseline.elapsed_compute().timer();
            let mut chunk = Chunk::new(detail, &schema, numbers.clone());
            stepper.run(numbers, &mut chunk);
            counts.iter().zip(chunk.totals()).for_each(|(count, total)| count.add(total));
            let batch = chunk.into_batch(&schema, &labels)?;
            baseline.record_output(batch.num_rows());
            Ok(batch)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}
