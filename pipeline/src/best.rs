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
        let (mut steps, mut seen, mut next) =
            (Vec::new(), HashSet::new(), Some((best.world.clone(), best.node)));
        while let Some((world, node)) = next.take().filter(|(world, _)| seen.insert(world.clone())) {
            let events =
                catalog.events("task = $1 AND kind = 'node' AND world = $2", &[task, &world]).await?;
            let as_node = |body| if let Body::Node(node) = body { Some((node.node, node)) } else { None };
            let mut nodes: HashMap<_, _> =
                events.into_iter().filter_map(|event| as_node(event.body)).collect();
            steps.extend(std::iter::successors(nodes.remove(&node), |step| nodes.remove(&step.parent?)));
            // Such a root is the node that it names, so it is not a step of its own.
            next = steps.pop_if(|root: &mut Node| root.origin.is_some()).and_then(|root| root.origin);
        }
        steps.reverse();
        Ok(Self(steps))
    }
}
