//! Evaluations on other machines. The driver puts a task's [`Kit`] and a program in the store and has a launcher
//! start `dreamlog job`, which evaluates as the driver would have, and leaves a [`Receipt`] there.
//!
//! Where and when a job runs is the launcher's business. Ours is that a job which did not run to its end never
//! becomes a score.

mod command;
mod kit;
mod luggage;
mod slurm;

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use dreamlog_schemas::event::{Details, Job};
use dreamlog_schemas::{Error, Outcome, Result};
use serde::{Deserialize, Serialize};

pub(crate) use self::command::PULSE;
pub use self::kit::Kit;
pub(crate) use self::kit::Manifest;
pub(crate) use self::luggage::Luggage;
use crate::Log;
use crate::settings::LauncherSettings;

/// What a job leaves in the store.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Receipt {
    /// The outcome is as the task's users know it.
    Evaluated { host: String, outcome: Outcome, details: Details, seconds: f64 },
    /// The evaluator itself could not work there.
    Unable { host: String, error: String, hint: Option<String> },
}

/// How a job ended, for the case that it left no receipt.
#[derive(Debug)]
pub(crate) enum End {
    /// Through no fault of its own, so another try may do well.
    Lost(String),
    /// In a way that will most likely repeat.
    Failed(Error),
    /// The cluster killed it for its memory, which the seed did not need.
    OutOfMemory,
}

/// Why a job was not taken, or a question about jobs not answered.
#[derive(Clone)]
pub(crate) struct Refusal {
    pub error: Error,
    /// Whether waiting may help. The job may then have been taken after all.
    pub may_pass: bool,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, may_pass: false }
    }
}

/// Starts jobs, and follows them, those of an earlier driver too.
#[async_trait]
pub(crate) trait Launcher: Send + Sync {
    /// Its `executor.kind`.
    fn kind(&self) -> &'static str;

    /// Has `words` run as the job `name`, and returns its id.
    async fn submit(&self, name: &str, words: &[String]) -> Result<String, Refusal>;

    /// The id of the job `name`, if it was taken.
    async fn find(&self, name: &str) -> Result<Option<String>>;

    /// Waits for the end of `job`, and tells of why it has yet to start, if that takes long.
    async fn follow(&self, job: &Job, tell: &(dyn Fn(&str) + Sync)) -> Result<End>;
}

/// Ends `job` as far as that can be done from here, whatever the settings are now.
pub(crate) async fn cancel(job: &Job) {
    if job.executor == slurm::KIND { slurm::cancel(job).await } else { command::cancel(job) }
}

/// The launcher that `kit` names.
pub(crate) fn launcher(kit: &Kit, log: &Arc<Log>) -> Box<dyn Launcher> {
    let (environment, patience) = (kit.environment(), kit.executor.patience);
    match kit.executor.launcher.clone() {
        LauncherSettings::Slurm { options, setup } => {
            Box::new(slurm::Slurm::new(options, setup, environment, patience))
        }
        LauncherSettings::Command(line) => {
            Box::new(command::Wrapper::new(line, kit.base().into(), log.clone(), environment, patience))
        }
    }
}

/// A launcher's variables, which its jobs may inherit.
type Environment = Vec<(OsString, OsString)>;

/// How long to wait before asking again after a job of this `age`: a small share of its time, within bounds that
/// spare a controller or a bucket.
fn interval(age: Duration, least: Duration) -> Duration {
    (age / 10).clamp(least, Duration::from_secs(10))
}

/// A job that has waited this long to start is worth a word.
const LONG_WAIT: Duration = Duration::from_secs(20);

pub(crate) fn host_name() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname").map_or("unknown".into(), |name| name.trim().into())
}
