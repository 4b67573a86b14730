//! History continued past its end, so that a dream can be wider and deeper than any lap was.
//!
//! A node with no recorded child goes on as a donor did: a node at its depth that had children, and had
//! come about as far. The donor's scores are shifted to the node's own best, and the shift fades to nothing
//! as they near a cap. Outcomes are drawn when they are asked for, from a hash of the world and the path,
//! so that every candidate meets the same ones.

use dreamlog_schemas::Seed;
use dreamlog_schemas::event::Operator;

use super::donors::{Donor, Donors, NEAREST, Progress, Shelf, nearest};
use super::{Forest, History, Line, Pool, Seen, Worlds};
use crate::engine::{Node, Revealed, Source};

/// With fewer idle attempts on record than this, they are taken for chance ties.
const LEAST_IDLE: usize = 10;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Cursor {
    record: u32,
    /// The era that it borrows from.
    era: u16,
    borrowed: bool,
    /// Whether a node's unrecorded children all come out like its first.
    repeats: bool,
    path: Seed,
    shift: Line,
    progress: Progress,
}

#[derive(Clone, Copy)]
pub(crate) struct Borrowing<'a> {
    worlds: &'a Worlds,
    forest: &'a Forest,
    pool: &'a Pool,
    /// Whether a root's branches are all drawn from the pool, or only those after its own.
    resampled: bool,
}

/// How to read the scores that followed a donor's best `from` for a path whose best is `to`.
fn shift(donors: &Donors, from: f64, to: f64, most_behind: f64) -> Line {
    let slope = (donors.cap - to) / (donors.cap - from);
    // A donor that was far behind, such as a diverged run, made gains that say nothing of this path.
    if to == from || to - from > most_behind || !slope.is_finite() {
        Line::SAME
    } else {
        Line { from, to, slope }
    }
}

impl<'a> Borrowing<'a> {
    pub fn new(worlds: &'a Worlds, pool: &'a Pool, resampled: bool) -> Self {
        Self { worlds, forest: &worlds.forest, pool, resampled }
    }

    /// The outcome at `cursor`, whose `progress` is still its parent's.
    #[inline]
    fn reveal(&self, cursor: Cursor, donors: &Donors) -> (Cursor, Revealed) {
        let shifted = cursor.shift.at(self.forest.records[cursor.record as usize].score);
        let score = if shifted.is_finite() { shifted.min(donors.cap) } else { f64::NAN };
        let source = Source::new(cursor.record, cursor.borrowed);
        (Cursor { progress: cursor.progress.after(score), ..cursor }, Revealed { score, source })
    }

    /// The next child of `from`, as one of `donor`.
    #[inline]
    fn borrow(&self, from: Cursor, donor: Donor, donors: &Donors) -> Cursor {
        let record = &self.forest.records[donor.record as usize];
        let child = record.first_child + from.path.at(u64::MAX).below(record.child_count as usize) as u32;
        let shift = shift(donors, donor.progress.best, from.progress.best, donors.lead);
        Cursor { record: child, borrowed: true, shift, ..from }
    }

    /// After an attempt that changed nothing, the next is a fresh try at the same program. What became of the
    /// recorded one was luck, and its depth is of no account, so any idle donor that is near will do.
    #[inline]
    fn retry(&self, from: Cursor, donors: &Donors) -> (Cursor, Revealed) {
        let neighbours = (1.5 * (donors.idle.len() as f64).sqrt()) as usize;
        let donor = nearest(&donors.idle, from.progress.best, |ties| ties + neighbours, from.path);
        let mut cursor = self.borrow(from, donor, donors);
        let score = self.forest.records[cursor.record as usize].score;
        if score == donor.progress.best {
            cursor.shift = Line { from: score, to: from.progress.best, slope: cursor.shift.slope };
        }
        self.reveal(cursor, donors)
    }

    /// Past the depth of the record, an attempt repeats a late one, with a gain that shrinks with its `depth`.
    fn past_the_record(&self, from: Cursor, donor: Donor, depth: u32, donors: &Donors) -> (Cursor, Revealed) {
        let mut cursor = self.borrow(from, donor, donors);
        let (score, best) = (self.forest.records[cursor.record as usize].score, cursor.progress.best);
        // No donor has come as far as the best branch, which is no reason to think that it would stop.
        cursor.shift = shift(donors, donor.progress.best, best, donors.lead + donors.last_rise);
        if score > donor.progress.best && best.is_finite() {
            let gain = (cursor.shift.at(score) - best).max(0.0);
            let share = (0.5 * f64::from(donor.depth) / f64::from(depth)).min(1.0);
            cursor.shift = Line { from: score, to: best + gain * share, slope: 1.0 };
        }
        let (cursor, revealed) = self.reveal(cursor, donors);
        (Cursor { record: Forest::UNRECORDED, ..cursor }, revealed)
    }

