//! What one episode has revealed. This is all that a policy's tables are built from, so it cannot see
//! an outcome that it has not paid for.

use std::sync::Arc;

use dreamlog_schemas::{Limits, Seed};

use super::Facts;
use crate::Value;

/// Up to this many peers are counted one by one; more are sorted and searched.
const FEW_PEERS: usize = 32;

/// The outcome of an attempt.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Revealed {
    /// NaN for a failure.
    pub score: f64,
    /// Its place among the [`Facts`].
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

/// A revealed node. Its fields are the columns of the same names.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Node {
    /// NaN if there is none.
    pub score: f64,
    /// Minus infinity if there is none, so that it ranks lowest.
    pub path_best: f64,
    /// The parent's `path_best`.
    pub best_before: f64,
    pub id: u32,
    pub parent: u32,
    pub depth: u32,
    pub branch: u32,
    pub children: u32,
    pub capacity: u32,
    pub stale: u32,
    pub failures: u32,
    pub successes: u32,
    /// The round that made it.
    pub round: u32,
    /// Its place among the [`Facts`].
    pub record: u32,
    pub missed: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Episode {
    pub params: Arc<[Value]>,
    pub limits: Limits,
    pub seed: Seed,
    pub nodes: Vec<Node>,
    /// The leaves that `frontier` shows, in order, the root left out.
    pub leaves: Vec<u32>,
    /// Rounds that have run.
    pub rounds: u32,
    /// Minus infinity if there is none.
    pub best: f64,
    /// The round in which `best` last rose.
    pub rose_in: u32,
    pub missed: u32,
    /// For each depth, the `path_best` of the first `ranked` nodes. In order, where there are many.
    peers: Vec<Vec<f64>>,
    ranked: usize,
    /// What the first `costed` nodes cost.
    pub spent_usd: f64,
    costed: usize,
}

impl Episode {
    /// Starts afresh from `root`, keeping the memory of the episode that was here before.
    pub fn restart(&mut self, params: &Arc<[Value]>, limits: Limits, seed: Seed, root: Revealed) {
        if !Arc::ptr_eq(&self.params, params) {
            self.params = params.clone();
        }
        (self.limits, self.seed) = (limits, seed);
        (self.rounds, self.rose_in, self.missed, self.ranked) = (0, 0, 0, 0);
        (self.spent_usd, self.costed) = (0.0, 1);
        self.best = f64::NEG_INFINITY.max(root.score);
        self.leaves.clear();
        self.peers.iter_mut().for_each(Vec::clear);
        self.nodes.clear();
        self.nodes.push(Node {
            score: root.score,
            path_best: f64::NEG_INFINITY,
            best_before: f64::NEG_INFINITY,
            id: 0,
            parent: 0,
            depth: 0,
            branch: 0,
            children: 0,
            capacity: root.capacity,
            stale: 0,
            failures: 0,
            successes: 0,
            round: 0,
            record: root.record,
            missed: false,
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
        let (first, round, mut best) = (self.nodes.len(), self.rounds + 1, self.best);
        for &parent in parents {
            let id = self.nodes.len() as u32;
            let parent = &mut self.nodes[parent as usize];
            let Some(Revealed { score, record, capacity, missed }) = reveal(parent) else { continue };
            let (rose, failed) = (score > parent.path_best, score.is_nan());
            let node = Node {
                score,
                path_best: std::hint::select_unpredictable(rose, score, parent.path_best),
                best_before: parent.path_best,
                id,
                parent: parent.id,
                depth: parent.depth + 1,
                branch: if parent.depth == 0 { parent.children } else { parent.branch },
                children: 0,
                capacity,
                stale: (parent.stale + 1) * u32::from(!rose),
                failures: (parent.failures + 1) * u32::from(failed),
                successes: parent.successes + u32::from(!failed),
                round,
                record,
                missed,
            };
            parent.children += 1;
            self.nodes.push(node);
            self.missed += u32::from(missed);
            best = if score > best { score } else { best };
        }
        if self.nodes.len() == first {
            return false;
        }
        self.rounds = round;
        self.rose_in = if best > self.best { round } else { self.rose_in };
        self.best = best;
        self.leaves.retain(|&leaf| self.nodes[leaf as usize].children == 0);
        self.leaves.extend(self.nodes[first..].iter().filter(|node| node.capacity > 0).map(|node| node.id));
        true
    }

    /// Brings `spent_usd` up to date. Only a policy that reads it pays for this.
    pub fn add_up_costs(&mut self, facts: &Facts) {
        let costs =
            self.nodes[self.costed..].iter().map(|node| facts.of(node).usd).filter(|usd| usd.is_finite());
        self.spent_usd = costs.fold(self.spent_usd, |spent, usd| spent + usd);
        self.costed = self.nodes.len();
    }

    /// Brings [`Self::peer_rank`] up to date. Only a policy that reads it pays for this.
    pub fn rank_peers(&mut self) {
        let fresh = &self.nodes[self.ranked..];
        let mut crowded = Vec::new();
        for node in fresh {
            if self.peers.len() <= node.depth as usize {
                self.peers.push(Vec::new());
            }
            let peers = &mut self.peers[node.depth as usize];
            peers.push(node.path_best);
            if peers.len() > FEW_PEERS {
                crowded.push(node.depth);
            }
        }
        crowded.sort_unstable();
        crowded.dedup();
        for depth in crowded {
            // The stable sort finds the part that is in order already, and merges the rest into it.
            self.peers[depth as usize].sort_by(f64::total_cmp);
        }
        self.ranked = self.nodes.len();
    }

    /// The share of the nodes at `node`'s depth whose `path_best` is higher.
    #[inline]
    pub fn peer_rank(&self, node: &Node) -> f64 {
        let peers = &self.peers[node.depth as usize];
        let higher = match peers.len() {
            0..=FEW_PEERS => peers.iter().filter(|&&peer| peer > node.path_best).count(),
            count => count - peers.partition_point(|&peer| peer <= node.path_best),
        };
        f64::from(higher as u32) / f64::from(peers.len() as u32)
    }
}
