//! Tries the results that are due, and follows up on each decision.

use std::collections::HashSet;

use dreamlog_schemas::event::{Access, Check, Finding, Merit, Validity};

use crate::confidence::{Assessment, Decision};
use crate::{Explorer, Fact, Lab, Portfolio, Stop};

/// What a task's entry in the repertoire earns, and what it earns more as the first of its family.
const CREDITS: (f64, f64) = (1.0, 0.5);

/// A score has moved if it is this many standard errors from the last.
const MOVED: f64 = 4.0;

/// A crash loses no more of a trial than this many seconds, and the evaluation in progress.
const UNRECORDED_SECONDS: f64 = 2.0;

/// After a failure, a late outcome is asked for again in as long as it has been awaited, up to this.
const RETRY_SECONDS: f64 = 3_600.0;

/// Why a result is tried again whose old trial says nothing of the task as it is.
pub(crate) const EDITED: &str = "its task was edited";

impl Portfolio {
    /// The results of reachable tasks that have a time for their next check, each with it.
    fn timetable(&self) -> impl Iterator<Item = (f64, &Finding)> {
        let findings = self.scheduled.iter().map(|result| self.case(*result));
        let wanted = findings.filter(|case| self.rules.temporal || !case.waits).map(|case| &case.finding);
        wanted
            .filter(|finding| self.entries[self.owner(finding.result)].access == Access::Reachable)
            .filter_map(|finding| Some((finding.due?, finding)))
    }

    /// When the next outcome that is awaited should be asked for.
    pub fn next_outcome(&self) -> Option<f64> {
        let awaited = self.timetable().filter(|(_, finding)| self.case(finding.result).waits);
        awaited.map(|(due, _)| due).reduce(f64::min)
    }

    /// Whether the time that `finding` has is only that of the schedule.
    fn is_routine(&self, finding: &Finding) -> bool {
        finding.due > Some(finding.since) && !self.case(finding.result).waits
    }
}

