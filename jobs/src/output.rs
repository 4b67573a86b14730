//! Prints results to standard output. Text that came from users or models stays text: a terminal gets no control
//! characters, and a spreadsheet no formulas.

use std::borrow::Cow;
use std::io::{BufWriter, ErrorKind, IsTerminal, Write, stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::error::ArrowError;
use arrow::json::writer::JsonArray;
use arrow::util::pretty::pretty_format_batches_with_schema;
use clap::ValueEnum;
use dreamlog_queries::{RowStream, query_error};
use dreamlog_schemas::{Error, Result};
use futures::TryStreamExt;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;

use crate::activity;
use crate::log_format::printable;

/// A table needs all its rows to know its widths, so a long one is printed in parts.
const TABLE_ROWS: usize = 10_000;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Csv,
    Json,
    Parquet,
}

/// What a command ends with when its reader, such as `head`, has had enough. It is not a failure.
pub fn reader_left() -> Error {
    Error::failed("standard output was closed")
}

static READER_LEFT: AtomicBool = AtomicBool::new(false);

/// Standard output, noting a closed pipe before the format writers turn the error into text.
struct Pipe;

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        static IS_A_FILE: LazyLock<bool> =
            LazyLock::new(|| std::fs::metadata("/dev/stdout").is_ok_and(|target| target.is_file()));
        // The terminal is now the rows', or their pager's.
        if !*IS_A_FILE {
            activity::rest();
        }
        stdout()
            .write(bytes)
            .inspect_err(|cause| READER_LEFT.store(cause.kind() == ErrorKind::BrokenPipe, Ordering::Relaxed))
    }

    fn flush(&mut self) -> std::io::Result<()> {
        stdout().flush()
    }
}

fn unprintable(cause: impl std::fmt::Display) -> Error {
    if READER_LEFT.load(Ordering::Relaxed) {
        reader_left()
    } else {
        Error::failed(format!("cannot print the result: {cause}"))
    }
}

enum Writer {
    Table { rows: Vec<RecordBatch>, printed: bool },
    Csv(Box<arrow::csv::Writer<BufWriter<Pipe>>>),
    Json(arrow::json::Writer<BufWriter<Pipe>, JsonArray>),
    Parquet(Box<ArrowWriter<Pipe>>),
}

/// Streams rows of one schema.
pub struct Printer {
    schema: SchemaRef,
    writer: Writer,
}

impl Format {
    /// Fails if rows cannot be printed this way, so that a command can say so before it does any work.
    pub fn check(self) -> Result<()> {
        match self == Self::Parquet && stdout().is_terminal() {
            true => Err(Error::usage("Parquet cannot be shown on a terminal").hint("add `> FILE.parquet`")),
            false => Ok(()),
        }
    }

    pub fn printer(self, schema: SchemaRef) -> Result<Printer> {
        let pipe = || BufWriter::with_capacity(1 << 16, Pipe);
        let writer = match self {
            Self::Table => Writer::Table { rows: Vec::new(), printed: false },
            Self::Csv => Writer::Csv(Box::new(arrow::csv::Writer::new(pipe()))),
            Self::Json => {
                Writer::Json(arrow::json::WriterBuilder::new().with_explicit_nulls(true).build(pipe()))
            }
            Self::Parquet => {
                Writer::Parquet(Box::new(parquet_writer(Pipe, schema.clone()).map_err(unprintable)?))
            }
        };
        Ok(Printer { schema, writer })
    }

    pub fn print(self, schema: SchemaRef, batches: &[RecordBatch]) -> Result<()> {
        let mut printer = self.printer(schema)?;
        batches.iter().try_for_each(|batch| printer.write(batch))?;
        printer.finish()
    }
}

