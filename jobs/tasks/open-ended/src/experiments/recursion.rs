//! Experiment 4: how far does reuse carry a learner along chains of prerequisites?

use dreamlog_schemas::Seed;
use dreamlog_schemas::event::Chooser;

use super::STEPS_A_DAY;
use crate::Comparison;
use crate::lab::{Life, Method, Opening};
use crate::simulator::World;

fn measure(method: Method) -> impl Fn(Seed) -> [f64; 2] {
    move |seed| {
        // The priority's cues say nothing of what a task requires, so the graph stays hidden from it.
        let outcome = Life::lived(World::recursion(seed), STEPS_A_DAY, Opening::Required, &method, seed);
        let depth = outcome.skills().map(|skill| skill.depth).max().unwrap_or(0);
        [depth as f64, outcome.portfolio().scope() as f64]
    }
}

fn deepest(world: &World, offers: Vec<usize>) -> Option<usize> {
    let salience = |item: usize| world.items[item].salience;
    offers
        .into_iter()
        .max_by(|&a, &b| world.depth(a).cmp(&world.depth(b)).then(salience(a).total_cmp(&salience(b))))
}

/// The depth of the deepest skill, and how many items are within reach.
pub fn compare(seeds: u64) -> Comparison<2> {
    Comparison::new([("Depth", 1), ("Scope", 1)], seeds)
        .with("Explorer", [Some(9.3), Some(29.6)], measure(Method::of(Chooser::Learned)))
        .with("Random", [Some(4.8), Some(19.7)], measure(Method::of(Chooser::Random)))
        .with("Static heuristic", [Some(9.4), Some(28.4)], measure(Method::by(deepest)))
        .with(
            "No reuse",
            [None, Some(2.0)],
            measure(Method::of(Chooser::Learned).but(|rules| rules.reuse = false)),
        )
}
