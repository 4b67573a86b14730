//! Where a replayed episode's outcomes come from: recorded trees, and what lies beyond them.

mod borrow;
mod donors;
mod eras;
mod forest;
mod operators;
mod pool;
mod recipe;
mod recorded;

use std::sync::Arc;

use dreamlog_schemas::event::{Operator, Standing};
use dreamlog_schemas::{Error, Result, Seed, suggest};
use serde::{Deserialize, Serialize};

pub(crate) use self::borrow::Borrowing;
pub use self::forest::Forest;
pub(crate) use self::operators::Seen;
pub use self::pool::{Outlook, Pool};
pub(crate) use self::recipe::Recipe;
pub use self::recipe::{Grounds, Origin};
pub(crate) use self::recorded::Recorded;
use crate::engine::{Node, Revealed};

/// What an attempt gives where history has no record of it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Beyond {
    /// It is charged, and fails.
    #[default]
    Fail,
    /// The tables leave it out, and picking it costs only a seat.
    Hide,
    /// It is charged, and its outcome is drawn from the most similar nodes.
    Borrow,
}

/// Answers the attempts of episodes. An answer depends on the world and the path from its root alone.
pub(crate) trait History: Copy {
    /// A revealed node's place in history.
    type Cursor: Copy;

    /// Whether it leaves out what it has no record of.
    const HIDES: bool = false;

    fn root(self, world: usize) -> (Self::Cursor, Revealed);

    /// The next child of `parent`, given the `cursors` of all revealed nodes. None if it is hidden.
    fn child(self, cursors: &[Self::Cursor], parent: &Node) -> Option<(Self::Cursor, Revealed)>;

    /// As [`Self::child`], for a policy that names operators. `seen` is that of `parent`.
    fn child_by(
        self,
        cursors: &[Self::Cursor],
        parent: &Node,
        seen: &mut Seen,
        operator: Option<Operator>,
    ) -> Option<(Self::Cursor, Revealed)>;
}

/// A straight line from one scale of scores to another, which takes `from` to exactly `to`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Line {
    from: f64,
    to: f64,
    slope: f64,
}

impl Line {
    const SAME: Self = Self { from: 0.0, to: 0.0, slope: 1.0 };

    #[inline]
    fn at(self, score: f64) -> f64 {
        self.to + (score - self.from) * self.slope
    }

    fn inverse(self) -> Self {
        Self { from: self.to, to: self.from, slope: 1.0 / self.slope }
    }
}

/// The worlds of a replay.
#[derive(Debug, Clone)]
pub struct Worlds {
    pub(crate) forest: Arc<Forest>,
    pub(crate) outcomes: Outcomes,
    /// For each world, the place in the forest of the tree that gives it its root.
    trees: Vec<usize>,
    pub(crate) seeds: Vec<Seed>,
    pub(crate) standings: Vec<Standing>,
    /// None for worlds that are only ever replayed a few times, and so stay in this process.
    pub(crate) recipe: Option<Recipe>,
}

#[derive(Debug, Clone)]
pub(crate) enum Outcomes {
    Recorded {
        hide: bool,
    },
    Borrowed(Arc<Pool>),
    Resampled {
        pool: Arc<Pool>,
        /// For each tree, what takes its era's scores to the scale of the next lap.
        frames: Vec<Line>,
    },
}

impl Worlds {
    /// The worlds as they were recorded. A `seed` gives each other `noise` and other borrowed outcomes.
    pub fn recorded(forest: Arc<Forest>, beyond: Beyond, seed: Option<Seed>) -> Self {
        Self::as_recorded(forest.clone(), beyond, seed, || Pool::new(forest))
    }

