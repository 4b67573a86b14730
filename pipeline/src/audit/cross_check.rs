//! Works out each world's best and the ledger from the raw commits with Polars, and compares them with the views.
//! The two share no Parquet reader, no segment and no aggregate, so a fault in either shows.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;

use bytes::Bytes;
use dreamlog_queries::Catalog;
use dreamlog_schemas::{Error, Result};
use futures::{StreamExt, TryStreamExt};
use polars::prelude::*;
use serde::Deserialize;

use super::ledger::differ;
use super::report::{Check, Report, counted};
use crate::Store;
use crate::log::commit::missing;
use crate::log::reading::READS_IN_FLIGHT;

/// How many commits are added up at once.
const BATCH: usize = 512;

/// A task, and a world or a lap.
type Key = (String, String);

#[derive(Default)]
struct Totals {
    bests: BTreeMap<Key, Option<f64>>,
    /// Calls and dollars.
    ledger: BTreeMap<Key, (u64, f64)>,
}

#[derive(Deserialize)]
struct Row {
    task: String,
    name: String,
    best: Option<f64>,
    calls: Option<u64>,
    usd: Option<f64>,
}

pub(super) async fn run(
    store: &Store,
    catalog: &Catalog,
    head: u64,
    tell: &(dyn Fn(&str) + Sync),
    report: &mut Report,
) -> Result<()> {
    let fetch = async |number| store.commit(number).await?.ok_or_else(|| missing(number));
    let files = futures::stream::iter(1..=head).map(fetch).buffered(READS_IN_FLIGHT);
    let (mut batches, mut theirs, mut read) = (std::pin::pin!(files.try_chunks(BATCH)), Totals::default(), 0);
    while let Some(files) = batches.try_next().await.map_err(|stop| stop.1)? {
        read += files.len();
        let added = tokio::task::spawn_blocking(move || theirs.add(files).map(|()| theirs)).await;
        let unreadable = |cause: String| Error::failed(format!("Polars cannot read the commits: {cause}"));
        theirs = added
            .map_err(|cause| unreadable(cause.to_string()))?
            .map_err(|cause| unreadable(cause.to_string()))?;
        tell(&format!("Polars has read {read} commits of {head}"));
    }
    Totals::of_views(catalog).await?.compare(&theirs, report);
    Ok(())
}

impl Totals {
    async fn of_views(catalog: &Catalog) -> Result<Self> {
        let worlds: Vec<Row> = catalog.records("SELECT task, world AS name, best FROM worlds", &[]).await?;
        let laps: Vec<Row> =
            catalog.records("SELECT task, CAST(lap AS TEXT) AS name, calls, usd FROM spending", &[]).await?;
        let spent = |row: Row| ((row.task, row.name), (row.calls.unwrap_or(0), row.usd.unwrap_or(0.0)));
        Ok(Self {
            bests: worlds.into_iter().map(|row| ((row.task, row.name), row.best)).collect(),
            ledger: laps.into_iter().map(spent).collect(),
        })
    }

    fn add(&mut self, files: Vec<Bytes>) -> PolarsResult<()> {
        let mut events = DataFrame::empty();
        for file in files {
            let read = |columns: &[&str]| {
                let columns = columns.iter().map(|name| name.to_string()).collect();
                ParquetReader::new(Cursor::new(&file[..])).with_columns(Some(columns)).finish()
            };
            let commit = read(&["kind", "task", "lap", "world", "score", "usd"])?;
            if commit.column("kind")?.str()?.equal("reply").any() {
                self.refund(&read(&["kind", "task", "lap", "attrs"])?)?;
            }
            events.vstack_mut_owned(commit)?;
        }
        events.rechunk_mut();
        for (key, nodes) in groups(&events, "node", "world")? {
            let best = self.bests.entry(key).or_default();
            *best = best.iter().copied().chain(nodes.column("score")?.f64()?.max()).reduce(f64::max);
        }
        for kind in ["call", "reply"] {
            for (key, calls) in groups(&events, kind, "lap")? {
                let (count, usd) = self.ledger.entry(key).or_default();
                *count += if kind == "call" { calls.height() as u64 } else { 0 };
                *usd += calls.column("usd")?.f64()?.sum().unwrap_or(0.0);
            }
        }
        Ok(())
    }

