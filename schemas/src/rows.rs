//! Events as Arrow rows.
//!
//! The schema is frozen: DuckDB, Polars and pandas take it from one file of the log and would drop a
//! column added later without a word. Whatever has no column goes into `attrs`, as a JSON object.

mod columns;

use std::borrow::Borrow;
use std::sync::{Arc, LazyLock};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, Int64Array, RecordBatch, TimestampMicrosecondArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use serde_json::{Map, Value};

use self::columns::Columns;
use crate::{Error, Event, Result};

/// The fields of events that have a column of their own.
const TYPED: [(&str, DataType); 18] = [
    ("kind", DataType::Utf8),
    ("task", DataType::Utf8),
    ("version", DataType::Int64),
    ("lap", DataType::Int64),
    ("world", DataType::Utf8),
    ("round", DataType::Int64),
    ("node", DataType::Int64),
    ("parent", DataType::Int64),
    ("depth", DataType::Int64),
    ("status", DataType::Utf8),
    ("score", DataType::Float64),
    ("fail_class", DataType::Utf8),
    ("policy", DataType::Utf8),
    ("value", DataType::Float64),
    ("blob", DataType::Utf8),
    ("model", DataType::Utf8),
    ("usd", DataType::Float64),
    ("seconds", DataType::Float64),
];

/// `commit`, `seq` and `time` come first, and are the log's to fill in.
const STAMPS: usize = 3;

/// Keeps the text of one batch far below the 2 GiB that a column can hold.
pub const BATCH_ROWS: usize = 8192;

static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
    let mut fields = vec![
        Field::new("commit", DataType::Int64, false),
        Field::new("seq", DataType::Int64, false),
        Field::new("time", DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())), false),
    ];
    fields.extend(TYPED.map(|(name, data_type)| Field::new(name, data_type, true)));
    fields.push(Field::new("attrs", DataType::Utf8, true));
    Arc::new(Schema::new(fields))
});

/// The one schema of every commit.
pub fn schema() -> SchemaRef {
    SCHEMA.clone()
}

/// Up to [`BATCH_ROWS`] events as columns, which have no place in the log yet.
#[derive(Debug, Clone)]
pub struct Unstamped(Vec<ArrayRef>);

impl Unstamped {
    /// As many as `events` need.
    pub fn batches<E: Borrow<Event>>(events: &[E]) -> Result<Vec<Self>> {
        events.chunks(BATCH_ROWS).map(|events| Self::of(events.iter().map(Borrow::borrow))).collect()
    }

    /// Those of `events`.
    pub fn of(events: impl Iterator<Item = impl Borrow<Event>>) -> Result<Self> {
        let mut columns = Columns::new(events.size_hint().0);
        for event in events {
            columns.push(event.borrow()).map_err(unfit)?;
        }
        Ok(Self(columns.finish().collect()))
    }
}

/// The rows of commit number `commit`, made `micros` microseconds into 1970.
pub fn stamp(batches: &[Unstamped], commit: u64, micros: i64) -> Result<Vec<RecordBatch>> {
    let mut end = 0;
    let batch = |Unstamped(fields): &Unstamped| {
        let rows = fields[0].len();
        end += rows as i64;
        let stamps: [ArrayRef; STAMPS] = [
            Arc::new(Int64Array::from_value(commit as i64, rows)),
            Arc::new(Int64Array::from_iter_values(end - rows as i64..end)),
            Arc::new(TimestampMicrosecondArray::from_value(micros, rows).with_timezone("UTC")),
        ];
        RecordBatch::try_new(schema(), [&stamps[..], fields].concat()).map_err(unfit)
    };
    batches.iter().map(batch).collect()
}

/// The events in `batch`, which has the columns of [`schema`].
pub fn decode(batch: &RecordBatch) -> Result<Vec<Event>> {
    let attrs = batch.column(STAMPS + TYPED.len()).as_string::<i32>();
    let event = |row| {
        let mut fields: Map<String, Value> = serde_json::from_str(attrs.value(row))?;
        for ((name, data_type), column) in TYPED.iter().zip(&batch.columns()[STAMPS..]) {
            let value = match data_type {
                _ if column.is_null(row) => continue,
                DataType::Int64 => column.as_primitive::<Int64Type>().value(row).into(),
                DataType::Float64 => column.as_primitive::<Float64Type>().value(row).into(),
                _ => column.as_string::<i32>().value(row).into(),
            };
            fields.insert((*name).into(), value);
        }
        serde_json::from_value(Value::Object(fields))
    };
    (0..batch.num_rows()).map(|row| event(row).map_err(unfit)).collect()
}

fn unfit(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("an event does not fit format {}: {cause}", crate::FORMAT_VERSION))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{Lap, Node};
    use crate::{Body, Limits, Outcome, Seed};

    #[test]
    fn events_come_back_as_they_were_written() {
        let node = |outcome| Node {
            world: "w \"1\"".into(),
            node: 3,
            parent: Some(0),
            depth: 1,
            round: None,
            outcome,
            name: Some("é".into()),
            ..Node::default()
        };
        let lap = Lap {
            capped: false,
            world: "w".into(),
            policy: "p".into(),
            given_policy: None,
            model: None,
            key: None,
            limits: Limits::default(),
            run_seed: Seed(0),
            seed: Seed(u64::MAX),
            standing: Default::default(),
            thinking: None,
        };
        let events = [
            Body::Lap(lap),
            Body::Node(node(Outcome::scored(0.1 + 0.2))),
            Body::Node(node(Outcome::scored(f64::NAN))),
            Body::Node(node(Outcome::None)),
        ]
        .map(|body| Event { task: "t".into(), lap: Some(1), version: 1, body });
        let rows = stamp(&Unstamped::batches(&events).unwrap(), 7, 0).unwrap();
        assert_eq!(decode(&rows[0]).unwrap(), events);
    }
}
