//! A Parquet file, whose columns may have any type that reads as text.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use dreamlog_schemas::{Error, Result};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use rayon::prelude::*;

use super::{Layout, REQUIRED, Rows, missing, no_columns};
use crate::import::omissions::Omissions;
use crate::import::run::{Place, Run};

/// Parquet packs a billion like rows in a few megabytes, so the size of the file is no limit.
const MOST_ROWS: i64 = 30_000_000;

type Failure = Box<dyn std::error::Error + Send + Sync>;

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("it cannot be read as Parquet: {cause}")).hint("check that the file is whole")
}

fn open(path: &Path) -> Result<(ParquetRecordBatchReaderBuilder<File>, Layout)> {
    let file = ParquetRecordBatchReaderBuilder::try_new(File::open(path).map_err(unreadable)?)
        .map_err(unreadable)?;
    let names: Vec<_> = file.schema().fields().iter().map(|field| field.name().clone()).collect();
    match missing(&names, &REQUIRED)[..] {
        [] => Ok((file, Layout::of(&names)?)),
        ref missing => Err(no_columns(missing, &REQUIRED)),
    }
}

pub(in crate::import) fn has_columns(path: &Path) -> bool {
    guarded(|| open(path)).is_ok()
}

pub(in crate::import) fn read(path: &Path, omissions: &mut Omissions) -> Result<Vec<Run>> {
    guarded(|| runs(path, omissions))
}

/// The `parquet` crate panics on some damage, which is no reason to give up the other runs of a folder.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(unreadable("it is damaged")))
}

fn runs(path: &Path, omissions: &mut Omissions) -> Result<Vec<Run>> {
    let (file, layout) = open(path)?;
    if file.metadata().file_metadata().num_rows() > MOST_ROWS {
        return Err(Error::failed(format!("it has more than {MOST_ROWS} rows")).hint("split it by `world`"));
    }
    let wanted =
        ProjectionMask::roots(file.parquet_schema(), layout.0.iter().chain(&layout.1).flatten().copied());
    let (mut rows, mut number) = (Rows::new(omissions), 0);
    for batch in file.with_projection(wanted).with_batch_size(16_384).build().map_err(unreadable)? {
        let batch = batch.map_err(unreadable)?;
        let names: Vec<_> = batch.schema_ref().fields().iter().map(|field| field.name()).collect();
        let layout = Layout::of(&names)?;
        let as_text = |(name, column): (&&String, &ArrayRef)| {
            text(name, column).map_err(|cause| {
                Error::failed(format!("the column `{name}` cannot be read: {cause}"))
                    .hint("make it text or numbers")
            })
        };
        let columns: Vec<_> = names.par_iter().zip(batch.columns()).map(as_text).collect::<Result<_>>()?;
        let columns: Vec<_> = columns.iter().map(AsArray::as_string::<i64>).collect();
        for row in 0..batch.num_rows() {
            number += 1;
            let cell = |at: usize| if columns[at].is_valid(row) { columns[at].value(row) } else { "" };
            let cells = layout.cells(cell);
            if cells.0.iter().any(|cell| !cell.is_empty()) {
                rows.add(Place::Row(number), cells)?;
            }
        }
    }
    rows.finish()
}

fn text(name: &str, column: &ArrayRef) -> Result<ArrayRef, Failure> {
    let column = match column.data_type() {
        // A time orders the nodes as well as a count does.
        DataType::Timestamp(..) if name.trim().eq_ignore_ascii_case("step") => {
            cast(column, &DataType::Int64)?
        }
        DataType::Struct(_) => {
            let mut writer = arrow::json::LineDelimitedWriter::new(Vec::new());
            let (fields, columns, _) = column.as_struct().clone().into_parts();
            let names = fields.iter().map(|field| field.name());
            writer.write(&RecordBatch::try_from_iter(names.zip(columns))?)?;
            let lines = String::from_utf8(writer.into_inner())?;
            std::sync::Arc::new(arrow::array::LargeStringArray::from_iter_values(
                lines.lines().collect::<Vec<_>>(),
            ))
        }
        _ => column.clone(),
    };
    Ok(cast(&column, &DataType::LargeUtf8)?)
}
