//! Each experiment's world.

use dreamlog_schemas::Seed;
use rand::Rng;
use rand::seq::SliceRandom;

use super::constants::{BOUNDARIES, CATEGORIES, SOURCES, ablation, adaptation, persistence, recursion};
use super::{Item, Phase, World, Worth};

impl World {
    fn of(seed: Seed, items: usize, steps: usize) -> Self {
        let items = (0..items as u64).map(|item| Item::draw(seed.named("item").at(item))).collect();
        Self { items, steps, offered: None, worth: Worth::One, seed }
    }

    /// Experiment 1.
    pub fn persistence(seed: Seed) -> Self {
        use persistence::{CHOICES_A_DAY, DAYS, ITEMS, OFFERED};
        let world = Self::of(seed.named("persistence"), ITEMS, DAYS * CHOICES_A_DAY);
        Self { offered: Some(OFFERED), worth: Worth::Importance, ..world }
    }

    /// Experiment 1b.
    pub fn adaptation(seed: Seed) -> Self {
        use adaptation::{CHOICES_A_DAY, DAYS, DAYS_A_PHASE, ITEMS, OFFERED, USEFUL_SOURCES};
        let world = Self::of(seed.named("adaptation"), ITEMS, DAYS * CHOICES_A_DAY);
        let (mut sources, mut boundaries, mut rng) = (SOURCES, BOUNDARIES, world.seed.named("phases").rng());
        sources.shuffle(&mut rng);
        boundaries.shuffle(&mut rng);
        let phases = sources.chunks(USEFUL_SOURCES).zip(boundaries).take(DAYS / DAYS_A_PHASE);
        let phases =
            phases.map(|(sources, boundary)| Phase { sources: sources.to_vec(), boundary }).collect();
        Self { offered: Some(OFFERED), worth: Worth::Shifting(phases), ..world }
    }

    /// Experiment 2.
    pub fn ablation(seed: Seed) -> Self {
        use ablation::{DELAY, EPISODES, ITEMS_A_BOUNDARY};
        let mut world = Self::of(seed.named("ablation"), BOUNDARIES.len() * ITEMS_A_BOUNDARY, EPISODES);
        let mut rng = world.seed.named("delays").rng();
        for (place, item) in world.items.iter_mut().enumerate() {
            item.boundary = BOUNDARIES[place / ITEMS_A_BOUNDARY];
            match item.boundary {
                "environmental" | "thinking" => item.opener = Some(place % ITEMS_A_BOUNDARY),
                "temporal" => item.delay = rng.random_range(DELAY),
                _ => {}
            }
        }
        world
    }

    /// Experiment 4.
    pub fn recursion(seed: Seed) -> Self {
        use recursion::{BRANCH_LENGTH, BRANCHES, ITEMS, STEPS};
        let mut world = Self::of(seed.named("recursion"), ITEMS, STEPS);
        let (mut categories, mut rng) = (CATEGORIES, world.seed.named("graph").rng());
        categories.shuffle(&mut rng);
        // Places are shuffled, so that a method which breaks ties by place gains nothing.
        let mut places = Vec::from_iter(0..ITEMS);
        places.shuffle(&mut rng);
        let (branches, distractors) = places.split_at(BRANCHES * BRANCH_LENGTH);
        for (branch, category) in branches.chunks(BRANCH_LENGTH).zip(categories) {
            branch.iter().for_each(|&item| world.items[item].category = category);
            branch.windows(2).for_each(|pair| world.items[pair[1]].opener = Some(pair[0]));
        }
        for &item in distractors {
            world.items[item].opener = Some(branches[rng.random_range(0..branches.len())]);
        }
        for item in &mut world.items {
            item.boundary = if item.opener.is_some() { "environmental" } else { "direct" };
        }
        world
    }
}
