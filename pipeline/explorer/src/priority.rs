//! The priority: a fixed prior, and a linear regressor that learns by how much the prior is wrong.

use std::collections::HashMap;

use dreamlog_schemas::event::{Boundary, Cues, Merit, Priority, Weights};

use crate::{Entry, Portfolio};

/// The prior's weight for each of `salience`, `progress` and `novel`.
const PRIOR: f64 = 0.3;

/// A lap's credit is divided by its calls over the mean, held within this factor of 1.
const COST_RANGE: f64 = 4.0;

#[derive(Debug, Clone, Default)]
pub(crate) struct Model {
    revision: u32,
    /// Those that all tasks share.
    shared: Weights,
    categories: HashMap<String, f64>,
    sources: HashMap<String, f64>,
    boundaries: [f64; 4],
}

/// `salience`, `progress` and `novel`.
type Levels = [f64; 3];

fn levels(cues: &Cues) -> Levels {
    [cues.salience, cues.progress, f64::from(cues.novel)]
}

fn prior(levels: Levels) -> f64 {
    PRIOR * levels.iter().sum::<f64>()
}

fn predict(weights: Weights, levels @ [salience, progress, novel]: Levels) -> f64 {
    let named = weights.bias + weights.category + weights.source + weights.boundary;
    prior(levels) + named + weights.salience * salience + weights.progress * progress + weights.novel * novel
}

impl Model {
    fn weights(&self, category: &str, source: &str, boundary: Boundary) -> Weights {
        Weights {
            category: self.categories.get(category).copied().unwrap_or(0.0),
            source: self.sources.get(source).copied().unwrap_or(0.0),
            boundary: self.boundaries[boundary as usize],
            ..self.shared
        }
    }

    pub fn set(&mut self, cues: &Cues, weights: Weights) {
        (self.revision, self.shared) = (self.revision + 1, weights);
        self.categories.insert(cues.category.clone(), weights.category);
        self.sources.insert(cues.source.clone(), weights.source);
        self.boundaries[cues.boundary as usize] = weights.boundary;
    }
}

impl Portfolio {
    pub(crate) fn is_novel(&self, entry: &Entry) -> bool {
        self.covered[entry.family] == 0
    }

    fn levels(&self, entry: &Entry) -> Levels {
        [entry.task.charter.salience, entry.progress, f64::from(self.is_novel(entry))]
    }

    pub(crate) fn prior(&self, entry: &Entry) -> f64 {
        prior(self.levels(entry))
    }

    /// The credit that a lap of this task is expected to earn.
    pub fn priority(&self, entry: &Entry) -> f64 {
        let charter = &entry.task.charter;
        predict(self.model.weights(&charter.category, &charter.source, charter.boundary), self.levels(entry))
    }

    /// `merit` for the calls that `step` took.
    pub(crate) fn for_its_cost(&self, step: u32, merit: f64) -> f64 {
        match (self.steps[step as usize - 1].calls, self.calls) {
            (0, _) | (_, 0) => merit,
            (own, all) => {
                merit / (own as f64 * f64::from(self.laps()) / all as f64).clamp(1.0 / COST_RANGE, COST_RANGE)
            }
        }
    }

    /// The revision that credits `step`, if there was one: a step of normalised SGD on the cues as they were then.
    /// A later credit moves the weights by what it would have added, had it come with the first.
    pub fn revision(&self, step: u32, reason: Merit, result: Option<u32>, reward: f64) -> Option<Priority> {
        let credited = self.steps.get(step.checked_sub(1)? as usize)?;
        let cues = &credited.choice.cues;
        let (old, levels) = (self.model.weights(&cues.category, &cues.source, cues.boundary), levels(cues));
        let error = if credited.is_credited { reward } else { reward - predict(old, levels) };
        let length = 4.0 + levels.iter().map(|level| level * level).sum::<f64>();
        let change = self.rules.learning_rate * error / length;
        let weights = Weights {
            bias: old.bias + change,
            category: old.category + change,
            source: old.source + change,
            boundary: old.boundary + change,
            salience: old.salience + change * levels[0],
            progress: old.progress + change * levels[1],
            novel: old.novel + change * levels[2],
        };
        let (revision, subject) = (self.model.revision + 1, credited.choice.subject.clone());
        Some(Priority { revision, step, subject, reason, result, reward, weights })
    }
}
