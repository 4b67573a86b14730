//! A JSON object on each line.

use dreamlog_runner::evaluators::report::lenient_json;
use dreamlog_schemas::Result;
use rayon::prelude::*;
use serde_json::{Map, Value};

use super::{Layout, Rows, missing};
use crate::import::bad_entry;
use crate::import::omissions::Omissions;
use crate::import::run::{Place, Run};

/// A root may go without `parent`, and a failure without `score`.
const ON_EACH_LINE: [&str; 4] = ["world", "node", "step", "status"];

/// How many lines are parsed side by side.
const BATCH: usize = 8192;

/// The lines that are not blank.
pub(in crate::import) fn lines(text: &str) -> impl Iterator<Item = (Place, &str)> {
    (1..).map(Place::Line).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty())
}

pub(in crate::import) fn has_columns(text: &str) -> bool {
    let first = lines(text).next().and_then(|(place, line)| fields(place, line).ok());
    first.is_some()
}

pub(in crate::import) fn read(text: &str, omissions: &mut Omissions) -> Result<Vec<Run>> {
    let mut rows = Rows::new(omissions);
    for batch in lines(text).collect::<Vec<_>>().chunks(BATCH) {
        let parsed: Vec<_> = batch.par_iter().map(|&(place, line)| fields(place, line)).collect();
        for (&(place, _), fields) in batch.iter().zip(parsed) {
            let (layout, cells) = fields?;
            rows.add(place, layout.cells(|at| &cells[at]))?;
        }
    }
    rows.finish()
}

fn fields(place: Place, line: &str) -> Result<(Layout, Vec<String>)> {
    let object: Map<String, Value> = lenient_json(line).map_err(|cause| {
        let problem = format!("it is not a JSON object (column {})", cause.column());
        bad_entry(place, problem, "write each node as one object on one line")
    })?;
    let text = |value| match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    };
    let (names, cells): (Vec<_>, _) = object.into_iter().map(|(name, value)| (name, text(value))).unzip();
    match missing(&names, &ON_EACH_LINE)[..] {
        [] => Ok((Layout::of(&names).map_err(|error| error.at(place))?, cells)),
        [name, ..] => {
            let hint = "give each line `world`, `node`, `parent`, `step`, `score` and `status`";
            Err(bad_entry(place, format_args!("it has no `{name}`"), hint))
        }
    }
}
