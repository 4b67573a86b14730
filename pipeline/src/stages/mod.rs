//! The stages of a lap, and the loop that runs them.

mod allowance;
mod attempt;
mod begin;
mod between;
mod blame;
mod calling;
mod claim;
mod deploy;
mod dispatch;
mod dream;
mod halt;
mod learn;
mod ledger;
mod measure;
mod novelty;
mod options;
mod progress;
mod record;
mod recorder;
mod revisions;
mod rounds;
mod select;
mod side_by_side;
mod standing;
mod thinking;
mod versions;
mod writing;

use std::sync::Arc;

use dreamlog_schemas::{Limits, Result, Seed};

pub(crate) use self::begin::expect_a_score;
pub use self::dream::dream_again;
pub(crate) use self::halt::{Cap, Halt};
pub(crate) use self::measure::Bench;
pub use self::options::{RunOptions, find_policy};
pub use self::progress::Progress;
use self::recorder::Recorder;
pub(crate) use self::revisions::revision;
pub(crate) use self::rounds::Rounds;
pub use self::select::choose;
use crate::{Log, Source, Stage, Task, TaskState};

/// When a run stops.
#[derive(Debug, Clone, Copy)]
pub enum Until {
    /// When the task has this many finished laps.
    Laps(u32),
    /// When one more lap has finished. With a key, when that key's lap has.
    Next,
}

/// How a stage or a run ended, if not with an error.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    /// It did its work.
    Done,
    /// There was none.
    NothingToDo,
    /// One of `limits.*` stopped it, as this says. Raising the limit resumes it.
    Capped(String),
}

impl Ending {
    /// To a caller outside, a cap is no error.
    fn of(work: Result<Self, Halt>) -> Result<Self> {
        work.or_else(|halt| match halt {
            Halt::Capped(cap) => Ok(Self::Capped(cap.to_string())),
            Halt::Failed(error) => Err(error),
        })
    }
}

/// Runs one task's stages.
pub struct Driver {
    /// Where it reads and records.
    pub log: Arc<Log>,
    /// What it works on.
    pub task: Task,
    /// How.
    pub options: RunOptions,
    /// Who is told.
    pub progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl Driver {
    /// Runs stages until the goal is met. Called again after a crash, it repeats nothing that the log holds.
    pub async fn run(&self, source: &mut dyn Source, until: Until) -> Result<Ending> {
        Ending::of(self.run_stages(source, until).await.map(|()| Ending::Done))
    }

    /// As [`Self::run`], for a caller that has to know which cap stopped it.
    pub(crate) async fn run_stages(&self, source: &mut dyn Source, until: Until) -> Result<(), Halt> {
        let (mut state, mut is_first, mut quotes) = (self.state().await?, true, true);
        let next = state.finished_laps + 1;
        loop {
            let laps = match (until, &self.options.key) {
                (Until::Laps(laps), _) => laps,
                (Until::Next, None) => next,
                // An open lap of another key stays that key's.
                (Until::Next, Some(_)) => self.keyed_lap().await?.unwrap_or(state.lap + 1),
            };
            if state.finished_laps >= laps {
                let problem = source.problem(self.log.store().folder())?;
                if let parts @ [_, ..] = &self.edits(&state, &problem.fingerprint).await?.0[..] {
                    (self.progress)(Progress::Outdated { parts });
                }
                if is_first {
                    self.explain_idleness(&state).await?;
                }
                return self.learn_if_due(source, &state, matches!(until, Until::Laps(_))).await;
            }
            if is_first {
                // A task that cannot run should not stop a driver that can.
                source.problem(self.log.store().folder())?;
                self.check_learning(source, &state).await?;
                if self.claim(&state).await? {
                    state = self.state().await?;
                    continue;
                }
                self.appoint(&state).await?;
            }
            self.learn_if_due(source, &state, false).await?;
            let stage = if self.options.fixed && !state.lap_is_open() {
                Stage::Deploy
            } else {
                state.next_stage_of_search()
            };
            match stage {
                Stage::Deploy => {
                    self.deploy_quoting(source, std::mem::take(&mut quotes).then_some(laps)).await?
                }
                Stage::Dream if !self.options.fixed => self.dream().await?,
                _ => self.select().await?,
            };
            (state, is_first) = (self.state().await?, false);
        }
    }

    /// Says what becomes of the key and the policy of a command that has no lap to run.
    async fn explain_idleness(&self, state: &TaskState) -> Result<()> {
        if let Some((lap, key)) = self.keyed_lap().await?.zip(self.options.key.as_deref()) {
            (self.progress)(Progress::AlreadyMade { lap, key });
        }
        if let Some(policy) = self.new_policy(state).await? {
            (self.progress)(Progress::NotDeployed { policy: &policy.id() });
        }
        Ok(())
    }

    /// Where the task stands.
    pub async fn state(&self) -> Result<TaskState> {
        TaskState::load(self.log.catalog(), &self.task.name).await
    }

    /// How many calls a stage with no lap of its own makes at once.
    fn workers(&self) -> Result<u32> {
        Ok(self.task.settings.limits.over(Limits::default())?.workers)
    }

    fn run_seed(&self, state: &TaskState) -> Seed {
        self.options.seed.unwrap_or(state.run_seed)
    }

    fn recorder(&self, state: &TaskState) -> Recorder {
        Recorder {
            log: self.log.clone(),
            task: self.task.name.clone(),
            lap: state.lap,
            version: state.version,
        }
    }
}
