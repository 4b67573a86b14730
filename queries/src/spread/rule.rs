//! Which steps of a query go to the workers: from each leaf upwards, those whose results do not depend on where
//! their input is cut.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::config::ConfigOptions;
use datafusion::physical_expr::aggregate::AggregateFunctionExpr;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::{ExecutionPlan, Partitioning};

use super::remote::{Fragment, Leaf, RemoteExec, above, partial};
use crate::crew::{Crew, Plan};
use crate::event_table::EventScan;
use crate::replay::ReplayExec;

/// A longer `ORDER BY … LIMIT` saves too little to be sorted twice.
const MOST_KEPT: usize = 10_000;

#[derive(Debug)]
pub(crate) struct Spread {
    pub crew: Arc<dyn Crew>,
    pub cores: usize,
}

/// Whether its partial results merge into the same bits, however its rows are cut.
fn merges_exactly(function: &Arc<AggregateFunctionExpr>) -> bool {
    match function.fun().name() {
        "count" | "min" | "max" | "bool_and" | "bool_or" => true,
        "sum" => function.field().data_type().is_integer(),
        _ => false,
    }
}

/// Whether `plan` adds floats. The last digits then depend even on where its batches end.
fn adds_floats(plan: &Plan) -> bool {
    let adds = |function: &Arc<AggregateFunctionExpr>| {
        let picks = matches!(function.fun().name(), "min" | "max" | "first_value" | "last_value");
        function.field().data_type().is_floating() && !picks
    };
    plan.downcast_ref::<AggregateExec>().is_some_and(|aggregate| aggregate.aggr_expr().iter().any(adds))
}

/// `plan` as a leaf and its steps, if that is all that it has. `as_is` allows only steps that keep each batch's rows.
fn fragment(mut plan: &Plan, as_is: bool) -> Option<Fragment> {
    let mut steps = Vec::new();
    while let [input] = plan.children()[..] {
        let deals_batches = plan.is::<RepartitionExec>()
            && matches!(plan.properties().partitioning, Partitioning::RoundRobinBatch(_));
        if plan.is::<ProjectionExec>() || (!as_is && plan.is::<FilterExec>() && plan.fetch().is_none()) {
            steps.insert(0, plan.clone());
        } else if !(plan.is::<CooperativeExec>() || (!as_is && deals_batches)) {
            return None;
        }
        plan = input;
    }
    let leaf = match plan.downcast_ref::<EventScan>() {
        Some(scan) if as_is && scan.tightens() => return None,
        Some(scan) => Leaf::Events(scan.clone()),
        None => Leaf::Episodes(plan.downcast_ref::<ReplayExec>()?.clone()),
    };
    Some(Fragment { leaf, steps, reduces: false })
}

impl Spread {
    pub const NAME: &str = "spread";

    fn spread(&self, plan: Plan, as_is: bool) -> Result<Plan> {
        let reduced = if as_is { None } else { self.reduced(&plan)? };
        if let Some(reduced) = reduced {
            return Ok(reduced);
        }
        if let Some(remote) = self.remote(fragment(&plan, as_is), &plan)? {
            return Ok(remote);
        }
        let (as_is, old) = (as_is || adds_floats(&plan), plan.children());
        let new =
            old.iter().map(|input| self.spread(Arc::clone(input), as_is)).collect::<Result<Vec<_>>>()?;
        match old.iter().zip(&new).all(|(old, new)| Arc::ptr_eq(old, new)) {
            true => Ok(plan),
            false => above(&plan, new),
        }
    }

    /// `plan` in two halves, if it is a short list or an exact aggregate: one for each task, and one that merges them.
    fn reduced(&self, plan: &Plan) -> Result<Option<Plan>> {
        let [input] = plan.children()[..] else { return Ok(None) };
        let up_to = |last: &Plan| {
            let Fragment { leaf, steps, .. } = fragment(input, false)?;
            Some(Fragment { leaf, steps: [steps, vec![last.clone()]].concat(), reduces: true })
        };
        if plan.is::<SortExec>() && plan.fetch().is_some_and(|rows| rows <= MOST_KEPT) {
            return self.remote(up_to(plan), input)?.map(|remote| above(plan, vec![remote])).transpose();
        }
        let aggregate = plan.downcast_ref::<AggregateExec>();
        let Some(aggregate) = aggregate.filter(|it| it.aggr_expr().iter().all(merges_exactly)) else {
            return Ok(None);
        };
        let finish = |remote| {
            let (groups, functions) = (aggregate.group_expr().as_final(), aggregate.aggr_expr().to_vec());
            let (filters, schema) = (vec![None; functions.len()], aggregate.input_schema());
            let last =
                AggregateExec::try_new(AggregateMode::Final, groups, functions, filters, remote, schema);
            Ok(Arc::new(last?) as Plan)
        };
        match aggregate.mode() {
            AggregateMode::Partial => self.remote(up_to(plan), plan),
            AggregateMode::Single => {
                let first: Plan = Arc::new(partial(aggregate, input.clone())?);
                self.remote(up_to(&first), &first)?.map(finish).transpose()
            }
            _ => Ok(None),
        }
    }

    /// What runs `fragment` on the workers and stands in for `like`, if they can run it.
    fn remote(&self, fragment: Option<Fragment>, like: &Plan) -> Result<Option<Plan>> {
        let Some(fragment) = fragment else { return Ok(None) };
        if !fragment.sample()?.is_some_and(|task| self.crew.can_send(&task)) {
            return Ok(None);
        }
        let (crew, properties) = (self.crew.clone(), like.properties().clone());
        let (fragment, metrics) = (Arc::new(fragment), Default::default());
        Ok(Some(Arc::new(RemoteExec { fragment, crew, cores: self.cores, properties, metrics })))
    }
}

impl PhysicalOptimizerRule for Spread {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Plan> {
        self.spread(plan, false)
    }

    fn name(&self) -> &str {
        Self::NAME
    }

    fn schema_check(&self) -> bool {
        true
    }
}
