//! The simulated worlds. They know nothing of any method.
//!
//! Every draw depends only on the seed and on what it is for, so methods on one seed meet the same items, the
//! same order of offers, and the same luck on their nth attempt at an item.

pub mod constants;
pub(crate) mod rules;
mod worlds;

use dreamlog_schemas::Seed;
use rand::Rng;
use rand_distr::StandardNormal;

use self::constants::adaptation::{BASE_WORTH, USEFUL_WORTH};
use self::constants::{
    BOUNDARIES, CATEGORIES, DIFFICULTY, EVALUATION_NOISE, IMPORTANCE, SALIENCE_NOISE, SOURCES,
};

/// Something that could be learnt.
#[derive(Debug, Clone)]
pub struct Item {
    /// One of [`CATEGORIES`].
    pub category: &'static str,
    /// One of [`SOURCES`].
    pub source: &'static str,
    /// One of [`BOUNDARIES`].
    pub boundary: &'static str,
    /// A noisy sight of its importance.
    pub salience: f64,
    /// The quality that a skill must reach.
    pub difficulty: f64,
    /// The item whose validated skill brings it within reach.
    pub opener: Option<usize>,
    /// How many steps late the outcome of an attempt is.
    pub delay: usize,
    importance: f64,
}

impl Item {
    fn draw(seed: Seed) -> Self {
        let mut rng = seed.rng();
        let importance = rng.random_range(IMPORTANCE);
        Self {
            category: CATEGORIES[rng.random_range(0..CATEGORIES.len())],
            source: SOURCES[rng.random_range(0..SOURCES.len())],
            boundary: BOUNDARIES[rng.random_range(0..BOUNDARIES.len())],
            salience: (importance + SALIENCE_NOISE * rng.sample::<f64, _>(StandardNormal)).clamp(0.0, 1.0),
            difficulty: rng.random_range(DIFFICULTY),
            opener: None,
            delay: 0,
            importance,
        }
    }
}

/// What is useful for a while.
#[derive(Debug, Clone)]
struct Phase {
    sources: Vec<&'static str>,
    boundary: &'static str,
}

/// What a skill is worth.
#[derive(Debug, Clone)]
enum Worth {
    One,
    Importance,
    /// The phases are equally long.
    Shifting(Vec<Phase>),
}

/// One experiment's world on one seed.
#[derive(Debug, Clone)]
pub struct World {
    /// All that could be learnt, within reach or not.
    pub items: Vec<Item>,
    /// How many choices a learner makes.
    pub steps: usize,
    /// How many items each choice is among, if not all that are open.
    offered: Option<usize>,
    worth: Worth,
    seed: Seed,
}

impl World {
    /// The items to choose among at `step`, out of those that are `open`: within reach, and not yet learnt.
    pub fn offers(&self, step: usize, open: impl Fn(usize) -> bool) -> Vec<usize> {
        let count = self.items.len();
        let Some(offered) = self.offered else { return (0..count).filter(|&item| open(item)).collect() };
        // A shuffle that stops as soon as it has enough.
        let (mut order, mut rng) =
            (Vec::from_iter(0..count), self.seed.named("offers").at(step as u64).rng());
        let shuffled = (0..count).map(|place| {
            order.swap(place, rng.random_range(place..count));
            order[place]
        });
        shuffled.filter(|&item| open(item)).take(offered).collect()
    }

    /// The true quality of the skill that an item's nth `attempt` makes. Only measures may read it.
    pub fn quality(&self, item: usize, attempt: usize) -> f64 {
        self.seed.named("quality").at(item as u64).at(attempt as u64).unit()
    }

    /// That skill's `nth` evaluation.
    pub fn evaluate(&self, item: usize, attempt: usize, nth: usize) -> f64 {
        let mut rng = self.seed.named("noise").at(item as u64).at(attempt as u64).at(nth as u64).rng();
        self.quality(item, attempt) + EVALUATION_NOISE * rng.sample::<f64, _>(StandardNormal)
    }

    /// What a skill for `item` is worth, if it was made at `step`.
    pub fn worth(&self, item: usize, step: usize) -> f64 {
        let item = &self.items[item];
        match &self.worth {
            Worth::One => 1.0,
            Worth::Importance => item.importance,
            Worth::Shifting(phases) => {
                let phase = &phases[step * phases.len() / self.steps];
                let useful = u8::from(phase.sources.contains(&item.source))
                    + u8::from(phase.boundary == item.boundary);
                item.importance * (BASE_WORTH + USEFUL_WORTH * f64::from(useful))
            }
        }
    }

    /// How many skills, its own included, `item` rests on.
    pub fn depth(&self, item: usize) -> usize {
        std::iter::successors(Some(item), |&item| self.items[item].opener).count()
    }
}
