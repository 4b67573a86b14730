//! L-BFGS on fixed-size arrays. It allocates nothing a step and uses only arithmetic that rounds alike
//! on every machine, which the general optimisation crates do not promise.

use std::collections::VecDeque;

const MEMORY: usize = 6;

fn dot<const N: usize>(a: &[f64; N], b: &[f64; N]) -> f64 {
    // Four running sums, so that the compiler may use vector instructions.
    let mut sums = [0.0; 4];
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    for (a, b) in a.iter().zip(b) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

fn plus<const N: usize>(a: &[f64; N], times: f64, b: &[f64; N]) -> [f64; N] {
    std::array::from_fn(|index| a[index] + times * b[index])
}

/// A past step, the change of gradient that it brought, and their product.
struct Curvature<const N: usize> {
    step: [f64; N],
    change: [f64; N],
    product: f64,
}

/// Walks `point` downhill until the gradient is shorter than `tolerance`, for at most `steps` steps.
/// `function` returns the value and the gradient.
pub fn minimize<const N: usize>(
    point: &mut [f64; N],
    steps: usize,
    tolerance: f64,
    function: impl Fn(&[f64; N]) -> (f64, [f64; N]),
) {
    let mut memory = VecDeque::with_capacity(MEMORY + 1);
    let (mut value, mut gradient) = function(point);
    for _ in 0..steps {
        if dot(&gradient, &gradient) < tolerance * tolerance {
            return;
        }
        let uphill = newton_direction(&gradient, &memory);
        let slope = dot(&gradient, &uphill);
        let accepted =
            std::iter::successors(Some(1.0), |length| Some(length * 0.4)).take(24).find_map(|length| {
                let next = plus(point, -length, &uphill);
                let (next_value, next_gradient) = function(&next);
                (next_value < value - 1e-4 * length * slope).then_some((next, next_value, next_gradient))
            });
        let Some((next, next_value, next_gradient)) = accepted else { return };
        let (step, change) = (plus(&next, -1.0, point), plus(&next_gradient, -1.0, &gradient));
        let product = dot(&step, &change);
        if product > 0.0 {
            memory.push_front(Curvature { step, change, product });
            memory.truncate(MEMORY);
        }
        (*point, value, gradient) = (next, next_value, next_gradient);
    }
}

/// The gradient times the inverse Hessian that `memory`, newest first, implies.
fn newton_direction<const N: usize>(gradient: &[f64; N], memory: &VecDeque<Curvature<N>>) -> [f64; N] {
    let mut direction = *gradient;
    let mut weights = [0.0; MEMORY];
    for (past, weight) in memory.iter().zip(&mut weights) {
        *weight = dot(&past.step, &direction) / past.product;
        direction = plus(&direction, -*weight, &past.change);
    }
    let scale = memory.front().map_or(1e-3, |last| last.product / dot(&last.change, &last.change));
    direction = direction.map(|part| part * scale);
    for (past, weight) in memory.iter().zip(weights).rev() {
        direction = plus(&direction, weight - dot(&past.change, &direction) / past.product, &past.step);
    }
    direction
}
