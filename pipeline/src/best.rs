//! A task's best programs, and how they came about.

use std::collections::{HashMap, HashSet};

use dreamlog_queries::Catalog;
use dreamlog_schemas::event::Node;
use dreamlog_schemas::{Body, Digest, Result};
use serde::Deserialize;

/// A row of the `bests` view.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Best {
    /// Its node's world.
    pub world: String,
    /// Its node.
    pub node: u32,
    /// Its program, unless only its score was imported.
    pub blob: Option<Digest>,
    /// As stored: the mean of its fresh measurements, or else its node's.
    pub score: f64,
    /// The standard deviation of those measurements.
    pub spread: Option<f64>,
    /// How many there are.
    pub measurements: u32,
}

impl Best {
    /// The contenders of the current version of `task`, the best first.
    pub async fn all(catalog: &Catalog, task: &str) -> Result<Vec<Self>> {
        let sql =
            "SELECT * FROM bests WHERE task = $1 AND version = (SELECT version FROM tasks WHERE task = $1)
                   ORDER BY score DESC, length(world), world, node";
        catalog.records(sql, &[task]).await
    }

    /// The one with the higher score, or this one.
    #[must_use]
    pub fn better(self, other: Self) -> Self {
        if other.score > self.score { other } else { self }
    }

    /// The first `count` of `bests` that have programs, and different ones.
    pub fn programs(bests: impl IntoIterator<Item = Self>, count: usize) -> Vec<(Digest, Self)> {
        let mut seen = HashSet::new();
        let with_programs = bests.into_iter().filter_map(|best| Some((best.blob.clone()?, best)));
        with_programs.filter(|(blob, _)| seen.insert(blob.clone())).take(count).collect()
    }
}

/// The nodes that led to one, from the first root on. It goes on through each lap that started from an earlier best.
#[derive(Debug, Clone)]
pub struct Lineage(pub Vec<Node>);

impl Lineage {
    /// That of `best`, a node of `task`.
    pub async fn of(catalog: &Catalog, task: &str, best: &Best) -> Result<Self> {
        let mut roots = nodes(catalog, task, "node = 0 AND lap IS NOT NULL", &[]).await?;
        let earlier = |world: &String| Some(roots.remove(&(world.clone(), 0))?.origin?.0);
        let worlds: Vec<_> = std::iter::successors(Some(best.world.clone()), earlier).collect();
        let places: Vec<_> = (0..worlds.len()).map(|place| format!("${}", place + 2)).collect();
        let mut nodes = nodes(catalog, task, &format!("world IN ({})", places.join(", ")), &worlds).await?;

        let (mut steps, mut next) = (Vec::new(), Some((best.world.clone(), best.node)));
        while let Some(mut step) = next.and_then(|place| nodes.remove(&place)) {
            next = step.origin.take();
            // A root with an origin is the node that it names, so it is not a step of its own.
            if next.is_none() {
                next = step.parent.map(|parent| (step.world.clone(), parent));
                steps.push(step);
            }
        }
        steps.reverse();
        Ok(Self(steps))
    }
}

/// The nodes of `task` that meet `condition`, by world and number. `values` are its `$2`, `$3`…
async fn nodes(
    catalog: &Catalog,
    task: &str,
    condition: &str,
    values: &[String],
) -> Result<HashMap<(String, u32), Node>> {
    let values: Vec<_> = [task].into_iter().chain(values.iter().map(String::as_str)).collect();
    let events = catalog.events(&format!("task = $1 AND kind = 'node' AND {condition}"), &values).await?;
    let placed =
        |body| if let Body::Node(node) = body { Some(((node.world.clone(), node.node), node)) } else { None };
    Ok(events.into_iter().filter_map(|event| placed(event.body)).collect())
}
