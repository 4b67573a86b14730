//! History continued past its end, so that a dream can be wider and deeper than any lap was.
//!
//! A node with no recorded child goes on as a donor did: one of the nodes at its depth that had a child
//! and whose best so far was nearest. The donor's scores are shifted to the node's own best, and the
//! shift fades to nothing as they near a cap. Outcomes are drawn when they are asked for, from a hash of
//! the world and the path, so that every candidate meets the same ones.

use dreamlog_schemas::Seed;

use super::{Forest, History};
use crate::engine::{Node, Revealed, Source};

const NEAREST: usize = 3;

/// A record, with the best score on its path and on its parent's (minus infinity for none).
#[derive(Debug, Clone, Copy)]
struct Donor {
    record: u32,
    depth: u32,
    best: f64,
    best_before: f64,
}

/// What a forest has to lend.
#[derive(Debug)]
pub(crate) struct Donors {
    /// Every root's children.
    branches: Vec<u32>,
    /// For each depth, the nodes that have children, by their best.
    inner: Vec<Vec<Donor>>,
    /// The nodes in the deeper half of the record.
    late: Vec<Donor>,
    /// How far the best branch is ahead of the median one: the scale of an ordinary difference.
    lead: f64,
    /// No borrowed score is higher, or one invention would decide a mean.
    cap: f64,
    pub(super) floor: f64,
}

impl Donors {
    pub(super) fn new(forest: &Forest) -> Self {
        let records = &forest.records;
        let start =
            |record| Donor { record, depth: 0, best: f64::NEG_INFINITY, best_before: f64::NEG_INFINITY };
        let mut nodes: Vec<_> = (0..records.len() as u32).map(start).collect();
        for (index, record) in records.iter().enumerate() {
            let parent = nodes[index];
            for child in record.children() {
                let best = parent.best.max(records[child as usize].score);
                nodes[child as usize] =
                    Donor { record: child, depth: parent.depth + 1, best, best_before: parent.best };
            }
        }
        let mut best_below: Vec<_> = nodes.iter().map(|node| node.best).collect();
        for (index, record) in records.iter().enumerate().rev() {
            best_below[index] =
                record.children().fold(best_below[index], |best, child| best.max(best_below[child as usize]));
        }
        let branches: Vec<_> =
            forest.worlds.iter().flat_map(|world| records[world.root as usize].children()).collect();
        let mut bests: Vec<_> = branches
            .iter()
            .map(|&branch| best_below[branch as usize])
            .filter(|best| best.is_finite())
            .collect();
        bests.sort_by(f64::total_cmp);
        let [floor, median, top] = match bests.len() {
            0 => [0.0; 3],
            count => [bests[0], bests[(count - 1) / 2].midpoint(bests[count / 2]), bests[count - 1]],
        };
        let deepest = nodes.iter().map(|node| node.depth).max().unwrap_or(0);
        let mut inner = vec![Vec::new(); deepest as usize];
        for node in nodes.iter().filter(|node| records[node.record as usize].child_count > 0) {
            inner[node.depth as usize].push(*node);
        }
        inner.iter_mut().for_each(|donors| donors.sort_by(|a, b| a.best.total_cmp(&b.best)));
        nodes.retain(|node| node.depth > deepest / 2);
        Self { branches, inner, late: nodes, lead: top - median, cap: top + (top - median), floor }
    }

    /// How to read the scores that followed a donor's best `from` for a path whose best is `to`.
    fn shift(&self, from: f64, to: f64) -> Shift {
        let scale = (self.cap - to) / (self.cap - from);
        // A donor that was far behind, such as a diverged run, made gains that say nothing of this path.
        if to - from > self.lead || !scale.is_finite() { Shift::NONE } else { Shift { from, to, scale } }
    }
}

/// One of the donors whose best is nearest `best`, counting all that tie with the furthest of them.
fn nearest(donors: &[Donor], best: f64, seed: Seed) -> Donor {
    let mut start = donors.partition_point(|donor| donor.best < best);
    let mut end = start;
    while end - start < NEAREST.min(donors.len()) {
        if end == donors.len() || (start > 0 && best - donors[start - 1].best < donors[end].best - best) {
            start -= 1;
        } else {
            end += 1;
        }
    }
    let (lowest, highest) = (donors[start].best, donors[end - 1].best);
    if start > 0 && donors[start - 1].best == lowest {
        start = donors.partition_point(|donor| donor.best < lowest);
    }
    if donors.get(end).is_some_and(|donor| donor.best == highest) {
        end = donors.partition_point(|donor| donor.best <= highest);
    }
    donors[start + seed.below(end - start)]
}

