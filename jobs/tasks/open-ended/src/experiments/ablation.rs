//! Experiment 2: does each expansion bring the discoveries of its own boundary, and only those?

use dreamlog_schemas::Seed;
use dreamlog_schemas::event::Chooser;

use super::STEPS_A_DAY;
use crate::Comparison;
use crate::lab::{Life, Method, Opening, Outcome};
use crate::simulator::World;
use crate::simulator::constants::BOUNDARIES;

/// Each arm's name, whether the environmental, temporal and thinking expansions are on, and the paper's scope.
const ARMS: [(&str, [bool; 3], f64); 5] = [
    ("All three", [true; 3], 1.0),
    ("No environmental", [false, true, true], 0.75),
    ("No temporal", [true, false, true], 0.75),
    ("No thinking", [true, true, false], 0.75),
    ("None", [false; 3], 0.25),
];

fn live(switches: [bool; 3], seed: Seed) -> Outcome {
    let method = Method::of(Chooser::Learned)
        .but(|rules| [rules.environmental, rules.temporal, rules.thinking] = switches);
    Life::lived(World::ablation(seed), STEPS_A_DAY, Opening::Discovered, &method, seed)
}

/// The validated skills of each boundary.
pub fn discoveries(seeds: u64) -> Comparison<4> {
    let start = Comparison::new(BOUNDARIES.map(|boundary| (boundary, 1)), seeds);
    ARMS.into_iter().fold(start, |comparison, (name, switches @ [a, b, c], _)| {
        comparison.with(name, [true, a, b, c].map(|is_on| (!is_on).then_some(0.0)), |seed| {
            let outcome = live(switches, seed);
            BOUNDARIES.map(|boundary| {
                outcome.skills().filter(|skill| skill.item.boundary == boundary).count() as f64
            })
        })
    })
}

/// The share of the items that the learner tried and saw an outcome of.
pub fn scope(seeds: u64) -> Comparison<1> {
    ARMS.into_iter().fold(Comparison::new([("Scope", 3)], seeds), |comparison, (name, switches, paper)| {
        comparison.with(name, [Some(paper)], |seed| {
            let seen = live(switches, seed)
                .portfolio()
                .entries()
                .iter()
                .filter(|entry| entry.best.is_some())
                .count();
            [seen as f64 / World::ablation(seed).items.len() as f64]
        })
    })
}

pub(super) fn tables(seeds: u64) -> String {
    format!("{}\n{}", discoveries(seeds).grid(), scope(seeds).tests())
}
