//! An aggregate function over ranges of rows: the groups of a GROUP BY, or the frames of a window.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, UInt32Array, new_empty_array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{SortOptions, take};
use arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::expr::{AggregateFunctionParams, NullTreatment};
use datafusion::logical_expr::{AggregateUDF, ExprSchemable};
use datafusion::physical_expr::PhysicalSortExpr;
use datafusion::physical_expr::aggregate::{AggregateExprBuilder, AggregateFunctionExpr};
use dreamlog_schemas::Error;

use super::stock::{Arguments, checked, is_about_a_value};
use super::{Formula, Lowering, Scope, evaluate};
use crate::engine::block::Block;
use crate::engine::kernels::{Fold, Order, true_rows, truth};
use crate::engine::rows::{Rows, Segments, expect_room_for, filled};
use crate::errors::carry;

/// Most aggregates read each frame afresh, so frames that overlap take quadratic time.
const WIDEST_FRAME: usize = 10_000;

enum Method {
    Ours(Fold),
    Stock(Box<AggregateFunctionExpr>),
}

pub(super) struct Reducer {
    method: Method,
    arguments: Vec<Formula>,
    filter: Option<Formula>,
    distinct: bool,
    output: DataType,
}

impl Lowering {
    /// An ORDER BY among `params` is left to the caller, unless it is that of WITHIN GROUP.
    pub(super) fn reducer(
        &mut self,
        function: &Arc<AggregateUDF>,
        params: &AggregateFunctionParams,
        output: &DataType,
        scope: &mut Scope,
    ) -> Result<Reducer> {
        let mut arguments = Arguments::default();
        let stand_ins = params
            .args
            .iter()
            .map(|arg| self.argument(arg, &mut arguments, scope))
            .collect::<Result<Vec<_>>>()?;
        let fold = match &params.args[..] {
            [only] => Fold::named(function.name(), &only.get_type(&scope.schema)?, output),
            _ => None,
        };
        let stock = || {
            let physical = stand_ins.iter().map(|arg| arguments.physical(arg)).collect::<Result<Vec<_>>>()?;
            let within =
                params.order_by.iter().zip(&physical).filter(|_| function.supports_within_group_clause());
            let order = within
                .map(|(key, arg)| {
                    PhysicalSortExpr::new(arg.clone(), SortOptions::new(!key.asc, key.nulls_first))
                })
                .collect();
            let builder = AggregateExprBuilder::new(function.clone(), physical)
                .schema(arguments.schema())
                .alias(function.name());
            let built = builder
                .order_by(order)
                .with_ignore_nulls(params.null_treatment == Some(NullTreatment::IgnoreNulls))
                .build()?;
            built.create_accumulator().map(|_| Method::Stock(built.into()))
        };
        let method = fold.map_or_else(stock, |fold| Ok(Method::Ours(fold)))?;
        let filter = params.filter.as_ref().map(|filter| self.formula(filter, scope)).transpose()?;
        Ok(Reducer {
            method,
            arguments: arguments.formulas,
            filter,
            distinct: params.distinct,
            output: output.clone(),
        })
    }
}

