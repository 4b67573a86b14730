//! Rewrites a policy's plan so that its answer depends on nothing but its episode's tables.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, Result};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, Limit, LogicalPlan, Projection, Sort, SortExpr, TryCast, cast, lit};
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::simplify_expressions::SimplifyExpressions;
use datafusion::optimizer::{Analyzer, Optimizer, OptimizerConfig, OptimizerContext};
use dreamlog_schemas::Error;

use super::functions::Operation;
use crate::engine::Shape;
use crate::errors::carry;

pub(super) fn for_episodes(plan: LogicalPlan) -> Result<Shape> {
    let config = OptimizerContext::new().with_skip_failing_rules(false);
    let analyze = |plan| Analyzer::new().execute_and_check(plan, &config.options(), |_, _| {});
    let (limit, plan) = match analyze(plan)? {
        LogicalPlan::Limit(limit) => (Some(limit.clone()), Arc::unwrap_or_clone(limit.input)),
        other => (None, other),
    };
    let node = whole_number(plan.schema(), "node")?.ok_or_else(|| no_node(plan.schema()))?;
    let copies = whole_number(plan.schema(), "copies")?;
    let has_copies = copies.is_some();
    let (mut keys, input) = split_sort(plan);
    let outputs: Vec<_> = [node].into_iter().chain(copies).collect();
    keys.extend(outputs.iter().map(|output| output.clone().sort(true, false)));

    let columns = outputs.into_iter().chain(keys.iter().map(|key| key.expr.clone()));
    let columns = columns.enumerate().map(|(index, column)| column.alias(format!("answer {index}")));
    let plan = LogicalPlan::Projection(Projection::try_new(columns.collect(), input)?);
    let plan = plan.transform_up_with_subqueries(break_ties)?.data;
    let plan = analyze(plan)?.transform_up_with_subqueries(make_total)?.data;
    let rules =
        Optimizer::with_rules(vec![Arc::new(SimplifyExpressions::new()), Arc::new(PushDownFilter::new())]);
    let plan = rules.optimize(plan, &config, |_, _| {})?;
    let order = keys.iter().map(|key| (!key.asc, key.nulls_first)).collect();
    let (skip, fetch) = limit.map_or((None, None), |limit| (limit.skip, limit.fetch));
    Ok(Shape { plan, has_copies, order, skip, fetch })
}

/// The output column `name`, as a BIGINT.
fn whole_number(schema: &DFSchema, name: &str) -> Result<Option<Expr>> {
    let fault = |problem: String, hint: String| Err(carry(Error::failed(problem).hint(hint)));
    let found: Vec<_> = schema.iter().filter(|(_, field)| field.name().eq_ignore_ascii_case(name)).collect();
    let [(qualifier, field)] = found[..] else {
        return match found.len() {
            0 => Ok(None),
            _ => fault(format!("the policy returns `{name}` twice"), "select only one".into()),
        };
    };
    let column = Expr::Column(Column::from((qualifier, field)));
    match field.data_type() {
        DataType::Int64 => Ok(Some(column)),
        other if other.is_integer() || other.is_null() => Ok(Some(cast(column, DataType::Int64))),
        other => fault(
            format!("`{name}` must be a whole number, not {other}"),
            format!("write CAST(… AS BIGINT) AS {name}; note that `/` gives a float"),
        ),
    }
}

fn no_node(schema: &DFSchema) -> datafusion::error::DataFusionError {
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let problem = format!("the policy returns no `node` column (it returns: {})", names.join(", "));
    carry(Error::failed(problem).hint("select the nodes to extend, as in: SELECT node FROM frontier"))
}

/// A query's ORDER BY, and its rows before that. Those have every column of the query's output.
fn split_sort(plan: LogicalPlan) -> (Vec<SortExpr>, Arc<LogicalPlan>) {
    let sorted = match &plan {
        // The planner adds this to drop the columns that only the ORDER BY needs.
        LogicalPlan::Projection(narrowed) => narrowed.input.as_ref(),
        other => other,
    };
    match sorted {
        LogicalPlan::Sort(sort) => (sort.expr.clone(), sort.input.clone()),
        _ => (Vec::new(), Arc::new(plan)),
    }
}

/// Orders the rows of an inner LIMIT fully: by its ORDER BY, then by its columns from left to right.
fn break_ties(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Limit(Limit { skip, fetch, input }) = plan else { return Ok(Transformed::no(plan)) };
    let columns: Vec<_> = input.schema().columns().into_iter().map(Expr::Column).collect();
    let (mut keys, input) = split_sort(Arc::unwrap_or_clone(input));
    keys.extend(columns.iter().map(|column| column.clone().sort(true, false)));
    let sorted = LogicalPlan::Sort(Sort { expr: keys, input, fetch: None });
    let limited = LogicalPlan::Limit(Limit { skip, fetch, input: Arc::new(sorted) });
    Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(columns, Arc::new(limited))?)))
}

/// Makes a cast that fails, and a negation that overflows, NULL.
fn make_total(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let names = NamePreserver::new(&plan);
    let schema = datafusion::logical_expr::utils::merge_schema(&plan.inputs());
    let total = |expr| {
        Ok(match expr {
            Expr::Cast(cast) => {
                Transformed::yes(Expr::TryCast(TryCast { expr: cast.expr, field: cast.field }))
            }
            Expr::Negative(operand)
                if datafusion::logical_expr::ExprSchemable::get_type(&*operand, &schema)?
                    == DataType::Int64 =>
            {
                Transformed::yes(Operation::Subtract.call(vec![lit(0i64), *operand]))
            }
            other => Transformed::no(other),
        })
    };
    plan.map_expressions(|expr| {
        let name = names.save(&expr);
        Ok(expr.transform_up(total)?.update_data(|expr| name.restore(expr)))
    })
}
