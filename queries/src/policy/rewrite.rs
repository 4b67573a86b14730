//! Rewrites a policy's plan so that its answer depends on nothing but its episode's tables.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{
    Distinct, DistinctOn, Expr, ExprFunctionExt, Limit, LogicalPlan, LogicalPlanBuilder, Projection, Sort,
    SortExpr, cast, lit,
};
use datafusion::optimizer::analyzer::resolve_grouping_function::ResolveGroupingFunction;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;
use datafusion::optimizer::rewrite_set_comparison::RewriteSetComparison;
use datafusion::optimizer::{AnalyzerRule, OptimizerConfig, OptimizerContext, OptimizerRule};
use dreamlog_schemas::Error;

use super::aggregates::row_number;
use crate::engine::Shape;
use crate::errors::carry;

/// DataFusion's optimiser is not run: it assumes its own arithmetic, and moves the sorts that break our ties.
pub(super) fn for_episodes(plan: LogicalPlan) -> Result<Shape> {
    let config = OptimizerContext::new();
    let coerce = |plan| TypeCoercion::new().analyze(plan, &config.options());
    let plan = ResolveGroupingFunction::new().analyze(plan, &config.options())?;
    let plan =
        plan.transform_up_with_subqueries(|plan| RewriteSetComparison::new().rewrite(plan, &config))?.data;
    let (limit, plan) = match coerce(plan.transform_up_with_subqueries(distinct_on_as_window)?.data)? {
        LogicalPlan::Limit(limit) => (Some(limit.clone()), Arc::unwrap_or_clone(limit.input)),
        other => (None, other),
    };
    let schema = plan.schema().clone();
    let Sorted { columns, mut keys, input } = Sorted::split(plan)?;
    let node = whole_number(&schema, &columns, "node")?.ok_or_else(|| no_node(&schema))?;
    let (copies, operator) = (whole_number(&schema, &columns, "copies")?, operator(&schema, &columns)?);
    let (has_copies, has_operator) = (copies.is_some(), operator.is_some());
    let outputs: Vec<_> = [node].into_iter().chain(copies).chain(operator).collect();
    keys.extend(outputs.iter().map(|output| output.clone().sort(true, false)));

    let columns = outputs.into_iter().chain(keys.iter().map(|key| key.expr.clone()));
    let columns = columns.enumerate().map(|(index, column)| column.alias(format!("answer {index}")));
    let plan = LogicalPlan::Projection(Projection::try_new(columns.collect(), input)?);
    let plan = plan.transform_up_with_subqueries(break_ties)?.data;
    let order = keys.iter().map(|key| (!key.asc, key.nulls_first)).collect();
    let (skip, fetch) = limit.map_or((None, None), |limit| (limit.skip, limit.fetch));
    Ok(Shape { plan, has_copies, has_operator, order, skip, fetch })
}

fn fault<T>(problem: String, hint: impl Into<String>) -> Result<T> {
    Err(carry(Error::failed(problem).hint(hint)))
}

/// The output column `name`, and its type.
fn output<'a>(schema: &'a DFSchema, columns: &[Expr], name: &str) -> Result<Option<(Expr, &'a DataType)>> {
    let mut found =
        columns.iter().zip(schema.fields()).filter(|(_, field)| field.name().eq_ignore_ascii_case(name));
    match (found.next(), found.next()) {
        (first, None) => Ok(first.map(|(column, field)| (column.clone().unalias(), field.data_type()))),
        _ => fault(format!("the policy returns `{name}` twice"), "select only one"),
    }
}

/// The output column `name`, as a BIGINT.
fn whole_number(schema: &DFSchema, columns: &[Expr], name: &str) -> Result<Option<Expr>> {
    match output(schema, columns, name)? {
        None => Ok(None),
        Some((column, DataType::Int64)) => Ok(Some(column)),
        Some((column, other)) if other.is_integer() || other.is_null() => {
            Ok(Some(cast(column, DataType::Int64)))
        }
        Some((_, other)) => fault(
            format!("`{name}` must be a whole number, not {other}"),
            format!("write CAST(… AS BIGINT) AS {name}; note that `/` gives a float"),
        ),
    }
}

