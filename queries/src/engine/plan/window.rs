//! Window functions. The rows stay in their order, and gain a column for each.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, UInt32Array};
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::expr::{AggregateFunctionParams, NullTreatment, WindowFunctionParams};
use datafusion::logical_expr::{Expr, SortExpr, Window, WindowFrameUnits, WindowFunctionDefinition, lit};

use super::frames::Layout;
use super::sort::ascending;
use super::{ANOTHER_WAY, Lowering, Operator, Scope, unsupported};
use crate::engine::block::Block;
use crate::engine::functions::FRAME_BOUNDS;
use crate::engine::kernels::{cast, select, work};
use crate::engine::rows::{Rows, gathered};

/// Gives a function's column, by row.
type Function = Box<dyn Fn(&Layout, &Rows, Block) -> Result<ArrayRef> + Send + Sync>;

/// Gives the frame of each place.
type Frames = Box<dyn Fn(&Layout, &Rows, Block) -> Result<Vec<Range<usize>>> + Send + Sync>;

/// PARTITION BY, ORDER BY, and whether ties must be broken. Functions that agree on these share one sort.
type Ordering = (Vec<Expr>, Vec<SortExpr>, bool);

/// The functions for which it does not matter in which order peers come.
const RANKS: [&str; 4] = ["rank", "dense_rank", "percent_rank", "cume_dist"];

impl Lowering {
    pub(super) fn window(&mut self, window: &Window, needed: Vec<bool>) -> Result<Operator> {
        let (input, width) = (&window.input, needed.len());
        let mut scope = Scope::passing(input, &needed);
        let mut groups: Vec<(Ordering, Vec<(usize, Function)>)> = Vec::new();
        for (column, expr) in
            (scope.read.len()..).zip(&window.window_expr).filter(|(column, _)| needed[*column])
        {
            let Expr::WindowFunction(call) = expr.clone().unalias_nested().data else {
                return Err(unsupported(expr, ANOTHER_WAY));
            };
            let (params, output) = (&call.params, window.schema.field(column).data_type());
            let (function, breaks_ties) = match &call.fun {
                WindowFunctionDefinition::AggregateUDF(function) => {
                    let by_rows =
                        params.window_frame.units == WindowFrameUnits::Rows && !covers_the_partition(params);
                    (self.window_aggregate(function, params, output, &mut scope)?, by_rows)
                }
                WindowFunctionDefinition::WindowUDF(function) => (
                    self.window_function(function.name(), params, output, &mut scope)?,
                    !RANKS.contains(&function.name()),
                ),
            };
            let partition_by = params.partition_by.iter().filter(|key| carried_bound(key).is_none());
            let ordering = (partition_by.cloned().collect(), params.order_by.clone(), breaks_ties);
            match groups.iter_mut().find(|(other, _)| *other == ordering) {
                Some((_, functions)) => functions.push((column, function)),
                None => groups.push((ordering, vec![(column, function)])),
            }
        }
        let mut sorts = Vec::new();
        for ((partition_by, order_by, breaks_ties), functions) in groups {
            let counts = [partition_by.len(), order_by.len()];
            let ties =
                ascending(input.schema().columns().into_iter().map(Expr::Column).filter(|_| breaks_ties));
            sorts.push((
                self.keys(&[ascending(partition_by), order_by].concat(), &ties, input, &mut scope)?,
                counts,
                functions,
            ));
        }
        let input = self.lower(input, scope.read)?;
        Ok(Box::new(move |block| {
            let mut rows = input(block)?;
            rows.columns.resize(width, None);
            for (keys, counts, functions) in &sorts {
                let layout = Layout::new(keys, *counts, &rows, block)?;
                for (column, function) in functions {
                    work::spend(rows.len() * work::ROW)?;
                    rows.columns[*column] = Some(function(&layout, &rows, block)?);
                }
            }
            Ok(rows)
        }))
    }

