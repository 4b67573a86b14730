//! The end of a dream: the leaders race on fresh worlds, and the winner meets the incumbent on worlds that
//! chose neither.

use std::collections::BTreeMap;

use dreamlog_queries::{Tally, Worlds};
use dreamlog_schemas::event::{Confirmation, Doubt, Forecast};
use dreamlog_schemas::{Limits, Result};

use super::Dreamer;
use super::field::INCUMBENT;
use crate::statistics::{Estimate, Z_90, mean, quantile};

/// One candidate in so many goes on to the race, and at least so many do.
const FINALISTS: (usize, usize) = (16, 8);

const MOST_NEW_WORLDS: usize = 512;
const CONFIRMING_WORLDS: usize = 512;
const FORECAST_WORLDS: usize = 256;

/// How many times the pool is drawn again, and how many worlds each then gives.
const REDRAWS: (u64, usize) = (20, 24);

/// What a dream found.
#[derive(Default)]
pub struct Conclusion {
    pub winner: usize,
    pub confirmation: Option<Confirmation>,
    pub incumbent_fault: Option<String>,
    pub forecasts: BTreeMap<String, Forecast>,
}

impl Dreamer {
    pub async fn conclude(&mut self) -> Result<Conclusion> {
        let mut conclusion = Conclusion { winner: self.race().await?, ..Conclusion::default() };
        if !self.aim.recorded {
            self.confirm(&mut conclusion).await?;
        }
        let incumbent = self.field.entrants[INCUMBENT].candidate.policy().name();
        if self.aim.barred.as_deref() == Some(incumbent) {
            conclusion.incumbent_fault = Some("it kept falling short of its forecasts".into());
        }
        let worlds = self.pool.next_laps(self.outlook(), self.seed.named("forecast"), FORECAST_WORLDS);
        let places =
            if conclusion.winner == INCUMBENT { vec![INCUMBENT] } else { vec![conclusion.winner, INCUMBENT] };
        let mut halves = vec![None; places.len()];
        if self.aim.from_best {
            halves = self.halfway(&places, worlds.clone()).await?;
        }
        for ((place, tallies), half) in places.iter().zip(self.tallies(&places, worlds).await?).zip(halves) {
            let slowing = self.aim.standing.record.zip(half);
            let forecast = tallies.map(|tallies| forecast(&tallies, self.record(), slowing));
            let sound =
                forecast.filter(|forecast| (forecast.best + forecast.gain + forecast.usd).is_finite());
            conclusion
                .forecasts
                .extend(sound.map(|forecast| (self.field.entrants[*place].candidate.id(), forecast)));
        }
        Ok(conclusion)
    }

    /// Successive halving: the worse half drops out, and the rest go on to as many worlds again.
    async fn race(&mut self) -> Result<usize> {
        let mut left = self.field.ranked(0..self.field.entrants.len());
        if let ([], Err(error)) = (&left[..], &self.field.entrants[INCUMBENT].results) {
            return Err(error.clone().at("every candidate failed"));
        }
        left.truncate(if self.aim.recorded { 1 } else { left.len().div_ceil(FINALISTS.0).max(FINALISTS.1) });
        let mut worlds = super::SEARCH_WORLDS;
        while left.len() > 1 {
            self.report(left.len());
            // The incumbent runs to the end, so that its value can be read beside the winner's.
            let runners = left.iter().copied().chain([INCUMBENT]).chain(self.field.anchor).collect();
            let fresh = worlds.min(MOST_NEW_WORLDS);
            self.field.run(runners, &self.worlds(self.seed.named("race").at(worlds as u64), fresh)).await?;
            worlds += fresh;
            left = self.field.ranked(left);
            left.truncate(left.len().div_ceil(2));
        }
        Ok(left.pop().unwrap_or(INCUMBENT))
    }

    async fn confirm(&mut self, conclusion: &mut Conclusion) -> Result<()> {
        let places: Vec<_> = [conclusion.winner, INCUMBENT].into_iter().chain(self.field.anchor).collect();
        if conclusion.winner == INCUMBENT && self.field.anchor.is_none() {
            return Ok(());
        }
        let mut tallies =
            self.tallies(&places, self.worlds(self.seed.named("confirm"), CONFIRMING_WORLDS)).await?;
        if let [winner, incumbent, Some(anchor)] = &tallies[..] {
            let falls_short = |own: &Option<Vec<Tally>>| {
                let leads = own.iter().flatten().zip(anchor).map(|(own, anchor)| own.value - anchor.value);
                let lead = Estimate::of(leads.collect::<Vec<_>>().into_iter());
                lead.mean + Z_90 * lead.error < 0.0
            };
            conclusion.incumbent_fault =
                falls_short(incumbent).then(|| "it no longer keeps the expected best".into());
            if falls_short(winner) {
                conclusion.winner = places[2];
                tallies.swap(0, 2);
            }
        }
        match &tallies[..2] {
            [None, _] => conclusion.winner = INCUMBENT,
            [Some(winner), Some(incumbent)] if conclusion.winner != INCUMBENT => {
                let gain = self.gain(winner, incumbent);
                let (low, high) = (gain.mean - Z_90 * gain.error, gain.mean + Z_90 * gain.error);
                let doubt = self.doubt(conclusion.winner, gain).await?;
                let test =
                    Confirmation { worlds: CONFIRMING_WORLDS as u32, gain: gain.mean, low, high, doubt };
                conclusion.confirmation = (high - low).is_finite().then_some(test);
            }
            _ => {}
        }
        Ok(())
    }

