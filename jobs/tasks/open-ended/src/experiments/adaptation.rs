//! Experiment 1b: does the priority follow a change in what is useful?

use dreamlog_schemas::Seed;
use dreamlog_schemas::event::Chooser;

use crate::Comparison;
use crate::lab::{Life, Method, Opening};
use crate::simulator::World;
use crate::simulator::constants::adaptation::CHOICES_A_DAY;

fn measure(chooser: Chooser) -> impl Fn(Seed) -> [f64; 1] {
    let method = Method::of(chooser);
    move |seed| {
        [Life::lived(World::adaptation(seed), CHOICES_A_DAY, Opening::Required, &method, seed).utility()]
    }
}

/// The worth of the validated skills.
pub fn compare(seeds: u64) -> Comparison<1> {
    Comparison::new([("Utility", 1)], seeds)
        .with("Explorer", [Some(148.0)], measure(Chooser::Learned))
        .with("Static priority", [Some(125.0)], measure(Chooser::Static))
        .with("Random", [Some(107.0)], measure(Chooser::Random))
}
