//! Sorts each episode's rows without a comparator: the keys are packed into one integer a row.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use arrow::row::{RowConverter, SortField};
use datafusion::common::Result;

/// What is left of 128 bits beside the row's number.
const KEY_BITS: u32 = 96;

/// A key as unsigned numbers of `bits` bits, in the wanted order.
struct Word {
    values: Vec<u64>,
    bits: u32,
}

/// An order of a block's rows: by the keys, then as they came.
pub(super) struct Order {
    packed: Vec<u128>,
    /// The keys that did not fit, and settle ties among those that did.
    spilled: Vec<Word>,
}

impl Order {
    pub fn new(keys: &[ArrayRef], options: &[SortOptions], rows: usize) -> Result<Self> {
        let mut order = Self { packed: (0..rows as u128).collect(), spilled: Vec::new() };
        let mut free = KEY_BITS;
        for (key, options) in keys.iter().zip(options) {
            for word in words(key, *options)?.into_iter().filter(|word| word.bits > 0) {
                if word.bits > free || !order.spilled.is_empty() {
                    order.spilled.push(word);
                    continue;
                }
                free -= word.bits;
                let shift = free + 128 - KEY_BITS;
                order
                    .packed
                    .iter_mut()
                    .zip(word.values)
                    .for_each(|(row, value)| *row |= u128::from(value) << shift);
            }
        }
        Ok(order)
    }

    /// The first `count` of `rows`, in order.
    pub fn first(&mut self, rows: Range<usize>, count: usize) -> impl ExactSizeIterator<Item = u32> {
        let rows = &mut self.packed[rows];
        let count = count.min(rows.len());
        if self.spilled.is_empty() {
            sort_first(rows, count, u128::cmp);
        } else {
            let spilled = |row: u128| self.spilled.iter().map(move |word| word.values[row as u32 as usize]);
            let keys = |row: u128| row >> (128 - KEY_BITS);
            sort_first(rows, count, |&a, &b| {
                keys(a).cmp(&keys(b)).then_with(|| spilled(a).cmp(spilled(b))).then(a.cmp(&b))
            });
        }
        rows[..count].iter().map(|&row| row as u32)
    }
}

fn sort_first(rows: &mut [u128], count: usize, compare: impl Fn(&u128, &u128) -> std::cmp::Ordering) {
    if rows.len() > 2 * count + 16 {
        rows.select_nth_unstable_by(count, &compare);
        rows[..count].sort_unstable_by(compare);
    } else {
        rows.sort_unstable_by(compare);
    }
}

/// A key's words: whether it is NULL, if it ever is, and its value.
fn words(key: &ArrayRef, options: SortOptions) -> Result<Vec<Word>> {
    const SIGN: u64 = 1 << 63;
    let mut values: Vec<u64> = match key.data_type() {
        DataType::Int64 => {
            key.as_primitive::<Int64Type>().values().iter().map(|&value| value as u64 ^ SIGN).collect()
        }
        DataType::Float64 => {
            // Adding zero turns -0 into 0, which SQL holds equal.
            let bits = key.as_primitive::<Float64Type>().values().iter().map(|value| (value + 0.0).to_bits());
            bits.map(|bits| bits ^ ((bits as i64 >> 63) as u64 | SIGN)).collect()
        }
        DataType::Boolean => key.as_boolean().values().iter().map(u64::from).collect(),
        _ => ranks(key)?,
    };
    let mut words = Vec::new();
    if let Some(nulls) = key.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
        let stand_in = nulls.valid_indices().next().map_or(0, |row| values[row]);
        let mut flags = vec![u64::from(options.nulls_first); values.len()];
        for row in (!nulls.inner()).set_indices() {
            (values[row], flags[row]) = (stand_in, u64::from(!options.nulls_first));
        }
        words.push(Word { values: flags, bits: 1 });
    }
    // Only the bits in which some values differ are kept.
    let first = values.first().copied().unwrap_or(0);
    let bits = u64::BITS - values.iter().fold(0, |differ, value| differ | (value ^ first)).leading_zeros();
    let (mask, flip) =
        (u64::MAX.unbounded_shr(u64::BITS - bits), if options.descending { u64::MAX } else { 0 });
    values.iter_mut().for_each(|value| *value = (*value ^ flip) & mask);
    words.push(Word { values, bits });
    Ok(words)
}

/// For a key of any other type, each value's place among the distinct ones.
fn ranks(key: &ArrayRef) -> Result<Vec<u64>> {
    let converter = RowConverter::new(vec![SortField::new(key.data_type().clone())])?;
    let rows = converter.convert_columns(std::slice::from_ref(key))?;
    let distinct: Vec<_> = rows.iter().collect::<std::collections::BTreeSet<_>>().into_iter().collect();
    Ok(rows.iter().map(|row| distinct.partition_point(|other| *other < row) as u64).collect())
}
