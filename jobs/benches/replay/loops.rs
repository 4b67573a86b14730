//! Each policy as one would write it by hand for speed: it keeps only what it reads, and reuses its memory.

use super::worlds::World;

#[derive(Clone, Copy)]
pub struct Shape {
    pub workers: u32,
    pub budget: u32,
}

/// An episode's `best`, `probes`, `rounds` and `missed`.
#[derive(Default)]
pub struct Tally {
    pub best: f64,
    pub probes: u32,
    pub rounds: u32,
    pub missed: u32,
}

impl Tally {
    fn seats(&self, Shape { workers, budget }: Shape) -> u32 {
        if self.rounds < 3 * budget.div_ceil(workers) { workers.min(budget - self.probes) } else { 0 }
    }

    /// Pays for `record`, and gives its score.
    #[inline]
    fn reveal(&mut self, world: &World, record: u32) -> f64 {
        let score = world.0[record as usize].score;
        self.best = if score > self.best { score } else { self.best };
        self.probes += 1;
        self.missed += u32::from(record == 0);
        score
    }
}

pub fn parallel_refine(shape: Shape, width: u32, max_depth: u32) -> impl FnMut(&World) -> Tally {
    let (mut leaves, mut fresh) = (Vec::new(), Vec::new());
    move |world| {
        let (mut tally, mut opened) = (Tally::default(), 0);
        leaves.clear();
        loop {
            let seats = tally.seats(shape) as usize;
            while opened < width && fresh.len() < seats {
                fresh.push((world.child(World::ROOT, opened), 1));
                opened += 1;
            }
            leaves.retain(|&(record, depth)| {
                let extend = depth < max_depth && fresh.len() < seats;
                if extend {
                    fresh.push((world.child(record, 0), depth + 1));
                }
                !extend
            });
            if fresh.is_empty() {
                return tally;
            }
            for &(record, _) in &fresh {
                tally.reveal(world, record);
            }
            tally.rounds += 1;
            leaves.append(&mut fresh);
        }
    }
}

#[derive(Clone, Copy)]
struct Leaf {
    record: u32,
    depth: u32,
    stale: u32,
    path_best: f64,
}

const ROOT: Leaf = Leaf { record: World::ROOT, depth: 0, stale: 0, path_best: f64::NEG_INFINITY };

impl Leaf {
    #[inline]
    fn extend(self, index: u32, world: &World, tally: &mut Tally) -> Self {
        let record = world.child(self.record, index);
        let score = tally.reveal(world, record);
        let (stale, path_best) =
            if score > self.path_best { (0, score) } else { (self.stale + 1, self.path_best) };
        Self { record, depth: self.depth + 1, stale, path_best }
    }
}

/// Replaces the leaves at `places` with their children, and then opens `new` branches.
fn grow(
    leaves: &mut Vec<Leaf>,
    places: impl Iterator<Item = usize>,
    new: std::ops::Range<u32>,
    world: &World,
    tally: &mut Tally,
) {
    const GONE: u32 = u32::MAX;
    for place in places {
        let child = leaves[place].extend(0, world, tally);
        leaves[place].depth = GONE;
        leaves.push(child);
    }
    leaves.extend(new.map(|branch| ROOT.extend(branch, world, tally)));
    leaves.retain(|leaf| leaf.depth != GONE);
    tally.rounds += 1;
}

/// `halving.sql` with its defaults, but for these three.
pub fn halving(shape: Shape, width: u32, patience: u32, keep: f64) -> impl FnMut(&World) -> Tally {
    const MAX_DEPTH: usize = 22;
    let bars: Vec<_> = (0..MAX_DEPTH)
        .map(|depth| if depth < 2 { 2.0 } else { keep * libm::pow(0.85, depth as f64 - 2.0) })
        .collect();
    let (mut leaves, mut ranked, mut peers) =
        (Vec::<Leaf>::new(), Vec::new(), vec![Vec::new(); MAX_DEPTH + 1]);
    move |world| {
        let (mut tally, mut opened) = (Tally::default(), 0);
        leaves.clear();
        peers.iter_mut().for_each(Vec::clear);
        loop {
            ranked.clear();
            for (place, leaf) in leaves
                .iter()
                .enumerate()
                .filter(|(_, leaf)| (leaf.depth as usize) < MAX_DEPTH && leaf.stale < patience)
            {
                let peers: &Vec<f64> = &peers[leaf.depth as usize];
                let rank =
                    peers.iter().filter(|&&peer| peer > leaf.path_best).count() as f64 / peers.len() as f64;
                if rank < bars[leaf.depth as usize] {
                    ranked.push((rank.to_bits(), place));
                }
            }
            ranked.sort_unstable();
            ranked.truncate(tally.seats(shape) as usize);
            let opening = f64::from(tally.probes) < 0.8 * f64::from(shape.budget);
            let new =
                if opening { (tally.seats(shape) - ranked.len() as u32).min(width - opened) } else { 0 };
            if ranked.is_empty() && new == 0 {
                return tally;
            }
            grow(
                &mut leaves,
                ranked.iter().map(|&(_, place)| place),
                opened..opened + new,
                world,
                &mut tally,
            );
            opened += new;
            for leaf in &leaves[leaves.len() - ranked.len() - new as usize..] {
                peers[leaf.depth as usize].push(leaf.path_best);
            }
        }
    }
}

