//! `ORDER BY`, `OFFSET` and `LIMIT`, within each segment.

use std::ops::Range;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, Limit, LogicalPlan, SortExpr, lit};
use dreamlog_schemas::Error;

use super::{Formula, Lowering, Operator, Scope, evaluate, table_of};
use crate::engine::Table;
use crate::engine::block::Block;
use crate::engine::kernels::Order;
use crate::engine::rows::{Rows, Segments, filled};
use crate::errors::carry;

/// What to sort by.
pub(in crate::engine) struct Keys {
    formulas: Vec<Formula>,
    options: Vec<SortOptions>,
}

impl Keys {
    pub fn is_empty(&self) -> bool {
        self.formulas.is_empty()
    }

    pub(super) fn columns(&self, rows: &Rows, block: Block) -> Result<Vec<ArrayRef>> {
        evaluate(&self.formulas, rows, block)
    }

    pub(super) fn order_of(&self, columns: &[ArrayRef], rows: &Rows) -> Result<Order> {
        Order::of_segments(columns, self.options.iter().copied(), &rows.segments)
    }

    /// For each segment, the rows that its entry in `places` selects once they are in order.
    pub fn select(
        &self,
        rows: &Rows,
        block: Block,
        places: impl Iterator<Item = Range<usize>>,
    ) -> Result<(Vec<u32>, Segments)> {
        let (mut order, mut selected) =
            (self.order_of(&self.columns(rows, block)?, rows)?, Vec::with_capacity(rows.len()));
        let segments = Segments::from_ends(rows.segments.iter().zip(places).map(|(rows, places)| {
            let before = selected.len();
            order.first(rows, places.end, &mut selected);
            if places.start > 0 {
                selected.drain(before..selected.len().min(before + places.start));
            }
            selected.len()
        }));
        Ok((selected, segments))
    }
}

/// `OFFSET` and `LIMIT`, which parameters and subqueries can make differ between segments.
pub(in crate::engine) struct Bounds([Formula; 2]);

impl Bounds {
    /// The places that each segment keeps. A NULL bound is no bound.
    pub fn places(&self, block: Block) -> Result<Vec<Range<usize>>> {
        let rows = block.one_row_each();
        let [skips, fetches] = self.0.each_ref().map(|bound| filled(&bound(&rows, block)?, rows.len()));
        let count = |value: Option<i64>, otherwise| match value {
            None => Ok(otherwise),
            Some(value) => usize::try_from(value).map_err(|_| {
                carry(
                    Error::failed(format!("a LIMIT or OFFSET is {value}"))
                        .hint("keep it at 0 or more with greatest(0, …)"),
                )
            }),
        };
        let places = |(skip, fetch)| {
            let skip = count(skip, 0)?;
            Ok(skip..skip.saturating_add(count(fetch, usize::MAX)?))
        };
        skips?
            .as_primitive::<Int64Type>()
            .iter()
            .zip(fetches?.as_primitive::<Int64Type>())
            .map(places)
            .collect()
    }
}

impl Lowering {
    pub fn bounds(&mut self, skip: Option<&Expr>, fetch: Option<&Expr>) -> Result<Bounds> {
        let mut bound = |expr: Option<&Expr>, otherwise: i64| {
            self.typed(expr.unwrap_or(&lit(otherwise)), &DataType::Int64, &mut Scope::empty())
        };
        Ok(Bounds([bound(skip, 0)?, bound(fetch, i64::MAX)?]))
    }

    pub(super) fn limit(&mut self, limit: &Limit, needed: Vec<bool>) -> Result<Operator> {
        let bounds = Some(self.bounds(limit.skip.as_deref(), limit.fetch.as_deref())?);
        match limit.input.as_ref() {
            LogicalPlan::Sort(sort) => self.arrange(&sort.input, &sort.expr, bounds, needed),
            input => self.arrange(input, &[], bounds, needed),
        }
    }

