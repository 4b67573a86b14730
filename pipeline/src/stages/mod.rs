//! The stages of a lap, and the loop that runs them.

mod attempt;
mod begin;
mod between;
mod calling;
mod claim;
mod crew;
mod deploy;
mod dispatch;
mod dream;
mod halt;
mod learn;
mod ledger;
mod measure;
mod novelty;
mod record;
mod revisions;
mod rounds;
mod select;
mod standing;
mod state;
mod thinking;
mod versions;
mod writing;

use std::sync::Arc;
use std::time::Duration;

use dreamlog_queries::Candidate;
use dreamlog_schemas::event::Claim;
use dreamlog_schemas::{Body, Error, Event, Result, Seed};
use serde::Serialize;

pub(crate) use self::begin::expect_a_score;
pub use self::dream::dream_again;
pub(crate) use self::halt::Halt;
pub use self::halt::Interrupt;
pub(crate) use self::measure::Bench;
pub(crate) use self::revisions::revision;
pub(crate) use self::rounds::Rounds;
pub use self::select::choose;
pub use self::state::{Stage, TaskState};
use crate::log::{Right, Sighting};
use crate::{Log, Source, Task};

/// News of a running stage. Scores are as the task's users know them.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the fields are named like the views' columns")]
pub enum Progress<'a> {
    /// Before the first paid call: the most attempts that are left to make, and what the caps leave.
    Quoted { attempts: u64, calls: Option<u64>, usd: Option<f64> },
    /// These parts of the task have changed, so it has a new version.
    Changed { version: u32, parts: &'a [&'a str] },
    /// An imported program that may be the best was scored again, or failed.
    Rescored { world: &'a str, node: u32, imported: f64, now: Option<f64>, error: Option<&'a str> },
    /// There is no lap to run, but these parts of the task were edited since its scores.
    Outdated { parts: &'a [&'a str] },
    /// There is no lap to run, because the run's key has had this one.
    AlreadyMade { lap: u32, key: &'a str },
    /// There is no lap to run, so the policy that was named is not deployed.
    NotDeployed { policy: &'a str },
    /// The open lap keeps its policy, and this next one will deploy the one that was named.
    Appointed { lap: u32, policy: &'a str },
    /// A lap's deploy stage begins, or goes on from an earlier process.
    Deploying { lap: u32, policy: &'a str, budget: u32, resumed: bool },
    /// One more attempt has an outcome.
    Attempted { probes: u32, best: Option<f64> },
    /// A job has long been waiting to start, or cannot be asked about.
    Queued { reason: &'a str },
    /// A call or a job gave nothing, and will be made again.
    Waiting {
        #[serde(skip)]
        error: &'a Error,
        #[serde(skip)]
        wait: Duration,
    },
    /// The lap's world is complete. Its best is the fresh figure.
    Deployed { lap: u32, probes: u32, failed: usize, rounds: u32, best: Option<f64> },
    /// The lap is not learnt from, because these parts of the task were edited since.
    Postponed { parts: &'a [&'a str] },
    /// The judge has seen this many of the attempts that are due.
    Judging { done: usize, total: usize },
    /// It has seen them all.
    Judged { lap: u32, attempts: usize, successes: usize, agreed: usize, undecided: usize },
    /// The command of this setting begins to make a revision.
    Training { lap: u32, model: &'a str, setting: &'a str, examples: usize },
    /// This revision has made this many of its attempts in a trial.
    Trying { model: &'a str, done: usize, total: usize },
    /// What became of a revision, or why there is none.
    Learnt { lap: u32, model: Option<&'a str>, reason: &'a str },
    /// A dream has this many candidates left, after this many episodes.
    Racing { candidates: usize, episodes: usize },
    /// The policy writer's revision of this number came to this.
    Written { revision: u32, outcome: &'a str },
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
    /// Makes one lap for each key, however often it is given. Only for [`Until::Next`] and [`Driver::deploy`].
    pub key: Option<String>,
    /// Stops the run early.
    pub interrupt: Interrupt,
}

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
                if let parts @ [_, ..] = &self.edits(&state, &problem.fingerprint)?.0[..] {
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
            if let capped @ Ending::Capped(_) = self.learn_if_due(source, &state, false).await? {
                return Ok(capped);
            }
            let stage = if self.options.fixed && !state.lap_is_open() {
                Stage::Deploy
            } else {
                state.next_stage_of_search()
            };
            let ending = match stage {
                Stage::Deploy => {
                    self.deploy_quoting(source, std::mem::take(&mut quotes).then_some(laps)).await?
                }
                Stage::Dream if !self.options.fixed => self.dream().await?,
                _ => self.select().await?,
            };
            if let Ending::Capped(_) = ending {
                return Ok(ending);
            }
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

/// Appends the events of one lap.
#[derive(Clone)]
struct Recorder {
    log: Arc<Log>,
    task: String,
    lap: u32,
    version: u32,
}

impl Recorder {
    fn event(&self) -> impl Fn(Body) -> Event + use<> {
        let (task, lap, version) = (self.task.clone(), Some(self.lap), self.version);
        move |body| Event { task: task.clone(), lap, version, body }
    }

    /// A driver that has not claimed its task does so with its first events.
    fn record(&self, bodies: impl IntoIterator<Item = Body>) -> impl Future<Output = Result<()>> + Send {
        let mut bodies = bodies.into_iter().peekable();
        let claim =
            (bodies.peek().is_some() && !self.log.has_claimed(&self.task)).then_some(Body::Claim(Claim {}));
        self.log.append(claim.into_iter().chain(bodies).map(self.event()).collect())
    }

    /// See [`Log::append_drafted`].
    async fn draft(
        &self,
        right: Right,
        draft: impl Fn(&[Sighting]) -> Vec<Body> + Send + Sync + 'static,
    ) -> Result<Option<u64>> {
        if right == Right::Holder && !self.log.has_claimed(&self.task) {
            self.log.append(vec![self.event()(Body::Claim(Claim {}))]).await?;
        }
        let event = self.event();
        self.log
            .append_drafted(&self.task, right, move |seen| draft(seen).into_iter().map(&event).collect())
            .await
    }
}