pub fn ucb(shape: Shape, arms: u32, c: f64) -> impl FnMut(&World) -> Tally {
    let (mut leaves, mut ranked) = (Vec::<Leaf>::new(), Vec::new());
    move |world| {
        let (mut tally, mut opened) = (Tally::default(), 0);
        leaves.clear();
        while tally.seats(shape) > 0 {
            let new = tally.seats(shape).min(arms - opened);
            let bests = leaves.iter().map(|leaf| leaf.path_best).filter(|best| best.is_finite());
            let (least, most) =
                bests.fold((f64::MAX, f64::MIN), |(least, most), best| (least.min(best), most.max(best)));
            let explored = libm::log(f64::from(tally.probes + 1));
            ranked.clear();
            ranked.extend(leaves.iter().enumerate().map(|(place, leaf)| {
                let merit = Some((leaf.path_best - least) / (most - least)).filter(|merit| merit.is_finite());
                (descending(merit.unwrap_or(0.0) + c * (explored / f64::from(leaf.depth)).sqrt()), place)
            }));
            keep_first(&mut ranked, (tally.seats(shape) - new) as usize);
            // The root's rows come first, so the new branches are numbered before the others.
            let first = leaves.len();
            grow(
                &mut leaves,
                ranked.iter().map(|&(_, place)| place),
                opened..opened + new,
                world,
                &mut tally,
            );
            leaves[first - ranked.len()..].rotate_right(new as usize);
            opened += new;
        }
        tally
    }
}

/// A key that sorts higher scores first, and NaN last.
fn descending(score: f64) -> u64 {
    let bits = score.to_bits();
    if score.is_nan() { u64::MAX } else { bits ^ (!(bits as i64 >> 63) as u64 >> 1) }
}

fn keep_first(ranked: &mut Vec<(u64, usize)>, count: usize) {
    if count < ranked.len() {
        ranked.select_nth_unstable(count);
        ranked.truncate(count);
    }
    ranked.sort_unstable();
}

struct Node {
    record: u32,
    children: u32,
    score: f64,
}

/// Runs an episode of a policy over the tree. `choose` lists each node's place and copies, given the
/// revealed nodes and where the last round's begin.
fn over_the_tree(
    shape: Shape,
    mut choose: impl FnMut(&[Node], usize, &mut Vec<(usize, u32)>),
) -> impl FnMut(&World) -> Tally {
    let (mut nodes, mut picks) = (Vec::new(), Vec::new());
    move |world| {
        let (mut tally, mut fresh) = (Tally::default(), 0);
        nodes.clear();
        nodes.push(Node { record: World::ROOT, children: 0, score: 0.0 });
        while let seats @ 1.. = tally.seats(shape) {
            picks.clear();
            choose(&nodes, fresh, &mut picks);
            fresh = nodes.len();
            for place in picks
                .iter()
                .flat_map(|&(place, copies)| std::iter::repeat_n(place, copies as usize))
                .take(seats as usize)
            {
                let record = world.child(nodes[place].record, nodes[place].children);
                nodes[place].children += 1;
                nodes.push(Node { record, children: 0, score: tally.reveal(world, record) });
            }
            tally.rounds += 1;
        }
        tally
    }
}

pub fn greedy(shape: Shape, copies: u32, tries: u32) -> impl FnMut(&World) -> Tally {
    let mut ranked = Vec::new();
    over_the_tree(shape, move |nodes, _, picks| {
        ranked.clear();
        let open = nodes
            .iter()
            .enumerate()
            .skip(1)
            .filter(|(_, node)| !node.score.is_nan() && node.children < tries);
        ranked.extend(open.map(|(place, node)| (descending(node.score), place)));
        keep_first(&mut ranked, shape.workers.div_ceil(copies) as usize);
        picks.extend(ranked.iter().map(|&(_, place)| (place, copies)).chain([(0, shape.workers)]));
    })
}

pub fn beam(shape: Shape, width: u32) -> impl FnMut(&World) -> Tally {
    let mut ranked = Vec::new();
    over_the_tree(shape, move |nodes, fresh, picks| {
        ranked.clear();
        ranked.extend((fresh..nodes.len()).map(|place| (descending(nodes[place].score), place)));
        keep_first(&mut ranked, width as usize);
        picks.extend(ranked.iter().map(|&(_, place)| (place, shape.workers.div_ceil(ranked.len() as u32))));
    })
}
