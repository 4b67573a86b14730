//! `replay`.

use std::sync::Arc;

use dreamlog_pipeline::find_policy;
use dreamlog_queries::{Beyond, Detail, Replay, ReplayOptions, Which};
use dreamlog_schemas::{LimitOverrides, Result, Seed};
use serde_json::Value;

use crate::activity;
use crate::args::{self, Common, ReplayArgs};
use crate::messages::{note, report};

/// More failed candidates than this are only counted.
const FAILURES_SHOWN: usize = 5;

pub async fn replay(common: &Common, args: ReplayArgs) -> Result<()> {
    let log = common.log().await?;
    let task = common.logged_task(&log).await?;
    let mut policies = Vec::new();
    for name in &args.policies {
        policies.push(find_policy(Some(&log), &task, name).await?);
    }
    let limits = LimitOverrides { workers: args.workers, budget: args.budget, max_rounds: args.max_rounds };
    let beyond = match args.beyond {
        args::Beyond::Fail => Beyond::Fail,
        args::Beyond::Hide => Beyond::Hide,
        args::Beyond::Borrow => Beyond::Borrow,
    };
    let one_episode = args.trace && !args.episodes;
    let options = ReplayOptions {
        params: args.param,
        limits: limits.or(task.settings.limits),
        beyond,
        seed: args.seed.map(Seed),
        worlds: args.world.map_or(if one_episode { Which::Latest } else { Which::All }, Which::Named),
    };
    activity::show("replaying");
    let replay = Arc::new(Replay::of_task(log.catalog(), &task.name, &policies, &options).await?);

    let show = |done: usize| {
        let total = replay.candidates.len();
        let text = format!("replayed {done} of {total} candidates");
        activity::show_with(text, Some((done as u64, total as u64)), Value::Null);
    };
    let failures = if args.episodes || args.trace {
        let detail = if args.trace { Detail::Attempts } else { Detail::Episodes };
        let mut printer = common.format.printer(detail.schema())?;
        let failures = replay.rows(detail, |batch| printer.write(&batch)).await?;
        printer.finish().map(|()| failures)?
    } else {
        let (means, failures) = replay.means(show).await?;
        if means.num_rows() > 0 {
            common.format.print(means.schema(), &[means])?;
        }
        failures
    };

    if failures.len() > FAILURES_SHOWN {
        note(&format!(
            "{} of {} candidates failed; these are the first:",
            failures.len(),
            replay.candidates.len()
        ));
    }
    let with_params = |(place, error): (usize, dreamlog_schemas::Error)| match &replay.candidates[place] {
        candidate if candidate.params().is_empty() => error,
        candidate => {
            dreamlog_schemas::Error { message: format!("{error}, with {}", candidate.params_json()), ..error }
        }
    };
    let mut errors: Vec<_> = failures.into_iter().take(FAILURES_SHOWN).map(with_params).collect();
    let last = errors.pop();
    errors.iter().for_each(report);
    last.map_or(Ok(()), Err)
}
