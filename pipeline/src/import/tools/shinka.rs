//! ShinkaEvolve: the table `programs` of its SQLite database.

use std::path::{Path, PathBuf};

use dreamlog_runner::evaluators::report::{kept, lenient_json};
use dreamlog_schemas::{Error, Result};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Row};
use serde_json::{Map, Value};

use super::copies::Copies;
use super::scored;
use crate::import::omissions::Omissions;
use crate::import::run::{Entry, Extras, Run, Tool, amount, failure, words};

/// How often a database is copied again, if its run wrote to it meanwhile.
const COPY_TRIES: usize = 5;

type Failure = Box<dyn std::error::Error>;

pub(in crate::import) fn read(name: String, path: &Path, omissions: &mut Omissions) -> Result<Run> {
    let (mut entries, copies) = programs(path).map_err(|cause| {
        Error::failed(format!("{} cannot be read as a ShinkaEvolve database: {cause}", path.display()))
            .hint("check that it is the right file, and keep its `-wal` file beside it")
    })?;
    copies.remove_from(&mut entries, omissions);
    Ok(Run { name, tool: Tool::ShinkaEvolve, minimize: false, entries })
}

/// Copies the database with its write-ahead log, since SQLite may write to both even to read them.
fn copy(path: &Path, folder: &Path) -> Result<PathBuf, Failure> {
    let target = folder.join("copy");
    let [ours, theirs] = [&target, &path.canonicalize()?].map(|database| {
        let mut log = database.clone().into_os_string();
        log.push("-wal");
        PathBuf::from(log)
    });
    let stamp = || path.metadata().and_then(|file| Ok((file.len(), file.modified()?)));
    for _ in 0..COPY_TRIES {
        let before = stamp()?;
        // Unlike `fs::copy`, this leaves the copy ours to write to.
        let copy = |from: &Path, to: &Path| {
            std::io::copy(&mut std::fs::File::open(from)?, &mut std::fs::File::create(to)?)
        };
        copy(path, &target)?;
        std::fs::remove_file(&ours).ok();
        if theirs.exists() {
            copy(&theirs, &ours)?;
        }
        if stamp()? == before {
            return Ok(target);
        }
    }
    Err("it keeps changing while it is copied".into())
}

fn programs(path: &Path) -> Result<(Vec<Entry>, Copies), Failure> {
    let folder = tempfile::tempdir()?;
    let database = Connection::open(copy(path, folder.path())?)?;
    let mut query = database.prepare("SELECT * FROM programs ORDER BY rowid")?;
    for required in ["id", "parent_id", "timestamp", "combined_score", "correct"] {
        query.column_index(required)?;
    }
    let (mut rows, mut entries, mut copies) = (query.query([])?, Vec::new(), Copies::default());
    while let Some(row) = rows.next()? {
        let (id, metadata) = (text(row, "id").ok_or("a row has no id")?, object(row, "metadata"));
        let marks =
            [("_spawned_island", "_spawned_from_program_id"), ("_is_island_copy", "_original_program_id")];
        match marks.iter().find(|(mark, _)| metadata.get(*mark) == Some(&Value::Bool(true))) {
            Some((_, original)) => {
                copies.0.insert(id, metadata.get(*original).and_then(Value::as_str).map(String::from));
            }
            None => entries.push(Entry { id, ..entry(row, &metadata) }),
        }
    }
    Ok((entries, copies))
}

fn entry(row: &Row, metadata: &Map<String, Value>) -> Entry {
    let told = |keys: &[&str]| keys.iter().find_map(|key| words(metadata.get(*key)));
    let outcome = match number(row, "correct") {
        None | Some(0.0) => failure("error", told(&["error", "stderr_log"])),
        _ => scored(number(row, "combined_score")),
    };
    let spent = |key: &str| amount(metadata.get(key)?.as_f64());
    let mut extras = Extras::of(text(row, "code"), object(row, "public_metrics"));
    extras.details.private = kept(object(row, "private_metrics"));
    extras.details.feedback = words(text(row, "text_feedback").map(Value::from).as_ref());
    extras.note = told(&["patch_description", "patch_name"]);
    extras.usd =
        ["api_costs", "embed_cost", "novelty_cost"].into_iter().filter_map(spent).reduce(|a, b| a + b);
    extras.seconds = spent("compute_time");
    let step = number(row, "timestamp").unwrap_or_default();
    Entry { parent: text(row, "parent_id"), step, outcome, extras: Some(extras.into()), ..Entry::default() }
}

/// Versions differ in their columns, so one that is not there is empty.
fn text(row: &Row, column: &str) -> Option<String> {
    Some(String::from_utf8_lossy(row.get_ref(column).ok()?.as_bytes().ok()?).into())
}

fn number(row: &Row, column: &str) -> Option<f64> {
    match row.get_ref(column).ok()? {
        ValueRef::Integer(number) => Some(number as f64),
        ValueRef::Real(number) => Some(number),
        _ => None,
    }
}

fn object(row: &Row, column: &str) -> Map<String, Value> {
    text(row, column).and_then(|text| lenient_json(&text).ok()).unwrap_or_default()
}
