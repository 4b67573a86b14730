//! `explore`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use dreamlog_pipeline::explore::{Exploration, Explored, Fact, Host, PortfolioFolder};
use dreamlog_pipeline::{Driver, Interrupt, Log, Progress, RunOptions, Setup, Store, StoreOptions, Task};
use dreamlog_schemas::event::{Access, Finding, Origin, Validity};
use dreamlog_schemas::{Error, Result, Seed};
use serde_json::json;

use super::rows::print_query;
use crate::args::{Common, GivenPolicy, parse_key};
use crate::messages::{note, note_with, score_text, warn};
use crate::progress::Meter;
use crate::shipped;
use crate::signals::interrupt_on_signals;

#[derive(Args)]
pub struct ExploreArgs {
    /// A folder whose subfolders are tasks
    pub folder: PathBuf,
    /// Stop when the portfolio has had N laps
    #[arg(long, value_name = "N")]
    laps: Option<u32>,
    /// Stop when it has made N calls
    #[arg(long, value_name = "N")]
    calls: Option<u32>,
    /// Stop before it has spent more than D dollars
    #[arg(long, value_name = "D")]
    usd: Option<f64>,
    /// Stop after H hours of this run
    #[arg(long, value_name = "H")]
    hours: Option<f64>,
    /// Count laps, calls and dollars from the first run with this key, such as a date
    #[arg(long, value_parser = parse_key)]
    key: Option<String>,
    /// The same seed gives the same choices and laps [default: the portfolio's last seed, or 0]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    #[command(flatten)]
    policy: GivenPolicy,
}

impl ExploreArgs {
    fn limits(&self) -> impl Iterator<Item = String> {
        let limits = [
            self.laps.map(|laps| format!("limits.laps={laps}")),
            self.calls.map(|calls| format!("limits.calls={calls}")),
            self.usd.map(|usd| format!("limits.usd={usd:?}")),
            self.hours.map(|hours| format!("limits.seconds={:?}", hours * 3600.0)),
        ];
        limits.into_iter().flatten()
    }
}

struct Program<'a> {
    threads: usize,
    policy: &'a GivenPolicy,
    interrupt: Interrupt,
}

pub async fn explore(common: &Common, args: ExploreArgs) -> Result<()> {
    if common.task.is_some() {
        return Err(
            Error::usage("`explore` chooses its own tasks").hint("leave out --task, or use `dreamlog run`")
        );
    }
    let interrupt = interrupt_on_signals()?;
    let host = Program { threads: common.threads(), policy: &args.policy, interrupt: interrupt.clone() };
    let overrides: Vec<_> = common.set.iter().cloned().chain(args.limits()).collect();
    let folder = PortfolioFolder::read(&args.folder, &overrides, &host)?;
    let store = Store::at(&common.store, &StoreOptions::read(&args.folder, &common.set)?)?;
    let log = common.log_to_write(Some(common.open(store).await?)).await?;
    let (seed, key) = (args.seed.map(Seed), args.key.clone());
    let explored =
        Exploration { log: log.clone(), folder: &folder, seed, key, interrupt, host: &host }.run().await?;
    summarise(&explored);
    print_query(common, &log, include_str!("../../tables/explored.sql"), &[&folder.name]).await?;
    match explored.all_failed {
        true => Err(Error::failed("every task that was tried has failed")
            .hint("mend them as the warnings say; the same command then tries them again")),
        false => Ok(()),
    }
}

fn summarise(Explored { portfolio, reason, spent: (laps, calls, usd), .. }: &Explored) {
    let count = |access| portfolio.entries().iter().filter(|entry| entry.access == access).count();
    let (validated, families) = (portfolio.repertoire().count(), portfolio.families().len());
    let (scope, locked, aside, depth) =
        (portfolio.scope(), count(Access::Locked), count(Access::Aside), portfolio.depth());
    let tasks = scope + locked + aside;
    note_with(
        &format!(
            "stopped: {reason}\n\
             spent: laps {laps}, calls {calls}, ${usd:.2}\n\
             tasks: {tasks}, of which {scope} within reach, {locked} locked and {aside} set aside\n\
             repertoire: {validated} validated, families {families}, depth {depth}"
        ),
        json!({
            "event": "explored", "reason": reason, "laps": laps, "calls": calls, "usd": usd, "tasks": tasks,
            "reachable": scope, "locked": locked, "aside": aside, "validated": validated, "depth": depth,
        }),
    );
}

