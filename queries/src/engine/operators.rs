//! The operators that treat each row alone.

use arrow::array::{Array, AsArray, BooleanArray, new_empty_array};
use arrow::compute::{FilterBuilder, cast, prep_null_mask_filter};
use arrow::datatypes::DataType;
use datafusion::common::Result;

use super::formulas::Formulas;
use super::rows::{Block, Operator, Rows, Segments};

/// `WHERE`.
#[derive(Debug)]
pub(super) struct Filter {
    pub input: Box<dyn Operator>,
    pub predicate: Formulas,
    pub needed: Vec<bool>,
}

impl Operator for Filter {
    fn run(&self, block: Block) -> Result<Rows> {
        let rows = self.input.run(block)?;
        let mask = truth(&self.predicate, &rows, block)?;
        let kept = rows
            .segments
            .iter()
            .map(|rows| mask.values().inner().count_set_bits_offset(mask.offset() + rows.start, rows.len()));
        let segments = Segments::from_lengths(kept);
        let filter = FilterBuilder::new(&mask).optimize().build();
        Ok(Rows { columns: rows.map_needed(&self.needed, |column| Ok(filter.filter(column)?))?, segments })
    }
}

/// Where `predicate` is true. NULL is not.
fn truth(predicate: &Formulas, rows: &Rows, block: Block) -> Result<BooleanArray> {
    let mask = cast(&predicate.evaluate(rows, block)?[0], &DataType::Boolean)?;
    Ok(if mask.null_count() > 0 {
        prep_null_mask_filter(mask.as_boolean())
    } else {
        mask.as_boolean().clone()
    })
}

/// The select list. It has a formula for each needed column.
#[derive(Debug)]
pub(super) struct Project {
    pub input: Box<dyn Operator>,
    pub formulas: Formulas,
    pub needed: Vec<bool>,
}

impl Operator for Project {
    fn run(&self, block: Block) -> Result<Rows> {
        let rows = self.input.run(block)?;
        let mut values = self.formulas.evaluate(&rows, block)?.into_iter();
        let columns = self.needed.iter().map(|&needed| if needed { values.next() } else { None }).collect();
        Ok(Rows { columns, segments: rows.segments })
    }
}

/// What a SELECT with no FROM reads.
#[derive(Debug)]
pub(super) struct OneRow;

impl Operator for OneRow {
    fn run(&self, block: Block) -> Result<Rows> {
        Ok(Rows::single(block))
    }
}

/// A part of the plan that is known to be empty, with its columns' types.
#[derive(Debug)]
pub(super) struct NoRows(pub Vec<DataType>);

impl Operator for NoRows {
    fn run(&self, block: Block) -> Result<Rows> {
        let columns = self.0.iter().map(|data_type| Some(new_empty_array(data_type))).collect();
        Ok(Rows { columns, segments: Segments::from_lengths(block.episodes.iter().map(|_| 0)) })
    }
}
