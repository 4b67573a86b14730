//! One attempt: a short walk of basin hopping. Each hop disturbs a packing and lets it settle.

use rand::Rng;

use crate::packing::{Circle, Packing, distance};
use crate::relax::relax;

const HOPS: u32 = 12;
/// Lengths and stiffnesses here suit so many circles, and are scaled for others.
const USUAL_COUNT: f64 = 26.0;
/// The walk goes on from a packing that is this much worse than its best, which may lead to a better one.
const SETBACK: f64 = 3e-3;
/// Soft springs let circles slide past each other.
const SOFT: f64 = 40.0;
/// Stiff ones tell apart packings that are nearly alike, which soft ones merge.
const STIFF: f64 = 250.0;
/// Less than this is the same packing, settled a little differently.
const LEAST_GAIN: f64 = 1e-9;

/// The best packing that the walk meets. A `neighbour` is a good packing of another number of circles.
/// It takes the place of some hops, so an attempt is no longer for it.
pub fn improve(parent: &Packing, neighbour: Option<&Packing>, rng: &mut impl Rng) -> Packing {
    // A grid is worth nothing beside a neighbour. Later, more transfers would only find the same few packings.
    let transfers = if *parent == Packing::grid(parent.0.len()) { HOPS } else { 1 };
    let scale = (USUAL_COUNT / parent.0.len() as f64).sqrt();
    let (mut best, mut current) = (parent.clone(), parent.clone());
    for hop in 0..HOPS {
        let bar = best.sum_of_radii() - SETBACK;
        let stiffness = if rng.random_bool(0.3) { STIFF } else { SOFT };
        let start = match neighbour.filter(|_| hop < transfers) {
            Some(neighbour) => resized(neighbour.clone(), parent.0.len(), rng),
            None => disturbed(current.clone(), scale, rng),
        };
        let settled = relax(&start, stiffness / scale, bar);
        if let Some(next) = settled.filter(|next| next.fault().is_none() && next.sum_of_radii() > bar) {
            if next.sum_of_radii() > best.sum_of_radii() + LEAST_GAIN {
                best = next.clone();
            }
            current = next;
        }
    }
    best
}

/// Adds circles in gaps, or takes some out, until there are `count`.
fn resized(mut packing: Packing, count: usize, rng: &mut impl Rng) -> Packing {
    while packing.0.len() < count {
        let [x, y, room] = packing.gap(20, rng);
        packing.0.push([x, y, room.max(0.0)]);
    }
    while packing.0.len() > count {
        packing.0.swap_remove(rng.random_range(0..packing.0.len()));
    }
    packing
}

fn disturbed(mut packing: Packing, scale: f64, rng: &mut impl Rng) -> Packing {
    match rng.random_range(0..4) {
        0 => shake(&mut packing, scale * rng.random_range(0.02..0.15), rng),
        1 => {
            move_to_a_gap(&mut packing, rng);
            shake(&mut packing, scale * 0.02, rng);
        }
        _ => shake_a_region(&mut packing, scale, rng),
    }
    packing
}

fn nudge(circle: &mut Circle, reach: f64, rng: &mut impl Rng) {
    for part in &mut circle[..2] {
        *part = (*part + rng.random_range(-reach..reach)).clamp(0.02, 0.98);
    }
}

fn shake(packing: &mut Packing, reach: f64, rng: &mut impl Rng) {
    packing.0.iter_mut().for_each(|circle| nudge(circle, reach, rng));
}

fn shake_a_region(packing: &mut Packing, scale: f64, rng: &mut impl Rng) {
    let region = [rng.random(), rng.random(), scale * rng.random_range(0.3..0.55)];
    for circle in packing.0.iter_mut().filter(|circle| distance(circle, &region) < region[2]) {
        nudge(circle, scale * 0.15, rng);
    }
}

/// Moves one of the smaller circles into the roomiest of a few random spots.
fn move_to_a_gap(packing: &mut Packing, rng: &mut impl Rng) {
    let contenders = (0..3).map(|_| rng.random_range(0..packing.0.len()));
    let moved = contenders.min_by(|&a, &b| packing.0[a][2].total_cmp(&packing.0[b][2])).unwrap_or_default();
    let [x, y, _] = packing.gap(60, rng);
    packing.0[moved] = [x, y, packing.0[moved][2]];
}

#[cfg(test)]
mod tests {
    use dreamlog_schemas::Seed;

    use super::*;

    #[test]
    fn hops_stay_valid_and_leave_the_grid_far_behind() {
        let mut packing = Packing::grid(26);
        for step in 0..30 {
            let next = improve(&packing, None, &mut Seed(step).rng());
            assert_eq!(next.fault(), None);
            assert!(next.sum_of_radii() >= packing.sum_of_radii());
            packing = next;
        }
        assert!(packing.sum_of_radii() > 2.625, "{}", packing.sum_of_radii());
    }

    #[test]
    fn a_neighbours_packing_is_a_better_start_than_the_grid() {
        let chain =
            |count| (0..40).fold(Packing::grid(count), |at, step| improve(&at, None, &mut Seed(step).rng()));
        for (from, to) in [(23, 24), (24, 23)] {
            let firsts = |neighbour: Option<&Packing>| -> f64 {
                let first = |seed| improve(&Packing::grid(to), neighbour, &mut Seed(seed).rng());
                let valid = |packing: &Packing| assert_eq!((packing.0.len(), packing.fault()), (to, None));
                (0..10).map(first).inspect(valid).map(|packing| packing.sum_of_radii()).sum()
            };
            assert!(firsts(Some(&chain(from))) > firsts(None), "from {from} to {to}");
        }
    }
}
