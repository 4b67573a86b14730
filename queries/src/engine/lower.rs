//! Turns a logical plan, written for one episode, into operators that run on a block of them.

use arrow::compute::SortOptions;
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};
use dreamlog_schemas::Error;

use super::Table;
use super::arrange::{Arrange, Bounds, Keys};
use super::formulas::Formulas;
use super::operators::{Filter, NoRows, OneRow, Project};
use super::rows::Operator;
use super::tables::Scan;
use crate::errors::carry;

/// What the lowered plan turned out to read.
#[derive(Debug, Default)]
pub(super) struct Lowering {
    pub reads_tree: bool,
    pub reads_peer_rank: bool,
    pub reads_spent_usd: bool,
}

impl Lowering {
    /// An operator that builds at least the `needed` columns of `plan`.
    pub fn lower(&mut self, plan: &LogicalPlan, needed: Vec<bool>) -> Result<Box<dyn Operator>> {
        Ok(match plan {
            LogicalPlan::TableScan(scan) if scan.filters.is_empty() && scan.projection.is_none() => {
                let table = Table::named(scan.table_name.table()).ok_or_else(|| unsupported(plan))?;
                self.reads_tree |= table == Table::Tree;
                self.reads_peer_rank |= needed[Table::PEER_RANK];
                self.reads_spent_usd |= needed[Table::SPENT_USD];
                Box::new(Scan { table, needed })
            }
            LogicalPlan::SubqueryAlias(alias) => self.lower(&alias.input, needed)?,
            LogicalPlan::Filter(filter) => {
                let mut read = needed.clone();
                let predicate = Formulas::new([filter.predicate.clone()], filter.input.schema(), &mut read)?;
                Box::new(Filter { input: self.lower(&filter.input, read)?, predicate, needed })
            }
            LogicalPlan::Projection(projection) => {
                let mut read = none_of(&projection.input);
                let exprs = projection.expr.iter().zip(&needed).filter(|(_, needed)| **needed);
                let formulas =
                    Formulas::new(exprs.map(|(expr, _)| expr.clone()), projection.input.schema(), &mut read)?;
                Box::new(Project { input: self.lower(&projection.input, read)?, formulas, needed })
            }
            LogicalPlan::Limit(limit) => {
                let bounds = Bounds::new(limit.skip.as_deref(), limit.fetch.as_deref())?;
                match limit.input.as_ref() {
                    LogicalPlan::Sort(sort) => self.arrange(&sort.input, &sort.expr, bounds, needed)?,
                    input => self.arrange(input, &[], bounds, needed)?,
                }
            }
            LogicalPlan::Sort(sort) => {
                self.arrange(&sort.input, &sort.expr, Bounds::new(None, None)?, needed)?
            }
            LogicalPlan::EmptyRelation(empty) if empty.produce_one_row => Box::new(OneRow),
            LogicalPlan::EmptyRelation(empty) => Box::new(NoRows(
                empty.schema.fields().iter().map(|field| field.data_type().clone()).collect(),
            )),
            _ => return Err(unsupported(plan)),
        })
    }

    fn arrange(
        &mut self,
        input: &LogicalPlan,
        keys: &[SortExpr],
        bounds: Bounds,
        needed: Vec<bool>,
    ) -> Result<Box<dyn Operator>> {
        let mut read = needed.clone();
        let keys = sort_keys(keys, input, &mut read)?;
        Ok(Box::new(Arrange { input: self.lower(input, read)?, keys, bounds, needed }))
    }
}

pub(super) fn none_of(plan: &LogicalPlan) -> Vec<bool> {
    vec![false; plan.schema().fields().len()]
}

/// The keys to sort `input` by, less those that cannot change its order.
pub(super) fn sort_keys(keys: &[SortExpr], input: &LogicalPlan, read: &mut [bool]) -> Result<Keys> {
    let mut kept: Vec<(&SortExpr, Option<usize>)> = Vec::new();
    for key in keys {
        let scanned = scanned_column(&key.expr, input);
        if !kept.iter().any(|(other, its)| other.expr == key.expr || (scanned.is_some() && *its == scanned)) {
            kept.push((key, scanned));
        }
        if Table::ORDER.iter().all(|column| kept.iter().any(|(_, scanned)| *scanned == Some(*column))) {
            break;
        }
    }
    // Rows that tie stay as they came, so closing keys that only ask for the tables' own order are free.
    let free = (1..=Table::ORDER.len().min(kept.len())).rev().find(|&count| {
        let closing = kept[kept.len() - count..].iter().zip(Table::ORDER);
        closing.into_iter().all(|((key, scanned), column)| key.asc && *scanned == Some(column))
    });
    kept.truncate(kept.len() - free.unwrap_or(0));
    let options = kept.iter().map(|(key, _)| SortOptions::new(!key.asc, key.nulls_first)).collect();
    Ok(Keys {
        formulas: Formulas::new(kept.iter().map(|(key, _)| key.expr.clone()), input.schema(), read)?,
        options,
    })
}

/// The column of `tree` or `frontier` that `expr` is, if `plan` keeps that table's rows in their order.
fn scanned_column(expr: &Expr, plan: &LogicalPlan) -> Option<usize> {
    let mut index = column_index(expr, plan.schema())?;
    let mut plan = plan;
    loop {
        plan = match plan {
            LogicalPlan::TableScan(_) => return Some(index),
            LogicalPlan::Filter(filter) => &filter.input,
            LogicalPlan::SubqueryAlias(alias) => &alias.input,
            LogicalPlan::Projection(projection) => {
                index = column_index(&projection.expr[index], projection.input.schema())?;
                &projection.input
            }
            _ => return None,
        };
    }
}

fn column_index(expr: &Expr, schema: &DFSchema) -> Option<usize> {
    match expr {
        Expr::Alias(alias) => column_index(&alias.expr, schema),
        Expr::Column(column) => schema.maybe_index_of_column(column),
        _ => None,
    }
}

fn unsupported(plan: &LogicalPlan) -> datafusion::error::DataFusionError {
    let error = Error::failed(format!("a policy cannot use this: {}", plan.display()));
    carry(error.hint("use filters, expressions, WITH, ORDER BY and LIMIT"))
}
