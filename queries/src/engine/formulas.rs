//! An operator's expressions, evaluated by DataFusion on all the rows of a block at once.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, Result, internal_datafusion_err};
use datafusion::execution::context::ExecutionProps;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::expr::Placeholder;
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};

use super::rows::{Block, Rows};
use crate::Value;

/// Where a column of the batch that the expressions see comes from.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Input {
    Column(usize),
    Param(usize),
}

#[derive(Debug)]
pub(super) struct Formulas {
    exprs: Vec<Arc<dyn PhysicalExpr>>,
    inputs: Vec<Input>,
    schema: SchemaRef,
}

impl Formulas {
    /// Compiles `exprs` over rows of `schema`, and marks the columns that they read in `needed`.
    pub fn new(
        exprs: impl IntoIterator<Item = Expr>,
        schema: &DFSchema,
        needed: &mut [bool],
    ) -> Result<Self> {
        let (mut inputs, mut fields) = (Vec::new(), Vec::new());
        let mut bind = |expr: Expr| {
            let (input, field) = match &expr {
                Expr::Column(column) => {
                    let index = schema.index_of_column(column)?;
                    needed[index] = true;
                    (Input::Column(index), schema.field(index))
                }
                Expr::Placeholder(Placeholder { id, field: Some(field) }) => {
                    let number: usize =
                        id[1..].parse().map_err(|_| internal_datafusion_err!("{id} is not numbered"))?;
                    (Input::Param(number - 1), field)
                }
                _ => return Ok(Transformed::no(expr)),
            };
            let name = format!("{input:?}");
            if !inputs.contains(&input) {
                inputs.push(input);
                fields.push(Field::new(&name, field.data_type().clone(), true));
            }
            Ok(Transformed::yes(Expr::Column(Column::new_unqualified(name))))
        };
        let bound = exprs
            .into_iter()
            .map(|expr| Ok(expr.transform_up(&mut bind)?.data))
            .collect::<Result<Vec<_>>>()?;
        let schema = Arc::new(Schema::new(fields));
        let (names, props) = (DFSchema::try_from(schema.clone())?, ExecutionProps::new());
        let exprs = bound.iter().map(|expr| create_physical_expr(expr, &names, &props, &Default::default()));
        Ok(Self { exprs: exprs.collect::<Result<_>>()?, inputs, schema })
    }

    /// A column for each expression.
    pub fn evaluate(&self, rows: &Rows, block: Block) -> Result<Vec<ArrayRef>> {
        let column = |(input, field): (&Input, &Arc<Field>)| match *input {
            Input::Column(index) => rows.column(index).cloned(),
            Input::Param(index) => Ok(param_column(index, field.data_type(), rows, block)),
        };
        let columns = self.inputs.iter().zip(self.schema.fields()).map(column).collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows.segments.rows()));
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), columns, &options)?;
        self.exprs.iter().map(|expr| expr.evaluate(&batch)?.into_array(batch.num_rows())).collect()
    }
}

fn param_column(index: usize, data_type: &DataType, rows: &Rows, block: Block) -> ArrayRef {
    let values = block.episodes.iter().map(|episode| episode.params[index]);
    let whole = |value| match value {
        Value::Int(value) => value,
        Value::Float(value) => value as i64,
    };
    match data_type {
        DataType::Int64 => Arc::new(Int64Array::from(rows.segments.spread(values.map(whole)))),
        _ => Arc::new(Float64Array::from(rows.segments.spread(values.map(Value::as_f64)))),
    }
}
