//! The three stages of a lap, and the loop that runs them.

mod attempt;
mod deploy;
mod dream;
mod race;
mod revisions;
mod search;
mod select;
mod state;

use std::sync::Arc;

use dreamlog_queries::Candidate;
use dreamlog_runner::Problem;
use dreamlog_schemas::{Body, Event, Result, Seed};

pub use self::state::{Stage, TaskState};
use crate::{Log, Task};

/// News of a running stage. Scores are as the task's users know them.
#[derive(Debug, Clone, Copy)]
#[expect(missing_docs, reason = "the fields are named like the views' columns")]
pub enum Progress<'a> {
    /// A lap's deploy stage begins, or goes on from an earlier process.
    Deploying { lap: u32, policy: &'a str, budget: u32, resumed: bool },
    /// One more attempt has an outcome.
    Attempted { probes: u32, best: Option<f64> },
    /// The lap's world is complete.
    Deployed { lap: u32, probes: u32, rounds: u32, best: Option<f64> },
    /// A dream has this many candidates left, after this many episodes.
    Racing { candidates: usize, episodes: usize },
    /// A dream is over.
    Dreamt { lap: u32, candidates: usize, worlds: usize, episodes: usize },
    /// The next policy is chosen.
    Selected { lap: u32, policy: &'a str, reason: &'a str },
}

/// How a run differs from its task's settings.
#[derive(Debug, Clone, Default)]
pub struct RunOptions {
    /// The seed of the stages that have yet to begin. Without one, the task's last seed goes on, or 0.
    pub seed: Option<Seed>,
    /// The policy for the next lap that begins. Unless `fixed`, naming the same one again changes nothing,
    /// so that a resumed run keeps what its dreams have found.
    pub policy: Option<Candidate>,
    /// Never dream, and keep the policy.
    pub fixed: bool,
}

/// When a run stops.
#[derive(Debug, Clone, Copy)]
pub enum Until {
    /// When the task has this many finished laps.
    Laps(u32),
    /// When one more lap has finished.
    Next,
}

/// Runs one task's stages. Each returns whether there was anything for it to do.
pub struct Driver {
    /// Where it reads and records.
    pub log: Arc<Log>,
    /// What it works on.
    pub task: Task,
    /// How.
    pub options: RunOptions,
    /// Who is told.
    pub progress: Box<dyn Fn(Progress) + Send + Sync>,
}

impl Driver {
    /// Runs stages until the goal is met. Called again after a crash, it repeats nothing that the log holds.
    pub async fn run(&self, problem: &Problem, until: Until) -> Result<()> {
        let laps = match until {
            Until::Laps(laps) => laps,
            Until::Next => self.state().await?.finished_laps + 1,
        };
        loop {
            let state = self.state().await?;
            match state.next_stage() {
                _ if state.finished_laps >= laps => return Ok(()),
                Stage::Deploy => self.deploy(problem).await?,
                _ if self.options.fixed && !state.lap_is_open() => self.deploy(problem).await?,
                Stage::Dream if !self.options.fixed => self.dream().await?,
                Stage::Dream | Stage::Select => self.select().await?,
            };
        }
    }

    /// Where the task stands.
    pub async fn state(&self) -> Result<TaskState> {
        TaskState::load(self.log.catalog(), &self.task.name).await
    }

    fn run_seed(&self, state: &TaskState) -> Seed {
        self.options.seed.unwrap_or(state.run_seed)
    }

    async fn record(&self, lap: u32, bodies: impl IntoIterator<Item = Body>) -> Result<()> {
        record(&self.log, &self.task.name, lap, bodies).await
    }
}

async fn record(log: &Log, task: &str, lap: u32, bodies: impl IntoIterator<Item = Body>) -> Result<()> {
    let events = bodies.into_iter().map(|body| Event { task: task.into(), lap: Some(lap), body }).collect();
    log.append(events).await
}
