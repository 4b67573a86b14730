//! Whether fresh evaluations show that a result reaches its goal.
//!
//! A trial looks at its scores after `checks` evaluations, and again each time that their number has doubled. Its five
//! looks share the chance of error that `confidence` allows, so stopping at the first clear one is sound.

use std::f64::consts::FRAC_2_PI;

use dreamlog_schemas::event::Rules;

const LOOKS: u32 = 5;

/// An unbroken run of successes is followed this far, if a high goal needs it.
const LONGEST_RUN: usize = 3_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Reaches,
    FallsShort,
    TooClose,
}

#[derive(Debug, Clone)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    pub mean: Option<f64>,
    pub standard_error: f64,
    pub evidence: String,
}

/// What `trial` shows of a result that was `claimed` to score so, or None if it needs more. A failure is None.
pub(crate) fn judge(
    trial: &[Option<f64>],
    claimed: Option<f64>,
    bar: f64,
    rules: &Rules,
) -> Option<Judgement> {
    let (count, first) = (trial.len(), rules.checks.max(2) as usize);
    if !count.is_multiple_of(first) || !(count / first).is_power_of_two() {
        return None;
    }
    let (risk, is_last) = ((1.0 - rules.confidence) / f64::from(LOOKS), count >= first << (LOOKS - 1));
    let decide = |if_short: f64, if_reached: f64, goes_on: bool| match () {
        () if if_short <= risk => Some(Verdict::Reaches),
        () if if_reached <= risk => Some(Verdict::FallsShort),
        () => (is_last && !goes_on).then_some(Verdict::TooClose),
    };
    let scores: Vec<_> = trial.iter().flatten().copied().collect();

    // A task that minimises stores its 0 and 1 as 0 and -1.
    let low = if bar > 0.0 { 0.0 } else { -1.0 };
    let is_binary = |score: &f64| *score == low || *score == low + 1.0;
    if bar > low && bar <= low + 1.0 && !scores.is_empty() && scores.iter().all(is_binary) {
        let rate = if bar == low + 1.0 { rules.reliability } else { bar - low };
        let wins = scores.iter().filter(|score| **score > low).count();
        let could_not_pass_yet = wins == count && count < LONGEST_RUN;
        let verdict = decide(
            at_least(wins, count, rate),
            at_least(count - wins, count, 1.0 - rate),
            could_not_pass_yet,
        )?;
        let share = wins as f64 / count as f64;
        let standard_error = (share * (1.0 - share) / count as f64).sqrt();
        let evidence = format!("{wins} of {count} evaluations succeeded");
        return Some(Judgement { verdict, mean: Some(low + share), standard_error, evidence });
    }

    let failures = count - scores.len();
    if failures > 1 {
        let evidence = format!("{failures} of {count} evaluations failed");
        return Some(Judgement { verdict: Verdict::FallsShort, mean: None, standard_error: 0.0, evidence });
    }
    if scores.iter().all(|score| *score == scores[0]) {
        // A failure, or another score before, is a sign of noise that a second look may find.
        let is_exact = count > first || (failures == 0 && claimed == Some(scores[0]));
        let verdict = if scores[0] >= bar { Verdict::Reaches } else { Verdict::FallsShort };
        let evidence = format!("{} evaluations gave the same score", scores.len());
        return is_exact.then_some(Judgement {
            verdict,
            mean: Some(scores[0]),
            standard_error: 0.0,
            evidence,
        });
    }
    // In units of the largest score, so that no square overflows.
    let (size, unit) = (scores.len() as f64, scores.iter().fold(0.0, |most, score| score.abs().max(most)));
    let mean = scores.iter().map(|score| score / unit).sum::<f64>() / size;
    let squares: f64 = scores.iter().map(|score| score / unit - mean).map(|gap| gap * gap).sum();
    let error = (squares / (size * (size - 1.0))).sqrt();
    let above = student_tail((mean - bar / unit) / error, scores.len() - 1);
    Some(Judgement {
        verdict: decide(above, 1.0 - above, false)?,
        mean: Some(mean * unit),
        standard_error: error * unit,
        evidence: format!(
            "the mean of {} evaluations has a standard error of {:.2e}",
            scores.len(),
            error * unit
        ),
    })
}