    fn as_recorded(
        forest: Arc<Forest>,
        beyond: Beyond,
        seed: Option<Seed>,
        pool: impl FnOnce() -> Arc<Pool>,
    ) -> Self {
        let seeds =
            forest.worlds.iter().map(|world| seed.map_or(world.seed, |seed| world.seed.at(seed.0))).collect();
        let outcomes = match beyond {
            Beyond::Fail | Beyond::Hide => Outcomes::Recorded { hide: beyond == Beyond::Hide },
            Beyond::Borrow => Outcomes::Borrowed(pool()),
        };
        let standings = forest.worlds.iter().map(|world| world.standing).collect();
        let recipe = Some(Recipe::Recorded(beyond, seed));
        Self { trees: (0..forest.worlds.len()).collect(), forest, outcomes, seeds, standings, recipe }
    }

    /// `score` in `world` as a dream counts it: on one scale for all worlds, and never wild or missing.
    pub(crate) fn counted(&self, world: usize, score: f64) -> f64 {
        let tree = self.trees[world];
        match &self.outcomes {
            Outcomes::Resampled { pool, frames } => frames[tree].at(pool.tamed(tree, score)),
            _ if score.is_finite() => score,
            _ => self.forest.lowest,
        }
    }

    /// The score of the root of `world`, as a dream counts it, if it has one.
    pub(crate) fn baseline(&self, world: usize) -> Option<f64> {
        let (tree, root) = (self.trees[world], self.forest.root_score(self.trees[world]));
        let framed = if let Outcomes::Resampled { frames, .. } = &self.outcomes {
            frames[tree].at(root)
        } else {
            root
        };
        Some(framed).filter(|score| score.is_finite())
    }

    /// The scores that count as none and as all of what `world` holds, and its size unless that is endless.
    pub(crate) fn attainable(&self, world: usize) -> (f64, f64, Option<u32>) {
        let (place, tree) = (self.trees[world], &self.forest.worlds[self.trees[world]]);
        match &self.outcomes {
            Outcomes::Resampled { pool, .. } => (pool.span(place).0, pool.span(place).1, None),
            // The paper's authors divide by the best score, which only works above zero.
            _ if tree.best > 0.0 => (0.0, tree.best, Some(tree.attempts)),
            _ => (self.forest.root_score(place).max(self.forest.lowest), tree.best, Some(tree.attempts)),
        }
    }

    /// Only the recorded world `name`, or the latest. It still borrows from all the others.
    pub(crate) fn only(self, name: Option<&str>) -> Result<Self> {
        let names = self.names();
        let place = name
            .map_or(Some(names.len() - 1), |name| names.iter().position(|known| known == name))
            .ok_or_else(|| {
            let (name, latest) = (name.unwrap_or_default(), names.iter().rev().take(50).map(String::as_str));
            Error::failed(format!("there is no complete world `{name}`")).hint(suggest(name, latest))
        })?;
        Ok(self.one(place))
    }

    /// Only the world at `place`.
    #[must_use]
    pub fn one(self, place: usize) -> Self {
        let (trees, seeds) = (vec![self.trees[place]], vec![self.seeds[place]]);
        let recipe = self.recipe.map(|all| Recipe::One(all.into(), place));
        Self { trees, seeds, standings: vec![self.standings[place]], recipe, ..self }
    }

    /// Only the world at `place`, `count` times over: as it is under each of the seeds from 0.
    #[must_use]
    pub fn repeated(self, place: usize, count: usize) -> Self {
        let seeds = (0..count as u64).map(|seed| self.seeds[place].at(seed)).collect();
        let (trees, standings) = (vec![self.trees[place]; count], vec![self.standings[place]; count]);
        Self { trees, seeds, standings, recipe: None, ..self }
    }

    /// The recorded score of the root of `world`, if it has one.
    pub fn root_score(&self, world: usize) -> Option<f64> {
        Some(self.forest.root_score(self.trees[world])).filter(|score| score.is_finite())
    }

    pub(crate) fn len(&self) -> usize {
        self.seeds.len()
    }

    pub(crate) fn names(&self) -> Vec<String> {
        match self.outcomes {
            Outcomes::Resampled { .. } => (1..=self.len()).map(|world| format!("dream-{world}")).collect(),
            _ => self.trees.iter().map(|&tree| self.forest.worlds[tree].name.clone()).collect(),
        }
    }
}
