//! The statistics of dreams, comparisons and experiments. Sums run in order, so every machine agrees.

mod tails;

pub use self::tails::{binomial_tail, student_tail};

/// The 95th percentile of the normal distribution, for a two-sided 90% interval.
pub const Z_90: f64 = 1.644_853_626_951_472_2;

/// Up to this many pairs, the signed-rank test counts every pattern of signs; with ties, up to the second.
const EXACT_PAIRS: (usize, usize) = (50, 13);

/// The mean, or 0 if there are no values.
pub fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let (count, mut values) = (values.len() as f64, values.peekable());
    // Measured from the first, so that equal values have exactly their own mean.
    let first = values.peek().copied().unwrap_or(0.0);
    first + values.map(|value| (value - first) / count).sum::<f64>()
}

/// The mean of a sample, and its standard error.
#[derive(Debug, Clone, Copy)]
pub struct Estimate {
    /// The mean.
    pub mean: f64,
    /// Its standard error.
    pub error: f64,
}

impl Estimate {
    /// That of `values`.
    pub fn of(values: impl ExactSizeIterator<Item = f64> + Clone) -> Self {
        let (mean, count) = (mean(values.clone()), values.len() as f64);
        // In units of the largest difference, so that no square overflows.
        let unit = values.clone().fold(f64::MIN_POSITIVE, |most, value| most.max((value - mean).abs()));
        let squares: f64 = values.map(|value| (value - mean) / unit).map(|share| share * share).sum();
        Self { mean, error: unit * (squares / (count * (count - 1.0)).max(1.0)).sqrt() }
    }
}

/// The value that `share` of `values` are below.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    let place = ((values.len() - 1) as f64 * share).round() as usize;
    *values.select_nth_unstable_by(place, f64::total_cmp).1
}

/// The two-sided p-value of Wilcoxon's signed-rank test on paired `differences`, by SciPy's default method.
/// None if they are all zero.
pub fn wilcoxon(differences: &[f64]) -> Option<f64> {
    let mut nonzero: Vec<_> =
        differences.iter().copied().filter(|difference| difference.abs() > 0.0).collect();
    nonzero.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
    // Ties share the mean of their ranks, which is whole when doubled.
    let mut ranks = Vec::new();
    for ties in nonzero.chunk_by(|a, b| a.abs() == b.abs()) {
        ranks.resize(ranks.len() + ties.len(), 2 * ranks.len() + ties.len() + 1);
    }
    let total = Some(ranks.iter().sum::<usize>()).filter(|total| *total > 0)?;
    let positive: usize =
        ranks.iter().zip(&nonzero).filter(|(_, sign)| **sign > 0.0).map(|(rank, _)| rank).sum();
    let tied = ranks.len() < differences.len() || ranks.windows(2).any(|pair| pair[0] == pair[1]);
    if differences.len() > if tied { EXACT_PAIRS.1 } else { EXACT_PAIRS.0 } {
        let variance = ranks.iter().map(|&rank| rank as f64 * rank as f64).sum::<f64>() / 4.0;
        return Some(libm::erfc((positive as f64 - total as f64 / 2.0).abs() / (2.0 * variance).sqrt()));
    }
    let mut chances = vec![0.0; positive.min(total - positive) + 1];
    chances[0] = 1.0;
    for rank in ranks {
        for sum in (0..chances.len()).rev() {
            chances[sum] =
                (chances[sum] + sum.checked_sub(rank).map_or(0.0, |without| chances[without])) / 2.0;
        }
    }
    Some((2.0 * chances.iter().sum::<f64>()).min(1.0))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use dreamlog_schemas::Seed;

    use super::*;

    #[test]
    fn an_estimate_is_the_mean_and_its_standard_error_at_any_size() {
        let Estimate { mean, error } = Estimate::of([1.0, 2.0, 3.0, 6.0].into_iter());
        assert!(mean == 3.0 && (error - (14.0f64 / 3.0 / 4.0).sqrt()).abs() < 1e-15);
        assert!(Estimate::of([1e300, -1e300, 1e300].into_iter()).error.is_finite());
        assert_eq!(Estimate::of([0.1; 7].into_iter()).error, 0.0);
    }

    mod with_python {
        use super::*;

        #[test]
        #[ignore = "needs SciPy: see tests/run"]
        fn the_signed_rank_test_agrees_with_scipy() {
            let sample = |(size, steps): (u64, f64)| -> Vec<f64> {
                (0..size).map(|at| ((Seed(size).at(at).unit() - 0.35) * steps).round()).collect()
            };
            let sizes = [2, 5, 10, 13, 14, 20, 50, 51, 200];
            let samples: Vec<_> =
                sizes.into_iter().flat_map(|size| [(size, 1e9), (size, 8.0)]).map(sample).collect();
            let script = "import json, sys, scipy.stats as s
print(json.dumps([float(s.wilcoxon(d).pvalue) for d in json.loads(sys.argv[1])]))";
            let mut python =
                Command::new(std::env::var_os("DREAMLOG_TEST_PYTHON").unwrap_or("python3".into()));
            let output =
                python.args(["-c", script, &serde_json::json!(samples).to_string()]).output().unwrap();
            let expected: Vec<f64> = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(expected.len(), samples.len());
            for (sample, expected) in samples.iter().zip(expected) {
                let ours = wilcoxon(sample).unwrap();
                assert!((ours / expected - 1.0).abs() < 1e-9, "{ours} against {expected} for {sample:?}");
            }
        }
    }
}
