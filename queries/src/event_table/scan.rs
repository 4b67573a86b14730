//! The operator that reads `events`. Each partition takes an even share of the groups of rows that are needed.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{RecordBatch, RecordBatchOptions};
use arrow::datatypes::SchemaRef;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_expr_common::physical_expr::is_volatile;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::filter_pushdown::{
    ChildPushdownResult, FilterPushdownPhase, FilterPushdownPropagation, PushedDown,
};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties, StatisticsArgs,
};
use dreamlog_schemas::rows;
use futures::{StreamExt, TryStreamExt};

use super::choice::Choice;
use super::{Batches, Stretch};
use crate::errors::carry;

/// Fewer rows than this are not worth another partition.
const PARTITION_ROWS: usize = 32_768;

/// How many groups a partition fetches ahead, which hides a remote store's delay.
const GROUPS_AHEAD: usize = 4;

/// Some rows of one group.
#[derive(Debug, Clone)]
pub(super) struct Share {
    pub stretch: Arc<dyn Stretch>,
    pub rows: Vec<Range<usize>>,
}

impl Share {
    pub fn len(&self) -> usize {
        self.rows.iter().map(Range::len).sum()
    }
}

#[derive(Debug, Clone)]
pub(crate) struct EventScan {
    /// How many groups a partition reads at once.
    ahead: usize,
    partitions: Vec<Vec<Share>>,
    reader: Arc<Reader>,
    properties: Arc<PlanProperties>,
}

#[derive(Debug, Clone)]
struct Reader {
    choice: Choice,
    schema: SchemaRef,
    /// The columns to read, ascending, and the place among them of each that was asked for.
    columns: Vec<usize>,
    places: Vec<usize>,
}

impl EventScan {
    pub(super) fn new(
        stretches: Vec<Arc<dyn Stretch>>,
        choice: Choice,
        asked: Vec<usize>,
        cores: usize,
    ) -> Result<Self> {
        let mut shares = Vec::new();
        for stretch in stretches {
            let groups = <dyn Stretch>::by_group(stretch.group_ends(), &choice.rows(&*stretch)?);
            shares.extend(groups.into_iter().map(|(_, rows)| Share { stretch: stretch.clone(), rows }));
        }
        let total: usize = shares.iter().map(Share::len).sum();
        let count = (total / PARTITION_ROWS).min(shares.len()).clamp(1, cores);
        let mut partitions = vec![(0, Vec::new()); count];
        for share in shares {
            if let Some((rows, lightest)) = partitions.iter_mut().min_by_key(|(rows, _)| *rows) {
                *rows += share.len();
                lightest.push(share);
            }
        }
        Self::of_shares(partitions.into_iter().map(|(_, shares)| shares).collect(), choice, asked)
    }

    pub(super) fn of_shares(partitions: Vec<Vec<Share>>, choice: Choice, asked: Vec<usize>) -> Result<Self> {
        let schema = Arc::new(rows::schema().project(&asked)?);
        let mut columns = asked.clone();
        columns.sort_unstable();
        columns.dedup();
        let places = asked.iter().map(|column| columns.partition_point(|other| other < column)).collect();
        let properties = Arc::new(PlanProperties::new(
            EquivalenceProperties::new(schema.clone()),
            Partitioning::UnknownPartitioning(partitions.len()),
            EmissionType::Incremental,
            Boundedness::Bounded,
        ));
        Ok(Self {
            ahead: GROUPS_AHEAD,
            partitions,
            reader: Arc::new(Reader { choice, schema, columns, places }),
            properties,
        })
    }

    /// The scan of only these `shares` of a partition.
    pub fn part(&self, partition: usize, shares: Range<usize>) -> Self {
        let properties =
            PlanProperties::clone(&self.properties).with_partitioning(Partitioning::UnknownPartitioning(1));
        let partitions = vec![self.partitions[partition][shares].to_vec()];
        Self { ahead: self.ahead, partitions, reader: self.reader.clone(), properties: properties.into() }
    }

    pub(super) fn shares(&self, partition: usize) -> &[Share] {
        &self.partitions[partition]
    }

    pub(super) fn choice(&self) -> &Choice {
        &self.reader.choice
    }

    fn rows(&self, partition: Option<usize>) -> usize {
        let partitions = partition.map_or(&self.partitions[..], |one| &self.partitions[one..=one]);
        partitions.iter().flatten().map(Share::len).sum()
    }
}

impl Reader {
    async fn read(self: Arc<Self>, share: Share) -> Result<Batches> {
        tokio::task::coop::consume_budget().await;
        if self.columns.is_empty() {
            let options = RecordBatchOptions::new().with_row_count(Some(share.len()));
            let counted = RecordBatch::try_new_with_options(self.schema.clone(), Vec::new(), &options)?;
            return Ok(Box::new([Ok(counted)].into_iter()));
        }
        match &self.choice.narrowed(&*share.stretch, share.rows).await?[..] {
            [] => Ok(Box::new(std::iter::empty())),
            rows => share.stretch.read(rows, &self.columns).await.map_err(carry),
        }
    }
}

impl DisplayAs for EventScan {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        let groups: usize = self.partitions.iter().map(Vec::len).sum();
        write!(
            f,
            "EventScan: rows={}, groups={groups}, partitions={}",
            self.rows(None),
            self.partitions.len()
        )
    }
}

impl ExecutionPlan for EventScan {
    fn name(&self) -> &str {
        "EventScan"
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

    fn statistics_from_inputs(
        &self,
        _: &[Arc<Statistics>],
        args: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        let rows = Precision::Exact(self.rows(args.partition()));
        let rows = if self.reader.choice.narrowing().is_some() { rows.to_inexact() } else { rows };
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(rows)))
    }

    /// Takes up the filters that tighten while a query runs, such as the bar of `ORDER BY score DESC LIMIT 10`.
    fn handle_child_pushdown_result(
        &self,
        phase: FilterPushdownPhase,
        offered: ChildPushdownResult,
        _: &ConfigOptions,
    ) -> Result<FilterPushdownPropagation<Arc<dyn ExecutionPlan>>> {
        let (mut reader, mut any_taken) = (Reader::clone(&self.reader), false);
        for parent in offered.parent_filters.iter().filter(|_| matches!(phase, FilterPushdownPhase::Post)) {
            any_taken |= !is_volatile(&parent.filter) && reader.choice.narrow_by(parent.filter.clone())?;
        }
        let still_theirs =
            FilterPushdownPropagation::with_parent_pushdown_result(vec![
                PushedDown::No;
                offered.parent_filters.len()
            ]);
        if !any_taken {
            return Ok(still_theirs);
        }
        // A search improves, so its latest events raise the bar soonest.
        let mut scan = Self { ahead: 1, reader: reader.into(), ..self.clone() };
        scan.partitions.iter_mut().for_each(|shares| shares.reverse());
        Ok(still_theirs.with_updated_node(Arc::new(scan)))
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (reader, arranger) = (self.reader.clone(), self.reader.clone());
        let reads = futures::stream::iter(self.partitions[partition].clone());
        let groups = reads.map(move |share| reader.clone().read(share)).buffered(self.ahead);
        let batches = groups.map_ok(|group| futures::stream::iter(group).map_err(carry)).try_flatten();
        let arranged = batches.map(move |batch| Ok(batch?.project(&arranger.places)?));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), arranged)))
    }
}
