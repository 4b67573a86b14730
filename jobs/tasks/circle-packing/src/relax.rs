//! Settles overlapping circles into a nearby valid packing that is locally best, by the augmented
//! Lagrangian method: overlaps are springs, and each contact learns the force that it must carry.

use dreamlog_descent::{Effort, minimize};

use crate::packing::{Circle, Packing, distance, room_to_sides};

/// The stages after the first: their stiffness, and how flat the energy must get.
const SCHEDULE: [(f64, f64); 6] =
    [(200.0, 1e-3), (500.0, 1e-4), (1e3, 1e-5), (1e3, 1e-5), (1e3, 1e-6), (1e3, 1e-6)];
const STEPS: usize = 400;

struct Springs {
    stiffness: f64,
    /// How far before touching each contact starts to push: its force over the stiffness.
    margins: Vec<f64>,
}

impl Springs {
    /// Calls `press(contact, overlap)` for each contact that pushes, and writes the gradient of the energy.
    fn visit(&self, point: &[f64], gradient: &mut [f64], mut press: impl FnMut(usize, f64)) {
        let (circles, _) = point.as_chunks::<3>();
        let gradient = &mut gradient.as_chunks_mut::<3>().0[..circles.len()];
        gradient.fill([0.0, 0.0, -1.0]);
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
            for (other, (circle, margin)) in circles[..index].iter().zip(&self.margins[contact..]).enumerate()
            {
                let (dx, dy, reach) = (x - circle[0], y - circle[1], radius + circle[2] + margin);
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
    }

    fn energy(&self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let mut squares = 0.0;
        self.visit(point, gradient, |_, overlap| squares += overlap * overlap);
        self.stiffness / 2.0 * squares - sum_of_radii(point)
    }

    fn settle(&self, point: &mut [f64], tolerance: f64) {
        minimize(point, Effort { steps: STEPS, tolerance, memory: 4 }, |point, gradient| {
            self.energy(point, gradient)
        });
    }

    /// The sum of radii once the overlaps are gone, to first order: each costs its depth times its force.
    fn forecast(&self, point: &[f64]) -> f64 {
        let mut cost = 0.0;
        self.visit(point, &mut point.to_vec(), |contact, overlap| {
            cost += overlap * (overlap - self.margins[contact])
        });
        sum_of_radii(point) - self.stiffness * cost
    }

    /// Springs of another stiffness that already carry the forces at `point`.
    fn tightened(&self, point: &[f64], stiffness: f64) -> Self {
        let mut margins = vec![0.0; self.margins.len()];
        self.visit(point, &mut point.to_vec(), |contact, overlap| {
            margins[contact] = overlap * self.stiffness / stiffness
        });
        Self { stiffness, margins }
    }
}

fn sum_of_radii(point: &[f64]) -> f64 {
    point.iter().skip(2).step_by(3).sum()
}

/// The packing that `start` settles into, unless it is clear early on that its sum will be below `bar`.
/// The first springs have the given `stiffness`.
pub fn relax(start: &Packing, stiffness: f64, bar: f64) -> Option<Packing> {
    let (mut point, count) = (start.0.concat(), start.0.len());
    let mut springs = Springs { stiffness, margins: vec![0.0; count * (count - 1) / 2 + 4 * count] };
    springs.settle(&mut point, 4e-2);
    // How far the forecast may be off.
    let mut doubt = 2e-3;
    for (stiffness, tolerance) in SCHEDULE {
        if springs.forecast(&point) + doubt < bar {
            return None;
        }
        springs = springs.tightened(&point, stiffness);
        springs.settle(&mut point, tolerance);
        doubt = 1e-4;
    }
    Some(shrink_to_fit(point.as_chunks::<3>().0.to_vec()))
}

/// Removes what overlap is left.
fn shrink_to_fit(mut circles: Vec<Circle>) -> Packing {
    for index in 0..circles.len() {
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
