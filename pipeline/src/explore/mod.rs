//! Runs laps over a portfolio of tasks until a limit is reached. `dreamlog_explorer` decides, and this does the work.
//!
//! The portfolio's events go under its name and a `/`, which no folder's task can have. So it is claimed like a task,
//! and one query gives all that a run resumes from.

mod folder;
mod journal;
mod known;
mod lab;
mod reading;
mod spending;
mod variants;

use std::sync::Arc;
use std::time::Duration;

pub use dreamlog_explorer::Fact;
use dreamlog_explorer::{Explorer, Lab, Portfolio, Stop, Turn};
use dreamlog_schemas::event::Rules;
use dreamlog_schemas::{Error, Result, Seed};

pub use self::folder::PortfolioFolder;
use self::journal::Journal;
pub(crate) use self::journal::fact_of;
pub use self::known::as_explored;
use self::lab::LiveLab;
use self::spending::Spending;
use crate::{Driver, Interrupt, Log, Setup, Task};

/// An evaluator that says to ask again at once is still left alone this long.
const SHORTEST_WAIT: f64 = 0.2;

/// What exploring needs from the program that has the shipped tasks.
#[expect(async_fn_in_trait, reason = "it is driven where it is made, and need not be Send")]
pub trait Host {
    /// `task`, with the settings of the shipped task behind it.
    fn completed(&self, task: Task) -> Result<Task>;

    /// Whether a lower score is better in the shipped task behind `task`.
    fn minimizes(&self, task: &Task) -> Result<bool>;

    /// Whether a shipped task has this name.
    fn ships(&self, name: &str) -> bool;

    /// What runs `task`, recording in `log`.
    async fn equip(&self, log: &Arc<Log>, task: Task) -> Result<(Driver, Setup)>;

    /// Is told of each of the portfolio's events, once it is logged.
    fn tell(&self, fact: &Fact, minimize: bool);

    /// Is told that there is nothing to do for this long, but to wait for an outcome.
    fn tell_of_a_wait(&self, wait: Duration);
}

/// One run over a portfolio.
pub struct Exploration<'a, H> {
    /// Where it reads and records.
    pub log: Arc<Log>,
    /// What it works on.
    pub folder: &'a PortfolioFolder,
    /// Without one, the portfolio's last seed goes on, or 0.
    pub seed: Option<Seed>,
    /// The limits count from the first run that had this key. Without one, from the very first.
    pub key: Option<String>,
    /// Stops the run early. It is also triggered when the time is up.
    pub interrupt: Interrupt,
    /// Who equips its tasks, and is told.
    pub host: &'a H,
}

/// How a run ended.
pub struct Explored {
    /// Where the portfolio stands.
    pub portfolio: Portfolio,
    /// Why the run stopped.
    pub reason: String,
    /// The laps, calls and dollars that count towards the limits.
    pub spent: (u32, u64, f64),
    /// Whether tasks failed, and none had a lap or a check that did not.
    pub all_failed: bool,
}

impl<H: Host> Exploration<'_, H> {
    /// Runs it. Called again after a crash, it repeats nothing that the log holds.
    pub async fn run(self) -> Result<Explored> {
        let seconds = self.folder.settings.seconds;
        let deadline = seconds.map(|seconds| self.log.clock().now().as_secs_f64() + seconds);
        let journal = Journal::claim(self.log.clone(), self.folder, self.key.clone()).await?;
        let mut explorer = Explorer::resume(journal.facts().await?)?;
        let seed = self.seed.unwrap_or(explorer.portfolio().rules().seed);
        let rules = Rules { seed, ..self.folder.settings.rules.clone() };
        explorer.begin(rules, self.folder.charters(explorer.portfolio()))?;
        for (task, error) in self.folder.unreadable() {
            explorer.set_aside(task, lab::explained(error));
        }
        let spending = Spending::load(&journal, explorer.portfolio(), &self.folder.settings).await?;
        let mut lab = LiveLab::new(&self, seed, journal, spending, explorer.portfolio()).await?;

        let stopped = {
            let mut work = std::pin::pin!(self.work(&mut explorer, &mut lab, deadline));
            let time_is_up = tokio::time::sleep(Duration::from_secs_f64(seconds.unwrap_or(0.0)));
            tokio::select! {
                biased;
                () = time_is_up, if seconds.is_some() => {
                    self.interrupt.trigger();
                    match work.await {
                        Stop::Failed(error) if error != Interrupt::error() => Stop::Failed(error),
                        _ => Stop::Limit(format!("the run has taken limits.seconds = {}", seconds.unwrap_or(0.0))),
                    }
                }
                stopped = &mut work => stopped,
            }
        };
        lab.close().await;
        match stopped {
            Stop::Failed(error) => Err(error),
            Stop::Limit(reason) | Stop::Aside(reason) => Ok(Explored {
                portfolio: explorer.portfolio().clone(),
                reason,
                spent: lab.spending.counted(),
                all_failed: !lab.has_worked && (lab.has_failed || self.folder.unreadable().count() > 0),
            }),
        }
    }

    async fn work(&self, explorer: &mut Explorer, lab: &mut LiveLab<'_, H>, deadline: Option<f64>) -> Stop {
        loop {
            if let Err(stop) = self.advance(explorer, lab, deadline).await {
                // Checks cost no calls, so they are done though the calls are spent.
                return match stop {
                    Stop::Limit(_) => match explorer.tend(lab).await {
                        Err(failed @ Stop::Failed(_)) => failed,
                        _ => stop,
                    },
                    stop => stop,
                };
            }
        }
    }

    async fn advance(
        &self,
        explorer: &mut Explorer,
        lab: &mut LiveLab<'_, H>,
        deadline: Option<f64>,
    ) -> Result<(), Stop> {
        self.interrupt.guard(tokio::task::yield_now()).await?;
        // A lap whose last call was the last one allowed still gets to finish.
        let is_open = explorer.portfolio().open_choice().is_some();
        if let Some(reason) = lab.spending.limit().filter(|_| !is_open) {
            return Err(Stop::Limit(reason));
        }
        if explorer.step(lab).await? != Turn::Idle {
            return Ok(());
        }
        let Some(due) = explorer.portfolio().next_outcome() else {
            return Err(Stop::Limit("no task is left to work on".into()));
        };
        if deadline.is_none_or(|deadline| due >= deadline) {
            let reason = "all that is left is to await outcomes, which a later run will collect";
            return Err(Stop::Limit(reason.into()));
        }
        let wait = Duration::from_secs_f64((due - lab.now()).max(SHORTEST_WAIT));
        self.host.tell_of_a_wait(wait);
        Ok(self.interrupt.guard(tokio::time::sleep(wait)).await?)
    }
}

fn no_limit() -> Error {
    Error::usage("the portfolio has no limit, so the run might never end")
        .hint("give --laps, --calls, --usd or --hours, or set [limits] in the portfolio's dreamlog.toml")
}
