//! Evaluates programs as often as their noise calls for.

use dreamlog_runner::{Evaluation, Program};
use dreamlog_schemas::event::{Measurement, Node, Reason};
use dreamlog_schemas::{Body, Digest, Error, Outcome, Result};

use super::halt::Interrupt;
use crate::Problem;

/// How often a best program whose score varies is measured again, unless `task.repeats` is more.
const FRESH_MEASUREMENTS: u32 = 5;

/// A node's world, its number and its program's blob.
type Subject<'a> = (&'a str, u32, &'a Digest);

#[derive(Clone)]
pub(super) struct Bench {
    pub problem: Problem,
    pub repeats: u32,
    pub interrupt: Interrupt,
}

impl Bench {
    /// One evaluation, with its score as the log stores it: finite, and higher is better.
    pub async fn once(&self, program: &Program) -> Result<Evaluation> {
        let evaluation = self.interrupt.guard(self.problem.evaluator.evaluate(program)).await??;
        // What an evaluator says while it is being edited belongs to no version.
        if let Some(file) = self.problem.fingerprint.edited_file() {
            let hint = "finish the edit, then run the same command; the replies that were paid for are kept";
            return Err(Error::failed(format!("{} was edited during the lap", file.display())).hint(hint));
        }
        Ok(Evaluation { outcome: evaluation.outcome.oriented(self.problem.minimize), ..evaluation })
    }

    /// Gives `node` the mean of `task.repeats` evaluations of `program`, or the first failure among them.
    /// Returns them as events, if there are several.
    pub async fn score(&self, program: &Program, node: &mut Node) -> Result<Vec<Body>> {
        let evaluations = self.repeat(program, |done| done.len() >= self.repeats as usize).await?;
        let last = &evaluations[evaluations.len() - 1];
        node.outcome = mean(&evaluations).map_or_else(|| last.outcome.clone(), Outcome::scored);
        node.details = last.details.clone();
        node.seconds = Some(
            node.seconds.unwrap_or(0.0)
                + evaluations.iter().map(|evaluation| evaluation.seconds).sum::<f64>(),
        );
        let blob = node.blob.as_ref().filter(|_| self.repeats > 1);
        Ok(blob
            .map(|blob| events(evaluations, (&node.world, node.node, blob), Reason::Repeat))
            .unwrap_or_default())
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
        let evaluations = self.repeat(program, enough).await?;
        let fresh = mean(&evaluations);
        Ok((events(evaluations, subject, reason), fresh))
    }

    /// Evaluates until there are `enough`, or one fails.
    async fn repeat(
        &self,
        program: &Program,
        enough: impl Fn(&[Evaluation]) -> bool,
    ) -> Result<Vec<Evaluation>> {
        let mut done = vec![self.once(program).await?];
        while done[done.len() - 1].outcome.score().is_some() && !enough(&done) {
            done.push(self.once(program).await?);
        }
        Ok(done)
    }
}

/// Exact for scores that are all the same.
fn mean(evaluations: &[Evaluation]) -> Option<f64> {
    let scores =
        evaluations.iter().map(|evaluation| evaluation.outcome.score()).collect::<Option<Vec<_>>>()?;
    Some(scores[0] + scores.iter().map(|score| (score - scores[0]) / scores.len() as f64).sum::<f64>())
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