impl Explorer {
    /// Tries each result that is due once, but no more than `rechecks` of those that are only old.
    pub(crate) async fn validate(&mut self, lab: &mut impl Lab, mut rechecks: usize) -> Result<(), Stop> {
        let (mut tried, now) = (HashSet::new(), lab.now());
        loop {
            let portfolio = &self.portfolio;
            let is_wanted = |(due, finding): &(f64, &Finding)| {
                (*due <= now || *due <= finding.since)
                    && !tried.contains(&finding.result)
                    && (!portfolio.is_routine(finding) || (rechecks > 0 && portfolio.rules.temporal))
            };
            let next = portfolio.timetable().filter(is_wanted).min_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, finding)) = next else { return Ok(()) };
            let result = finding.result;
            rechecks -= usize::from(portfolio.is_routine(finding));
            tried.insert(result);
            match self.try_out(lab, result).await {
                Err(Stop::Aside(reason)) => self.shut(self.portfolio.owner(result), Access::Aside, reason),
                tried => tried?,
            }
        }
    }

    /// Evaluates `result` until there is a decision, or its evaluator says to wait.
    async fn try_out(&mut self, lab: &mut impl Lab, result: u32) -> Result<(), Stop> {
        let (place, mut recorded) = (self.portfolio.owner(result), lab.now());
        while self.portfolio.case(result).finding.due.is_some() {
            let case = self.portfolio.case(result);
            let reading = lab.check(self.order(place), &case.finding).await?;
            let is_measured = reading.pending.is_none() && case.finding.score.is_some();
            let control = match is_measured && self.portfolio.entries[place].task.charter.goal.is_none() {
                true => lab.control(self.order(place)).await?,
                false => None,
            };
            let (now, rules, finding) = (lab.now(), &self.portfolio.rules, case.finding.clone());
            let is_overdue = !rules.temporal || (!finding.held && now - finding.since >= rules.patience);
            let has_failed = reading.pending.is_none() && reading.outcome().is_none();
            let error = has_failed.then(|| reading.error.clone().unwrap_or("it gave no score".into()));
            let retries = has_failed && finding.score.is_none() && !case.poll_failed;
            let wait = reading.pending.or(retries.then(|| (now - finding.since).min(RETRY_SECONDS)));
            self.emit(Fact::Check(Check {
                result,
                subject: finding.subject.clone(),
                score: reading.outcome(),
                control,
                error,
                due: wait.map(|wait| self.after(now, wait)),
                worth: reading.bounded_worth(),
                opens: reading.opens.clone().filter(|opens| Some(opens) != case.opens.as_ref()),
            }));
            match wait {
                Some(_) if is_overdue && !finding.held => {
                    self.reject(finding, "its outcome never arrived".into(), now);
                    break;
                }
                Some(_) => break,
                None if finding.score.is_none() && has_failed => {
                    let error = reading.error.unwrap_or_default();
                    self.reject(finding, format!("asking for its outcome failed twice: {error}"), now);
                    break;
                }
                None if finding.score.is_none() => self.harvest_late(result, &reading, now),
                None => {}
            }
            let (case, entry) = (self.portfolio.case(result), &self.portfolio.entries[place]);
            if let Some(assessment) = self.portfolio.assess(case, entry) {
                self.conclude(lab, result, assessment, now);
                break;
            }
            if now - recorded > UNRECORDED_SECONDS {
                self.record(lab).await?;
                recorded = now;
            }
        }
        Ok(self.record(lab).await?)
    }

    fn conclude(&mut self, lab: &impl Lab, result: u32, assessment: Assessment, now: f64) {
        let Assessment { decision, mean, standard_error, evidence } = assessment;
        let (case, place) = (self.portfolio.case(result), self.portfolio.owner(result));
        let (old, entry) = (&case.finding, &self.portfolio.entries[place]);
        let gap = mean.zip(old.score).map_or(0.0, |(new, old)| (new - old).abs());
        let has_moved = gap > MOVED * libm::hypot(standard_error, old.standard_error);
        let new = Finding {
            score: mean.or(old.score),
            standard_error,
            evaluations: case.trial.len() as u32,
            reason: evidence.clone(),
            since: now,
            due: Some((now + self.portfolio.rules.recheck).max(now.next_up())),
            ..old.clone()
        };
        let rival = entry.held.map(|held| self.portfolio.case(held).finding.clone());
        match (decision, rival) {
            (Decision::FallsShort, _) => self.reject(new, format!("it falls short: {evidence}"), now),
            (Decision::TooClose, _) if old.held && old.reason == EDITED => {
                let (status, reason) =
                    (Validity::Tentative, format!("too close to call since the edit: {evidence}"));
                self.emit(Fact::Finding(Finding { status, held: false, reason, ..new }));
                self.withdraw_support(place, now);
            }
            (Decision::TooClose, _) => {
                self.emit(Fact::Finding(Finding { reason: format!("too close to call: {evidence}"), ..new }));
            }
            (Decision::Reaches, _) if old.held => {
                self.emit(Fact::Finding(match has_moved {
                    true => Finding {
                        status: Validity::Revised,
                        reason: format!("its score has moved: {evidence}"),
                        ..new
                    },
                    false => new,
                }));
                self.follow_up(lab, result);
            }
            (Decision::Reaches, Some(rival)) if rival.score >= new.score => {
                let reason = format!("it is no better than result {}: {evidence}", rival.result);
                self.emit(Fact::Finding(Finding { status: Validity::Validated, due: None, reason, ..new }));
            }
            (Decision::Reaches, rival) => self.admit(lab, new, rival),
        }
    }

    /// Makes `new` its task's entry in the repertoire, in the place of `rival`.
    fn admit(&mut self, lab: &impl Lab, new: Finding, rival: Option<Finding>) {
        let (result, step, since) = (new.result, new.step, new.since);
        let (case, place) = (self.portfolio.case(result), self.portfolio.owner(result));
        let is_novel = self.portfolio.is_novel(&self.portfolio.entries[place]);
        let merit = case.worth.unwrap_or(1.0) * (CREDITS.0 + CREDITS.1 * f64::from(is_novel));
        let is_news = rival.is_none() && case.credit == 0.0;
        if let Some(rival) = rival {
            let (status, reason) = (Validity::Revised, format!("result {result} is better"));
            self.emit(Fact::Finding(Finding { status, held: false, reason, since, due: None, ..rival }));
            // Their evaluators get another file now.
            for dependant in self.portfolio.dependants(place) {
                if let Some(held) = self.portfolio.entries[dependant].held {
                    self.hasten(held, "a result that it requires was replaced");
                }
            }
        }
        self.emit(Fact::Finding(Finding { status: Validity::Validated, held: true, ..new }));
        if is_news {
            self.credit(step, Merit::Validated, Some(result), merit);
        }
        self.follow_up(lab, result);
    }

    /// Invalidates a result. If it was its task's entry, the best of those that it had displaced is tried again.
    fn reject(&mut self, finding: Finding, reason: String, now: f64) {
        let Finding { result, step, held: was_held, .. } = finding;
        let (status, place) = (Validity::Invalidated, self.portfolio.owner(result));
        self.emit(Fact::Finding(Finding { status, held: false, reason, since: now, due: None, ..finding }));
        self.credit(step, Merit::Invalidated, Some(result), -self.portfolio.case(result).credit);
        let entry = &self.portfolio.entries[place];
        let earlier = entry.results.iter().map(|result| &self.portfolio.case(*result).finding);
        let reserve = earlier
            .filter(|earlier| matches!(earlier.status, Validity::Validated | Validity::Revised))
            .reduce(|best, next| if next.score > best.score { next } else { best });
        if let Some(reserve) = reserve.filter(|_| entry.held.is_none()).cloned() {
            self.doubt(reserve, format!("result {result} was invalidated, so this one is tried again"), now);
        }
        if was_held {
            self.withdraw_support(place, now);
        }
    }

    /// Makes a result tentative again, until a trial as soon as its task is within reach.
    pub(crate) fn doubt(&mut self, finding: Finding, reason: String, now: f64) {
        let (status, since, due) = (Validity::Tentative, now, Some(now));
        self.emit(Fact::Finding(Finding { status, held: false, reason, since, due, ..finding }));
    }
}
