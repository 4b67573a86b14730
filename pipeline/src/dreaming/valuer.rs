//! Replays candidates, and values their episodes by the dream's objective.

use std::sync::Arc;

use dreamlog_queries::{Candidate, Objective, Pool, Replay, Tally, Value, Worlds};
use dreamlog_schemas::event::Aim;
use dreamlog_schemas::{Error, Limits, Result};

/// The parameter that `sweep` sets to each of [`BETAS`].
const SWEPT: &str = "beta";
const BETAS: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];

/// Under `paper`, a whole budget costs this many standard deviations of the branches' bests.
const PRICE_OF_A_BUDGET: f64 = 0.2;

pub(super) struct Valuer {
    objective: Objective,
    sweeps: bool,
    pub limits: Limits,
    threads: usize,
    /// How many it has replayed.
    pub episodes: usize,
}

impl Valuer {
    pub fn new(aim: &Aim, pool: &Pool, limits: Limits, threads: usize) -> Result<Self> {
        let beta1 = aim.beta1.unwrap_or(PRICE_OF_A_BUDGET * pool.spread() / f64::from(limits.budget));
        let sql = match aim.objective.as_str() {
            "thrift" => "best",
            "paper" => &format!("best - {beta1:e} * probes + {:e} * probes / greatest(1, rounds)", aim.beta2),
            "sweep" => "auc - 0.05 * rounds / greatest(1, probes)",
            expression => expression,
        };
        let (objective, sweeps) = (Objective::compile(sql)?, aim.objective == "sweep");
        Ok(Self { objective, sweeps, limits, threads, episodes: 0 })
    }

    /// The parameter that is the objective's to set, and not the search's.
    pub fn swept(&self) -> Option<&'static str> {
        self.sweeps.then_some(SWEPT)
    }

    pub fn replay(&self, candidates: Vec<Candidate>, worlds: Worlds) -> Arc<Replay> {
        Arc::new(Replay { candidates, worlds, limits: self.limits, threads: self.threads })
    }

    /// Each candidate's episode in each of `worlds`.
    pub async fn tallies(
        &mut self,
        candidates: Vec<Candidate>,
        worlds: Worlds,
    ) -> Result<Vec<Result<Vec<Tally>>>> {
        let swept: Vec<_> = candidates.iter().map(|candidate| self.betas_of(candidate)).collect();
        let replay = self.replay([candidates, swept.concat()].concat(), worlds);
        self.episodes += replay.episodes();
        let mut all = replay.tallies(&self.objective).await?;
        let mut at_betas = all.split_off(swept.len()).into_iter();
        let finish = |(own, swept): (Result<Vec<Tally>>, &Vec<Candidate>)| {
            let sweep: Vec<_> = at_betas.by_ref().take(swept.len()).collect();
            let (mut own, sweep) = (own?, sweep.into_iter().collect::<Result<Vec<_>>>()?);
            if own.iter().all(|tally| tally.probes == 0.0) {
                return Err(Error::failed(
                    "it picks nothing in its first round, when there is only the root",
                ));
            }
            for (world, tally) in own.iter_mut().enumerate().filter(|_| !sweep.is_empty()) {
                tally.value = crate::statistics::mean(sweep.iter().map(|tallies| tallies[world].value));
            }
            Ok(own)
        };
        Ok(all.into_iter().zip(&swept).map(finish).collect())
    }

    fn betas_of(&self, candidate: &Candidate) -> Vec<Candidate> {
        let betas = BETAS.iter().filter(|_| self.sweeps);
        betas.filter_map(|beta| candidate.with(SWEPT, Value::Float(*beta))).collect()
    }
}
