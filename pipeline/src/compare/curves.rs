//! The mean best of an arm against what it has spent.

use std::sync::Arc;

use dreamlog_schemas::Seed;
use dreamlog_schemas::event::Node;

const ROUNDING: f64 = 1e-13;

/// Calls and rounds.
pub(super) type Spent = [u32; 2];

/// How a lap's best rose. A round's results count at its end.
#[derive(Clone, Default)]
pub(super) struct Trace {
    rises: Vec<(Spent, f64)>,
    pub spent: Spent,
}

impl Trace {
    /// That of `nodes`, which are in order from the root.
    pub fn of(nodes: &[Node]) -> Self {
        let mut trace = Self::default();
        for round in nodes.chunk_by(|a, b| a.round == b.round) {
            trace.spent = [round[round.len() - 1].node, round[0].round.unwrap_or(0)];
            let best = round.iter().filter_map(|node| node.outcome.score()).fold(trace.best(), f64::max);
            if best > trace.best() {
                trace.rises.push((trace.spent, best));
            }
        }
        trace
    }

    /// Minus infinity if there is none.
    pub fn best(&self) -> f64 {
        self.rises.last().map_or(f64::NEG_INFINITY, |(_, best)| *best)
    }
}

#[derive(Clone)]
pub(super) struct Lap {
    /// One for each fresh draw, or else the one that the run made.
    pub traces: Arc<[Trace]>,
    /// The calls of the policy writer after it.
    pub writer_calls: u32,
}

#[derive(Clone)]
pub(super) struct Run(pub Vec<Lap>);

/// The runs and the draws that count: all of each once, or a bootstrap sample.
pub(super) struct Sample {
    runs: Vec<usize>,
    draws: Vec<usize>,
}

impl Sample {
    pub fn whole(runs: &[Run]) -> Self {
        Self { runs: (0..runs.len()).collect(), draws: (0..runs[0].0[0].traces.len()).collect() }
    }

    pub fn redrawn(&self, seed: Seed) -> Self {
        let redraw =
            |count: usize, seed: Seed| (0..count as u64).map(|turn| seed.at(turn).below(count)).collect();
        Self {
            runs: redraw(self.runs.len(), seed.named("runs")),
            draws: redraw(self.draws.len(), seed.named("draws")),
        }
    }

    /// Hands `each` the laps of every counted run, once for each draw that its first lap could have. The later
    /// laps have other draws, the same in every arm.
    pub fn histories(
        &self,
        runs: &[Run],
        seed: Seed,
        mut each: impl FnMut(usize, &mut dyn Iterator<Item = (&Trace, u32)>),
    ) {
        let count = self.draws.len();
        for &number in &self.runs {
            let (Run(laps), seed) = (&runs[number], seed.at(number as u64));
            for first in 0..count {
                let stride = 1 + seed.at(first as u64).below(count / laps.len());
                let draw = |turn: usize| self.draws[(first + turn * stride) % count];
                each(
                    number,
                    &mut laps.iter().zip(0..).map(|(lap, turn)| (&lap.traces[draw(turn)], lap.writer_calls)),
                );
            }
        }
    }
}

/// Each run's expected best at its end.
pub(super) fn finals(runs: &[Run], seed: Seed) -> Vec<f64> {
    let (sample, mut finals) = (Sample::whole(runs), vec![0.0; runs.len()]);
    sample.histories(runs, seed, |run, laps| {
        finals[run] += laps.fold(f64::NEG_INFINITY, |best, (trace, _)| best.max(trace.best()))
            / sample.draws.len() as f64;
    });
    finals
}

/// An arm's mean best so far. It is kept as what is still to come, so that a wild early score costs no precision.
pub(super) struct Curve {
    /// The mean best at the end.
    pub best: f64,
    /// The mean calls and rounds in all.
    pub spent: [f64; 2],
    /// For calls and for rounds: how much the mean rises at each count.
    rises: [Vec<f64>; 2],
}

impl Curve {
    pub fn of(runs: &[Run], sample: &Sample, seed: Seed) -> Self {
        let mut curve = Self { best: 0.0, spent: [0.0; 2], rises: Default::default() };
        let weight = 1.0 / (sample.runs.len() * sample.draws.len()) as f64;
        sample.histories(runs, seed, |_, laps| {
            let (mut best, mut before) = (f64::NEG_INFINITY, [0; 2]);
            for (trace, writer_calls) in laps {
                for &(spent, score) in
                    &trace.rises[trace.rises.partition_point(|(_, score)| *score <= best)..]
                {
                    for (axis, rises) in curve.rises.iter_mut().enumerate() {
                        let count = (before[axis] + spent[axis]) as usize;
                        rises.resize(rises.len().max(count + 1), 0.0);
                        rises[count] += (score - best) * weight;
                    }
                    best = score;
                }
                before = [before[0] + trace.spent[0] + writer_calls, before[1] + trace.spent[1]];
            }
            curve.best += best * weight;
            curve.spent = [0, 1].map(|axis| curve.spent[axis] + f64::from(before[axis]) * weight);
        });
        curve
    }

    /// The fewest calls and rounds at which it reaches `target`, if it does.
    pub fn reaches(&self, target: f64) -> Option<Spent> {
        // Means of the same scores differ in their last digits when they are summed in another order.
        let slack = Some(self.best - target + ROUNDING * target.abs()).filter(|slack| *slack >= 0.0)?;
        Some(self.rises.each_ref().map(|rises| {
            let mut to_come = 0.0;
            let needed = rises.iter().rposition(|rise| {
                to_come += rise;
                to_come > slack
            });
            needed.unwrap_or(0) as u32
        }))
    }
}

#[cfg(test)]
mod tests {
    use dreamlog_schemas::Outcome;

    use super::*;

    /// A lap of one attempt a round, from a root of -1e15.
    fn lap(scores: &[f64], writer_calls: u32) -> Lap {
        let node = |(node, score): (u32, &f64)| Node {
            node,
            round: Some(node),
            outcome: Outcome::scored(*score),
            ..Node::default()
        };
        let nodes: Vec<_> = (0..).zip([-1e15].iter().chain(scores)).map(node).collect();
        Lap { traces: [Trace::of(&nodes)].into(), writer_calls }
    }

    #[test]
    fn the_mean_best_is_reached_at_a_count_that_includes_the_writers_calls() {
        let runs = [
            Run(vec![lap(&[1.0, 2.0], 4), lap(&[1.0, 4.0], 0)]),
            Run(vec![lap(&[3.0, 1.0], 4), lap(&[3.001], 0)]),
        ];
        let curve = Curve::of(&runs, &Sample::whole(&runs), Seed(0));
        // The mean is 2 after one call, 2.5 after two, 2.5005 after seven and 3.5005 after eight.
        let reached = [2.0, 2.4, 2.5004, 3.5, 3.6].map(|target| curve.reaches(target));
        assert_eq!(reached, [Some([1, 1]), Some([2, 2]), Some([7, 3]), Some([8, 4]), None]);
        assert_eq!(curve.spent, [7.5, 3.5]);
    }
}
