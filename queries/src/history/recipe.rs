//! How worlds were made, in a few bytes, so that a worker can make the same ones from the store.

use std::sync::{Arc, OnceLock};

use dreamlog_schemas::{Digest, Error, Result, Seed};
use serde::{Deserialize, Serialize};

use super::{Beyond, Forest, Outlook, Pool, Worlds};
use crate::Catalog;
use crate::crew::Head;

/// Which worlds a forest has: the latest few of a task, at one commit.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Origin {
    /// That commit.
    pub head: Head,
    task: String,
    worlds: usize,
    /// Of their names and sizes.
    digest: Digest,
}

impl Origin {
    pub(super) fn of(forest: &Forest, task: &str, head: Head) -> Self {
        let sizes: Vec<_> = forest.worlds.iter().map(|tree| (&tree.name, tree.attempts)).collect();
        let digest = Digest::of(serde_json::json!(sizes).to_string());
        Self { head, task: task.into(), worlds: sizes.len(), digest }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Recipe {
    Recorded(Beyond, Option<Seed>),
    AllEras(Outlook, Seed, usize),
    NextLaps(Outlook, Seed, usize),
    One(Box<Recipe>, usize),
}

/// A forest, and its pool once that is needed.
#[derive(Debug)]
pub struct Grounds {
    forest: Arc<Forest>,
    pool: OnceLock<Arc<Pool>>,
}

impl Grounds {
    /// Those of `origin`, from a `catalog` at its commit.
    pub async fn load(catalog: &Catalog, origin: &Origin) -> Result<Self> {
        let forest = Forest::load(catalog, &origin.task, origin.worlds).await?;
        if Origin::of(&forest, &origin.task, origin.head.clone()) != *origin {
            return Err(Error::failed(format!("it finds other worlds in task `{}`", origin.task)));
        }
        Ok(Self { forest, pool: OnceLock::new() })
    }

    pub(crate) fn worlds(&self, recipe: &Recipe) -> Worlds {
        let pool = || self.pool.get_or_init(|| Pool::new(self.forest.clone())).clone();
        match *recipe {
            Recipe::Recorded(beyond, seed) => Worlds::as_recorded(self.forest.clone(), beyond, seed, pool),
            Recipe::AllEras(outlook, seed, count) => pool().worlds(outlook, seed, count),
            Recipe::NextLaps(outlook, seed, count) => pool().next_laps(outlook, seed, count),
            Recipe::One(ref all, place) => self.worlds(all).one(place),
        }
    }
}
