//! Evaluates programs as often as their noise calls for.

use std::sync::Arc;

use dreamlog_runner::{Evaluation, Program};
use dreamlog_schemas::event::{Measurement, Node, Reason};
use dreamlog_schemas::{Body, Digest, Error, Outcome, Result};

use super::dispatch::Dispatcher;
use super::{Driver, TaskState};
use crate::{Interrupt, Problem, statistics};

/// How often a best program whose score varies is measured again, unless `task.repeats` is more.
const FRESH_MEASUREMENTS: u32 = 5;

/// A node's world, its number and its program's blob.
type Subject<'a> = (&'a str, u32, &'a Digest);

#[derive(Clone)]
pub(crate) struct Bench {
    pub problem: Problem,
    repeats: u32,
    interrupt: Interrupt,
    /// Set if evaluations run on other machines.
    jobs: Option<Arc<Dispatcher>>,
}

impl Driver {
    /// Evaluates the programs of `problem` for `lap`.
    pub(super) async fn bench(&self, state: &TaskState, lap: u32, problem: Problem) -> Result<Bench> {
        let jobs = Dispatcher::new(self, state, lap, problem.kit.clone()).await?.map(Arc::new);
        let (repeats, interrupt) = (self.task.settings.task.repeats, self.options.interrupt.clone());
        Ok(Bench { problem, repeats, interrupt, jobs })
    }
}

impl Bench {
    /// Whether a job has shown that the evaluator works, so that a check would only wait in the queue.
    pub fn is_proven(&self) -> bool {
        self.jobs.as_ref().is_some_and(|jobs| jobs.is_proven)
    }

    /// One evaluation that goes into no event.
    pub async fn once(&self, program: &Program) -> Result<Evaluation> {
        let (evaluation, job) = self.evaluate(program, None).await?;
        self.close(job).await.map(|()| evaluation)
    }

    /// One evaluation, with its score as the log stores it: finite, and higher is better. If a job made it, the
    /// event that closes that.
    async fn evaluate(
        &self,
        program: &Program,
        node: Option<(&str, u32)>,
    ) -> Result<(Evaluation, Option<Body>)> {
        let work = async {
            match &self.jobs {
                Some(jobs) => {
                    jobs.evaluate(program, node).await.map(|(evaluation, job)| (evaluation, Some(job)))
                }
                None => self.problem.evaluator.evaluate(program).await.map(|evaluation| (evaluation, None)),
            }
        };
        let (evaluation, job) = self.interrupt.guard(work).await??;
        // What an evaluator says while it is being edited belongs to no version.
        if let Some(file) = self.problem.fingerprint.edited_file() {
            let hint = "finish the edit, then run the same command; the replies that were paid for are kept";
            return Err(Error::failed(format!("{} was edited during the lap", file.display())).hint(hint));
        }
        Ok((Evaluation { outcome: evaluation.outcome.oriented(self.problem.minimize), ..evaluation }, job))
    }

    async fn close(&self, ends: impl IntoIterator<Item = Body>) -> Result<()> {
        match &self.jobs {
            Some(jobs) => jobs.close(ends).await,
            None => Ok(()),
        }
    }

    /// Gives `node` the mean of `task.repeats` evaluations of `program`, or the first failure among them.
    /// Returns the events to log with it: its jobs, and the evaluations if there are several.
    pub async fn score(&self, program: &Program, node: &mut Node) -> Result<Vec<Body>> {
        let enough = |done: &[Evaluation]| done.len() >= self.repeats as usize;
        let (evaluations, mut logged) = self.repeat(program, (&node.world, node.node), enough).await?;
        let last = &evaluations[evaluations.len() - 1];
        node.outcome = mean(&evaluations).map_or_else(|| last.outcome.clone(), Outcome::scored);
        node.details = last.details.clone();
        node.seconds = Some(
            node.seconds.unwrap_or(0.0)
                + evaluations.iter().map(|evaluation| evaluation.seconds).sum::<f64>(),
        );
        // A root that fails is never logged, and must be evaluated afresh once the cause is mended.
        if node.node == 0 && node.outcome.score().is_none() {
            self.close(std::mem::take(&mut logged)).await?;
        }
        if let Some(blob) = node.blob.as_ref().filter(|_| self.repeats > 1) {
            logged.extend(events(evaluations, (&node.world, node.node, blob), Reason::Repeat));
        }
        Ok(logged)
    }

    /// Measures `program` afresh. A score that comes out the same as the `earlier` one, or twice, has no
    /// noise to measure. Returns the events, and the mean unless one failed.
    pub async fn again(
        &self,
        program: &Program,
        subject: Subject<'_>,
        reason: Reason,
        earlier: Option<f64>,
    ) -> Result<(Vec<Body>, Option<f64>)> {
        let enough = |done: &[Evaluation]| {
            let scores: Vec<_> = earlier
                .into_iter()
                .chain(done.iter().filter_map(|evaluation| evaluation.outcome.score()))
                .collect();
            done.len() >= self.repeats.max(FRESH_MEASUREMENTS) as usize
                || (self.repeats == 1 && matches!(scores[..], [a, b] if a == b))
        };
        let (evaluations, mut logged) = self.repeat(program, (subject.0, subject.1), enough).await?;
        let fresh = mean(&evaluations);
        logged.extend(events(evaluations, subject, reason));
        Ok((logged, fresh))
    }

    /// Evaluates until there are `enough`, or one fails. Returns the evaluations, and the events of their jobs.
    async fn repeat(
        &self,
        program: &Program,
        node: (&str, u32),
        enough: impl Fn(&[Evaluation]) -> bool,
    ) -> Result<(Vec<Evaluation>, Vec<Body>)> {
        let (mut done, mut jobs) = (Vec::<Evaluation>::new(), Vec::new());
        while done.last().is_none_or(|last| last.outcome.score().is_some() && !enough(&done)) {
            let (evaluation, job) = self.evaluate(program, Some(node)).await?;
            done.push(evaluation);
            jobs.extend(job);
        }
        Ok((done, jobs))
    }
}

/// None if one failed.
fn mean(evaluations: &[Evaluation]) -> Option<f64> {
    let scores =
        evaluations.iter().map(|evaluation| evaluation.outcome.score()).collect::<Option<Vec<_>>>()?;
    Some(statistics::mean(scores.into_iter()))
}

fn events(evaluations: Vec<Evaluation>, (world, node, blob): Subject, reason: Reason) -> Vec<Body> {
    let event = |Evaluation { outcome, seconds, .. }| {
        Body::Measurement(Measurement {
            world: world.into(),
            node,
            blob: blob.clone(),
            reason,
            outcome,
            seconds,
        })
    };
    evaluations.into_iter().map(event).collect()
}
