//! Recorded worlds as material for new ones. Each new world is made of the branches of one era.

use std::sync::Arc;

use dreamlog_schemas::Seed;
use dreamlog_schemas::event::Standing;
use serde::{Deserialize, Serialize};

use super::donors::Donors;
use super::{Forest, Line, Outcomes, Recipe, Worlds, eras};

/// How much a lap counts against the one after it, where the two are of different eras.
const RECENCY: f64 = 0.7;

/// The worlds that a dream draws from.
#[derive(Debug)]
pub struct Pool {
    forest: Arc<Forest>,
    eras: Vec<Donors>,
    /// For each world.
    era_of: Vec<usize>,
    siblings: (u32, u32),
    is_redrawn: bool,
}

/// What the next lap starts with.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Outlook {
    /// What its policy is told of the earlier laps.
    pub standing: Standing,
    /// Whether its root is the best program so far.
    pub from_best: bool,
}

impl Pool {
    /// All the worlds of `forest`.
    pub fn new(forest: Arc<Forest>) -> Arc<Self> {
        let era_of = eras::of(&forest);
        let mut branches = vec![Vec::new(); era_of.iter().max().map_or(0, |last| last + 1)];
        for (tree, era) in forest.worlds.iter().zip(&era_of) {
            branches[*era].extend(forest.records[tree.root as usize].children());
        }
        Self::of_branches(forest, era_of, branches, false)
    }

    /// The pool as it might have been: each era's branches drawn again, with replacement.
    pub fn redrawn(&self, seed: Seed) -> Arc<Self> {
        let redraw = |(era, Donors { branches, .. }): (u64, &Donors)| {
            (0..branches.len() as u64)
                .map(|turn| branches[seed.at(era).at(turn).below(branches.len())])
                .collect()
        };
        Self::of_branches(
            self.forest.clone(),
            self.era_of.clone(),
            (0..).zip(&self.eras).map(redraw).collect(),
            true,
        )
    }

    fn of_branches(
        forest: Arc<Forest>,
        era_of: Vec<usize>,
        branches: Vec<Vec<u32>>,
        is_redrawn: bool,
    ) -> Arc<Self> {
        let eras: Vec<_> = branches.into_iter().map(|branches| Donors::new(&forest, branches)).collect();
        let siblings = eras.iter().fold((0, 0), |sum, era| (sum.0 + era.siblings.0, sum.1 + era.siblings.1));
        Arc::new(Self { forest, eras, era_of, siblings, is_redrawn })
    }

    /// The recorded worlds.
    pub fn forest(&self) -> &Arc<Forest> {
        &self.forest
    }

    /// How many real branches there are.
    pub fn branches(&self) -> usize {
        self.eras.iter().map(|era| era.branches.len()).sum()
    }

    /// The standard deviation of the best scores of the latest era's branches.
    pub fn spread(&self) -> f64 {
        self.eras.iter().map(|era| era.spread).find(|spread| *spread > 0.0).unwrap_or(0.0)
    }

    /// `count` fresh worlds from all the eras, whose results are put on the scale of the latest.
    pub fn worlds(self: &Arc<Self>, outlook: Outlook, seed: Seed, count: usize) -> Worlds {
        let (mut weights, mut recency) = (vec![0.0; self.era_of.len()], 1.0);
        for (weight, tree) in weights.iter_mut().zip(&self.forest.worlds).rev() {
            *weight = recency * f64::from(self.forest.records[tree.root as usize].child_count);
            recency *= if tree.is_lap { RECENCY } else { 1.0 };
        }
        self.draw(weights, Recipe::AllEras, outlook, seed, count)
    }

    /// `count` fresh worlds that are as like the next lap as can be: those of the latest era.
    pub fn next_laps(self: &Arc<Self>, outlook: Outlook, seed: Seed, count: usize) -> Worlds {
        let weights = self.era_of.iter().map(|era| f64::from(*era == 0)).collect();
        self.draw(weights, Recipe::NextLaps, outlook, seed, count)
    }

    fn draw(
        self: &Arc<Self>,
        mut weights: Vec<f64>,
        recipe: fn(Outlook, Seed, usize) -> Recipe,
        outlook: Outlook,
        seed: Seed,
        count: usize,
    ) -> Worlds {
        let mut total = 0.0;
        for weight in &mut weights {
            total += *weight;
            *weight = total;
        }
        let seeds: Vec<_> = (0..count as u64).map(|world| seed.at(world)).collect();
        let tree = |seed: &Seed| {
            let drawn = seed.named("tree").unit() * total;
            weights.partition_point(|below| *below <= drawn).min(weights.len() - 1)
        };
        let trees: Vec<_> = seeds.iter().map(tree).collect();
        let frames: Vec<_> = (0..weights.len()).map(|tree| self.frame(tree, outlook)).collect();
        let standing = |&tree: &usize| {
            let root =
                Some(self.forest.root_score(tree)).filter(|root| outlook.from_best && root.is_finite());
            let record =
                outlook.standing.record.map(|record| root.unwrap_or(frames[tree].inverse().at(record)));
            Standing { record, ..outlook.standing }
        };
        Worlds {
            forest: self.forest.clone(),
            standings: trees.iter().map(standing).collect(),
            outcomes: Outcomes::Resampled { pool: self.clone(), frames },
            recipe: (!self.is_redrawn).then(|| recipe(outlook, seed, count)),
            trees,
            seeds,
        }
    }

    /// The range of what an episode in the era of `tree` reaches: its worst branch or its root, to its best.
    pub(super) fn span(&self, tree: usize) -> (f64, f64) {
        let (era, root) = (&self.eras[self.era_of[tree]], self.forest.root_score(tree));
        if era.scored || root.is_nan() { (era.floor.max(root), era.top.max(root)) } else { (root, root) }
    }

    /// An episode's `best` in the era of `tree`, made neither missing nor so low that it alone would decide a mean.
    pub(super) fn tamed(&self, tree: usize, best: f64) -> f64 {
        let era = &self.eras[self.era_of[tree]];
        if best.is_finite() { best.max(era.bottom) } else { era.unscored }
    }

    /// Takes scores like those of `tree` to the scale of the next lap.
    fn frame(&self, tree: usize, outlook: Outlook) -> Line {
        let latest = self.era_of.len() - 1;
        let mut line = Line::SAME;
        if self.era_of[tree] > 0 {
            let (low, high) = self.span(tree);
            let mut widths = (0..=latest).rev().map(|tree| self.span(tree)).map(|(low, high)| high - low);
            let slope = widths.find(|width| *width > 0.0).unwrap_or(0.0) / (high - low);
            line = Line {
                from: low,
                to: self.span(latest).0,
                slope: if slope.is_normal() { slope } else { 1.0 },
            };
        }
        let rise = outlook
            .standing
            .record
            .filter(|_| outlook.from_best)
            .map(|record| record - self.forest.root_score(latest));
        Line { to: line.to + rise.filter(|rise| rise.is_finite()).unwrap_or(0.0), ..line }
    }

    pub(super) fn era_of(&self, tree: usize) -> usize {
        self.era_of[tree]
    }

    #[inline]
    pub(super) fn donors(&self, era: usize) -> &Donors {
        &self.eras[era]
    }

    /// The chance that extending a node again only repeats its first child, as training from a checkpoint
    /// does. Chains alone cannot tell, and a dream must allow for both.
    pub(super) fn chance_of_repeats(&self, dreaming: bool) -> f64 {
        let (same, different) = (f64::from(self.siblings.0), f64::from(self.siblings.1));
        (same + if dreaming { 0.5 } else { 0.0 }) / (same + different + 1.0)
    }
}
