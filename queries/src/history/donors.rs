//! What a set of recorded branches has to lend to a path that history does not continue.

use dreamlog_schemas::Seed;
use dreamlog_schemas::event::Operator;

use super::Forest;

/// How far a path has come. Policies cut branches by these, so only a donor that matches them shows
/// how a cut branch would have gone on.
#[derive(Debug, Clone, Copy)]
pub(super) struct Progress {
    /// The best score on the path, or minus infinity.
    pub best: f64,
    stale: u16,
    failed: bool,
    /// Whether the last attempt gave that very score again, and so most likely changed nothing.
    pub idle: bool,
}

const MOODS: usize = 4;

/// How many donors a path draws from.
pub(super) const NEAREST: usize = 3;

impl Progress {
    pub const ROOT: Self = Self { best: f64::NEG_INFINITY, stale: 0, failed: false, idle: false };

    /// One attempt later, whose `score` is NaN if it failed.
    #[inline]
    pub fn after(self, score: f64) -> Self {
        let (best, stale) =
            if score > self.best { (score, 0) } else { (self.best, self.stale.saturating_add(1)) };
        Self { best, stale, failed: score.is_nan(), idle: score == self.best }
    }

    #[inline]
    fn mood(self) -> usize {
        match self.stale {
            _ if self.failed => 3,
            0 => 0,
            1..=2 => 1,
            _ => 2,
        }
    }
}

/// A recorded node that has children.
#[derive(Debug, Clone, Copy)]
pub(super) struct Donor {
    pub record: u32,
    pub depth: u32,
    pub progress: Progress,
}

/// Donors by their best: all of them, and those of each mood.
#[derive(Debug, Default)]
pub(super) struct Shelf {
    all: Vec<Donor>,
    by_mood: [Vec<Donor>; MOODS],
}

impl Shelf {
    fn new(mut all: Vec<Donor>) -> Self {
        all.sort_by(|a, b| a.progress.best.total_cmp(&b.progress.best));
        let of_mood = |mood| all.iter().filter(|donor| donor.progress.mood() == mood).copied().collect();
        Self { by_mood: std::array::from_fn(of_mood), all }
    }

    /// One of the `count` donors in the mood of `path` that rank nearest it, if there are enough in that mood.
    pub fn alike(&self, path: Progress, count: usize, seed: Seed) -> Donor {
        let alike = &self.by_mood[path.mood()];
        let donors = if alike.len() >= NEAREST { alike } else { &self.all };
        nearest(donors, path.best, |ties| count.max(ties), seed)
    }
}

/// One of the `donors` that rank nearest `best`. `count` says of how many, given how many tie with it.
/// Ranks, unlike distances, are the same on any scale.
pub(super) fn nearest(donors: &[Donor], best: f64, count: impl Fn(usize) -> usize, seed: Seed) -> Donor {
    let first = donors.partition_point(|donor| donor.progress.best < best);
    let ties = match donors.get(first) {
        Some(donor) if donor.progress.best == best => {
            donors[first..].partition_point(|donor| donor.progress.best == best)
        }
        _ => 0,
    };
    let count = count(ties).min(donors.len());
    // An odd place goes to either side.
    let below = (count - ties + (seed.0 & 1) as usize) / 2;
    donors[first.saturating_sub(below).min(donors.len() - count) + seed.below(count)]
}

#[derive(Debug)]
pub(crate) struct Donors {
    /// Children of roots.
    pub(super) branches: Vec<u32>,
    /// For each depth from 1.
    pub(super) by_depth: Vec<Shelf>,
    /// The donors in the deeper half of those. None if no branch went past its first attempt.
    pub(super) late: Option<Shelf>,
    /// The idle donors of all depths, by their best.
    pub(super) idle: Vec<Donor>,
    /// The attempts that each operator made, by the best before them. Each has the depth and progress of its parent.
    pub(super) by_operator: [Vec<Donor>; Operator::ALL.len()],
    /// The best score of the worst branch, or of one that is merely bad if that is wild.
    pub(super) floor: f64,
    /// What an episode with no score counts as, and the least that any counts as.
    pub(super) unscored: f64,
    pub(super) bottom: f64,
    /// Whether any attempt has a score.
    pub(super) scored: bool,
    /// The best score of the best branch.
    pub(super) top: f64,
    /// How far that is ahead of the median branch: the scale of an ordinary difference.
    pub(super) lead: f64,
    /// No borrowed score is higher, or one invention would decide a mean.
    pub(super) cap: f64,
    /// By how much the best branch last rose.
    pub(super) last_rise: f64,
    /// The standard deviation of the branches' bests.
    pub(super) spread: f64,
    /// Of the later children of nodes, how many scored just like the first, and how many did not.
    pub(super) siblings: (u32, u32),
}