impl Reducer {
    /// The aggregate of each of `ranges` of the rows, taken in the order `sorted` if that is given.
    pub fn reduce(
        &self,
        rows: &Rows,
        block: Block,
        sorted: Option<&UInt32Array>,
        mut ranges: Vec<Range<usize>>,
    ) -> Result<ArrayRef> {
        let in_order = |column: &ArrayRef| match sorted {
            Some(sorted) if column.len() > 1 => Ok(take(column, sorted, None)?),
            _ => Ok(column.clone()),
        };
        let mut columns =
            evaluate(&self.arguments, rows, block)?.iter().map(in_order).collect::<Result<Vec<_>>>()?;
        let filter = self.filter.as_ref().map(|filter| in_order(&filter(rows, block)?)).transpose()?;
        let mut kept = filter.map(|filter| truth(&filter, rows.len()));
        let only_counts = matches!(self.method, Method::Ours(Fold::Count)) && !self.distinct;
        if !only_counts || columns[0].logical_null_count() > 0 {
            columns = columns.iter().map(|column| filled(column, rows.len())).collect::<Result<_>>()?;
        }
        if let (Method::Ours(_), Some(nulls)) =
            (&self.method, columns[0].logical_nulls().filter(|nulls| nulls.null_count() > 0))
        {
            kept = Some(kept.map_or(nulls.inner().clone(), |kept| &kept & nulls.inner()));
        }
        let mut narrow = |places: Vec<u32>| {
            let places = UInt32Array::from(places);
            columns
                .iter_mut()
                .filter(|_| !only_counts)
                .try_for_each(|column| take(column, &places, None).map(|taken| *column = taken))
        };
        if let Some(kept) = kept {
            narrow(keep(&kept, &mut ranges))?;
        }
        if self.distinct {
            let places = UInt32Array::from(first_of_each_value(&columns, &mut ranges)?);
            columns = columns.iter().map(|column| take(column, &places, None)).collect::<Result<_, _>>()?;
        }
        let rereads =
            matches!(self.method, Method::Stock(_) | Method::Ours(Fold::Median | Fold::Variance(..)));
        if rereads
            && ranges.windows(2).any(|pair| pair[1].start < pair[0].end && pair[1].len() > WIDEST_FRAME)
        {
            let problem = format!("a window's moving frame has more than {WIDEST_FRAME} rows");
            return Err(carry(Error::failed(problem).hint("narrow it with PARTITION BY or ROWS")));
        }
        match &self.method {
            Method::Ours(fold) => Ok(fold.apply(&columns[0], &ranges)),
            Method::Stock(_) if ranges.is_empty() => Ok(new_empty_array(&self.output)),
            Method::Stock(function) => {
                let values = ranges.iter().map(|range| self.accumulate(function, &columns, range));
                checked(ScalarValue::iter_to_array(values.collect::<Result<Vec<_>>>()?)?)
            }
        }
    }

    fn accumulate(
        &self,
        function: &AggregateFunctionExpr,
        columns: &[ArrayRef],
        range: &Range<usize>,
    ) -> Result<ScalarValue> {
        let mut accumulator = function.create_accumulator()?;
        let slices: Vec<_> = columns.iter().map(|column| column.slice(range.start, range.len())).collect();
        match if range.is_empty() { Ok(()) } else { accumulator.update_batch(&slices) }
            .and_then(|()| accumulator.evaluate())
        {
            Err(error) if is_about_a_value(&error) => ScalarValue::try_new_null(&self.output),
            result => result,
        }
    }
}

/// The places that are `kept`. Makes `ranges` count those alone.
fn keep(kept: &BooleanBuffer, ranges: &mut [Range<usize>]) -> Vec<u32> {
    // These ends need not rise. All that is wanted of them is how many kept places come before each.
    let (places, ends) =
        true_rows(kept, &Segments::from_ends(ranges.iter().flat_map(|range| [range.start, range.end])));
    ranges.iter_mut().zip(ends.iter().skip(1).step_by(2)).for_each(|(range, narrowed)| *range = narrowed);
    places
}

/// For each of `ranges` in turn, the first place of each distinct value in it. Makes `ranges` count those.
fn first_of_each_value(columns: &[ArrayRef], ranges: &mut [Range<usize>]) -> Result<Vec<u32>> {
    expect_room_for(ranges.iter().map(ExactSizeIterator::len).sum())?;
    let length = columns[0].len();
    let (mut order, mut places, mut own) = (
        Order::new(columns, std::iter::repeat(SortOptions::default()), length, length)?,
        Vec::new(),
        Vec::new(),
    );
    for range in ranges {
        own.clear();
        order.first(range.clone(), usize::MAX, &mut own);
        own.dedup_by(|a, b| order.compare(*a, *b, usize::MAX).is_eq());
        own.sort_unstable();
        *range = places.len()..places.len() + own.len();
        places.extend(&own);
    }
    Ok(places)
}
