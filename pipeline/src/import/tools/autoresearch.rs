//! autoresearch: a row of `results.tsv` for each attempt, made from the latest one that was kept.

use std::path::Path;

use dreamlog_schemas::{Error, Result};
use serde_json::Map;

use super::scored;
use crate::import::MOST_MIB;
use crate::import::omissions::Omissions;
use crate::import::run::{Entry, Extras, Run, Tool, failure, words};
use crate::import::tables::delimited::Sheet;
use crate::import::tables::number;
use crate::read_text;

const LOSS: &str = "val_bpb";
const COLUMNS: [&str; 2] = [LOSS, "status"];

/// A fork with another metric is recognised too, so that it can be told what to do.
pub(in crate::import) fn has_header(text: &str) -> bool {
    [COLUMNS, ["commit", "status"]].iter().any(|columns| Sheet::find(text, columns).is_ok())
}

pub(in crate::import) fn read(name: String, path: &Path, omissions: &mut Omissions) -> Result<Run> {
    let entries =
        entries(&read_text(path, MOST_MIB)?, omissions).map_err(|error| error.at(path.display()))?;
    Ok(Run { name, tool: Tool::Autoresearch, minimize: true, entries })
}

fn entries(text: &str, omissions: &mut Omissions) -> Result<Vec<Entry>> {
    let mut sheet = Sheet::find(text, &COLUMNS).map_err(|error| {
        error.hint(
            "in a copy, give that name to your metric if lower is better; or else make a table of nodes",
        )
    })?;
    // An agent writes these rows with no escapes, so a quote in a description may never close.
    let mut swallows_rows = false;
    let with_quotes = sheet.each_row(|_, record| {
        let is_row = |line: &str| line.split(char::from(sheet.separator)).count() >= sheet.names.len();
        swallows_rows |= record.iter().any(|cell| cell.lines().skip(1).any(is_row));
        Ok(())
    });
    sheet.quoting = with_quotes.is_ok() && !swallows_rows;

    let (mut entries, mut kept) = (Vec::new(), None);
    sheet.each_row(|place, record| {
        let cells = || sheet.names.iter().map(|name| name.to_lowercase()).zip(record.iter().map(str::trim));
        let cell = |name: &str| cells().find(|(own, _)| own == name).map_or("", |(_, cell)| cell);
        let value = |text| number(text, sheet.separator != b',');
        let (status, loss) = (cell("status").to_lowercase(), value(cell(LOSS)));
        if status.is_empty() || record[0].starts_with('#') {
            omissions.one("left out, comments and rows with no status", place);
            return Ok(());
        }
        let outcome = match loss {
            _ if status == "crash" || loss == Some(0.0) => {
                failure("error", Some(format!("its status is `{status}`, and its {LOSS} {}", cell(LOSS))))
            }
            None => {
                omissions.one("taken as failed, rows whose val_bpb is not a number", place);
                scored(None)
            }
            loss => scored(loss).oriented(true),
        };
        // A hash of digits alone is no metric.
        let metrics = cells().filter(|(name, _)| name != "commit");
        let metrics = metrics.filter_map(|(name, text)| Some((name, value(text)?.into())));
        let mut extras = Extras::of(None, Map::from_iter(metrics));
        extras.note = words(Some(&cell("description").into()));
        // Commits repeat, or are left blank.
        let step = entries.len();
        let id = format!("{step} {}", cell("commit")).trim().to_owned();
        let parent = if status == "keep" { kept.replace(id.clone()) } else { kept.clone() };
        entries.push(Entry { place, id, parent, step: step as f64, outcome, extras: Some(extras.into()) });
        Ok(())
    })?;
    match kept.is_none() && entries.iter().filter(|entry| entry.outcome.score().is_some()).count() > 1 {
        true => Err(Error::failed("no row has the status `keep`, so no attempt's parent can be told")
            .hint("write `keep` for the rows that later ones built on")),
        false => Ok(entries),
    }
}
