//! OpenEvolve and SkyDiscover: the programs of all checkpoints, of any trace and of `best`, merged by id.

mod best;
mod checkpoints;
mod islands;
mod program;
mod trace;

use std::collections::HashSet;
use std::path::PathBuf;

use dreamlog_schemas::{Outcome, Result};

pub(in crate::import) use self::best::run_of_best;
use self::program::{Origin, Record};
pub(in crate::import) use self::trace::is_trace;
use super::scored;
use crate::import::omissions::Omissions;
use crate::import::run::{Entry, Run, Tool};

const UNREADABLE_PROGRAMS: &str = "left out, program files that cannot be read";

/// The files of one run.
#[derive(Default)]
pub(in crate::import) struct Files {
    /// The `programs` folders, the oldest checkpoint's first.
    pub checkpoints: Vec<PathBuf>,
    pub traces: Vec<PathBuf>,
    /// What describes the program in its folder `best`.
    pub best: Option<PathBuf>,
}

pub(in crate::import) fn read(name: String, files: &Files, omissions: &mut Omissions) -> Result<Run> {
    let mut records = checkpoints::read(&files.checkpoints, omissions)?;
    for trace in &files.traces {
        records.extend(trace::read(trace, omissions)?);
    }
    match files.best.as_deref().map(best::read).transpose() {
        Ok(best) => records.extend(best),
        Err(cause) if records.is_empty() => return Err(cause),
        Err(cause) => omissions.one(UNREADABLE_PROGRAMS, cause),
    }
    // The first word on a program is the fullest, unless it is only a mention.
    records.sort_by_key(|record| record.origin == Origin::Mentioned);
    let mut seen = HashSet::with_capacity(records.len());
    records.retain(|record| seen.insert(record.entry.id.clone()));
    records.sort_by(|a, b| a.entry.step.total_cmp(&b.entry.step));

    let tool =
        if records.iter().any(|record| record.is_skydiscover) { Tool::SkyDiscover } else { Tool::OpenEvolve };
    let (copies, by_mean) = (islands::copies(&records), !records.iter().any(|record| record.has_score));
    let entry = |Record { entry, mean, .. }| match entry.outcome {
        Outcome::None => Entry { outcome: scored(mean.filter(|_| by_mean)), ..entry },
        _ => entry,
    };
    let mut entries = records.into_iter().map(entry).collect();
    copies.remove_from(&mut entries, omissions);
    Ok(Run { name, tool, minimize: false, entries })
}

/// A run that was killed leaves its last record cut short, which is no reason to refuse the others.
fn readable<T>(results: Vec<Result<T>>, sort: &'static str, omissions: &mut Omissions) -> Result<Vec<T>> {
    match results.first() {
        Some(Err(first)) if results.iter().all(Result::is_err) => Err(first.clone()),
        _ => Ok(results
            .into_iter()
            .filter_map(|read| read.map_err(|cause| omissions.one(sort, cause)).ok())
            .collect()),
    }
}