/// The chance of `wins` or more in `count` tries that each succeed at `rate`.
fn at_least(wins: usize, count: usize, rate: f64) -> f64 {
    if wins == 0 || rate >= 1.0 {
        return 1.0;
    }
    let log_factorial = |number: usize| libm::lgamma(number as f64 + 1.0);
    let exactly = |wins: usize| {
        let ways = log_factorial(count) - log_factorial(wins) - log_factorial(count - wins);
        libm::exp(ways + wins as f64 * libm::log(rate) + (count - wins) as f64 * libm::log1p(-rate))
    };
    (wins..=count).map(exactly).sum()
}

/// The chance that Student's t with `freedom` degrees is above `t`, by its finite series in the angle's cosine.
fn student_tail(t: f64, freedom: usize) -> f64 {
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
    use dreamlog_schemas::Seed;

    use super::*;

    /// The verdict, and the evaluations that it took.
    fn trial(claimed: f64, bar: f64, draw: impl Fn(u64) -> Option<f64>) -> (Verdict, usize) {
        let mut scores = Vec::new();
        loop {
            scores.push(draw(scores.len() as u64));
            if let Some(judgement) = judge(&scores, Some(claimed), bar, &Rules::default()) {
                return (judgement.verdict, scores.len());
            }
        }
    }

    #[test]
    fn the_tails_are_those_of_the_tables() {
        for (t, freedom) in [(31.821, 1), (6.965, 2), (3.365, 5), (2.764, 10), (2.500, 23)] {
            assert!((student_tail(t, freedom) - 0.01).abs() < 1e-4, "{freedom}");
            assert!((student_tail(-t, freedom) - 0.99).abs() < 1e-4, "{freedom}");
        }
        assert!((at_least(8, 10, 0.5) - 56.0 / 1024.0).abs() < 1e-12);
    }

    #[test]
    fn exact_scores_are_decided_at_once_and_successes_are_counted() {
        assert_eq!(trial(2.5, 2.5, |_| Some(2.5)), (Verdict::Reaches, 3));
        assert_eq!(trial(2.5, 2.5, |_| Some(2.4)), (Verdict::FallsShort, 6));
        assert_eq!(trial(2.5, 2.5, |_| None), (Verdict::FallsShort, 3));
        assert_eq!(trial(2.5, 2.5, |at| (at > 0).then_some(2.5)), (Verdict::Reaches, 6));
        assert_eq!(trial(1.0, 1.0, |_| Some(1.0)), (Verdict::Reaches, 24));
        assert_eq!(trial(1.0, 1.0, |_| Some(0.0)), (Verdict::FallsShort, 3));
        assert_eq!(trial(1.0, 0.99, |_| Some(1.0)), (Verdict::Reaches, 768));
        assert_eq!(trial(0.0, -0.5, |_| Some(0.0)), (Verdict::Reaches, 12));
        assert_eq!(trial(0.0, -0.5, |_| Some(-1.0)), (Verdict::FallsShort, 12));
    }

    #[test]
    fn a_result_just_short_of_its_goal_passes_no_more_often_than_the_confidence_allows() {
        let passes = |bar: f64, draw: &dyn Fn(Seed) -> f64| {
            let reaches =
                |run: &u64| trial(1.0, bar, |at| Some(draw(Seed(*run).at(at)))).0 == Verdict::Reaches;
            (0..1000).filter(reaches).count()
        };
        let bell = |seed: Seed| (0..12).map(|at| seed.at(at).unit()).sum::<f64>();
        let coin = |seed: Seed| f64::from(seed.unit() < 0.7);
        assert!(passes(6.0, &bell) <= 50 && passes(0.7, &coin) <= 50);
        assert!(passes(5.0, &bell) >= 990 && passes(0.4, &coin) >= 900);
    }
}
