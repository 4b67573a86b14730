//! The operator that stands for a leaf and its steps while workers run them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricBuilder, MetricsSet};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    ChildrenPropertiesMode, DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties,
    ReplaceChildrenOptions, collect, displayable,
};
use futures::TryStreamExt;

use crate::crew::{Crew, Plan, Unit, in_order};
use crate::errors::{carry, query_error};
use crate::event_table::EventScan;
use crate::replay::ReplayExec;

/// The most weight of a task whose rows come back, and of one that reduces them.
const TASK_WEIGHT: [usize; 2] = [1 << 16, 1 << 19];

/// The most tasks in a wave whose rows come back, since those wait in memory for their turn.
const MOST_UNREDUCED: usize = 32;

pub(super) fn above(step: &Plan, inputs: Vec<Plan>) -> Result<Plan> {
    step.clone().replace_children(inputs, ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute))
}

/// `aggregate` on `input`, up to its partial results.
pub(super) fn partial(aggregate: &AggregateExec, input: Plan) -> Result<AggregateExec> {
    let (groups, functions) = (aggregate.group_expr().clone(), aggregate.aggr_expr().to_vec());
    let (filters, schema) = (aggregate.filter_expr().to_vec(), aggregate.input_schema());
    AggregateExec::try_new(AggregateMode::Partial, groups, functions, filters, input, schema)
}

#[derive(Debug, Clone)]
pub(super) enum Leaf {
    Events(EventScan),
    Episodes(ReplayExec),
}

/// What the workers run.
#[derive(Debug)]
pub(super) struct Fragment {
    pub leaf: Leaf,
    /// From the leaf upwards.
    pub steps: Vec<Plan>,
    /// Whether the last is an aggregate or keeps the first few rows.
    pub reduces: bool,
}

impl Fragment {
    fn units(&self, partition: usize) -> Vec<Unit> {
        match &self.leaf {
            Leaf::Events(scan) => scan.units(partition),
            Leaf::Episodes(replay) => replay.units(partition),
        }
    }

    fn partitions(&self) -> usize {
        match &self.leaf {
            Leaf::Events(scan) => scan.properties().partitioning.partition_count(),
            Leaf::Episodes(replay) => replay.partitions(),
        }
    }

    /// The task for these `units` of a partition. Its sort or aggregate is new, for those share their state with copies.
    fn task(&self, partition: usize, units: Range<usize>) -> Result<Plan> {
        let leaf: Plan = match &self.leaf {
            Leaf::Events(scan) => Arc::new(scan.part(partition, units)),
            Leaf::Episodes(replay) => Arc::new(replay.part(partition, units)),
        };
        self.steps.iter().try_fold(leaf, |input, step| {
            if let Some(sort) = step.downcast_ref::<SortExec>() {
                return Ok(
                    Arc::new(SortExec::new(sort.expr().clone(), input).with_fetch(sort.fetch())) as Plan
                );
            }
            match step.downcast_ref::<AggregateExec>() {
                Some(aggregate) => Ok(Arc::new(partial(aggregate, input)?)),
                None => above(step, vec![input]),
            }
        })
    }

    /// One of its tasks that would travel, if any would.
    pub fn sample(&self) -> Result<Option<Plan>> {
        let travels =
            |partition| Some((partition, self.units(partition).iter().position(|unit| !unit.stays)?));
        let first = (0..self.partitions()).find_map(travels);
        first.map(|(partition, unit)| self.task(partition, unit..unit + 1)).transpose()
    }

    /// Cuts a partition into waves of at most `width` tasks. `true` marks a wave that stays here.
    fn waves(&self, partition: usize, width: usize) -> Vec<(bool, Vec<Range<usize>>)> {
        let units = if partition < self.partitions() { self.units(partition) } else { Vec::new() };
        let total: usize = units.iter().map(|unit| unit.weight).sum();
        let most = total.div_ceil(width).min(TASK_WEIGHT[usize::from(self.reduces)]);
        let (mut waves, mut weight) = (Vec::<(bool, Vec<Range<usize>>)>::new(), 0);
        for (place, unit) in units.into_iter().enumerate() {
            match waves.last_mut().filter(|(stays, _)| *stays == unit.stays) {
                Some((_, tasks)) if weight < most => {
                    if let Some(task) = tasks.last_mut() {
                        task.end += 1;
                    }
                    weight += unit.weight;
                    continue;
                }
                Some((false, tasks)) if tasks.len() < width => tasks.push(place..place + 1),
                _ => waves.push((unit.stays, Vec::from_iter(Some(place..place + 1)))),
            }
            weight = unit.weight;
        }
        waves
    }
}

/// Each partition gives the rows of that partition of the leaf, in their order. Any further ones are empty.
#[derive(Debug)]
pub(super) struct RemoteExec {
    pub fragment: Arc<Fragment>,
    pub crew: Arc<dyn Crew>,
    pub cores: usize,
    pub properties: Arc<PlanProperties>,
    pub metrics: ExecutionPlanMetricsSet,
}

impl DisplayAs for RemoteExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "RemoteExec: cores={}, runs ", self.cores)?;
        for step in self.fragment.steps.iter().rev() {
            write!(f, "[{}] on ", displayable(&**step).one_line().to_string().trim_end())?;
        }
        match &self.fragment.leaf {
            Leaf::Events(scan) => scan.fmt_as(format, f),
            Leaf::Episodes(replay) => replay.fmt_as(format, f),
        }
    }
}

impl ExecutionPlan for RemoteExec {
    fn name(&self) -> &str {
        "RemoteExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (fragment, crew) = (self.fragment.clone(), self.crew.clone());
        let cores = if fragment.reduces { self.cores } else { self.cores.min(MOST_UNREDUCED) };
        let (width, partitions) = (cores.div_ceil(fragment.partitions()), fragment.partitions());
        let sent = MetricBuilder::new(&self.metrics).counter("tasks", partition);
        let waves =
            fragment.waves(partition, width).into_iter().enumerate().map(move |(turn, (stays, tasks))| {
                let (fragment, crew, context, sent) =
                    (fragment.clone(), crew.clone(), context.clone(), sent.clone());
                async move {
                    let tasks = tasks.into_iter().map(|units| fragment.task(partition, units));
                    let tasks = tasks.collect::<Result<Vec<_>>>().map_err(query_error)?;
                    if stays {
                        return collect(tasks[0].clone(), context).await.map_err(query_error);
                    }
                    sent.add(tasks.len());
                    // The same query sends the same rows to the same worker, whose cache has them.
                    let first_core = (partition + turn * partitions) * width;
                    Ok(crew.run(tasks, first_core).await?.concat())
                }
            });
        let rows = MetricBuilder::new(&self.metrics).output_rows(partition);
        let batches = in_order(waves).map_err(carry).inspect_ok(move |batch| rows.add(batch.num_rows()));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }
}
