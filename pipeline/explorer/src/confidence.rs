//! Whether fresh evaluations show that a result reaches its goal.
//!
//! A trial looks at its scores after `checks` evaluations, and again each time that their number has doubled. Its five
//! looks share the chance of error that `confidence` allows, so stopping at the first clear one is sound.

use dreamlog_schemas::event::Rules;
use dreamlog_statistics::{binomial_tail, mean, student_tail};

use crate::portfolio::Case;
use crate::{Entry, Portfolio};

const LOOKS: u32 = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Decision {
    Reaches,
    FallsShort,
    TooClose,
}

#[derive(Debug, Clone)]
pub(crate) struct Assessment {
    pub decision: Decision,
    pub mean: Option<f64>,
    pub standard_error: f64,
    pub evidence: String,
}

impl Portfolio {
    /// What the trial of `case`, a result of `entry`, shows. None if it needs more evaluations.
    pub(crate) fn assess(&self, case: &Case, entry: &Entry) -> Option<Assessment> {
        let Case { trial, controls, finding, .. } = case;
        if controls.len() != trial.len() {
            return assess(trial, finding.score, entry.bar(), entry.baseline, &self.rules);
        }
        // The seed's score may be noisy too, so what has to be above zero is the lead over it.
        let leads: Vec<_> = trial.iter().zip(controls).map(|(score, seed)| Some((*score)? - seed)).collect();
        let claimed = finding.score.zip(entry.baseline).map(|(score, seed)| score - seed);
        let lead = assess_amounts(&leads, claimed, f64::MIN_POSITIVE, &Look::at(leads.len(), &self.rules)?)?;
        let scores: Vec<_> = trial.iter().flatten().copied().collect();
        let evidence = format!("{}, beside the seed's", lead.evidence);
        Some(Assessment { mean: lead.mean.map(|_| mean(scores.into_iter())), evidence, ..lead })
    }
}

/// One of a trial's looks.
struct Look {
    risk: f64,
    is_first: bool,
    is_last: bool,
}

impl Look {
    /// The look after `count` evaluations, if there is one.
    fn at(count: usize, rules: &Rules) -> Option<Self> {
        let first = rules.checks.max(2) as usize;
        (count.is_multiple_of(first) && (count / first).is_power_of_two()).then(|| Self {
            risk: (1.0 - rules.confidence) / f64::from(LOOKS),
            is_first: count == first,
            is_last: count >= first << (LOOKS - 1),
        })
    }

    /// From the chances of so good and of so bad a trial, for a result that is just at its goal.
    fn decide(&self, so_good: f64, so_bad: f64) -> Option<Decision> {
        match () {
            () if so_good <= self.risk => Some(Decision::Reaches),
            () if so_bad <= self.risk => Some(Decision::FallsShort),
            () => self.is_last.then_some(Decision::TooClose),
        }
    }
}

/// What `trial` shows of a result that was `claimed` to score so, where the seed scores `baseline`. A failure is None.
fn assess(
    trial: &[Option<f64>],
    claimed: Option<f64>,
    bar: f64,
    baseline: Option<f64>,
    rules: &Rules,
) -> Option<Assessment> {
    let (count, look) = (trial.len(), Look::at(trial.len(), rules)?);
    // A task that minimises stores its 0 and 1 as 0 and -1.
    let low = if bar > 0.0 { 0.0 } else { -1.0 };
    let tally = |value: f64| trial.iter().filter(|score| **score == Some(value)).count();
    let (wins, losses, scored) = (tally(low + 1.0), tally(low), trial.iter().flatten().count());
    // A perfect score on a finer scale is no sign that there are only two.
    let has_two_values =
        (wins > 0 && losses > 0) || baseline.is_none_or(|seed| seed == low || seed == low + 1.0);
    if bar <= low || bar > low + 1.0 || scored == 0 || wins + losses < scored || !has_two_values {
        return assess_amounts(trial, claimed, bar, &look);
    }
    let rate = if bar == low + 1.0 { rules.reliability } else { bar - low };
    let so_good = |rate: f64| binomial_tail(count - wins, count, 1.0 - rate);
    let decision = match look.is_last && wins == count {
        // No trial could show a rate such as 0.9999, and an exact score must be able to pass.
        true => (so_good(rate.min(rules.reliability)) <= look.risk).then_some(Decision::Reaches)?,
        false => look.decide(so_good(rate), binomial_tail(wins, count, rate))?,
    };
    let share = wins as f64 / count as f64;
    let standard_error = (share * (1.0 - share) / count as f64).sqrt();
    let evidence = format!("{wins} of {count} evaluations succeeded");
    Some(Assessment { decision, mean: Some(low + share), standard_error, evidence })
}

