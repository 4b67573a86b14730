//! `run`, `deploy`, `dream` and `select`.

use std::sync::Arc;

use dreamlog_pipeline::{Driver, Log, RunOptions, Stage, Task, Until};
use dreamlog_queries::Candidate;
use dreamlog_runner::Problem;
use dreamlog_schemas::{Result, Seed};

use super::reading::print_query;
use crate::args::{Common, GivenPolicy};
use crate::output::note;
use crate::progress::Meter;
use crate::{shipped, workspace};

pub async fn run(common: &Common, until: Until, seed: Option<u64>, policy: &GivenPolicy) -> Result<()> {
    let (driver, problem) = online(common, seed, policy).await?;
    driver.run(&problem, until).await?;
    print_query(common, &driver.log, include_str!("../../tables/laps.sql"), &[&driver.task.name]).await
}

pub async fn one(common: &Common, stage: Stage, seed: Option<u64>, policy: &GivenPolicy) -> Result<()> {
    let (driver, worked) = if stage == Stage::Deploy {
        let (driver, problem) = online(common, seed, policy).await?;
        let worked = driver.deploy(&problem).await?;
        (driver, worked)
    } else {
        let log = common.log().await?;
        let task = common.task(Some(&log)).await?;
        let driver = driver(common, Some(log), task, seed, policy).await?;
        let worked = if stage == Stage::Dream { driver.dream().await? } else { driver.select().await? };
        (driver, worked)
    };
    if !worked {
        let next = driver.state().await?.next_stage().name();
        note(&format!("nothing to {}: the next stage is `dreamlog {next}`", stage.name()));
    }
    match stage {
        Stage::Dream => {
            print_query(common, &driver.log, include_str!("../../tables/dream.sql"), &[&driver.task.name])
                .await
        }
        _ => Ok(()),
    }
}

async fn online(common: &Common, seed: Option<u64>, policy: &GivenPolicy) -> Result<(Driver, Problem)> {
    let log = common.log_if_any().await?;
    let task = common.task(log.as_deref()).await?;
    let problem = shipped::problem(&task)?;
    Ok((driver(common, log, task, seed, policy).await?, problem))
}

/// The store is made last, so that a wrong command leaves none behind.
async fn driver(
    common: &Common,
    log: Option<Arc<Log>>,
    task: Task,
    seed: Option<u64>,
    given: &GivenPolicy,
) -> Result<Driver> {
    let policy = match &given.policy {
        Some(name) => Some(Candidate::with_defaults(&workspace::policy(log.as_deref(), &task, name).await?)),
        None => None,
    };
    let (options, meter) = (RunOptions { seed: seed.map(Seed), policy, fixed: given.fixed }, Meter::new());
    Ok(Driver {
        log: common.log_to_write(log).await?,
        task,
        options,
        progress: Box::new(move |progress| meter.show(progress)),
    })
}
