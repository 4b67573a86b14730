//! The common aggregates, over ranges of a column. Sums run in row order.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::datatypes::{DataType, Float64Type, Int64Type};

use super::finite_or_null;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::engine) enum Fold {
    Count,
    Sum,
    Min,
    Max,
    Mean,
    Median,
    /// With what to take off the count, and whether to take the root.
    Variance(u8, bool),
}

impl Fold {
    /// The aggregate `name`, if we have it for arguments and results of these types.
    pub fn named(name: &str, input: &DataType, output: &DataType) -> Option<Self> {
        let fold = match name {
            "count" => return Some(Self::Count),
            "sum" => Self::Sum,
            "min" => Self::Min,
            "max" => Self::Max,
            "avg" => Self::Mean,
            "median" => Self::Median,
            "var" => Self::Variance(1, false),
            "var_pop" => Self::Variance(0, false),
            "stddev" => Self::Variance(1, true),
            "stddev_pop" => Self::Variance(0, true),
            _ => return None,
        };
        let whole = *input == DataType::Int64 && matches!(fold, Self::Sum | Self::Min | Self::Max);
        (input == output && (whole || *input == DataType::Float64)).then_some(fold)
    }

    /// The aggregate of each of `ranges` of `column`, which has no NULLs.
    pub fn apply(self, column: &ArrayRef, ranges: &[Range<usize>]) -> ArrayRef {
        if self == Self::Count {
            return Arc::new(Int64Array::from_iter_values(ranges.iter().map(|range| range.len() as i64)));
        }
        if let Some(whole) = column.as_primitive_opt::<Int64Type>() {
            let fits = |state: i128, count| i64::try_from(state).ok().filter(|_| count > 0);
            return Arc::new(Int64Array::from(match self {
                Self::Min => {
                    running(whole.values(), ranges, i128::MAX, |least, value| least.min(value.into()), fits)
                }
                Self::Max => {
                    running(whole.values(), ranges, i128::MIN, |most, value| most.max(value.into()), fits)
                }
                _ => running(whole.values(), ranges, 0, |sum, value| sum + i128::from(value), fits),
            }));
        }
        let values: &[f64] = column.as_primitive::<Float64Type>().values();
        let if_any = |state, count| if count > 0 { state } else { f64::NAN };
        let results = match self {
            Self::Min => running(
                values,
                ranges,
                f64::INFINITY,
                |least, value| if value < least { value } else { least },
                if_any,
            ),
            Self::Max => running(
                values,
                ranges,
                f64::NEG_INFINITY,
                |most, value| if value > most { value } else { most },
                if_any,
            ),
            Self::Mean => {
                running(values, ranges, 0.0, |sum, value| sum + value, |sum, count| sum / count as f64)
            }
            Self::Median => ranges
                .iter()
                .scan(Vec::new(), |scratch, range| Some(median(&values[range.clone()], scratch)))
                .collect(),
            Self::Variance(less, root) => {
                let variances = ranges.iter().map(|range| variance(&values[range.clone()], less.into()));
                variances.map(|variance| if root { variance.sqrt() } else { variance }).collect()
            }
            Self::Sum | Self::Count => running(values, ranges, 0.0, |sum, value| sum + value, if_any),
        };
        debug_assert_eq!(column.null_count(), 0);
        finite_or_null(results, None)
    }
}

/// Folds each range. One that only extends the last, as a running total's frame does, goes on from it.
#[inline]
fn running<T: Copy, S: Copy, R>(
    values: &[T],
    ranges: &[Range<usize>],
    empty: S,
    step: impl Fn(S, T) -> S,
    finish: impl Fn(S, usize) -> R,
) -> Vec<R> {
    let (mut covered, mut state) = (0..0, empty);
    let fold = |range: &Range<usize>| {
        if range.start != covered.start || range.end < covered.end {
            (covered, state) = (range.start..range.start, empty);
        }
        state = values[covered.end..range.end].iter().copied().fold(state, &step);
        covered.end = range.end;
        finish(state, range.len())
    };
    ranges.iter().map(fold).collect()
}

fn median(values: &[f64], scratch: &mut Vec<f64>) -> f64 {
    if values.is_empty() {
        return f64::NAN;
    }
    values.clone_into(scratch);
    let (lower, &mut upper, _) = scratch.select_nth_unstable_by(values.len() / 2, f64::total_cmp);
    if values.len() % 2 == 1 {
        upper
    } else {
        lower.iter().copied().fold(f64::NEG_INFINITY, f64::max).midpoint(upper)
    }
}

/// Measured from the first value, so that equal values give exactly zero.
fn variance(values: &[f64], less: usize) -> f64 {
    if values.len() <= less {
        return f64::NAN;
    }
    let offsets = || values.iter().map(|value| value - values[0]);
    let mean = offsets().sum::<f64>() / values.len() as f64;
    offsets().map(|offset| (offset - mean) * (offset - mean)).sum::<f64>() / (values.len() - less) as f64
}
