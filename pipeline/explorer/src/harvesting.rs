//! Turns a lap's scores into credit and tentative results.

use dreamlog_schemas::event::{Finding, Harvest, Merit, Ripeness, Validity};

use crate::validating::EDITED;
use crate::{Attempt, Entry, Explorer, Fact, Lap, Reading, Stop};

/// The credit for a gain of 1. A validated result earns 1.
const GAIN_CREDIT: f64 = 0.5;

/// With no goal in sight, a gain is measured against at least this share of the seed's score.
const LEAST_SCALE: f64 = 0.1;

/// The share of the way to the goal that `score` covers, or past the goal its share of all gains so far.
fn gain(score: Option<f64>, best: Option<f64>, baseline: Option<f64>, goal: Option<f64>) -> f64 {
    let Some(score) = score else { return 0.0 };
    let Some(before) = best.into_iter().chain(baseline).reduce(f64::max) else { return 1.0 };
    let baseline = baseline.unwrap_or(before);
    let scale = match goal.filter(|goal| before < *goal) {
        Some(goal) => goal - before,
        None => (score - baseline).max(LEAST_SCALE * baseline.abs()),
    };
    if score > before { ((score - before) / scale).min(1.0) } else { 0.0 }
}

fn goal_of(entry: &Entry) -> Option<f64> {
    entry.task.charter.goal.map(|_| entry.bar())
}

impl Explorer {
    pub(crate) fn harvest(&mut self, place: usize, step: u32, lap: &Lap, now: f64) {
        let entry = &self.portfolio.entries[place];
        let scored = lap.attempts.iter().filter_map(|attempt| Some((attempt.reading.outcome()?, attempt)));
        let best = scored.min_by(|a, b| b.0.total_cmp(&a.0));
        let (score, is_same) = (best.map(|(score, _)| score), entry.version == lap.version);
        let baseline = entry.baseline.filter(|_| is_same).or(lap.baseline);
        let gain = gain(score, entry.best.filter(|_| is_same), baseline, goal_of(entry));
        let status = match lap.cut {
            None => Ripeness::Finished,
            Some(Stop::Aside(_)) => Ripeness::Dropped,
            Some(_) => Ripeness::Paused,
        };
        let outdated = entry.held.filter(|_| !is_same);
        self.emit(Fact::Harvest(Harvest {
            step,
            subject: entry.task.subject.clone(),
            status,
            world: lap.attempts.first().map(|attempt| attempt.world.clone()),
            task_version: lap.version,
            baseline,
            score,
            gain,
            calls: lap.calls,
        }));
        if status == Ripeness::Finished || gain > 0.0 {
            let worth = best.and_then(|(_, attempt)| attempt.reading.bounded_worth()).unwrap_or(1.0);
            self.credit(step, Merit::Lap, None, GAIN_CREDIT * gain * worth);
        }
        if let Some(result) = outdated {
            self.hasten(result, EDITED);
        }
        if let Some((_, attempt)) = best.filter(|(score, _)| self.is_promising(place, *score, !is_same)) {
            self.enter(place, step, attempt, now);
        }
        for attempt in lap.attempts.iter().filter(|attempt| attempt.reading.pending.is_some()) {
            if self.portfolio.rules.temporal {
                self.enter(place, step, attempt, now);
            }
        }
    }

    /// Whether `score` reaches the goal, and beats the task's validated result unless that is `outdated`.
    fn is_promising(&self, place: usize, score: f64, outdated: bool) -> bool {
        let entry = &self.portfolio.entries[place];
        let held = entry.held.and_then(|held| self.portfolio.case(held).finding.score);
        score >= entry.bar() && (outdated || Some(score) > held)
    }

    /// Makes `attempt` a tentative result, unless its program is one already.
    fn enter(&mut self, place: usize, step: u32, attempt: &Attempt, now: f64) {
        let entry = &self.portfolio.entries[place];
        let mut watched = entry.results.iter().map(|result| self.portfolio.case(*result));
        if watched.any(|case| {
            case.finding.program == attempt.program && (case.finding.held || case.finding.due.is_some())
        }) {
            return;
        }
        let (score, wait) = (attempt.reading.outcome(), attempt.reading.pending);
        let finding = Finding {
            result: self.portfolio.cases.len() as u32 + 1,
            subject: entry.task.subject.clone(),
            step,
            world: attempt.world.clone(),
            node: attempt.node,
            program: attempt.program.clone(),
            status: Validity::Tentative,
            held: false,
            score,
            standard_error: 0.0,
            evaluations: 0,
            reason: if wait.is_some() { "its outcome is awaited" } else { "it reached the goal once" }.into(),
            since: now,
            due: Some(self.after(now, wait.unwrap_or(0.0))),
        };
        // Or else a task at the edge of its goal would gather more and more to check.
        let undecided = entry.results.iter().map(|result| self.portfolio.case(*result)).filter(|case| {
            let Finding { status, evaluations, due, .. } = case.finding;
            status == Validity::Tentative && evaluations > 0 && due.is_some() && !case.waits
        });
        for old in undecided.map(|case| case.finding.clone()).collect::<Vec<_>>() {
            self.emit(Fact::Finding(Finding {
                due: None,
                reason: "a later result is tried instead".into(),
                ..old
            }));
        }
        self.emit(Fact::Finding(finding));
    }

    /// The time to ask again, for an evaluator that said to `wait`.
    pub(crate) fn after(&self, now: f64, wait: f64) -> f64 {
        now + wait.max(0.0).min(self.portfolio.rules.patience)
    }

    /// Credits an outcome that was awaited to the choice that caused it.
    pub(crate) fn harvest_late(&mut self, result: u32, reading: &Reading, now: f64) {
        let (old, place) = (self.portfolio.case(result).finding.clone(), self.portfolio.owner(result));
        let (entry, score) = (&self.portfolio.entries[place], reading.outcome());
        let gain = gain(score, entry.best, entry.baseline, goal_of(entry));
        self.emit(Fact::Harvest(Harvest {
            step: old.step,
            subject: old.subject.clone(),
            status: Ripeness::Late,
            world: Some(old.world.clone()),
            task_version: entry.version,
            baseline: entry.baseline,
            score,
            gain,
            calls: self.portfolio.steps[old.step as usize - 1].calls,
        }));
        let worth = reading.bounded_worth().unwrap_or(1.0);
        self.credit(old.step, Merit::Late, Some(result), GAIN_CREDIT * gain * worth);
        let (status, due, reason) = match score {
            Some(score) if self.is_promising(place, score, false) => {
                (Validity::Tentative, Some(now), "its outcome arrived, and reached the goal")
            }
            Some(score) if score >= self.portfolio.entries[place].bar() => {
                (Validity::Tentative, None, "its outcome arrived, and is no better than the validated result")
            }
            _ => (Validity::Invalidated, None, "its outcome arrived, and fell short"),
        };
        self.emit(Fact::Finding(Finding { status, score, reason: reason.into(), since: now, due, ..old }));
    }
}
