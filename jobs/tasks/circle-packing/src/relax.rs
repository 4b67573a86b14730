//! Settles overlapping circles into a nearby valid packing that is locally best, by the augmented
//! Lagrangian method: overlaps are springs, and each contact learns the force that it must carry.

use crate::lbfgs::minimize;
use crate::packing::{CIRCLES, Circle, Packing, distance, room_to_sides};

const VARIABLES: usize = 3 * CIRCLES;
const CONTACTS: usize = CIRCLES * (CIRCLES - 1) / 2 + 4 * CIRCLES;

/// Stiffness, and how flat the energy must get. Soft springs first let circles slide past each other.
const SCHEDULE: [(f64, f64); 7] =
    [(60.0, 1e-2), (200.0, 1e-3), (500.0, 1e-4), (1e3, 1e-5), (1e3, 1e-5), (1e3, 1e-6), (1e3, 1e-6)];
const STEPS: usize = 400;

struct Springs {
    stiffness: f64,
    /// How far before touching each contact starts to push: its force over the stiffness.
    margins: [f64; CONTACTS],
}

impl Springs {
    /// Calls `press(contact, overlap)` for each contact that pushes, and returns the gradient of the energy.
    fn visit(&self, point: &[f64; VARIABLES], mut press: impl FnMut(usize, f64)) -> [f64; VARIABLES] {
        let (circles, _) = point.as_chunks::<3>();
        let mut gradient = [[0.0, 0.0, -1.0]; CIRCLES];
        let mut contact = 0;
        for (index, &[x, y, radius]) in circles.iter().enumerate() {
            for (axis, sign, room) in [(0, -1.0, x), (0, 1.0, 1.0 - x), (1, -1.0, y), (1, 1.0, 1.0 - y)] {
                let overlap = radius + self.margins[contact] - room;
                if overlap > 0.0 {
                    press(contact, overlap);
                    gradient[index][axis] += sign * self.stiffness * overlap;
                    gradient[index][2] += self.stiffness * overlap;
                }
                contact += 1;
            }
            for (other, circle) in circles[..index].iter().enumerate() {
                let (dx, dy, reach) =
                    (x - circle[0], y - circle[1], radius + circle[2] + self.margins[contact]);
                let squared = dx * dx + dy * dy;
                if squared < reach * reach && reach > 0.0 {
                    let apart = squared.sqrt().max(1e-12);
                    press(contact, reach - apart);
                    let force = self.stiffness * (reach - apart);
                    for (circle, sign) in [(index, -1.0), (other, 1.0)] {
                        gradient[circle][0] += sign * force / apart * dx;
                        gradient[circle][1] += sign * force / apart * dy;
                        gradient[circle][2] += force;
                    }
                }
                contact += 1;
            }
        }
        flatten(&gradient)
    }

    fn energy(&self, point: &[f64; VARIABLES]) -> (f64, [f64; VARIABLES]) {
        let mut squares = 0.0;
        let gradient = self.visit(point, |_, overlap| squares += overlap * overlap);
        (self.stiffness / 2.0 * squares - point.iter().skip(2).step_by(3).sum::<f64>(), gradient)
    }

    /// Springs of another stiffness that already carry the forces at `point`.
    fn tightened(&self, point: &[f64; VARIABLES], stiffness: f64) -> Self {
        let mut margins = [0.0; CONTACTS];
        self.visit(point, |contact, overlap| margins[contact] = overlap * self.stiffness / stiffness);
        Self { stiffness, margins }
    }
}

fn flatten(circles: &[Circle; CIRCLES]) -> [f64; VARIABLES] {
    std::array::from_fn(|index| circles[index / 3][index % 3])
}

pub fn relax(start: &Packing) -> Packing {
    let mut point = flatten(&start.0);
    let mut springs = Springs { stiffness: SCHEDULE[0].0, margins: [0.0; CONTACTS] };
    for (stage, (stiffness, tolerance)) in SCHEDULE.into_iter().enumerate() {
        if stage > 0 {
            springs = springs.tightened(&point, stiffness);
        }
        minimize(&mut point, STEPS, tolerance, |point| springs.energy(point));
    }
    shrink_to_fit(std::array::from_fn(|index| point.as_chunks::<3>().0[index]))
}

/// Removes what overlap is left.
fn shrink_to_fit(mut circles: [Circle; CIRCLES]) -> Packing {
    for index in 0..CIRCLES {
        let [x, y, radius] = circles[index];
        let mut circle = [x.clamp(0.0, 1.0), y.clamp(0.0, 1.0), 0.0];
        circle[2] = radius.clamp(0.0, room_to_sides(&circle));
        for other in &mut circles[..index] {
            let scale = distance(&circle, other) / (circle[2] + other[2]);
            if scale < 1.0 {
                circle[2] *= scale;
                other[2] *= scale;
            }
        }
        circles[index] = circle;
    }
    Packing(circles)
}