impl Printer {
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        match &mut self.writer {
            Writer::Table { rows, printed } => {
                rows.push(batch.clone());
                if rows.iter().map(RecordBatch::num_rows).sum::<usize>() >= TABLE_ROWS {
                    *printed = true;
                    print_table(&self.schema, &std::mem::take(rows))?;
                }
                Ok(())
            }
            Writer::Csv(writer) => {
                with_text(batch, inert_cell).and_then(|batch| writer.write(&batch)).map_err(unprintable)
            }
            Writer::Json(writer) => writer.write(batch).map_err(unprintable),
            Writer::Parquet(writer) => writer.write(batch).map_err(unprintable),
        }
    }

    pub async fn write_all(mut self, mut batches: RowStream) -> Result<()> {
        while let Some(batch) = batches.try_next().await.map_err(query_error)? {
            self.write(&batch)?;
        }
        self.finish()
    }

    pub fn finish(mut self) -> Result<()> {
        // With no rows at all, this still gives a CSV its header.
        self.write(&RecordBatch::new_empty(self.schema.clone()))?;
        match self.writer {
            Writer::Table { rows, printed } if printed && rows.iter().all(|batch| batch.num_rows() == 0) => {}
            Writer::Table { rows, .. } => print_table(&self.schema, &rows)?,
            Writer::Csv(writer) => writer.into_inner().flush().map_err(unprintable)?,
            Writer::Json(mut writer) => {
                writer.finish().map_err(unprintable)?;
                let mut pipe = writer.into_inner();
                writeln!(pipe).and_then(|()| pipe.flush()).map_err(unprintable)?;
            }
            Writer::Parquet(writer) => drop(writer.close().map_err(unprintable)?),
        }
        Pipe.flush().map_err(unprintable)
    }
}

pub fn parquet_writer<W: Write + Send>(
    file: W,
    schema: SchemaRef,
) -> parquet::errors::Result<ArrowWriter<W>> {
    let properties = WriterProperties::builder().set_compression(Compression::ZSTD(Default::default()));
    ArrowWriter::try_new(file, schema, Some(properties.build()))
}

/// Prints `text` for people, on standard output.
pub fn print_text(text: &str) -> Result<()> {
    print_file(format!("{}\n", printable(text)).as_bytes())
}

/// Prints what is meant for a file, as it is.
pub fn print_file(bytes: &[u8]) -> Result<()> {
    Pipe.write_all(bytes).and_then(|()| Pipe.flush()).map_err(unprintable)
}

fn print_table(schema: &SchemaRef, rows: &[RecordBatch]) -> Result<()> {
    let table = pretty_format_batches_with_schema(schema.clone(), rows).map_err(unprintable)?.to_string();
    print_text(&table.replace('\t', " "))
}

/// `batch` with `change` applied to its text and to its columns' names.
fn with_text(batch: &RecordBatch, change: fn(&str) -> Cow<str>) -> Result<RecordBatch, ArrowError> {
    let column = |column: &ArrayRef| -> Result<ArrayRef, ArrowError> {
        let holds_text = match column.data_type() {
            DataType::Dictionary(_, values) => values.is_string(),
            other => other.is_string(),
        };
        if !holds_text {
            return Ok(column.clone());
        }
        let texts = cast(column, &DataType::Utf8View)?;
        Ok(Arc::new(StringArray::from_iter(texts.as_string_view().iter().map(|text| text.map(change)))))
    };
    let columns = batch.columns().iter().map(column).collect::<Result<Vec<_>, _>>()?;
    let names = batch.schema_ref().fields().iter().map(|field| change(field.name()));
    let fields: Vec<_> = names
        .zip(&columns)
        .map(|(name, column)| Field::new(name, column.data_type().clone(), true))
        .collect();
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &options)
}

/// Keeps a spreadsheet from running `text` as a formula.
fn inert_cell(text: &str) -> Cow<'_, str> {
    match text.as_bytes() {
        // A space does it too, and leaves a policy that opens with a comment as valid SQL.
        [b'-', b'-', b' ', ..] => format!(" {text}").into(),
        [b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r', ..] if text.parse::<f64>().is_err() => {
            format!("'{text}").into()
        }
        _ => text.into(),
    }
}