    pub(super) fn arrange(
        &mut self,
        input: &LogicalPlan,
        keys: &[SortExpr],
        bounds: Option<Bounds>,
        needed: Vec<bool>,
    ) -> Result<Operator> {
        let mut scope = Scope::passing(input, &needed);
        let (keys, bounds) =
            (self.keys(&[], keys, input, &mut scope)?, bounds.map_or_else(|| self.bounds(None, None), Ok)?);
        let input = self.lower(input, scope.read)?;
        Ok(Box::new(move |block| {
            let rows = input(block)?;
            rows.select(&needed, keys.select(&rows, block, bounds.places(block)?.into_iter())?)
        }))
    }

    /// Sorts `input` by all of `leading`, and then by those of `keys` that can change its order.
    pub fn keys(
        &mut self,
        leading: &[SortExpr],
        keys: &[SortExpr],
        input: &LogicalPlan,
        scope: &mut Scope,
    ) -> Result<Keys> {
        let keys: Vec<_> = leading.iter().chain(telling(keys, input)).collect();
        let options = keys.iter().map(|key| SortOptions::new(!key.asc, key.nulls_first)).collect();
        Ok(Keys { formulas: self.formulas(keys.iter().map(|key| &key.expr), scope)?, options })
    }
}

/// `keys` less those that an earlier one settles, and less the closing ones that only ask for the order
/// in which the rows already are. Rows that tie stay as they came.
fn telling<'a>(keys: &'a [SortExpr], input: &LogicalPlan) -> Vec<&'a SortExpr> {
    let (mut kept, mut own_order) = (Vec::<(&SortExpr, Option<String>)>::new(), &[][..]);
    for key in keys {
        let scanned = scanned_column(&key.expr, input)
            .inspect(|(table, _)| own_order = table.order())
            .map(|(_, name)| name);
        let has = |name: &str| kept.iter().any(|(_, scanned)| scanned.as_deref() == Some(name));
        if !own_order.is_empty() && own_order.iter().all(|name| has(name)) {
            break;
        }
        let follows_from_node = scanned
            .as_deref()
            .is_some_and(|name| has(name) || (has("node") && !["children", "noise"].contains(&name)));
        if !follows_from_node && !kept.iter().any(|(other, _)| other.expr == key.expr) {
            kept.push((key, scanned));
        }
    }
    let is_free = |count: &usize| {
        let mut closing = kept[kept.len() - count..].iter().zip(own_order);
        closing.all(|((key, scanned), name)| key.asc && scanned.as_deref() == Some(name))
    };
    let free = (1..=own_order.len().min(kept.len())).rev().find(is_free).unwrap_or(0);
    kept[..kept.len() - free].iter().map(|(key, _)| *key).collect()
}

/// Whether the first column of `plan` is a table's own `node`, and so needs no checking.
pub(in crate::engine) fn is_revealed_node(plan: &LogicalPlan) -> bool {
    scanned(0, plan).is_some_and(|(_, name)| name == "node")
}

/// The column of `tree` or `frontier` that `expr` is, if `plan` keeps that table's rows in their order.
fn scanned_column(expr: &Expr, plan: &LogicalPlan) -> Option<(Table, String)> {
    match expr {
        Expr::Alias(alias) => scanned_column(&alias.expr, plan),
        Expr::Column(column) => scanned(plan.schema().maybe_index_of_column(column)?, plan),
        _ => None,
    }
}

fn scanned(index: usize, plan: &LogicalPlan) -> Option<(Table, String)> {
    match plan {
        LogicalPlan::TableScan(scan) => Some((table_of(scan)?, plan.schema().field(index).name().clone())),
        LogicalPlan::Filter(filter) => scanned(index, &filter.input),
        LogicalPlan::SubqueryAlias(alias) => scanned(index, &alias.input),
        LogicalPlan::Window(window) if index < window.input.schema().fields().len() => {
            scanned(index, &window.input)
        }
        LogicalPlan::Projection(projection) => scanned_column(&projection.expr[index], &projection.input),
        _ => None,
    }
}

/// A key for each of `exprs`, ascending with NULLs last.
pub(super) fn ascending(exprs: impl IntoIterator<Item = Expr>) -> Vec<SortExpr> {
    exprs.into_iter().map(|expr| expr.sort(true, false)).collect()
}