/// As [`assess`], for scores that are not only successes and failures.
fn assess_amounts(trial: &[Option<f64>], claimed: Option<f64>, bar: f64, look: &Look) -> Option<Assessment> {
    let (count, scores): (_, Vec<_>) = (trial.len(), trial.iter().flatten().copied().collect());
    let failures = count - scores.len();
    if failures > 1 {
        let evidence = format!("{failures} of {count} evaluations failed");
        return Some(Assessment {
            decision: Decision::FallsShort,
            mean: None,
            standard_error: 0.0,
            evidence,
        });
    }
    if scores.iter().all(|score| *score == scores[0]) {
        // A failure, or another score before, is a sign of noise that a second look may find.
        let is_exact = !look.is_first || (failures == 0 && claimed == Some(scores[0]));
        let decision = if scores[0] >= bar { Decision::Reaches } else { Decision::FallsShort };
        let evidence = format!("{} evaluations gave the same score", scores.len());
        return is_exact.then_some(Assessment {
            decision,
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
    Some(Assessment {
        decision: look.decide(above, 1.0 - above)?,
        mean: Some(mean * unit),
        standard_error: error * unit,
        evidence: format!(
            "the mean of {} evaluations has a standard error of {:.2e}",
            scores.len(),
            error * unit
        ),
    })
}

#[cfg(test)]
mod tests {
    use dreamlog_schemas::Seed;

    use super::*;

    /// The decision, and the evaluations that it took.
    fn trial(claimed: f64, bar: f64, draw: impl Fn(u64) -> Option<f64>) -> (Decision, usize) {
        let mut scores = Vec::new();
        loop {
            scores.push(draw(scores.len() as u64));
            if let Some(assessment) = assess(&scores, Some(claimed), bar, Some(0.0), &Rules::default()) {
                return (assessment.decision, scores.len());
            }
        }
    }

    #[test]
    fn exact_scores_are_decided_at_once_and_successes_are_counted() {
        assert_eq!(trial(2.5, 2.5, |_| Some(2.5)), (Decision::Reaches, 3));
        assert_eq!(trial(2.5, 2.5, |_| Some(2.4)), (Decision::FallsShort, 6));
        assert_eq!(trial(2.5, 2.5, |_| None), (Decision::FallsShort, 3));
        assert_eq!(trial(2.5, 2.5, |at| (at > 0).then_some(2.5)), (Decision::Reaches, 6));
        assert_eq!(trial(1.0, 1.0, |_| Some(1.0)), (Decision::Reaches, 24));
        assert_eq!(trial(1.0, 1.0, |_| Some(0.0)), (Decision::FallsShort, 3));
        assert_eq!(trial(1.0, 0.99, |_| Some(1.0)), (Decision::Reaches, 48));
        assert_eq!(trial(0.0, -1e-6, |_| Some(0.0)), (Decision::Reaches, 48));
        let perfect = assess(&[Some(0.0); 3], Some(0.0), -1e-6, Some(-0.3), &Rules::default());
        assert_eq!(perfect.map(|assessment| assessment.decision), Some(Decision::Reaches));
        assert_eq!(trial(0.0, -0.5, |_| Some(0.0)), (Decision::Reaches, 12));
        assert_eq!(trial(0.0, -0.5, |_| Some(-1.0)), (Decision::FallsShort, 12));
    }

    #[test]
    fn a_result_just_short_of_its_goal_passes_no_more_often_than_the_confidence_allows() {
        let passes = |bar: f64, draw: &dyn Fn(Seed) -> f64| {
            let reaches =
                |run: &u64| trial(1.0, bar, |at| Some(draw(Seed(*run).at(at)))).0 == Decision::Reaches;
            (0..1000).filter(reaches).count()
        };
        let bell = |seed: Seed| (0..12).map(|at| seed.at(at).unit()).sum::<f64>();
        let coin = |seed: Seed| f64::from(seed.unit() < 0.7);
        assert!(passes(6.0, &bell) <= 50 && passes(0.7, &coin) <= 50);
        assert!(passes(5.0, &bell) >= 990 && passes(0.4, &coin) >= 900);
    }
}
