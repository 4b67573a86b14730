//! Prints a command's rows: those of a query, or columns that it has in hand.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use dreamlog_pipeline::Log;
use dreamlog_queries::query_error;
use dreamlog_schemas::Result;

use crate::args::Common;

/// Streams the answer to `sql`, in which `$1`, `$2`… stand for `values`.
pub async fn print_query(common: &Common, log: &Log, sql: &str, values: &[&str]) -> Result<()> {
    let batches = log.catalog().stream(sql, values).await?;
    common.format.printer(batches.schema())?.write_all(batches).await
}

pub fn print_columns(common: &Common, columns: Vec<(&str, ArrayRef)>) -> Result<()> {
    let batch = RecordBatch::try_from_iter(columns).map_err(|cause| query_error(cause.into()))?;
    common.format.print(batch.schema(), &[batch])
}

pub fn texts(values: impl IntoIterator<Item = Option<impl AsRef<str>>>) -> ArrayRef {
    Arc::new(StringArray::from_iter(values))
}

pub fn floats(values: impl IntoIterator<Item = Option<f64>>) -> ArrayRef {
    Arc::new(Float64Array::from_iter(values))
}

pub fn counts(values: impl IntoIterator<Item = impl Into<i64>>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values.into_iter().map(Into::into)))
}
