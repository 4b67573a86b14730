//! The meaning of a replay, as slowly and plainly as it can be said: stock DataFusion runs the query on
//! one episode and one round at a time, and every column is worked out afresh from its definition.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use datafusion::prelude::{SessionConfig, SessionContext};
use dreamlog_schemas::{Limits, Seed};

use crate::support::trees::Tree;

/// An attempt: its round, its parent and its score.
pub type Step = (u64, u64, Option<f64>);

struct Node {
    /// Its place in the recorded tree.
    source: Option<usize>,
    parent: Option<usize>,
    round: usize,
}

pub struct Episode<'a> {
    tree: &'a Tree,
    limits: Limits,
    hide: bool,
    nodes: Vec<Node>,
    rounds: usize,
}

fn highest(scores: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    scores.flatten().reduce(f64::max)
}

impl<'a> Episode<'a> {
    pub fn new(tree: &'a Tree, limits: Limits, hide: bool) -> Self {
        Self { tree, limits, hide, nodes: vec![Node { source: Some(0), parent: None, round: 0 }], rounds: 0 }
    }

    /// Runs `query`, which gives `node` and `copies` in a total order, to the episode's end.
    pub async fn run(mut self, query: &str) -> datafusion::error::Result<Vec<Step>> {
        let config = SessionConfig::new().with_target_partitions(1);
        let context = SessionContext::new_with_config(
            config.set_str("datafusion.sql_parser.default_null_ordering", "nulls_last"),
        );
        while self.rounds < self.limits.max_rounds as usize && self.nodes.len() <= self.limits.budget as usize
        {
            for (name, rows) in [("tree", self.tree_rows()), ("frontier", self.frontier_rows())] {
                context.deregister_table(name)?;
                context.register_batch(name, self.table(&rows))?;
            }
            let mut picks = Vec::new();
            for batch in context.sql(query).await?.collect().await? {
                let [nodes, copies] =
                    ["node", "copies"].map(|name| cast(&batch[name], &DataType::Int64).unwrap());
                for (node, copies) in
                    nodes.as_primitive::<Int64Type>().iter().zip(copies.as_primitive::<Int64Type>())
                {
                    picks.extend(vec![node.unwrap() as usize; copies.unwrap() as usize]);
                }
            }
            let before = self.nodes.len();
            picks.truncate((self.limits.workers as usize).min(self.limits.budget as usize + 1 - before));
            for parent in picks {
                let source = self.recorded_child(parent, self.children(parent));
                if source.is_some() || !self.hide {
                    self.nodes.push(Node { source, parent: Some(parent), round: self.rounds + 1 });
                }
            }
            if self.nodes.len() == before {
                break;
            }
            self.rounds += 1;
        }
        let step = |node: usize| {
            (self.nodes[node].round as u64, self.nodes[node].parent.unwrap() as u64, self.score(node))
        };
        Ok((1..self.nodes.len()).map(step).collect())
    }

    fn recorded_child(&self, node: usize, index: usize) -> Option<usize> {
        self.tree.child(self.nodes[node].source?, index)
    }

    fn children(&self, node: usize) -> usize {
        self.nodes.iter().filter(|other| other.parent == Some(node)).count()
    }

    fn score(&self, node: usize) -> Option<f64> {
        self.tree.nodes[self.nodes[node].source?].score
    }

    /// From `node` upwards, the root left out.
    fn path(&self, node: usize) -> Vec<usize> {
        std::iter::successors(Some(node), |&node| self.nodes[node].parent).filter(|&node| node != 0).collect()
    }

    fn path_best(&self, node: usize) -> Option<f64> {
        highest(self.path(node).into_iter().map(|node| self.score(node)))
    }

    fn best_by(&self, round: usize) -> Option<f64> {
        highest(
            (0..self.nodes.len())
                .filter(|&node| self.nodes[node].round <= round)
                .map(|node| self.score(node)),
        )
    }

    /// Rows are a node and its `children`.
    fn offered(&self, rows: impl Iterator<Item = (usize, usize)>) -> Vec<(usize, usize)> {
        rows.filter(|&(node, children)| !self.hide || self.recorded_child(node, children).is_some()).collect()
    }

    fn tree_rows(&self) -> Vec<(usize, usize)> {
        self.offered((0..self.nodes.len()).map(|node| (node, self.children(node))))
    }

