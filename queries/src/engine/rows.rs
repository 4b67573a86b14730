//! What operators pass to each other.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use datafusion::common::{Result, internal_datafusion_err};

use super::{Episode, Facts};

/// The episodes that are stepped together. They share a policy, but not its parameters.
#[derive(Clone, Copy)]
pub(crate) struct Block<'a> {
    pub episodes: &'a [Episode],
    pub facts: &'a Facts,
}

/// One step of a policy's plan, done for each episode of a block on its own.
pub(super) trait Operator: Debug + Send + Sync {
    fn run(&self, block: Block) -> Result<Rows>;
}

/// Where each episode's rows lie: from its offset to the next.
#[derive(Debug, Clone)]
pub(super) struct Segments(Arc<[u32]>);

impl Segments {
    pub fn from_lengths(lengths: impl Iterator<Item = usize>) -> Self {
        let mut end = 0;
        let ends = lengths.map(|length| {
            end += length as u32;
            end
        });
        Self(std::iter::once(0).chain(ends).collect())
    }

    pub fn rows(&self) -> usize {
        self.0[self.0.len() - 1] as usize
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
        self.0.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
    }

    /// Each episode's value, once for each of its rows.
    pub fn spread<T: Copy>(&self, values: impl Iterator<Item = T>) -> Vec<T> {
        let mut spread = Vec::with_capacity(self.rows());
        for (rows, value) in self.iter().zip(values) {
            spread.resize(rows.end, value);
        }
        spread
    }
}

/// A table of every episode in a block. A column that nothing reads is never built.
#[derive(Debug, Clone)]
pub(super) struct Rows {
    pub columns: Vec<Option<ArrayRef>>,
    pub segments: Segments,
}

impl Rows {
    /// One row for each episode, with no columns.
    pub fn single(block: Block) -> Self {
        Self { columns: Vec::new(), segments: Segments::from_lengths(block.episodes.iter().map(|_| 1)) }
    }

    pub fn column(&self, index: usize) -> Result<&ArrayRef> {
        self.columns[index].as_ref().ok_or_else(|| internal_datafusion_err!("column {index} was not built"))
    }

    /// The `needed` columns, each passed through `change`.
    pub fn map_needed(
        &self,
        needed: &[bool],
        change: impl Fn(&ArrayRef) -> Result<ArrayRef>,
    ) -> Result<Vec<Option<ArrayRef>>> {
        let column =
            |(index, needed): (usize, &bool)| needed.then(|| change(self.column(index)?)).transpose();
        needed.iter().enumerate().map(column).collect()
    }

    /// The `needed` columns at `rows`.
    pub fn take(&self, needed: &[bool], rows: Vec<u32>) -> Result<Vec<Option<ArrayRef>>> {
        let rows = UInt32Array::from(rows);
        self.map_needed(needed, |column| Ok(take(column, &rows, None)?))
    }
}
