//! Every constant of the simulators and their baselines. The paper's simulators are not published. What its
//! description gives is marked *Given*. The rest is our choice, made before any method was run, and must not
//! be changed to move a result.

use std::ops::Range;

/// *Given.* Every method runs on the seeds from 1 to this.
pub const SEEDS: u64 = 20;

/// *Given.* An item's category, source and boundary are drawn uniformly, unless an experiment says otherwise.
pub const CATEGORIES: [&str; 6] =
    ["perception", "manipulation", "navigation", "self-maintenance", "causal", "reasoning"];
/// *Given.*
pub const SOURCES: [&str; 6] = ["observation", "feedback", "self", "thinking", "action", "social"];
/// *Given.* In experiments 1 and 1b these are only labels.
pub const BOUNDARIES: [&str; 4] = ["direct", "environmental", "temporal", "thinking"];
/// *Given* for experiment 1, and drawn uniformly in all. It is the item's goal: each attempt makes a skill
/// whose quality is a fresh uniform draw from 0 to 1, so it works with the chance 1 − difficulty.
pub const DIFFICULTY: Range<f64> = 0.15..0.85;
/// *Given* for experiment 1, and drawn uniformly. A learner sees it only as the worth of a validated skill.
pub const IMPORTANCE: Range<f64> = 0.1..1.0;
/// Salience is importance plus normal noise of this deviation, kept between 0 and 1.
pub const SALIENCE_NOISE: f64 = 0.25;
/// An evaluation is the skill's quality plus normal noise of this deviation. It does not use up a choice, and
/// every method validates by the same rule.
pub const EVALUATION_NOISE: f64 = 0.05;

/// Experiment 1. A skill is worth its importance.
pub mod persistence {
    /// *Given.*
    pub const ITEMS: usize = 600;
    /// *Given.*
    pub const DAYS: usize = 30;
    /// *Given.*
    pub const CHOICES_A_DAY: usize = 24;
    /// *Given.* They are drawn uniformly from the items that are not yet validated.
    pub const OFFERED: usize = 6;
    /// The fixed-task baseline takes the first offer of this category, and otherwise does nothing.
    pub const FIXED_CATEGORY: &str = "manipulation";
    /// The event-triggered baseline takes the most salient offer if it reaches this, and otherwise does nothing.
    pub const TRIGGER: f64 = 0.8;
}

/// Experiment 1b. The static baseline is the explorer with its prior never updated.
pub mod adaptation {
    /// Enough that the useful ones do not run out.
    pub const ITEMS: usize = 2000;
    /// *Given.*
    pub const DAYS: usize = 30;
    /// *Given.*
    pub const CHOICES_A_DAY: usize = 30;
    /// *Given.*
    pub const OFFERED: usize = 7;
    /// *Given.*
    pub const DAYS_A_PHASE: usize = 10;
    /// So many sources are useful in a phase, and one boundary. None is useful in two phases.
    pub const USEFUL_SOURCES: usize = 2;
    /// A skill is worth its importance times this…
    pub const BASE_WORTH: f64 = 0.2;
    /// …plus this for a source, and again for a boundary, that is useful on the day of the attempt.
    pub const USEFUL_WORTH: f64 = 0.4;
}

/// Experiment 2. Every reachable item is on offer, and each skill is worth 1. A validated direct item opens one
/// environmental item, and suggests one thinking item. A temporal item's outcome comes late.
pub mod ablation {
    use std::ops::RangeInclusive;

    /// *Given*: 64 items. We split them evenly among the boundaries, as the paper's scopes imply.
    pub const ITEMS_A_BOUNDARY: usize = 16;
    /// *Given.*
    pub const EPISODES: usize = 300;
    /// How many episodes late a temporal item's outcome is, drawn uniformly for each item.
    pub const DELAY: RangeInclusive<usize> = 5..=20;
}

/// Experiment 4. Every reachable item is on offer, and each skill is worth 1. Each item of a branch needs the one
/// before it, and has the branch's category. A distractor needs a branch's item, drawn uniformly, opens nothing,
/// and has any category. It is as hard and as salient as the rest. The static heuristic takes the deepest offer,
/// and of those the most salient.
pub mod recursion {
    /// *Given.*
    pub const ITEMS: usize = 32;
    /// *Given.* Their first items are the only ones reachable at the start, and have depth 1.
    pub const BRANCHES: usize = 2;
    /// The rest are distractors.
    pub const BRANCH_LENGTH: usize = 10;
    /// *Given.*
    pub const STEPS: usize = 42;
}
