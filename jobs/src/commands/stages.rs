//! `run`, `deploy`, `learn`, `dream` and `select`.

use std::sync::Arc;

use dreamlog_pipeline::{Best, Driver, Ending, Log, RunOptions, Setup, Stage, Task, Until, choose};
use dreamlog_schemas::event::Selection;
use dreamlog_schemas::{Result, Seed};
use serde_json::json;

use super::model::print_models;
use super::rows::print_query;
use crate::args::{Common, GivenPolicy};
use crate::messages::{note, note_with, score_text};
use crate::progress::Meter;
use crate::shipped;
use crate::signals::interrupt_on_signals;

pub async fn run(
    common: &Common,
    until: Until,
    seed: Option<u64>,
    policy: &GivenPolicy,
    key: Option<String>,
) -> Result<()> {
    let (driver, mut setup) = online(common, seed, policy, key).await?;
    let ending = driver.run(&mut setup, until).await;
    setup.close().await;
    explain(&driver, Stage::Deploy, ending?).await?;
    let table = match driver.task.learns() {
        true => include_str!("../../tables/learning.sql"),
        false => include_str!("../../tables/laps.sql"),
    };
    print_query(common, &driver.log, table, &[&driver.task.name]).await
}

pub async fn deploy(
    common: &Common,
    seed: Option<u64>,
    policy: &GivenPolicy,
    key: Option<String>,
) -> Result<()> {
    let (driver, mut setup) = online(common, seed, policy, key).await?;
    let ending = driver.deploy(&mut setup).await;
    setup.close().await;
    explain(&driver, Stage::Deploy, ending?).await
}

pub async fn learn(common: &Common, seed: Option<u64>, distil: bool) -> Result<()> {
    let (driver, mut setup) = online(common, seed, &GivenPolicy::default(), None).await?;
    let ending = driver.learn(&mut setup, distil).await;
    setup.close().await;
    explain(&driver, Stage::Learn, ending?).await?;
    print_models(common, &driver.log, &driver.task.name).await
}

/// `dream` or `select`.
pub async fn one(common: &Common, stage: Stage, seed: Option<u64>, policy: &GivenPolicy) -> Result<()> {
    let log = common.log().await?;
    let task = common.logged_task(&log).await?;
    let driver = driver(common, Some(log), task, seed, policy).await?;
    driver.claim_for(stage).await?;
    if stage == Stage::Select {
        return explain(&driver, stage, driver.select().await?).await;
    }
    explain(&driver, stage, driver.dream().await?).await?;
    print_query(common, &driver.log, include_str!("../../tables/dream.sql"), &[&driver.task.name]).await?;
    // The race's table does not show it: its leader has still to beat the incumbent on fresh worlds.
    if let Some(Selection { policy, reason, .. }) = driver.state().await?.latest_dream.as_ref().map(choose) {
        note(&format!("the winner is {policy}, {reason}"));
        note("means compare only where `worlds` is the same; `dreamlog report` tells more");
    }
    Ok(())
}

/// Says why less was done than was asked for.
async fn explain(driver: &Driver, stage: Stage, ending: Ending) -> Result<()> {
    let state = driver.state().await?;
    match ending {
        Ending::Done => {}
        Ending::NothingToDo => note(&format!(
            "nothing to {}: the next stage is `dreamlog {}`",
            stage.name(),
            state.next_stage().name()
        )),
        Ending::Capped(reason) => {
            let text = format!("stopped: {reason}. With a higher limit, the same command goes on");
            note_with(&text, json!({"event": "stopped", "task": driver.task.name, "reason": reason}));
            if let Some(best) = Best::all(driver.log.catalog(), &driver.task.name).await?.first() {
                note(&format!(
                    "the best so far is {}; `dreamlog best --out PATH` saves it",
                    score_text(state.shown(best.score))
                ));
            }
        }
    }
    Ok(())
}

async fn online(
    common: &Common,
    seed: Option<u64>,
    policy: &GivenPolicy,
    key: Option<String>,
) -> Result<(Driver, Setup)> {
    let log = common.log_if_any().await?;
    let task = common.runnable_task(log.as_deref()).await?;
    task.notes.iter().for_each(|text| note(text));
    let setup = Setup::new(&task, shipped::behind(&task)?, common.threads())?;
    if setup.lacks_a_description() {
        note("the agent will not be told what the program is for: set task.description");
    }
    if let Some(log) = &log {
        mention_other_tasks(log, &task).await?;
    }
    let mut driver = driver(common, log, task, seed, policy).await?;
    driver.options.key = key;
    Ok((driver, setup))
}

/// A folder's task is named after it, so history under another name is easily left behind.
async fn mention_other_tasks(log: &Log, task: &Task) -> Result<()> {
    let (Some(folder), others) = (&task.folder, log.catalog().tasks().await?) else { return Ok(()) };
    if others.is_empty() || others.contains(&task.name) {
        return Ok(());
    }
    let imported = "SELECT task FROM tasks WHERE seed IS NULL AND folder IS NULL ORDER BY task LIMIT 1";
    let advice = match log.catalog().names(imported, &[]).await?.pop() {
        Some(other) => {
            format!("To carry on from the runs in `{other}`, import them with --task {}", folder.display())
        }
        None => {
            format!("A task is named after its folder, and the store has others, such as `{}`", others[0])
        }
    };
    note(&format!("task `{}` starts with no history. {advice}", task.name));
    Ok(())
}

/// The store is made last, so that a wrong command leaves none behind.
async fn driver(
    common: &Common,
    log: Option<Arc<Log>>,
    task: Task,
    seed: Option<u64>,
    given: &GivenPolicy,
) -> Result<Driver> {
    let options = RunOptions::of(log.as_deref(), &task, given.policy.as_deref(), given.fixed).await?;
    let options = RunOptions { seed: seed.map(Seed), interrupt: interrupt_on_signals()?, ..options };
    let meter = Meter::of_task(&task.name);
    Ok(Driver {
        log: common.log_to_write(log).await?,
        task,
        options,
        progress: Arc::new(move |progress| meter.show(progress)),
    })
}
