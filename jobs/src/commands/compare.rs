//! `compare`.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use clap::{Args, value_parser};
use dreamlog_pipeline::compare::{Arm, Comparison, LapMeans, Row};
use dreamlog_pipeline::{Log, Setup, Source, Task, find_policy};
use dreamlog_queries::{Candidate, library};
use dreamlog_schemas::{Error, Limits, Result};
use serde_json::Value;

use super::rows::{counts, floats, print_columns, texts};
use crate::args::Common;
use crate::messages::note;
use crate::output::Format;
use crate::signals::interrupt_on_signals;
use crate::{activity, shipped};

const BASELINE: &str = "fixed";
/// The fewest and the most, unless a number is given.
const DRAWS: (u32, u32) = (200, 1_000);

#[derive(Args)]
pub struct CompareArgs {
    /// What to measure against `fixed`: dreaming, paper, thrift, best_shape, or a policy's file or name
    #[arg(
        long,
        value_name = "ARM,ARM…",
        value_delimiter = ',',
        default_value = "dreaming,paper",
        alias = "arm"
    )]
    arms: Vec<String>,
    /// Runs of each arm
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(1..=1_000))]
    seeds: u32,
    /// The seed of the first run; the others count on from it
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u32,
    /// Laps of a run
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..=1_000))]
    laps: u32,
    /// Fresh draws to deploy each run's policies on again [default: seeds × laps, from 200 to 1,000, if attempts are free]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=100_000))]
    draws: Option<u32>,
    /// Print best against calls, lap by lap, in place of the savings. A table shows both
    #[arg(long)]
    curves: bool,
    /// Record the runs in the store, as is always done when calls are paid for
    #[arg(long)]
    keep: bool,
}

pub async fn compare(common: &Common, args: CompareArgs) -> Result<()> {
    let log = common.log_if_any().await?;
    let task = common.runnable_task(log.as_deref()).await?;
    let arms = arms(&args.arms, log.as_deref(), &task).await?;
    let mut setup = Setup::new(&task, shipped::behind(&task)?, common.threads())?;
    let keeps = args.keep || Comparison::pays(&task);
    let log = if keeps { Some(common.log_to_write(log).await?) } else { log };
    let problem = setup.problem(log.as_ref().and_then(|log| log.store().folder()))?;
    if Comparison::pays(&task) {
        let attempts = u64::from(args.seeds * args.laps)
            * u64::from(task.settings.limits.over(Limits::default())?.budget);
        note(&format!(
            "each of {} arms makes up to {attempts} attempts, as tasks named `{}~ARM~SEED`; they share limits.* equally",
            arms.len(),
            task.name
        ));
    }
    let enough = if Comparison::can_redeploy(&task, &problem) {
        (args.seeds * args.laps).clamp(DRAWS.0, DRAWS.1)
    } else {
        0
    };
    let draws = args.draws.unwrap_or(enough);
    if (1..args.laps).contains(&draws) {
        return Err(
            Error::usage(format!("{} laps need as many draws", args.laps)).hint("raise --draws, or give 0")
        );
    }
    let progress = |what: &str, done, total| {
        let text = format!("{done} of {total} {what}");
        if done == total {
            note(&text);
        }
        activity::show_with(text, Some((done as u64, total as u64)), Value::Null);
    };
    let comparison = Comparison {
        task,
        problem,
        arms,
        seeds: (u64::from(args.seed)..).take(args.seeds as usize).collect(),
        laps: args.laps,
        draws,
        log: log.filter(|_| keeps),
        options: common.log_options(),
        interrupt: interrupt_on_signals()?,
        progress: Arc::new(progress),
    };
    let rows = comparison.run().await;
    setup.close().await;
    let rows = rows?;
    let tables = [
        (args.curves || common.format == Format::Table).then(|| curves(&rows)),
        (!args.curves).then(|| savings(&rows)),
    ];
    tables.into_iter().flatten().try_for_each(|columns| print_columns(common, columns))
}

async fn arms(names: &[String], log: Option<&Log>, task: &Task) -> Result<Vec<(String, Arm)>> {
    let mut arms = vec![(BASELINE.to_owned(), Arm::Fixed(Candidate::with_defaults(&library::first()?)))];
    for name in names.iter().map(|name| name.trim()) {
        let arm = match name.replace('-', "_").as_str() {
            _ if arms.iter().any(|(known, _)| known == name) => continue,
            "dreaming" => Arm::Dreaming,
            "paper" => Arm::Aiming { objective: "paper", recorded: true },
            "thrift" => Arm::Aiming { objective: "thrift", recorded: false },
            "best_shape" => Arm::BestShape,
            _ => Arm::Fixed(Candidate::with_defaults(&find_policy(log, task, name).await.map_err(
                |error| {
                    let hint = error.hint.iter().map(|hint| format!("{hint}; ")).collect::<String>();
                    error.hint(hint + "an arm may also be dreaming, fixed, paper, thrift or best_shape")
                },
            )?)),
        };
        arms.push((name.into(), arm));
    }
    Ok(arms)
}

type Columns = Vec<(&'static str, ArrayRef)>;

/// Rounded to so many significant `digits`.
fn figures(digits: usize, values: impl Iterator<Item = Option<f64>>) -> ArrayRef {
    let rounded = |value: f64| {
        format!("{value:.0$e}", digits - 1).parse::<f64>().ok().filter(|value| value.is_finite())
    };
    floats(values.map(|value| value.and_then(rounded)))
}

fn means(laps: &[LapMeans]) -> Columns {
    vec![
        ("best", figures(10, laps.iter().map(|lap| Some(lap.best)))),
        ("calls", figures(10, laps.iter().map(|lap| Some((lap.calls * 10.0).round() / 10.0)))),
        ("rounds", figures(10, laps.iter().map(|lap| Some((lap.rounds * 10.0).round() / 10.0)))),
    ]
}

fn curves(rows: &[Row]) -> Columns {
    let arms = texts(rows.iter().flat_map(|row| vec![Some(&row.arm); row.laps.len()]));
    let laps = counts(rows.iter().flat_map(|row| 1..=row.laps.len() as i64));
    let all: Vec<_> = rows.iter().flat_map(|row| row.laps.clone()).collect();
    [vec![("arm", arms), ("lap", laps)], means(&all)].concat()
}

fn savings(rows: &[Row]) -> Columns {
    let arms = texts(rows.iter().map(|row| Some(&row.arm)));
    let ends: Vec<_> = rows.iter().filter_map(|row| row.laps.last().copied()).collect();
    let matched = |axis: usize| -> ArrayRef {
        Arc::new(Int64Array::from_iter(
            rows.iter().map(|row| row.matched.map(|spent| i64::from(spent[axis]))),
        ))
    };
    let figure = |part: fn(&Row) -> Option<f64>| figures(3, rows.iter().map(part));
    let against_the_first = vec![
        ("calls_to_match", matched(0)),
        ("rounds_to_match", matched(1)),
        ("saving", figure(|row| row.saving)),
        ("saving_low", figure(|row| row.interval[0])),
        ("saving_high", figure(|row| row.interval[1])),
        ("p", figure(|row| row.p)),
        ("worse", figure(|row| row.worse)),
    ];
    [vec![("arm", arms)], means(&ends), against_the_first].concat()
}