    fn frames(&mut self, params: &WindowFunctionParams, scope: &mut Scope) -> Result<Frames> {
        let (frame, descending) =
            (params.window_frame.clone(), params.order_by.first().is_some_and(|key| !key.asc));
        let mut distances = [None, None];
        for (side, distance) in params.partition_by.iter().filter_map(carried_bound) {
            distances[side] = Some(self.typed(distance, &DataType::Float64, scope)?);
        }
        Ok(Box::new(move |layout, rows, block| {
            let [start, end] =
                distances.each_ref().map(|own| own.as_ref().map(|distance| distance(rows, block)));
            layout.frames(&frame, [start.transpose()?, end.transpose()?], descending)
        }))
    }

    fn window_aggregate(
        &mut self,
        function: &Arc<datafusion::logical_expr::AggregateUDF>,
        params: &WindowFunctionParams,
        output: &DataType,
        scope: &mut Scope,
    ) -> Result<Function> {
        let WindowFunctionParams { args, filter, null_treatment, distinct, .. } = params.clone();
        let reducer = self.reducer(
            function,
            &AggregateFunctionParams { args, distinct, filter, order_by: Vec::new(), null_treatment },
            output,
            scope,
        )?;
        let (whole, frames) = (covers_the_partition(params), self.frames(params, scope)?);
        Ok(Box::new(move |layout, rows, block| {
            let ranges =
                if whole { layout.partitions.iter().collect() } else { frames(layout, rows, block)? };
            let values = reducer.reduce(rows, block, layout.sorted.as_ref(), ranges)?;
            match (whole, &layout.sorted) {
                (true, None) => layout.partitions.spread_column(&values),
                (true, _) => gathered(&values, &layout.by_row(layout.partitions.spread(0..)).into()),
                (false, _) => gathered(&values, &layout.by_row((0..rows.len() as u32).collect()).into()),
            }
        }))
    }

    fn window_function(
        &mut self,
        name: &str,
        params: &WindowFunctionParams,
        output: &DataType,
        scope: &mut Scope,
    ) -> Result<Function> {
        let mut argument = |at: usize, otherwise: Expr, data_type: &DataType| {
            self.typed(params.args.get(at).unwrap_or(&otherwise), data_type, scope)
        };
        let counted = |count: fn(Standing) -> i64| -> Function {
            Box::new(move |layout, _, _| {
                Ok(Arc::new(Int64Array::from(layout.by_row(standings(layout, count)))))
            })
        };
        let share = |share: fn(Standing) -> f64| -> Function {
            Box::new(move |layout, _, _| {
                Ok(Arc::new(Float64Array::from(layout.by_row(standings(layout, share)))))
            })
        };
        let (neighbour, direction) = match name {
            "row_number" => {
                return Ok(Box::new(|layout, _, _| {
                    let mut numbers = Vec::with_capacity(layout.partitions.rows());
                    layout.partitions.iter().for_each(|places| numbers.extend(1..places.len() as i64 + 1));
                    Ok(Arc::new(Int64Array::from(layout.by_row(numbers))))
                }));
            }
            "rank" => return Ok(counted(|standing| standing.before as i64 + 1)),
            "dense_rank" => return Ok(counted(|standing| standing.groups_before as i64 + 1)),
            "percent_rank" => {
                return Ok(share(|standing| standing.before as f64 / (standing.all - 1).max(1) as f64));
            }
            "cume_dist" => {
                return Ok(share(|standing| (standing.before + standing.peers) as f64 / standing.all as f64));
            }
            "ntile" => {
                let tiles = argument(0, lit(1), &DataType::Int64)?;
                return Ok(Box::new(move |layout, rows, block| {
                    ntile(layout, &layout.by_place(&tiles(rows, block)?)?)
                }));
            }
            "lag" => (true, -1),
            "lead" => (true, 1),
            "first_value" | "nth_value" => (false, 1),
            "last_value" => (false, -1),
            other => return Err(unsupported(other, ANOTHER_WAY)),
        };
        let null = || lit(ScalarValue::Null);
        let (value, steps, otherwise) = (
            argument(0, null(), output)?,
            argument(1, lit(1), &DataType::Int64)?,
            argument(2, null(), output)?,
        );
        let (skips_nulls, frames) =
            (params.null_treatment == Some(NullTreatment::IgnoreNulls), self.frames(params, scope)?);
        Ok(Box::new(move |layout, rows, block| {
            let (values, steps) =
                (layout.by_place(&value(rows, block)?)?, layout.by_place(&steps(rows, block)?)?);
            let nulls = values.logical_nulls().filter(|_| skips_nulls);
            let eligible: Vec<_> = (0..rows.len())
                .filter(|&place| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(place)))
                .collect();
            let rank = |place: usize| {
                if nulls.is_some() { eligible.partition_point(|&other| other < place) } else { place }
            };
            let spans = if neighbour {
                layout
                    .partitions
                    .iter()
                    .flat_map(|places| places.clone().map(move |_| places.clone()))
                    .collect()
            } else {
                frames(layout, rows, block)?
            };
            // A positive step counts from the start of the span, and a negative one from its end.
            let find = |(place, (span, step)): (usize, (Range<usize>, Option<i64>))| {
                let step = step?.saturating_mul(direction);
                let span = match step.signum() {
                    _ if !neighbour => span,
                    0 => return Some(place as u32),
                    1 => place + 1..span.end,
                    _ => span.start..place,
                };
                let (span, skipped) = (
                    &eligible[rank(span.start)..rank(span.end)],
                    (step.unsigned_abs() as usize).checked_sub(1)?,
                );
                (if step > 0 { span.get(skipped) } else { span.iter().nth_back(skipped) })
                    .map(|&place| place as u32)
            };
            let found = layout.by_row(
                spans.into_iter().zip(steps.as_primitive::<Int64Type>()).enumerate().map(find).collect(),
            );
            let exists: ArrayRef = Arc::new(BooleanArray::from_iter(found.iter().map(Option::is_some)));
            select(
                &exists,
                &gathered(&values, &UInt32Array::from(found))?,
                &cast(&otherwise(rows, block)?, values.data_type())?,
            )
        }))
    }
}