    fn new_branch(&self, from: Cursor, donors: &Donors) -> Cursor {
        let record = donors.branches[from.path.below(donors.branches.len())];
        Cursor { record, borrowed: !self.resampled, shift: Line::SAME, ..from }
    }
}

impl History for Borrowing<'_> {
    type Cursor = Cursor;

    fn root(self, world: usize) -> (Cursor, Revealed) {
        let (path, tree) = (self.worlds.seeds[world].named("outcomes"), self.worlds.trees[world]);
        let (root, era) = (self.forest.worlds[tree].root, self.pool.era_of(tree));
        let cursor = Cursor {
            record: if self.resampled { Forest::UNRECORDED } else { root },
            era: era as u16,
            borrowed: false,
            repeats: path.unit() < self.pool.chance_of_repeats(self.resampled),
            path,
            shift: Line::SAME,
            progress: Progress::ROOT,
        };
        let score = self.forest.records[root as usize].score;
        (cursor, Revealed { score, source: Source::new(root, false) })
    }

    #[inline]
    fn child(self, cursors: &[Cursor], parent: &Node) -> Option<(Cursor, Revealed)> {
        let from = cursors[parent.id as usize];
        let (record, donors) =
            (&self.forest.records[from.record as usize], self.pool.donors(from.era.into()));
        let repeated = from.repeats && parent.depth > 0 && parent.children >= record.child_count.max(1);
        let index = if repeated { 0 } else { parent.children };
        // A dream meets a node's children in another order each time.
        let turn = if self.resampled || from.borrowed {
            from.path.below(record.child_count as usize) as u32
        } else {
            0
        };
        let from = Cursor { path: from.path.at(index.into()), borrowed: from.borrowed || repeated, ..from };
        // Later children look further afield, or they would all be the same few.
        let donor_on = |shelf: &Shelf| shelf.alike(from.progress, NEAREST + 2 * index as usize, from.path);
        let recorded = index < record.child_count;
        Some(if from.progress.idle && donors.idle.len() >= LEAST_IDLE && (self.resampled || !recorded) {
            self.retry(from, donors)
        } else if recorded {
            let place = (index + turn).checked_sub(record.child_count).unwrap_or(index + turn);
            self.reveal(Cursor { record: record.first_child + place, ..from }, donors)
        } else if donors.branches.is_empty() {
            self.reveal(Cursor { record: Forest::UNRECORDED, borrowed: true, ..from }, donors)
        } else if parent.depth == 0 {
            self.reveal(self.new_branch(from, donors), donors)
        } else if let Some(shelf) = donors.by_depth.get(parent.depth as usize - 1) {
            self.reveal(self.borrow(from, donor_on(shelf), donors), donors)
        } else if let Some(late) = &donors.late {
            self.past_the_record(from, donor_on(late), parent.depth + 1, donors)
        } else {
            // With only first attempts on record, any attempt is taken to be like one of those.
            self.reveal(Cursor { borrowed: true, ..self.new_branch(from, donors) }, donors)
        })
    }

    fn child_by(
        self,
        cursors: &[Cursor],
        parent: &Node,
        seen: &mut Seen,
        operator: Option<Operator>,
    ) -> Option<(Cursor, Revealed)> {
        let from = cursors[parent.id as usize];
        let donors = self.pool.donors(from.era.into());
        // Where all was made one way, naming that way must change nothing.
        if !self.forest.has_operators && operator.is_none_or(|operator| operator.is_usual()) {
            return self.child(cursors, parent);
        }
        let next = Cursor { path: from.path.at(parent.children.into()), ..from };
        if let Some(record) = seen.take(self.forest, from.record as usize, operator) {
            return Some(self.reveal(Cursor { record, ..next }, donors));
        }
        let Some(operator) = operator else { return self.child(cursors, parent) };
        let next = Cursor { path: next.path.named(operator.name()), borrowed: true, ..next };
        let made = &donors.by_operator[operator as usize];
        // An operator that history never tried is not credited with what others did.
        if made.is_empty() {
            return Some(self.reveal(Cursor { record: Forest::UNRECORDED, ..next }, donors));
        }
        let reach = NEAREST + 2 * parent.children as usize;
        let donor = nearest(made, from.progress.best, |ties| reach.max(ties), next.path);
        let shift = shift(donors, donor.progress.best, from.progress.best, donors.lead);
        let is_a_real_branch = self.resampled && parent.depth == 0 && donor.depth == 0;
        Some(self.reveal(Cursor { record: donor.record, shift, borrowed: !is_a_real_branch, ..next }, donors))
    }
}
