//! What one episode has revealed. This is all that a policy's tables are built from, so it cannot see
//! an outcome that it has not paid for.

use std::sync::Arc;

use dreamlog_schemas::event::{Operator, Standing};
use dreamlog_schemas::{Limits, Seed};

use super::derived::Derived;
use crate::Value;

/// The outcome of an attempt.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Revealed {
    /// NaN for a failure.
    pub score: f64,
    pub source: Source,
}

/// An attempt's place among the [`super::Facts`], and whether it stands in for one that history lacks.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Source(u32);

impl Source {
    const MISSED: u32 = 1 << 31;

    #[inline]
    pub fn new(record: u32, missed: bool) -> Self {
        Self(record | if missed { Self::MISSED } else { 0 })
    }

    #[inline]
    pub fn record(self) -> usize {
        (self.0 & !Self::MISSED) as usize
    }

    #[inline]
    pub fn missed(self) -> bool {
        self.0 & Self::MISSED != 0
    }
}

/// A revealed node. Writing these is much of a replay's time, so one is kept to half a cache line.
#[derive(Debug, Clone, Copy)]
#[repr(align(32))]
pub(crate) struct Node {
    /// NaN if there is none.
    pub score: f64,
    pub source: Source,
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
    pub standing: Standing,
    /// Whether the tables leave out what history has no record of.
    pub hides: bool,
    pub nodes: Vec<Node>,
    /// In a replay of a policy that names operators, the one that it named for each node.
    pub operators: Vec<Option<Operator>>,
    /// Rounds that have run.
    pub rounds: u32,
    /// Minus infinity if there is none.
    pub best: f64,
    /// The round in which `best` last rose.
    pub rose_in: u32,
    pub missed: u32,
    /// How many nodes have a child.
    pub(super) parents: u32,
    pub(super) derived: Derived,
}

impl Episode {
    /// Starts afresh from `root`, keeping the memory of the episode that was here before.
    pub fn restart(&mut self, params: &Arc<[Value]>, limits: Limits, seed: Seed, root: Revealed) {
        if !Arc::ptr_eq(&self.params, params) {
            self.params = params.clone();
        }
        (self.limits, self.seed) = (limits, seed);
        (self.rounds, self.rose_in, self.missed, self.parents) = (0, 0, 0, 0);
        self.best = f64::NEG_INFINITY.max(root.score);
        self.derived.clear();
        self.nodes.clear();
        self.operators.clear();
        let Revealed { score, source } = root;
        self.nodes.push(Node { score, source, id: 0, parent: 0, depth: 0, children: 0, round: 0 });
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
    #[inline(never)]
    pub fn play_round(&mut self, parents: &[u32], mut reveal: impl FnMut(&Node) -> Option<Revealed>) -> bool {
        let (first, round) = (self.nodes.len(), self.rounds + 1);
        // Room is made first, so that the loop calls nothing and keeps its counts in registers.
        self.nodes.resize(first + parents.len(), Node { children: 0, round, ..self.nodes[0] });
        let (old, new) = self.nodes.split_at_mut(first);
        let (mut count, mut best, mut missed, mut new_parents) = (0, self.best, 0, 0);
        for &parent in parents {
            let parent = &mut old[parent as usize];
            let Some(Revealed { score, source }) = reveal(parent) else { continue };
            let child = &mut new[count];
            (child.score, child.source, child.id) = (score, source, (first + count) as u32);
            (child.parent, child.depth) = (parent.id, parent.depth + 1);
            new_parents += u32::from(parent.children == 0);
            parent.children += 1;
            count += 1;
            missed += u32::from(source.missed());
            best = if score > best { score } else { best };
        }
        self.nodes.truncate(first + count);
        self.rose_in = std::hint::select_unpredictable(best > self.best, round, self.rose_in);
        (self.best, self.missed, self.parents) = (best, self.missed + missed, self.parents + new_parents);
        self.rounds += u32::from(count > 0);
        count > 0
    }
}
