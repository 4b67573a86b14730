//! Finds the attempts whose programs have been evaluated before.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Mutex, PoisonError};

use dreamlog_queries::Catalog;
use dreamlog_schemas::event::Node;
use dreamlog_schemas::{Digest, Outcome, Result};
use serde::Deserialize;
use tokio::sync::oneshot;

const CLASS: &str = "duplicate";

#[derive(Deserialize)]
struct Original {
    blob: Digest,
    world: String,
    node: u32,
}

/// The programs of one version of a task, each with the node that had it first.
pub(super) struct Novelty {
    seen: Mutex<HashMap<Digest, (String, u32)>>,
    /// Ends when the latest attempt to have begun has had its turn.
    last: Mutex<Option<oneshot::Receiver<()>>>,
}

/// An attempt's place in line. Of two alike, the lower number is the original, whichever reply came first.
pub(super) struct Turn {
    after: Option<oneshot::Receiver<()>>,
    _until_dropped: oneshot::Sender<()>,
}

impl Novelty {
    /// Imported programs are left out, since another evaluator scored them. So are those that passed a limit before
    /// `world`, since that may have been raised.
    pub async fn load(catalog: &Catalog, task: &str, version: u32, world: &str) -> Result<Self> {
        let sql = format!(
            r#"SELECT DISTINCT ON (blob) blob, world, node FROM events
               WHERE task = $1 AND kind = 'node' AND version = {version} AND lap IS NOT NULL AND blob IS NOT NULL
                   AND status <> 'none' AND coalesce(fail_class, '') <> '{CLASS}'
                   AND (world = $2 OR coalesce(fail_class, '') NOT IN ('timeout', 'memory', 'processes'))
               ORDER BY blob, lap, node"#
        );
        let originals = catalog.records(&sql, &[task, world]).await?.into_iter();
        let seen: HashMap<_, _> =
            originals.map(|Original { blob, world, node }| (blob, (world, node))).collect();
        Ok(Self { seen: seen.into(), last: Mutex::default() })
    }

    /// The place behind all who have asked for one.
    pub fn turn(&self) -> Turn {
        let (sender, receiver) = oneshot::channel();
        Turn {
            after: self.last.lock().unwrap_or_else(PoisonError::into_inner).replace(receiver),
            _until_dropped: sender,
        }
    }

    /// The outcome of `node`, if its program is not new.
    pub async fn duplicate(&self, mut turn: Turn, node: &Node) -> Option<Outcome> {
        if let Some(after) = turn.after.take() {
            after.await.ok();
        }
        match self.seen.lock().unwrap_or_else(PoisonError::into_inner).entry(node.blob.clone()?) {
            Entry::Occupied(first) => {
                let (world, original) = first.get();
                Some(Outcome::failed(CLASS, format!("node {original} of {world} is this same program")))
            }
            Entry::Vacant(place) => {
                place.insert((node.world.clone(), node.node));
                None
            }
        }
    }
}