fn operator(schema: &DFSchema, columns: &[Expr]) -> Result<Option<Expr>> {
    match output(schema, columns, "operator")? {
        None => Ok(None),
        Some((column, DataType::Utf8View)) => Ok(Some(column)),
        Some((column, other)) if other.is_string() || other.is_null() => {
            Ok(Some(cast(column, DataType::Utf8View)))
        }
        Some((_, other)) => {
            fault(format!("`operator` must be text, not {other}"), "write 'combine' AS operator")
        }
    }
}

fn no_node(schema: &DFSchema) -> datafusion::error::DataFusionError {
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let problem = format!("the policy returns no `node` column (it returns: {})", names.join(", "));
    carry(Error::failed(problem).hint("select the nodes to extend, as in: SELECT node FROM frontier"))
}

/// A query taken apart: its output and its ORDER BY, both as expressions over `input`.
struct Sorted {
    columns: Vec<Expr>,
    keys: Vec<SortExpr>,
    input: Arc<LogicalPlan>,
}

impl Sorted {
    fn split(plan: LogicalPlan) -> Result<Self> {
        let own_columns = plan.schema().columns().into_iter().map(Expr::Column).collect();
        // A projection over a sort drops the columns that only the ORDER BY needs.
        let (columns, below) = match &plan {
            LogicalPlan::Projection(narrowed) => (&narrowed.expr, narrowed.input.as_ref()),
            other => (&own_columns, other),
        };
        Ok(match below {
            LogicalPlan::Sort(sort) => {
                Self { columns: columns.clone(), keys: sort.expr.clone(), input: with_outer_columns(sort)? }
            }
            _ => Self { columns: own_columns, keys: Vec::new(), input: Arc::new(plan) },
        })
    }
}

/// The input of `sort`, with the columns that subqueries in its keys name. The planner leaves those out.
fn with_outer_columns(sort: &Sort) -> Result<Arc<LogicalPlan>> {
    let LogicalPlan::Projection(select) = &*sort.input else { return Ok(sort.input.clone()) };
    let mut columns = select.expr.clone();
    let mut add = |expr: &Expr| {
        if let Expr::OuterReferenceColumn(_, column) = expr
            && !select.schema.has_column(column)
            && select.input.schema().has_column(column)
            && !columns.contains(&Expr::Column(column.clone()))
        {
            columns.push(Expr::Column(column.clone()));
        }
        Ok(TreeNodeRecursion::Continue)
    };
    LogicalPlan::Sort(sort.clone()).apply_subqueries(|subquery| {
        subquery.apply_with_subqueries(|plan| plan.apply_expressions(|expr| expr.apply(&mut add)))
    })?;
    Ok(Arc::new(LogicalPlan::Projection(Projection::try_new(columns, select.input.clone())?)))
}

/// Orders the rows of an inner LIMIT fully: by its ORDER BY, then by its columns from left to right.
fn break_ties(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Limit(Limit { skip, fetch, input }) = plan else { return Ok(Transformed::no(plan)) };
    let Sorted { columns, mut keys, input } = Sorted::split(Arc::unwrap_or_clone(input))?;
    keys.extend(columns.iter().map(|column| column.clone().unalias().sort(true, false)));
    let sorted = LogicalPlan::Sort(Sort { expr: keys, input, fetch: None });
    let limited = LogicalPlan::Limit(Limit { skip, fetch, input: Arc::new(sorted) });
    Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(columns, Arc::new(limited))?)))
}

/// `DISTINCT ON` keeps the row that a numbering window would number 1, and so breaks its ties alike.
fn distinct_on_as_window(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    const NUMBER: &str = "number within DISTINCT ON";
    let LogicalPlan::Distinct(Distinct::On(DistinctOn { on_expr, select_expr, sort_expr, input, .. })) = plan
    else {
        return Ok(Transformed::no(plan));
    };
    let number = row_number()
        .call(Vec::new())
        .partition_by(on_expr)
        .order_by(sort_expr.clone().unwrap_or_default())
        .build()?;
    let numbered = LogicalPlanBuilder::new_from_arc(input).window([number.alias(NUMBER)])?;
    let mut firsts = numbered.filter(datafusion::prelude::ident(NUMBER).eq(lit(1i64)))?.build()?;
    if let Some(expr) = sort_expr {
        firsts = LogicalPlan::Sort(Sort { expr, input: Arc::new(firsts), fetch: None });
    }
    Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(select_expr, Arc::new(firsts))?)))
}
