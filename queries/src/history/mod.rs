//! Where a replayed episode's outcomes come from: recorded trees, and what lies beyond them.

mod borrow;
mod forest;
mod recorded;

use std::sync::Arc;

use dreamlog_schemas::{Error, Result, Seed, suggest};
use serde::Deserialize;

pub(crate) use self::borrow::Borrowing;
use self::borrow::Donors;
pub use self::forest::Forest;
pub(crate) use self::recorded::Recorded;
use crate::engine::{Node, Revealed};

/// What an attempt gives where history has no record of it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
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
}

/// The worlds of a replay.
#[derive(Debug, Clone)]
pub struct Worlds {
    pub(crate) forest: Arc<Forest>,
    pub(crate) outcomes: Outcomes,
    /// For each world that is not resampled, its place in the forest.
    pub(crate) trees: Vec<usize>,
    /// Each world's seed.
    pub(crate) seeds: Vec<Seed>,
}

#[derive(Debug, Clone)]
pub(crate) enum Outcomes {
    Recorded { hide: bool },
    Borrowed { donors: Arc<Donors>, resampled: bool },
}

impl Worlds {
    /// The worlds as they were recorded. A `seed` gives each other `noise` and other borrowed outcomes.
    pub fn recorded(forest: Arc<Forest>, beyond: Beyond, seed: Option<Seed>) -> Self {
        let seeds =
            forest.worlds.iter().map(|world| seed.map_or(world.seed, |seed| world.seed.at(seed.0))).collect();
        let outcomes = match beyond {
            Beyond::Fail | Beyond::Hide => Outcomes::Recorded { hide: beyond == Beyond::Hide },
            Beyond::Borrow => Outcomes::Borrowed { donors: forest.donors(), resampled: false },
        };
        Self { trees: (0..forest.worlds.len()).collect(), forest, outcomes, seeds }
    }

    /// `count` fresh worlds, each with as many branches as a policy opens, drawn from all of `forest`.
    pub fn resampled(forest: Arc<Forest>, seed: Seed, count: usize) -> Self {
        let outcomes = Outcomes::Borrowed { donors: forest.donors(), resampled: true };
        Self {
            forest,
            outcomes,
            trees: Vec::new(),
            seeds: (0..count as u64).map(|world| seed.at(world)).collect(),
        }
    }

    /// Only the recorded world `name`, or the latest. It still borrows from all the others.
    pub(crate) fn only(mut self, name: Option<&str>) -> Result<Self> {
        let names = self.names();
        let place = name
            .map_or(Some(names.len() - 1), |name| names.iter().position(|known| known == name))
            .ok_or_else(|| {
            let (name, latest) = (name.unwrap_or_default(), names.iter().rev().take(50).map(String::as_str));
            Error::failed(format!("there is no complete world `{name}`")).hint(suggest(name, latest))
        })?;
        (self.trees, self.seeds) = (vec![self.trees[place]], vec![self.seeds[place]]);
        Ok(self)
    }

    pub(crate) fn len(&self) -> usize {
        self.seeds.len()
    }

    pub(crate) fn names(&self) -> Vec<String> {
        match self.outcomes {
            Outcomes::Borrowed { resampled: true, .. } => {
                (1..=self.len()).map(|world| format!("dream-{world}")).collect()
            }
            _ => self.trees.iter().map(|&tree| self.forest.worlds[tree].name.clone()).collect(),
        }
    }
}
