//! `run`, `deploy`, `learn`, `dream` and `select`.

use std::sync::Arc;

use dreamlog_pipeline::explore::as_explored;
use dreamlog_pipeline::{
    Best, Driver, Ending, Interrupt, Log, RunOptions, Setup, Stage, Task, TaskState, Until, choose,
};
use dreamlog_queries::Candidate;
use dreamlog_schemas::event::Selection;
use dreamlog_schemas::{Body, Error, Result, Seed};
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::model::print_models;
use super::reading::print_query;
use crate::args::{Common, GivenPolicy};
use crate::messages::{note, note_with, score_text};
use crate::progress::Meter;
use crate::{shipped, workspace};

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
    name_the_winner(&driver.log, &driver.task.name).await
}

/// The race's table does not show it: its leader has still to beat the incumbent on fresh worlds.
async fn name_the_winner(log: &Log, task: &str) -> Result<()> {
    let latest = r#"task = $1 AND kind = 'dream'
        AND "commit" = (SELECT max("commit") FROM events WHERE task = $1 AND kind = 'dream')"#;
    if let Some(Body::Dream(dream)) =
        log.catalog().events(latest, &[task]).await?.pop().map(|event| event.body)
    {
        let Selection { policy, reason, .. } = choose(&dream);
        note(&format!("the winner is {policy}, {reason}"));
        note(
            "means are of replayed worlds, and compare only where `worlds` is the same; `dreamlog report` tells more",
        );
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

/// The task that the command names, with all that a portfolio would give it.
pub async fn runnable(common: &Common, log: Option<&Log>) -> Result<Task> {
    let task = as_explored(log, common.task(log).await?, &common.set, shipped::completed).await?;
    let is_only_a_name = task.folder.is_none() && task.settings.builtin.is_none();
    let Some(log) = log.filter(|_| is_only_a_name && !shipped::names().any(|name| name == task.name)) else {
        return Ok(task);
    };
    let name = &task.name;
    match TaskState::load(log.catalog(), name).await?.definition.map(|logged| logged.folder) {
        Some(Some(folder)) => Err(Error::usage(format!(
            "task `{name}` was in {folder}, and is not there now"
        ))
        .hint(format!(
            "the store has no copy of its evaluator: give --task the path of its folder, still named `{name}`"
        ))),
        Some(None) => {
            Err(Error::usage(format!("the store has the history of task `{name}`, but no evaluator for it"))
                .hint(format!("give --task the path of a task's folder that is named `{name}`")))
        }
        None => Ok(task),
    }
}

async fn online(
    common: &Common,
    seed: Option<u64>,
    policy: &GivenPolicy,
    key: Option<String>,
) -> Result<(Driver, Setup)> {
    let log = common.log_if_any().await?;
    let task = runnable(common, log.as_deref()).await?;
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

/// Ctrl-C or SIGTERM asks the run to stop. A second one ends the process, which loses no more than a crash.
pub fn interrupt_on_signals() -> Result<Interrupt> {
    let listen =
        |kind| signal(kind).map_err(|cause| Error::failed(format!("cannot listen for signals: {cause}")));
    let (mut keyboard, mut scheduler, interrupt) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?, Interrupt::default());
    let asked = interrupt.clone();
    tokio::spawn(async move {
        for _ in 0..2 {
            tokio::select! {
                _ = keyboard.recv() => asked.trigger(),
                _ = scheduler.recv() => asked.trigger(),
            }
        }
        std::process::exit(1);
    });
    Ok(interrupt)
}

/// The store is made last, so that a wrong command leaves none behind.
async fn driver(
    common: &Common,
    log: Option<Arc<Log>>,
    task: Task,
    seed: Option<u64>,
    given: &GivenPolicy,
) -> Result<Driver> {
    let options = options(log.as_deref(), &task, given, interrupt_on_signals()?).await?;
    let (options, meter) = (RunOptions { seed: seed.map(Seed), ..options }, Meter::of_task(&task.name));
    Ok(Driver {
        log: common.log_to_write(log).await?,
        task,
        options,
        progress: Arc::new(move |progress| meter.show(progress)),
    })
}

/// Those that the command line and the settings of `task` give, with no seed and no key.
pub async fn options(
    log: Option<&Log>,
    task: &Task,
    given: &GivenPolicy,
    interrupt: Interrupt,
) -> Result<RunOptions> {
    // A file that the settings name is in the task's folder.
    let set = task.settings.policy.as_ref().map(|name| {
        let file = task.folder.as_ref().map(|folder| folder.join(name)).filter(|file| file.is_file());
        file.map_or(name.clone(), |file| file.display().to_string())
    });
    let policy = match given.policy.as_ref().or(set.as_ref()) {
        Some(name) => Some(Candidate::with_defaults(&workspace::policy(log, task, name).await?)),
        None => None,
    };
    Ok(RunOptions { seed: None, policy, fixed: given.fixed || task.settings.fixed, key: None, interrupt })
}
