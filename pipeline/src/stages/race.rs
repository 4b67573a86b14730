//! Successive halving: all candidates run on the same fresh worlds, the worse half drops out, and the
//! rest go on to as many worlds again. The winner then meets the incumbent on worlds that chose neither.

use std::sync::Arc;

use dreamlog_queries::{Candidate, Forest, Replay, Worlds};
use dreamlog_schemas::event::Confirmation;
use dreamlog_schemas::{Error, Limits, Result, Seed};

const FIRST_WORLDS: usize = 32;
const MOST_NEW_WORLDS: usize = 512;
const CONFIRMING_WORLDS: usize = 1024;

/// The 95th percentile of the normal distribution, for a two-sided 90% interval.
const Z_90: f64 = 1.644_853_626_951_472_2;

/// The incumbent's place among the entrants.
pub(super) const INCUMBENT: usize = 0;

pub(super) struct Entrant {
    pub candidate: Candidate,
    /// Its best on each world that it ran on, or why it failed.
    pub bests: Result<Vec<f64>>,
}

impl Entrant {
    pub fn value(&self) -> Option<f64> {
        self.bests.as_deref().ok().map(mean)
    }
}

pub(super) struct Race {
    pub entrants: Vec<Entrant>,
    pub episodes: usize,
    forest: Arc<Forest>,
    limits: Limits,
    threads: usize,
}

impl Race {
    pub fn new(candidates: Vec<Candidate>, forest: Arc<Forest>, limits: Limits, threads: usize) -> Self {
        let entrants =
            candidates.into_iter().map(|candidate| Entrant { candidate, bests: Ok(Vec::new()) }).collect();
        Self { entrants, episodes: 0, forest, limits, threads }
    }

    /// The winner's place. `report` is told how many candidates are left, and the episodes so far.
    pub async fn run(&mut self, seed: Seed, report: impl Fn(usize, usize)) -> Result<usize> {
        let mut left: Vec<_> = (0..self.entrants.len()).collect();
        let mut worlds = 0;
        loop {
            report(left.len(), self.episodes);
            // The incumbent runs to the end, so that its value can be read beside the winner's.
            let mut runners = left.clone();
            runners.extend(
                Some(INCUMBENT).filter(|place| !left.contains(place) && self.entrants[*place].bests.is_ok()),
            );
            runners.sort_by_key(|&place| (self.entrants[place].candidate.policy().name(), place));
            let fresh = worlds.clamp(FIRST_WORLDS, MOST_NEW_WORLDS);
            for (place, bests) in
                runners.iter().zip(self.replay(&runners, seed.at(worlds as u64), fresh).await?)
            {
                let entrant = &mut self.entrants[*place].bests;
                *entrant = entrant.clone().and_then(|earlier| Ok([earlier, bests?].concat()));
            }
            worlds += fresh;
            let mut ranked: Vec<_> =
                left.iter().filter_map(|&place| Some((self.entrants[place].value()?, place))).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
            left = ranked.iter().take(ranked.len().div_ceil(2)).map(|(_, place)| *place).collect();
            if left.len() <= 1 {
                return Ok(left.pop().unwrap_or(INCUMBENT));
            }
        }
    }

    /// The winner's gain over the incumbent on fresh worlds. One that fails there is marked as failed.
    pub async fn confirm(&mut self, winner: usize, seed: Seed) -> Result<Option<Confirmation>> {
        let pair = [winner, INCUMBENT];
        let results = self.replay(&pair, seed, CONFIRMING_WORLDS).await?;
        for (place, result) in pair.into_iter().zip(&results) {
            if let Err(error) = result {
                self.entrants[place].bests = Err::<_, Error>(error.clone());
            }
        }
        let [Ok(winner), Ok(incumbent)] = &results[..] else { return Ok(None) };
        Ok(interval(
            &winner.iter().zip(incumbent).map(|(winner, incumbent)| winner - incumbent).collect::<Vec<_>>(),
        ))
    }

    async fn replay(&mut self, places: &[usize], seed: Seed, worlds: usize) -> Result<Vec<Result<Vec<f64>>>> {
        let replay = Arc::new(Replay {
            candidates: places.iter().map(|&place| self.entrants[place].candidate.clone()).collect(),
            worlds: Worlds::resampled(self.forest.clone(), seed, worlds),
            limits: self.limits,
            threads: self.threads,
        });
        self.episodes += replay.episodes();
        replay.bests(self.forest.floor()).await
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().map(|value| value / values.len() as f64).sum()
}

/// The mean of paired `gains` with its 90% interval, unless the numbers are too large to say.
fn interval(gains: &[f64]) -> Option<Confirmation> {
    let (gain, count) = (mean(gains), gains.len() as f64);
    let spread = gains.iter().fold(0.0, |length, one| libm::hypot(length, one - gain));
    let margin = Z_90 * spread / (count * (count - 1.0)).sqrt();
    let (low, high) = (gain - margin, gain + margin);
    (low.is_finite() && high.is_finite()).then_some(Confirmation {
        worlds: gains.len() as u32,
        gain,
        low,
        high,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_the_mean_and_its_standard_error() {
        let Confirmation { gain, low, high, .. } = interval(&[1.0, 2.0, 3.0, 6.0]).unwrap();
        let standard_error = (14.0f64 / 3.0 / 4.0).sqrt();
        assert_eq!(gain, 3.0);
        assert!((high - 3.0 - 1.644_853_6 * standard_error).abs() < 1e-6 && (low + high - 6.0).abs() < 1e-12);
        assert!(interval(&[1e300, -1e300, 1e300]).is_some());
    }
}
