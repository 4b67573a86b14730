//! Experiment 1: does a learner that sets its own tasks gather more skills, and more kinds of them?

use dreamlog_schemas::Seed;
use dreamlog_schemas::event::Chooser;

use crate::Comparison;
use crate::lab::{Life, Method, Opening};
use crate::simulator::World;
use crate::simulator::constants::persistence::{CHOICES_A_DAY, FIXED_CATEGORY, TRIGGER};
use crate::simulator::constants::{BOUNDARIES, CATEGORIES, SOURCES};

const FAMILIES: usize = CATEGORIES.len() * BOUNDARIES.len() * SOURCES.len();

fn measure(method: Method) -> impl Fn(Seed) -> [f64; 4] {
    move |seed| {
        let outcome = Life::lived(World::persistence(seed), CHOICES_A_DAY, Opening::Required, &method, seed);
        let diversity = outcome.portfolio().families().len() as f64 / FAMILIES as f64;
        let unsound = outcome.skills().filter(|skill| !skill.is_sound).count();
        [outcome.skills().count() as f64, diversity, outcome.utility(), unsound as f64]
    }
}

fn fixed_task(world: &World, offers: Vec<usize>) -> Option<usize> {
    offers.into_iter().find(|&item| world.items[item].category == FIXED_CATEGORY)
}

/// Validated skills, the share of families that they cover, their worth, and how many were validated in error.
pub fn compare(seeds: u64) -> Comparison<4> {
    let triggered = Method::of(Chooser::Triggered).but(|rules| rules.trigger = TRIGGER);
    Comparison::new([("Skills", 1), ("Diversity", 3), ("Utility", 1), ("Wrongly validated", 2)], seeds)
        .with("Explorer", [Some(206.0), Some(0.947), None, None], measure(Method::of(Chooser::Learned)))
        .with("Random", [Some(189.0), Some(0.74), None, None], measure(Method::of(Chooser::Random)))
        .with("Event-triggered", [None; 4], measure(triggered))
        .with("Fixed-task", [None; 4], measure(Method::by(fixed_task)))
}
