//! The candidates of one dream, and how each has done. All run on the same worlds, in the same order.

use std::cmp::Ordering;
use std::collections::HashMap;

use dreamlog_queries::{Candidate, Tally, Worlds};
use dreamlog_schemas::Result;
use dreamlog_schemas::event::{self, Aim};

use super::prior::Prior;
use super::valuer::Valuer;
use crate::statistics::{Estimate, mean};

/// Candidates are replayed this many at a time, so that memory does not grow with their number.
const BATCH: usize = 1024;

/// The incumbent's place among the entrants.
pub(super) const INCUMBENT: usize = 0;

#[derive(Default)]
pub(super) struct Results {
    /// For each world that it has run on.
    pub values: Vec<f64>,
    /// Sums over those worlds.
    totals: Tally,
}

pub(super) struct Entrant {
    pub candidate: Candidate,
    pub results: Result<Results>,
}

impl Entrant {
    pub fn event(&self) -> event::Candidate {
        let results = self.results.as_ref().ok();
        let average =
            |total: fn(&Tally) -> f64| results.map(|own| total(&own.totals) / own.values.len() as f64);
        event::Candidate {
            policy: self.candidate.id(),
            params: self.candidate.params(),
            value: results.map(|results| mean(results.values.iter().copied())),
            best: average(|totals| totals.best),
            probes: average(|totals| totals.probes),
            rounds: average(|totals| totals.rounds),
            worlds: results.map_or(0, |results| results.values.len() as u32),
            error: self.results.as_ref().err().map(ToString::to_string),
        }
    }
}

pub(super) struct Field {
    pub valuer: Valuer,
    pub entrants: Vec<Entrant>,
    /// Under `thrift`, the entrant whose expected best must be kept.
    pub anchor: Option<usize>,
    pub prior: Option<Prior>,
    places: HashMap<String, usize>,
    aim: Aim,
}

impl Field {
    pub fn new(valuer: Valuer, aim: Aim) -> Self {
        Self { valuer, entrants: Vec::new(), anchor: None, prior: None, places: HashMap::new(), aim }
    }

    pub fn place_of(&self, candidate: &Candidate) -> Option<usize> {
        self.places.get(&candidate.id()).copied()
    }

    /// Adds those of `candidates` that are new, and runs them on `worlds`.
    pub async fn enter(&mut self, candidates: Vec<Candidate>, worlds: &Worlds) -> Result<()> {
        let first = self.entrants.len();
        for candidate in candidates {
            if *self.places.entry(candidate.id()).or_insert(self.entrants.len()) == self.entrants.len() {
                self.entrants.push(Entrant { candidate, results: Ok(Results::default()) });
            }
        }
        self.run((first..self.entrants.len()).collect(), worlds).await
    }

    /// Runs the entrants at `places` on more `worlds`.
    pub async fn run(&mut self, mut places: Vec<usize>, worlds: &Worlds) -> Result<()> {
        // Candidates of one policy run quicker side by side.
        places.sort_by_key(|&place| (self.entrants[place].candidate.policy().name(), place));
        places.dedup();
        places.retain(|&place| self.entrants[place].results.is_ok());
        for places in places.chunks(BATCH) {
            let candidates = places.iter().map(|&place| self.entrants[place].candidate.clone()).collect();
            for (&place, tallies) in places.iter().zip(self.valuer.tallies(candidates, worlds.clone()).await?)
            {
                match (&mut self.entrants[place].results, tallies) {
                    (Ok(Results { values, totals }), Ok(tallies)) => {
                        for Tally { best, probes, rounds, usd, value, .. } in tallies {
                            values.push(value);
                            (totals.best, totals.usd) = (totals.best + best, totals.usd + usd);
                            (totals.probes, totals.rounds) = (totals.probes + probes, totals.rounds + rounds);
                        }
                    }
                    (results, Err(error)) => *results = Err(error),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// What an episode costs under `thrift`.
    pub fn cost(&self, tally: &Tally) -> f64 {
        if self.aim.saves_usd { tally.usd } else { tally.probes }
    }

    /// Higher is better, part by part. None for one that failed or is barred.
    fn merit(&self, place: usize) -> Option<[f64; 2]> {
        let Entrant { candidate, results } = &self.entrants[place];
        let own = results
            .as_ref()
            .ok()
            .filter(|_| self.aim.barred.as_deref() != Some(candidate.policy().name()))?;
        let value = mean(own.values.iter().copied());
        let Some(Ok(anchor)) = self.anchor.map(|anchor| &self.entrants[anchor].results) else {
            return Some([0.0, value - self.prior.as_ref().map_or(0.0, |prior| prior.handicap(candidate))]);
        };
        // Of many cheap candidates some match the anchor by luck, so a dreamt one must clear it by a margin.
        let lead = Estimate::of(own.values.iter().zip(&anchor.values).map(|(own, anchor)| own - anchor));
        let keeps = lead.mean >= if self.aim.recorded { 0.0 } else { lead.error };
        Some([
            if keeps { -self.cost(&own.totals) / own.values.len() as f64 } else { f64::NEG_INFINITY },
            value,
        ])
    }

    /// Those of `places` that can win, the best first. A tie goes to the earlier entrant.
    pub fn ranked(&self, places: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut ranked: Vec<_> =
            places.into_iter().filter_map(|place| Some((self.merit(place)?, place))).collect();
        ranked.sort_by(|a, b| b.0.partial_cmp(&a.0).unwrap_or(Ordering::Equal).then(a.1.cmp(&b.1)));
        ranked.into_iter().map(|(_, place)| place).collect()
    }
}