    fn frontier_rows(&self) -> Vec<(usize, usize)> {
        let roots = (0..self.limits.workers as usize).map(|seat| (0, self.children(0) + seat));
        self.offered(
            roots.chain((1..self.nodes.len()).filter(|&node| self.children(node) == 0).map(|node| (node, 0))),
        )
    }

    fn table(&self, rows: &[(usize, usize)]) -> RecordBatch {
        let nodes = || rows.iter().map(|&(node, _)| node);
        let maybe = |value: &dyn Fn(usize) -> Option<usize>| -> ArrayRef {
            Arc::new(Int64Array::from_iter(nodes().map(|node| value(node).map(|value| value as i64))))
        };
        let count = |value: &dyn Fn(usize) -> usize| maybe(&|node| Some(value(node)));
        let real = |value: &dyn Fn(usize) -> Option<f64>| -> ArrayRef {
            Arc::new(Float64Array::from_iter(nodes().map(value)))
        };
        let text = |value: &dyn Fn(usize) -> Option<&'static str>| -> ArrayRef {
            Arc::new(StringArray::from_iter(nodes().map(value)))
        };
        let failed = |node: usize| node != 0 && self.score(node).is_none();
        let before = |node: usize| self.path_best(self.nodes[node].parent?);
        let class =
            |node: usize| self.nodes[node].source.map_or("unknown", |source| self.tree.nodes[source].class);
        let peer_rank = |node: usize| {
            let peers: Vec<_> = (0..self.nodes.len())
                .filter(|&peer| self.path(peer).len() == self.path(node).len())
                .collect();
            Some(
                peers.iter().filter(|&&peer| self.path_best(peer) > self.path_best(node)).count() as f64
                    / peers.len() as f64,
            )
        };
        let round_seed = Seed(0).named(&self.tree.name).at(self.rounds as u64 + 1);
        let noise =
            rows.iter().map(|&(node, children)| round_seed.at(((node << 32) + children) as u64).unit());
        let stalled =
            (0..self.rounds).filter(|&round| self.best_by(round) == self.best_by(self.rounds)).count();
        RecordBatch::try_from_iter_with_nullable(
            [
                ("node", count(&|node| node)),
                ("parent", maybe(&|node| self.nodes[node].parent)),
                ("depth", count(&|node| self.path(node).len())),
                (
                    "branch",
                    maybe(&|node| {
                        self.path(node)
                            .last()
                            .map(|&top| (1..top).filter(|&n| self.nodes[n].parent == Some(0)).count())
                    }),
                ),
                (
                    "children",
                    Arc::new(Int64Array::from_iter_values(rows.iter().map(|&(_, children)| children as i64))),
                ),
                ("score", real(&|node| self.score(node))),
                (
                    "status",
                    text(&|node| {
                        Some(if failed(node) { "failed" } else { self.score(node).map_or("none", |_| "ok") })
                    }),
                ),
                ("fail_class", text(&|node| failed(node).then(|| class(node)))),
                ("path_best", real(&|node| self.path_best(node))),
                (
                    "gain",
                    real(&|node| {
                        self.nodes[node]
                            .parent
                            .and_then(|_| Some(self.score(node)? - before(node).or(self.score(0))?))
                    }),
                ),
                (
                    "stale",
                    count(&|node| {
                        self.path(node)
                            .into_iter()
                            .take_while(|&node| self.score(node) <= before(node))
                            .count()
                    }),
                ),
                (
                    "failures",
                    count(&|node| self.path(node).into_iter().take_while(|&node| failed(node)).count()),
                ),
                (
                    "successes",
                    count(&|node| self.path(node).into_iter().filter(|&node| !failed(node)).count()),
                ),
                ("peer_rank", real(&peer_rank)),
                ("waited", count(&|node| self.rounds - self.nodes[node].round)),
                ("noise", Arc::new(Float64Array::from_iter_values(noise))),
                ("round", count(&|_| self.rounds + 1)),
                ("probes", count(&|_| self.nodes.len() - 1)),
                ("opened", count(&|_| self.children(0))),
                ("baseline", real(&|_| self.score(0))),
                ("best", real(&|_| self.best_by(self.rounds))),
                ("stalled", count(&|_| stalled)),
                ("workers", count(&|_| self.limits.workers as usize)),
                ("budget", count(&|_| self.limits.budget as usize)),
            ]
            .map(|(name, column)| (name, column, true)),
        )
        .unwrap()
    }
}
