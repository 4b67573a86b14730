//! The sign test of a trial. It needs no scale of scores, and for scores of 1 and 0 it is McNemar's exact test.

use dreamlog_schemas::event::Comparison;

use crate::statistics::binomial_tail;

/// How often a revision that is as good as its parent is refused, at most.
const LEVEL: f64 = 0.05;

/// Compares the `pairs` of the new revision's score and the old one's. A failure has none.
pub(crate) fn compare(pairs: &[(Option<f64>, Option<f64>)]) -> Comparison {
    let wins = pairs.iter().filter(|(new, old)| new > old).count();
    let losses = pairs.iter().filter(|(new, old)| new < old).count();
    let p_value = binomial_tail(wins, wins + losses, 0.5);
    Comparison { pairs: pairs.len() as u32, wins: wins as u32, losses: losses as u32, p_value }
}

/// Whether the new revision lost too often for that to be chance.
pub(crate) fn is_worse(comparison: &Comparison) -> bool {
    comparison.p_value < LEVEL
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(wins: usize, losses: usize, ties: usize) -> Comparison {
        let (win, loss, tie) = ((Some(-5.0), None), (Some(0.0), Some(1.0)), (None, None));
        compare(&[vec![win; wins], vec![loss; losses], vec![tie; ties]].concat())
    }

    #[test]
    fn the_p_value_is_the_binomial_tail_and_ties_do_not_count() {
        assert!((of(2, 8, 50).p_value - 56.0 / 1024.0).abs() < 1e-12);
        assert!((of(5_000, 5_001, 0).p_value - 0.5).abs() < 1e-9);
        assert!(is_worse(&of(0, 5, 0)) && !is_worse(&of(0, 4, 26)) && !is_worse(&of(0, 0, 30)));
    }
}
