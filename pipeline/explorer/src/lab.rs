//! What an explorer asks of the world. Scores are as stored: higher is better.

use std::task::{Context, Poll, Waker};

use dreamlog_schemas::Error;
use dreamlog_schemas::event::{Finding, Opening};
use serde_json::Value;

use crate::{Announcement, Fact, Portfolio};

/// Does an explorer's work.
#[expect(async_fn_in_trait, reason = "a lab is driven where it is made, and need not be Send")]
pub trait Lab {
    /// The time, in seconds.
    fn now(&self) -> f64;

    /// The tasks that the next choice is among, if not all. Those that cannot be chosen are passed over.
    fn offers(&mut self, _portfolio: &Portfolio) -> Option<Vec<String>> {
        None
    }

    /// Runs a lap for the choice numbered `step`. After a crash it is asked again, and should go on with that lap.
    async fn lap(&mut self, order: Order<'_>, step: u32) -> Result<Lap, Stop>;

    /// Evaluates a result once more.
    async fn check(&mut self, order: Order<'_>, result: &Finding) -> Result<Reading, Stop>;

    /// Evaluates the seed once more, for a task whose results have to beat it. With None, its first score counts as exact.
    async fn control(&mut self, _order: Order<'_>) -> Result<Option<f64>, Stop> {
        Ok(None)
    }

    /// Thinks of about `count` variants of a task whose `result` is validated. It is asked once for each task, or
    /// once a run while it answers None. A variant is dropped if a task of the same home has the same data.
    async fn propose(
        &mut self,
        _order: Order<'_>,
        _result: &Finding,
        _count: u32,
    ) -> Result<Option<Vec<Variant>>, Stop> {
        Ok(None)
    }

    /// Whether `name` belongs to something outside the portfolio, so that no new task may have it.
    fn is_taken(&self, _name: &str) -> bool {
        false
    }

    /// Keeps all of `facts`, or none.
    async fn record(&mut self, _facts: Vec<Fact>) -> Result<(), Error> {
        Ok(())
    }
}

/// A proposed task, or why what was proposed is none.
pub type Variant = Result<Announcement, String>;

/// Runs an explorer's future whose lab never waits.
///
/// # Panics
/// If it does wait.
pub fn at_once<T>(future: impl Future<Output = T>) -> T {
    match std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(done) => done,
        Poll::Pending => panic!("a lab that waits needs a runtime"),
    }
}

/// A task to work on.
#[derive(Clone)]
pub struct Order<'a> {
    /// The task.
    pub task: &'a Opening,
    /// The validated results that it requires or was opened by. None if reuse is off.
    pub known: Vec<&'a Finding>,
    /// All else that is known.
    pub portfolio: &'a Portfolio,
}

/// Why work was not done.
#[derive(Debug, Clone, PartialEq)]
pub enum Stop {
    /// This task cannot go on, as this says. The others can.
    Aside(String),
    /// A limit of the portfolio is reached, as this says.
    Limit(String),
    /// Nothing can go on.
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What a lap found.
#[derive(Debug, Clone, Default)]
pub struct Lap {
    /// Its best attempt, and those whose outcomes are pending. Others may be there too.
    pub attempts: Vec<Attempt>,
    /// What the task's seed scores.
    pub baseline: Option<f64>,
    /// The task's version. Scores of two versions are never compared.
    pub version: u32,
    /// What it cost.
    pub calls: u64,
    /// Why it did not finish.
    pub cut: Option<Stop>,
}

impl Lap {
    /// A lap of one call, on a task whose seed scores 0.
    pub fn of(attempt: Attempt) -> Self {
        Self { attempts: vec![attempt], baseline: Some(0.0), version: 1, calls: 1, cut: None }
    }
}

/// One attempt of a lap. A [`Finding`] names it by the same three fields.
#[derive(Debug, Clone)]
pub struct Attempt {
    /// Its world.
    pub world: String,
    /// Its node.
    pub node: u32,
    /// The same text for the same program.
    pub program: String,
    /// Its outcome.
    pub reading: Reading,
}

impl Attempt {
    /// An attempt of a simulation, which knows it again by its `node`.
    pub fn numbered(node: u32, reading: Reading) -> Self {
        Self { world: String::new(), node, program: node.to_string(), reading }
    }
}

/// What an evaluator said.
#[derive(Debug, Clone, Default)]
pub struct Reading {
    /// None if the program failed.
    pub score: Option<f64>,
    /// Why it failed.
    pub error: Option<String>,
    /// If the outcome is not there yet, in how many seconds to ask again. The score is then ignored.
    pub pending: Option<f64>,
    /// What success here is worth, from 0 to 10. It multiplies the credit, and is 1 unless given.
    pub worth: Option<f64>,
    /// A list of [`Announcement`]s as JSON. Those of a result's checks count, once it is validated.
    pub opens: Option<Value>,
}

impl Reading {
    /// Just a score.
    pub fn scored(score: f64) -> Self {
        Self { score: Some(score), ..Self::default() }
    }

    /// No outcome for `seconds` yet.
    pub fn pending(seconds: f64) -> Self {
        Self { pending: Some(seconds), ..Self::default() }
    }

    pub(crate) fn outcome(&self) -> Option<f64> {
        self.score.filter(|score| score.is_finite() && self.pending.is_none())
    }

    pub(crate) fn bounded_worth(&self) -> Option<f64> {
        self.worth.filter(|worth| worth.is_finite()).map(|worth| worth.clamp(0.0, 10.0))
    }
}
