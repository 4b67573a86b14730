//! `ORDER BY`, `OFFSET` and `LIMIT`, for each episode.

use std::ops::Range;

use arrow::array::AsArray;
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::{Expr, lit, try_cast};
use dreamlog_schemas::Error;

use super::formulas::Formulas;
use super::order::Order;
use super::rows::{Block, Operator, Rows, Segments};
use crate::errors::carry;

/// The keys of an `ORDER BY`.
#[derive(Debug)]
pub(super) struct Keys {
    pub formulas: Formulas,
    pub options: Vec<SortOptions>,
}

impl Keys {
    /// For each episode, the rows that its entry in `places` selects once they are in order.
    pub fn select(
        &self,
        rows: &Rows,
        block: Block,
        places: impl Iterator<Item = Range<usize>>,
    ) -> Result<(Vec<u32>, Segments)> {
        let keys = self.formulas.evaluate(rows, block)?;
        let mut order =
            (!keys.is_empty()).then(|| Order::new(&keys, &self.options, rows.segments.rows())).transpose()?;
        let mut selected = Vec::with_capacity(rows.segments.rows());
        let segments = Segments::from_lengths(rows.segments.iter().zip(places).map(|(rows, places)| {
            let before = selected.len();
            match &mut order {
                Some(order) => selected.extend(order.first(rows, places.end).skip(places.start)),
                None => selected.extend(rows.take(places.end).skip(places.start).map(|row| row as u32)),
            }
            selected.len() - before
        }));
        Ok((selected, segments))
    }
}

/// `OFFSET` and `LIMIT`, which parameters can make differ between episodes.
#[derive(Debug)]
pub(super) struct Bounds(Formulas);

impl Bounds {
    pub fn new(skip: Option<&Expr>, fetch: Option<&Expr>) -> Result<Self> {
        let exprs = [skip.cloned().unwrap_or(lit(0i64)), fetch.cloned().unwrap_or(lit(i64::MAX))];
        Ok(Self(Formulas::new(
            exprs.map(|expr| try_cast(expr, DataType::Int64)),
            &DFSchema::empty(),
            &mut [],
        )?))
    }

    /// The places that each episode keeps. A NULL bound is no bound.
    pub fn places(&self, block: Block) -> Result<Vec<Range<usize>>> {
        let bounds = self.0.evaluate(&Rows::single(block), block)?;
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
        bounds[0]
            .as_primitive::<Int64Type>()
            .iter()
            .zip(bounds[1].as_primitive::<Int64Type>())
            .map(places)
            .collect()
    }
}

#[derive(Debug)]
pub(super) struct Arrange {
    pub input: Box<dyn Operator>,
    pub keys: Keys,
    pub bounds: Bounds,
    pub needed: Vec<bool>,
}

impl Operator for Arrange {
    fn run(&self, block: Block) -> Result<Rows> {
        let rows = self.input.run(block)?;
        let (selected, segments) = self.keys.select(&rows, block, self.bounds.places(block)?.into_iter())?;
        Ok(Rows { columns: rows.take(&self.needed, selected)?, segments })
    }
}
