//! What one episode has revealed. This is all that a policy's tables are built from, so it cannot see
//! an outcome that it has not paid for.

use std::sync::Arc;

use dreamlog_schemas::{Limits, Seed};

use super::derived::Derived;
use crate::Value;

/// The outcome of an attempt.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Revealed {
    /// NaN for a failure.
    pub score: f64,
    /// Its place among the [`super::Facts`].
    pub record: u32,
    /// How many children it can have before the tables leave it out.
    pub capacity: u32,
    /// Whether history had no record of it.
    pub missed: bool,
}

impl Revealed {
    pub const UNLIMITED: u32 = u32::MAX;

    pub fn new(score: f64, record: u32) -> Self {
        Self { score, record, capacity: Self::UNLIMITED, missed: false }
    }
}

/// A revealed node, with the fields of [`Revealed`].
#[derive(Debug, Clone, Copy)]
pub(crate) struct Node {
    pub score: f64,
    pub record: u32,
    pub capacity: u32,
    pub missed: bool,
    pub id: u32,
    pub parent: u32,
    pub depth: u32,
    pub children: u32,
    /// The round that made it.
    pub round: u32,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Episode {
    pub params: Arc<[Value]>,
    pub limits: Limits,
    pub seed: Seed,
    pub nodes: Vec<Node>,
    /// Rounds that have run.
    pub rounds: u32,
    /// Minus infinity if there is none.
    pub best: f64,
    /// The round in which `best` last rose.
    pub rose_in: u32,
    pub missed: u32,
    pub(super) derived: Derived,
}

impl Episode {
    /// Starts afresh from `root`, keeping the memory of the episode that was here before.
    pub fn restart(&mut self, params: &Arc<[Value]>, limits: Limits, seed: Seed, root: Revealed) {
        if !Arc::ptr_eq(&self.params, params) {
            self.params = params.clone();
        }
        (self.limits, self.seed) = (limits, seed);
        (self.rounds, self.rose_in, self.missed) = (0, 0, 0);
        self.best = f64::NEG_INFINITY.max(root.score);
        self.derived.clear();
        self.nodes.clear();
        let Revealed { score, record, capacity, missed } = root;
        self.nodes.push(Node {
            score,
            record,
            capacity,
            missed,
            id: 0,
            parent: 0,
            depth: 0,
            children: 0,
            round: 0,
        });
    }

    pub fn probes(&self) -> u32 {
        self.nodes.len() as u32 - 1
    }

    /// How many attempts the next round may make. None, once the episode is over.
    pub fn seats(&self) -> u32 {
        let left = self.limits.budget.saturating_sub(self.probes());
        if self.rounds < self.limits.max_rounds { left.min(self.limits.workers) } else { 0 }
    }

    /// Runs a round: extends each of `parents` with the outcome that `reveal` gives for it, if any.
    /// Returns whether anything was revealed. If not, the round does not count.
    #[inline]
    pub fn play_round(&mut self, parents: &[u32], mut reveal: impl FnMut(&Node) -> Option<Revealed>) -> bool {
        let (first, round) = (self.nodes.len(), self.rounds + 1);
        // Locals, which the compiler can keep in registers across the writes below.
        let (mut nodes, mut best, mut misses) = (std::mem::take(&mut self.nodes), self.best, self.missed);
        for &parent in parents {
            let (id, node) = (nodes.len() as u32, &mut nodes[parent as usize]);
            let Some(Revealed { score, record, capacity, missed }) = reveal(node) else { continue };
            let depth = node.depth + 1;
            node.children += 1;
            nodes.push(Node { score, record, capacity, missed, id, parent, depth, children: 0, round });
            misses += u32::from(missed);
            best = if score > best { score } else { best };
        }
        let revealed_any = nodes.len() > first;
        self.rounds += u32::from(revealed_any);
        self.rose_in = if best > self.best { round } else { self.rose_in };
        (self.nodes, self.best, self.missed) = (nodes, best, misses);
        revealed_any
    }
}
