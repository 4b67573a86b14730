//! The chance of a result at least as extreme as the one that was seen.

use std::f64::consts::FRAC_2_PI;

/// The chance of `wins` or fewer in `count` tries that each succeed at `rate`.
///
/// Trials log this for a rate of a half, and an audit compares every bit, so the order of its terms must stay.
pub fn binomial_tail(wins: usize, count: usize, rate: f64) -> f64 {
    if rate <= 0.0 || rate >= 1.0 {
        return f64::from(rate <= 0.0 || wins >= count);
    }
    let log_factorial = |number: usize| libm::lgamma(number as f64 + 1.0);
    let (log_win, log_loss) = (libm::log(rate), libm::log(1.0 - rate));
    let exactly = |wins: usize| {
        let ways = log_factorial(count) - log_factorial(wins) - log_factorial(count - wins);
        libm::exp(ways + count as f64 * log_loss + wins as f64 * (log_win - log_loss))
    };
    (0..=wins).map(exactly).sum::<f64>().min(1.0)
}

/// The chance that Student's t with `freedom` degrees is above `t`, by its finite series in the angle's cosine.
pub fn student_tail(t: f64, freedom: usize) -> f64 {
    let angle = libm::atan(t / (freedom as f64).sqrt());
    let ((sine, cosine), odd) = (libm::sincos(angle), freedom % 2);
    let (mut term, mut sum) = (if odd == 1 { cosine } else { 1.0 }, 0.0);
    for power in (odd..freedom - 1).step_by(2) {
        sum += term;
        term *= cosine * cosine * (power + 1) as f64 / (power + 2) as f64;
    }
    0.5 - 0.5 * if odd == 1 { FRAC_2_PI * (angle + sine * sum) } else { sine * sum }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tails_are_those_of_the_tables() {
        for (t, freedom) in [(31.821, 1), (6.965, 2), (3.365, 5), (2.764, 10), (2.500, 23)] {
            assert!((student_tail(t, freedom) - 0.01).abs() < 1e-4, "{freedom}");
            assert!((student_tail(-t, freedom) - 0.99).abs() < 1e-4, "{freedom}");
        }
        assert!((binomial_tail(2, 10, 0.5) - 56.0 / 1024.0).abs() < 1e-12);
        assert!((binomial_tail(1, 3, 0.2) - 0.896).abs() < 1e-12);
        assert_eq!(
            [(0, 0.0), (2, 1.0), (3, 1.0)].map(|(wins, rate)| binomial_tail(wins, 3, rate)),
            [1.0, 0.0, 1.0]
        );
    }

    #[test]
    fn a_fair_coins_tail_has_the_bits_that_stores_hold() {
        let log_factorial = |number: usize| libm::lgamma(number as f64 + 1.0);
        for count in 0..200 {
            let mut logged = 0.0;
            for wins in 0..=count {
                let ways = log_factorial(count) - log_factorial(wins) - log_factorial(count - wins);
                logged += libm::exp(ways - count as f64 * std::f64::consts::LN_2);
                assert_eq!(binomial_tail(wins, count, 0.5), logged.min(1.0), "{wins} of {count}");
            }
        }
    }
}