/// The straight line through (`from`, `to`) and (cap, cap).
#[derive(Debug, Clone, Copy)]
struct Shift {
    from: f64,
    to: f64,
    scale: f64,
}

impl Shift {
    const NONE: Self = Self { from: 0.0, to: 0.0, scale: 1.0 };

    fn apply(self, score: f64) -> f64 {
        self.to + (score - self.from) * self.scale
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Cursor {
    record: u32,
    borrowed: bool,
    path: Seed,
    shift: Shift,
    /// The best score on the path, or minus infinity.
    best: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Borrowing<'a> {
    pub forest: &'a Forest,
    pub donors: &'a Donors,
    pub trees: &'a [usize],
    pub seeds: &'a [Seed],
    /// Whether a root's branches are all drawn from the forest, or only those after its own.
    pub resampled: bool,
}

impl Borrowing<'_> {
    /// The outcome at `cursor`, whose `best` is still its parent's.
    fn reveal(&self, cursor: Cursor) -> (Cursor, Revealed) {
        let shifted = cursor.shift.apply(self.forest.records[cursor.record as usize].score);
        let score = if shifted.is_finite() { shifted.min(self.donors.cap) } else { f64::NAN };
        let best = if score > cursor.best { score } else { cursor.best };
        (Cursor { best, ..cursor }, Revealed { score, source: Source::new(cursor.record, cursor.borrowed) })
    }

    /// Past the deepest record, an attempt repeats a late one, with a gain that shrinks with its `depth`.
    fn beyond_the_deepest(&self, from: Cursor, depth: u32) -> (Cursor, Revealed) {
        let late = self.donors.late[from.path.below(self.donors.late.len())];
        let mut shift = self.donors.shift(late.best_before, from.best);
        if late.best > late.best_before && from.best.is_finite() {
            let gain = (shift.apply(late.best) - from.best).max(0.0);
            let share = 0.5 * f64::from(late.depth) / f64::from(depth);
            shift = Shift { from: late.best, to: from.best + gain * share, scale: 1.0 };
        }
        let (cursor, revealed) = self.reveal(Cursor { record: late.record, borrowed: true, shift, ..from });
        (Cursor { record: Forest::UNRECORDED, ..cursor }, revealed)
    }
}

impl History for Borrowing<'_> {
    type Cursor = Cursor;

    fn root(self, world: usize) -> (Cursor, Revealed) {
        let (path, worlds) = (self.seeds[world].named("outcomes"), &self.forest.worlds);
        let root = worlds[if self.resampled { path.below(worlds.len()) } else { self.trees[world] }].root;
        let record = if self.resampled { Forest::UNRECORDED } else { root };
        let cursor = Cursor { record, borrowed: false, path, shift: Shift::NONE, best: f64::NEG_INFINITY };
        (
            cursor,
            Revealed { score: self.forest.records[root as usize].score, source: Source::new(root, false) },
        )
    }

    #[inline]
    fn child(self, cursors: &[Cursor], parent: &Node) -> Option<(Cursor, Revealed)> {
        let from = cursors[parent.id as usize];
        let from = Cursor { path: from.path.at(parent.children.into()), ..from };
        let (record, Donors { branches, inner, .. }) =
            (&self.forest.records[from.record as usize], self.donors);
        let borrowed = |record, shift| Cursor { record, borrowed: true, shift, ..from };
        Some(if parent.children < record.child_count {
            self.reveal(Cursor { record: record.first_child + parent.children, ..from })
        } else if branches.is_empty() {
            self.reveal(borrowed(Forest::UNRECORDED, Shift::NONE))
        } else if parent.depth == 0 {
            self.reveal(Cursor {
                record: branches[from.path.below(branches.len())],
                borrowed: !self.resampled,
                ..from
            })
        } else if let Some(donors) = inner.get(parent.depth as usize) {
            let donor = nearest(donors, from.best, from.path);
            let record = &self.forest.records[donor.record as usize];
            let child = record.first_child + from.path.at(u64::MAX).below(record.child_count as usize) as u32;
            self.reveal(borrowed(child, self.donors.shift(donor.best, from.best)))
        } else {
            self.beyond_the_deepest(from, parent.depth + 1)
        })
    }
}