    /// A late reply's cost takes the place of what its loss was charged.
    fn refund(&mut self, commit: &DataFrame) -> PolarsResult<()> {
        for (key, replies) in groups(commit, "reply", "lap")? {
            let charged =
                |attrs| serde_json::from_str::<serde_json::Value>(attrs).ok()?["lost"]["usd"].as_f64();
            self.ledger.entry(key).or_default().1 -=
                replies.column("attrs")?.str()?.iter().flatten().filter_map(charged).sum::<f64>();
        }
        Ok(())
    }

    fn compare(&self, theirs: &Self, report: &mut Report) {
        for key @ (task, world) in self.bests.keys().chain(theirs.bests.keys()).collect::<BTreeSet<_>>() {
            let [views, polars] = [self, theirs].map(|totals| totals.bests.get(key));
            if views != polars {
                let problem = format_args!("its best is {views:?} in the views, and {polars:?} to Polars");
                report.fail(Check::Polars, format_args!("{world} of task {task}"), problem);
            }
        }
        for key @ (task, lap) in self.ledger.keys().chain(theirs.ledger.keys()).collect::<BTreeSet<_>>() {
            let [views, polars] =
                [self, theirs].map(|totals| totals.ledger.get(key).copied().unwrap_or_default());
            if views.0 != polars.0 || differ(views.1, polars.1) {
                let [views, polars] =
                    [views, polars].map(|(calls, usd)| format!("{} for ${usd}", counted(calls, "call")));
                let problem = format_args!("it has {views} in the views, and {polars} to Polars");
                report.fail(Check::Polars, format_args!("lap {lap} of task {task}"), problem);
            }
        }
        let calls = theirs.ledger.values().map(|(calls, _)| calls).sum::<u64>();
        let subject = format!("{}, {}", counted(theirs.bests.len(), "world"), counted(calls, "call"));
        report.pass(
            Check::Polars,
            subject,
            "it finds the same bests and totals in the commits as the views give",
        );
    }
}

/// The `events` of one `kind`, grouped by their task and the column `by`.
fn groups(events: &DataFrame, kind: &str, by: &str) -> PolarsResult<Vec<(Key, DataFrame)>> {
    let events = events.filter(&events.column("kind")?.str()?.equal(kind))?;
    let keyed = |group: DataFrame| {
        let first = |name| Ok::<_, PolarsError>(group.column(name)?.get(0)?.str_value().into_owned());
        Ok(((first("task")?, first(by)?), group))
    };
    if events.height() == 0 {
        return Ok(Vec::new());
    }
    events.partition_by(["task", by], true)?.into_iter().map(keyed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_difference_is_a_finding() {
        let totals = |world: &str, best, calls, usd| Totals {
            bests: [(("t".into(), world.into()), best)].into(),
            ledger: [(("t".into(), "1".into()), (calls, usd))].into(),
        };
        let findings = |other: Totals| {
            let mut report = Report::default();
            totals("w", Some(1.0), 3, 0.3).compare(&other, &mut report);
            report.findings()
        };
        assert_eq!(findings(totals("w", Some(1.0), 3, 0.1 + 0.2)), 0);
        assert_eq!(findings(totals("w", None, 3, 0.3)), 1);
        assert_eq!(findings(totals("v", Some(1.0), 3, 0.3)), 2);
        assert_eq!(findings(totals("w", Some(1.0), 4, 0.3)), 1);
        assert_eq!(findings(totals("w", Some(1.0), 3, 0.31)), 1);
    }
}
