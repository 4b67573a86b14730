//! Replays candidates on worlds, as a DataFusion operator with a partition for each core.

mod exec;
mod function;
mod lockstep;
mod measures;
mod objective;
mod order;
mod output;
mod results;
mod sequence;
mod sharing;

use std::sync::Arc;

use dreamlog_schemas::{Body, LimitOverrides, Limits, Result, Seed};

pub(crate) use self::exec::ReplayExec;
pub(crate) use self::function::ReplayFunction;
pub use self::objective::{Objective, Tally};
pub(crate) use self::order::ReplayOrder;
pub use self::output::Detail;
pub use self::results::Failures;
use crate::{Beyond, Candidate, Catalog, Forest, Policy, Worlds, library};

/// Each of `candidates` on each of `worlds`. Episodes are numbered by candidate, then by world.
#[derive(Debug)]
pub struct Replay {
    /// What is replayed.
    pub candidates: Vec<Candidate>,
    /// What it is replayed on.
    pub worlds: Worlds,
    /// What each episode may spend.
    pub limits: Limits,
    /// How many cores to use. The results do not depend on it.
    pub threads: usize,
}

/// How to replay a task's recorded worlds.
#[derive(Debug, Clone, Default)]
pub struct ReplayOptions {
    /// The values to try for each named parameter: see [`Candidate::grid`].
    pub params: Vec<(String, Vec<String>)>,
    /// Where these name no limit, the task's latest lap gives it.
    pub limits: LimitOverrides,
    /// What lies past the end of the record.
    pub beyond: Beyond,
    /// Changes `noise` and borrowed outcomes from those of the worlds' own seeds.
    pub seed: Option<Seed>,
    /// Which of the worlds.
    pub worlds: Which,
}

/// Which of a task's worlds to replay on.
#[derive(Debug, Clone, Default)]
pub enum Which {
    /// Every complete one of its latest version.
    #[default]
    All,
    /// The last of those.
    Latest,
    /// The one of this name.
    Named(String),
}

impl Replay {
    /// `policies` on all the complete worlds of `task`.
    pub async fn of_task(
        catalog: &Catalog,
        task: &str,
        policies: &[Arc<Policy>],
        options: &ReplayOptions,
    ) -> Result<Self> {
        let candidates = Candidate::grid(policies, &options.params)?;
        let last_lap = catalog.events("task = $1 AND kind = 'lap'", &[task]).await?.pop();
        let limits = options.limits.over(match last_lap.map(|event| event.body) {
            Some(Body::Lap(lap)) => lap.limits,
            _ => Limits::default(),
        })?;
        let worlds =
            Worlds::recorded(Forest::load(catalog, task, usize::MAX).await?, options.beyond, options.seed);
        let worlds = match &options.worlds {
            Which::All => worlds,
            Which::Latest => worlds.only(None)?,
            Which::Named(name) => worlds.only(Some(name))?,
        };
        Ok(Self { candidates, worlds, limits, threads: catalog.threads() })
    }

    /// How many episodes it has.
    pub fn episodes(&self) -> usize {
        self.candidates.len() * self.worlds.len()
    }
}

impl Catalog {
    /// The shipped policy called `name`, or else the revision of `task` with that id.
    pub async fn policy(&self, task: &str, name: &str) -> Result<Option<Arc<Policy>>> {
        if let Some(policy) = library::find(name) {
            return policy.map(Some);
        }
        let revisions = self.events("task = $1 AND kind = 'policy' AND policy = $2", &[task, name]).await?;
        match revisions.first().map(|event| &event.body) {
            Some(Body::Policy(revision)) => Policy::compile(&revision.family, &revision.sql).map(Some),
            _ => Ok(None),
        }
    }
}