/// A branch that is this many leads behind the best one is wild.
const WILD_LEADS: f64 = 10.0;

/// The cap is at most this many times as far above the best branch as the third best is below it.
const CAP_GAPS: f64 = 4.0;

impl Donors {
    pub(super) fn new(forest: &Forest, branches: Vec<u32>) -> Self {
        let records = &forest.records;
        let (mut by_depth, mut bests, mut siblings) = (Vec::<Vec<Donor>>::new(), Vec::new(), (0, 0));
        let (mut unvisited, mut highest, mut last_rise) = (Vec::new(), f64::NEG_INFINITY, 0.0);
        let mut by_operator: [Vec<_>; _] = Default::default();
        for &branch in &branches {
            let mut best = f64::NEG_INFINITY;
            unvisited.push((branch, 1, Progress::ROOT));
            while let Some((index, depth, before)) = unvisited.pop() {
                let record = &records[index as usize];
                let progress = before.after(record.score);
                best = best.max(progress.best);
                if record.score > highest {
                    highest = record.score;
                    last_rise = if before.best.is_finite() { record.score - before.best } else { 0.0 };
                }
                if forest.has_operators {
                    let attempt = Donor { record: index, depth: depth - 1, progress: before };
                    by_operator[forest.facts.operator(index) as usize].push(attempt);
                }
                if record.child_count == 0 {
                    continue;
                }
                by_depth.resize_with(by_depth.len().max(depth as usize), Vec::new);
                by_depth[depth as usize - 1].push(Donor { record: index, depth, progress });
                unvisited.extend(record.children().map(|child| (child, depth + 1, progress)));
                let mut scores = record.children().map(|child| records[child as usize].score);
                let first = scores.next().unwrap_or(f64::NAN);
                for score in scores {
                    let same = score.to_bits() == first.to_bits();
                    // Two failures, or two attempts that changed nothing, say nothing either way.
                    siblings.0 += u32::from(same && !score.is_nan() && score != record.score);
                    siblings.1 += u32::from(!same);
                }
            }
            bests.extend(Some(best).filter(|best| best.is_finite()));
        }
        let mut idle: Vec<_> =
            by_depth.iter().flatten().filter(|donor| donor.progress.idle).copied().collect();
        for donors in by_operator.iter_mut().chain([&mut idle]) {
            donors.sort_by(|a, b| a.progress.best.total_cmp(&b.progress.best));
        }
        let late = by_depth[by_depth.len() / 2..].concat();

        bests.sort_by(f64::total_cmp);
        let share = |share: f64| {
            bests.get(((bests.len().max(1) - 1) as f64 * share) as usize).copied().unwrap_or(0.0)
        };
        let (worst, top) = (share(0.0), share(1.0));
        let behind = top - share(0.5).midpoint(bests.get(bests.len() / 2).copied().unwrap_or(0.0));
        let floor = if behind > 0.0 { worst.max(top - WILD_LEADS * behind) } else { worst };
        // Where most branches diverge, the median one is no measure of anything.
        let quarter = top - share(0.75);
        let lead = if quarter > 0.0 { behind.min(WILD_LEADS * WILD_LEADS * quarter) } else { behind };
        // Where several branches end at the very top, there is most likely nothing above it.
        let third = bests.len().checked_sub(3).map_or(f64::NEG_INFINITY, |place| bests[place]);
        let firsts = branches.iter().map(|&branch| records[branch as usize].score);
        let mut firsts: Vec<_> = firsts.filter(|score| !score.is_nan()).collect();
        firsts.sort_by(f64::total_cmp);
        let climb = behind.max(firsts.get(firsts.len() / 2).map_or(0.0, |first| top - first));
        let bottom = if climb > 0.0 { top - WILD_LEADS * climb } else { f64::NEG_INFINITY };
        let heights = || bests.iter().map(|best| best.max(floor) - floor);
        let mean = heights().sum::<f64>() / bests.len().max(1) as f64;
        let spread = heights().fold(0.0, |length, height| libm::hypot(length, height - mean));
        Self {
            branches,
            by_depth: by_depth.into_iter().map(Shelf::new).collect(),
            late: (!late.is_empty()).then(|| Shelf::new(late)),
            idle,
            by_operator,
            floor,
            unscored: firsts.first().map_or(floor, |lowest| lowest.min(floor)).max(bottom),
            bottom,
            scored: !bests.is_empty(),
            top,
            lead,
            cap: top + lead.min(CAP_GAPS * (top - third)),
            last_rise,
            spread: spread / (bests.len().max(1) as f64).sqrt(),
            siblings,
        }
    }
}
