//! An evolution trace: an edge from a parent to its child for each attempt.

use std::path::Path;

use dreamlog_runner::evaluators::report::lenient_json;
use dreamlog_schemas::{Error, Result};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::program::{Metadata, Metrics, Origin, Program, Record};
use super::readable;
use crate::import::MOST_MIB;
use crate::import::omissions::Omissions;
use crate::import::tables::json_lines;
use crate::import::tools::read_json;
use crate::read_text;

#[derive(Deserialize)]
struct Edge {
    parent_id: Option<String>,
    child_id: String,
    #[serde(default)]
    timestamp: Value,
    iteration: Option<f64>,
    parent_metrics: Option<Metrics>,
    child_metrics: Option<Metrics>,
    parent_code: Option<String>,
    child_code: Option<String>,
    metadata: Option<Metadata>,
    #[serde(default)]
    artifacts: Value,
}

pub(in crate::import) fn is_trace(start: &str) -> bool {
    ["\"parent_id\"", "\"child_id\""].iter().all(|key| start.contains(key))
}

pub(super) fn read(trace: &Path, omissions: &mut Omissions) -> Result<Vec<Record>> {
    Ok(edges(trace, omissions)?.into_iter().flat_map(Edge::records).collect())
}

fn edges(trace: &Path, omissions: &mut Omissions) -> Result<Vec<Edge>> {
    #[derive(Deserialize)]
    struct Document {
        traces: Vec<Edge>,
    }
    if trace.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("json")) {
        return Ok(read_json::<Document>(trace)?.traces);
    }
    let text = read_text(trace, MOST_MIB)?;
    let edge = |(place, line)| {
        lenient_json(line).map_err(|cause| {
            Error::failed(format!("{}, {place}: {cause}", trace.display()))
                .hint("check that it is a trace of OpenEvolve's, with an object on each line")
        })
    };
    let lines: Vec<_> = json_lines::lines(&text).collect();
    readable(
        lines.into_par_iter().map(edge).collect(),
        "left out, lines of traces that cannot be read",
        omissions,
    )
}

impl Edge {
    /// Its child, and what it says of the parent.
    fn records(self) -> impl Iterator<Item = Record> {
        let timestamp = self.timestamp.as_f64().or(self.iteration);
        let program = |id, code, metrics| Program {
            id,
            code,
            metrics,
            timestamp: timestamp.into(),
            ..Program::default()
        };
        let parent =
            self.parent_id.clone().map(|id| program(id, self.parent_code, self.parent_metrics).record());
        let child = Program {
            parent_id: self.parent_id,
            metadata: self.metadata,
            artifacts: self.artifacts,
            ..program(self.child_id, self.child_code, self.child_metrics)
        };
        let parent = parent.map(|mut record| {
            record.entry.step = record.entry.step.next_down();
            Record { origin: Origin::Mentioned, ..record }
        });
        parent.into_iter().chain([Record { origin: Origin::Attempt, ..child.record() }])
    }
}