    fn gain(&self, winner: &[Tally], incumbent: &[Tally]) -> Estimate {
        let worth = |tally| if self.field.anchor.is_some() { -self.field.cost(tally) } else { tally.value };
        Estimate::of(winner.iter().zip(incumbent).map(|(winner, incumbent)| worth(winner) - worth(incumbent)))
    }

    /// Widens the interval of `gain` by how much it varies when the real branches are drawn again.
    async fn doubt(&mut self, winner: usize, gain: Estimate) -> Result<Option<Doubt>> {
        let mut gains = Vec::new();
        for turn in 0..REDRAWS.0 {
            let seed = self.seed.named("doubt").at(turn);
            let worlds = self.pool.redrawn(seed).worlds(self.outlook(), seed.named("worlds"), REDRAWS.1);
            if let [Some(winner), Some(incumbent)] = &self.tallies(&[winner, INCUMBENT], worlds).await?[..] {
                gains.push(self.gain(winner, incumbent));
            }
        }
        let between = Estimate::of(gains.iter().map(|gain| gain.mean)).error * (gains.len() as f64).sqrt();
        let within = mean(gains.iter().map(|gain| gain.error * gain.error));
        let (branches, variance) = (self.pool.branches() as f64, (between * between - within).max(0.0));
        // The first terms of Student's t, since the spread too is known only from those branches.
        let factor = Z_90 * (1.0 + (Z_90 * Z_90 + 1.0) / (4.0 * (branches - 1.0)));
        let margin = factor * (variance * branches / (branches - 1.0) + gain.error * gain.error).sqrt();
        let doubt = Doubt { branches: branches as u32, low: gain.mean - margin, high: gain.mean + margin };
        Ok((doubt.high - doubt.low).is_finite().then_some(doubt))
    }

    /// The episodes of the entrants at `places`. One that fails here is marked as failed.
    async fn tallies(&mut self, places: &[usize], worlds: Worlds) -> Result<Vec<Option<Vec<Tally>>>> {
        let candidates = places.iter().map(|&place| self.field.entrants[place].candidate.clone()).collect();
        let results = self.field.valuer.tallies(candidates, worlds).await?;
        let note = |(&place, result): (&usize, Result<_>)| {
            result.map_err(|error| self.field.entrants[place].results = Err(error)).ok()
        };
        Ok(places.iter().zip(results).map(note).collect())
    }

    /// The mean best of the entrants at `places` on half the budget and rounds.
    async fn halfway(&mut self, places: &[usize], worlds: Worlds) -> Result<Vec<Option<f64>>> {
        let (whole, valuer) = (self.field.valuer.limits, &mut self.field.valuer);
        let candidates = places.iter().map(|&place| self.field.entrants[place].candidate.clone()).collect();
        valuer.limits =
            Limits { budget: whole.budget.div_ceil(2), max_rounds: whole.max_rounds.div_ceil(2), ..whole };
        let results = valuer.tallies(candidates, worlds).await;
        valuer.limits = whole;
        let mean_best =
            |tallies: Result<Vec<Tally>>| Some(mean(tallies.ok()?.iter().map(|tally| tally.best)));
        Ok(results?.into_iter().map(mean_best).collect())
    }

    /// The best that the task has reached, in a lap or an import.
    fn record(&self) -> f64 {
        self.pool.forest().best().max(self.aim.standing.record.unwrap_or(f64::NEG_INFINITY))
    }
}

/// `slowing` is given for a lap that goes on from the best so far: its root's score, and the mean best halfway.
/// Its dreams repeat the last lap's gains, but the next ones will be less by as much as those had slowed.
fn forecast(tallies: &[Tally], record: f64, slowing: Option<(f64, f64)>) -> Forecast {
    let average = |part: &dyn Fn(&Tally) -> f64| mean(tallies.iter().map(part));
    let slowed = |(root, half): (f64, f64)| (root, (average(&|tally| tally.best) - half) / (half - root));
    let slowing = slowing.map(slowed).filter(|(_, pace)| *pace < 1.0);
    let shrunk = |best: f64| slowing.map_or(best, |(root, pace)| root + (best - root) * pace.max(0.0));
    let mut bests: Vec<_> = tallies.iter().map(|tally| shrunk(tally.best)).collect();
    Forecast {
        best: mean(bests.iter().copied()),
        gain: mean(bests.iter().map(|best| (best - record).max(0.0))),
        // Gains that fall off geometrically slow by as much again.
        low: shrunk(quantile(&mut bests, 0.1)),
        high: quantile(&mut bests, 0.9),
        probes: average(&|tally| tally.probes),
        rounds: average(&|tally| tally.rounds),
        usd: average(&|tally| tally.usd),
        borrowed: average(&|tally| tally.missed) / average(&|tally| tally.probes),
    }
}
