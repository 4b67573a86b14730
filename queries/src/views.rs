//! The views and the named queries. The comment that opens each one's file is all its documentation: first what a row
//! is, then a line `column: meaning` for each column.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use dreamlog_schemas::Result;

use crate::query_error;

/// A view or a named query.
#[derive(Debug)]
pub struct Definition {
    /// What it is called.
    pub name: &'static str,
    /// Its file.
    pub sql: &'static str,
}

macro_rules! files {
    ($folder:literal: $($name:literal)*) => {
        [$(Definition { name: $name, sql: include_str!(concat!("../", $folder, "/", $name, ".sql")) }),*]
    };
}

/// The table that all views are made of. Its file has only the comment.
pub(crate) static EVENTS: &Definition = &files!("views": "events")[0];

pub(crate) static VIEWS: [Definition; 34] = files!("views":
    "tasks" "worlds" "nodes" "laps" "policies" "dreams" "selections" "calls" "spending" "picks" "measurements" "bests"
    "improvements" "yields" "jobs" "models" "lessons" "examples" "trials" "verdicts" "agreement"
    "opportunities" "reach" "scope" "choices" "priorities" "results" "findings" "checks" "repertoire"
    "diversity" "growth" "unlocks" "refusals"
);

/// Queries for the usual questions about one task, `$task`.
pub static NAMED: [Definition; 4] =
    files!("named": "lineage" "failures" "cost_per_improvement" "calls_to_reach");

/// The table of what each view and column means.
pub const GLOSSARY: &str = "glossary";

/// `events`, and its views.
pub fn all() -> impl Iterator<Item = &'static Definition> {
    [EVENTS].into_iter().chain(&VIEWS)
}

impl Definition {
    fn comment(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.sql.lines().map_while(|line| line.strip_prefix("--")).map(str::trim)
    }

    /// What a row is.
    pub fn summary(&self) -> String {
        self.comment().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }

    fn meaning(&self, column: &str) -> Option<&'static str> {
        let mut columns = self.comment().skip_while(|line| !line.is_empty());
        columns.find_map(|line| line.strip_prefix(column)?.strip_prefix(": "))
    }
}

/// A row for each view, with no `name`, and then one for each of its columns.
pub(crate) fn glossary(views: &[(&Definition, SchemaRef)]) -> Result<RecordBatch> {
    let mut rows = Vec::new();
    for (view, schema) in views {
        rows.push([Some(view.name.into()), None, None, Some(view.summary())]);
        for field in schema.fields() {
            let meaning = view.meaning(field.name()).or(EVENTS.meaning(field.name()));
            let row =
                [Some(view.name), Some(field.name().as_str()), Some(type_name(field.data_type())), meaning];
            rows.push(row.map(|text| text.map(String::from)));
        }
    }
    let column = |(name, at): (_, usize)| {
        (name, Arc::new(rows.iter().map(|row| row[at].as_ref()).collect::<StringArray>()) as ArrayRef)
    };
    let columns = ["view", "name", "type", "meaning"].into_iter().zip(0..).map(column);
    RecordBatch::try_from_iter(columns).map_err(|cause| query_error(cause.into()))
}

/// `schema` without the marks that say that a text is JSON. Polars does not take such a column for text.
pub fn without_marks(schema: &Schema) -> SchemaRef {
    let plain = |field: &FieldRef| Field::new(field.name(), field.data_type().clone(), field.is_nullable());
    Arc::new(Schema::new(schema.fields().iter().map(plain).collect::<Fields>()))
}

fn type_name(data_type: &DataType) -> &'static str {
    match data_type {
        DataType::Boolean => "boolean",
        DataType::Timestamp(..) => "timestamp",
        whole if whole.is_integer() => "integer",
        real if real.is_numeric() => "float",
        _ => "text",
    }
}