fn covers_the_partition(params: &WindowFunctionParams) -> bool {
    let frame = &params.window_frame;
    frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded()
}

/// A frame's computed start (0) or end (1), if `key` of a PARTITION BY only carries that.
fn carried_bound(key: &Expr) -> Option<(usize, &Expr)> {
    let Expr::ScalarFunction(call) = key else { return None };
    Some((FRAME_BOUNDS.iter().position(|name| *name == call.name())?, &call.args[0]))
}

/// Where a run of peers stands in its partition, in rows.
#[derive(Clone, Copy)]
struct Standing {
    before: usize,
    peers: usize,
    all: usize,
    groups_before: usize,
}

/// For each place, the `value` of its standing.
fn standings<T: Copy>(layout: &Layout, value: impl Fn(Standing) -> T) -> Vec<T> {
    let (peers, of_partitions) = layout.peers();
    let owners = layout
        .partitions
        .iter()
        .zip(of_partitions.iter())
        .flat_map(|(places, groups)| (0..groups.len()).map(move |index| (places.clone(), index)));
    peers.spread(peers.iter().zip(owners).map(|(group, (places, groups_before))| {
        value(Standing {
            before: group.start - places.start,
            peers: group.len(),
            all: places.len(),
            groups_before,
        })
    }))
}

/// Where the rows do not divide evenly, the first tiles have one more.
fn ntile(layout: &Layout, tiles: &ArrayRef) -> Result<ArrayRef> {
    let places = layout
        .partitions
        .iter()
        .flat_map(|places| (0..places.len() as i64).map(move |before| (before, places.len() as i64)));
    let tile = |((before, all), tiles): ((i64, i64), Option<i64>)| {
        let tiles = tiles.filter(|tiles| *tiles > 0)?;
        let (size, larger) = (all / tiles, all % tiles);
        Some(1 + if before < larger * (size + 1) { before / (size + 1) } else { (before - larger) / size })
    };
    Ok(Arc::new(Int64Array::from(
        layout.by_row(places.zip(tiles.as_primitive::<Int64Type>()).map(tile).collect()),
    )))
}