impl Host for Program<'_> {
    fn completed(&self, task: Task) -> Result<Task> {
        task.notes.iter().for_each(|text| note(&format!("{}: {text}", task.name)));
        shipped::completed(task)
    }

    fn minimizes(&self, task: &Task) -> Result<bool> {
        Ok(shipped::behind(task)?.is_some_and(|shipped| shipped.minimize))
    }

    fn ships(&self, name: &str) -> bool {
        shipped::names().any(|shipped| shipped == name)
    }

    async fn equip(&self, log: &Arc<Log>, task: Task) -> Result<(Driver, Setup)> {
        let setup = Setup::new(&task, shipped::behind(&task)?, self.threads)?;
        let options =
            RunOptions::of(Some(log), &task, self.policy.policy.as_deref(), self.policy.fixed).await?;
        let (options, meter) =
            (RunOptions { interrupt: self.interrupt.clone(), ..options }, Meter::of_task(&task.name));
        // A night has hundreds of laps, so only what is news is told.
        let progress = move |progress: Progress| match progress {
            Progress::Quoted { .. }
            | Progress::AlreadyMade { .. }
            | Progress::Deploying { resumed: false, .. }
            | Progress::Dreamt { .. }
            | Progress::Selected { switched: false, .. } => {}
            progress => meter.show(progress),
        };
        Ok((Driver { log: log.clone(), task, options, progress: Arc::new(progress) }, setup))
    }

    fn tell(&self, fact: &Fact, minimize: bool) {
        let line =
            |event: &str, task: &str, text: String| note_with(&text, json!({"event": event, "task": task}));
        match fact {
            Fact::Choice(choice) => {
                let how = if choice.explored {
                    "at random".into()
                } else {
                    format!("priority {:.2}", choice.priority)
                };
                let text =
                    format!("step {}: {} ({how}, among {})", choice.step, choice.subject, choice.candidates);
                line("chosen", &choice.subject, text);
            }
            // A result that has only just reached its goal is about to be tried.
            Fact::Finding(Finding {
                status: Validity::Tentative, score: Some(_), evaluations: 0, ..
            }) => {}
            Fact::Finding(Finding { result, subject, status, score, reason, .. }) => {
                let shown = score.map(|score| if minimize { 0.0 - score } else { score });
                let score = shown.map(|score| format!(" at {}", score_text(score))).unwrap_or_default();
                let status = format!("{status:?}").to_lowercase();
                line(&status, subject, format!("{subject}: result {result} is {status}{score}: {reason}"));
            }
            Fact::Opening(task) if task.origin != Origin::Declared => {
                let origin = format!("{:?}", task.origin).to_lowercase();
                line(&origin, &task.subject, format!("{}: a new task, {origin}", task.subject));
            }
            Fact::Reach(reach) if reach.status == Access::Aside => warn(&Error::failed(format!(
                "{} is set aside for this run: {}",
                reach.subject,
                reach.reason.as_deref().unwrap_or_default()
            ))),
            Fact::Reach(reach) if reach.status == Access::Reachable && reach.depth > 0 => {
                line(
                    "reached",
                    &reach.subject,
                    format!("{}: within reach, at depth {}", reach.subject, reach.depth),
                );
            }
            Fact::Refusal(refusal) => {
                line(
                    "refused",
                    &refusal.subject,
                    format!("{}: dropped a new task: {}", refusal.subject, refusal.reason),
                );
            }
            _ => {}
        }
    }

    fn tell_of_a_wait(&self, wait: Duration) {
        if wait.as_secs() > 0 {
            note(&format!("waiting {} s for an outcome", wait.as_secs()));
        }
    }
}
