//! Evaluates logged programs again, the best first. Nothing is written.

use std::path::Path;

use dreamlog_runner::{Evaluator, Program};
use dreamlog_schemas::{Digest, Error, Outcome, Result};
use serde::Deserialize;

use super::report::{Check, Report, Verdict, counted};
use crate::log::Unread;
use crate::statistics::Estimate;
use crate::{Fingerprint, Log, Setup, Shipped, Task, TaskState};

/// An exact score may differ by this share on another machine.
const ROUNDING: f64 = 1e-9;

/// A score that varies is measured this often, and may be this many standard deviations from the mean. That is
/// many, since the best of thousands of noisy scores is some four above its own.
const MEASUREMENTS: usize = 10;
const DEVIATIONS: f64 = 10.0;

#[derive(Deserialize)]
struct Attempt {
    world: String,
    node: u32,
    blob: Digest,
    score: f64,
    commit: u64,
}

/// Which attempts to evaluate again, and with what.
pub struct Rescore {
    task: String,
    count: u32,
    setup: Setup,
}

impl Rescore {
    /// The `count` best of `task`, which builds on `shipped`. No call is made, so no key is needed.
    pub fn new(task: &Task, shipped: Option<Shipped>, count: u32, threads: usize) -> Result<Self> {
        Ok(Self { task: task.name.clone(), count, setup: Setup::to_score(task, shipped, threads)? })
    }

    /// `hidden` is the folder of the store's files or of its cache, which candidates must not read.
    pub(super) async fn run(
        &self,
        log: &Log,
        hidden: Option<&Path>,
        tell: &(dyn Fn(&str) + Sync),
        report: &mut Report,
    ) -> Result<()> {
        let (evaluator, fingerprint) = self.setup.scorer(hidden)?;
        let checked = self.check(log, &*evaluator, &fingerprint, tell, report).await;
        evaluator.close().await;
        checked
    }

    async fn check(
        &self,
        log: &Log,
        evaluator: &dyn Evaluator,
        fingerprint: &Fingerprint,
        tell: &(dyn Fn(&str) + Sync),
        report: &mut Report,
    ) -> Result<()> {
        let task = self.task.as_str();
        let state = TaskState::load(log.catalog(), task).await?;
        let logged = state.definition.as_ref().map(|definition| &definition.fingerprint);
        let is_edited = |part: &&String| {
            logged
                .and_then(|logged| logged.get(*part))
                .is_some_and(|was| Some(was) != fingerprint.parts.get(*part))
        };
        if let Some(part) = fingerprint.decisive.iter().find(is_edited) {
            let problem =
                format!("{part} has changed since version {} of task `{task}` was scored", state.version);
            return Err(Error::failed(problem)
                .hint("give --task a folder that holds that version, or leave out --rescore"));
        }
        let sql = format!(
            r#"SELECT world, node, blob, score, "commit" FROM nodes
               WHERE task = $1 AND version = {} AND lap IS NOT NULL AND node > 0 AND score IS NOT NULL AND blob IS NOT NULL
               ORDER BY score DESC, "commit", node LIMIT {}"#,
            state.version, self.count
        );
        let (attempts, mut noisy): (Vec<Attempt>, _) = (log.catalog().records(&sql, &[task]).await?, 0);
        for (done, attempt) in attempts.iter().enumerate() {
            tell(&format!("evaluating again: {} of {}", done + 1, attempts.len()));
            let Attempt { world, node, score, .. } = attempt;
            let found = match log.read_program(&attempt.blob).await {
                Ok(program) => measure(evaluator, &program, state.shown(*score)).await?,
                Err(Unread::File(flaw)) => Err(format!("its program cannot be read: {flaw}")),
                Err(Unread::Store(error)) => return Err(error),
            };
            match found {
                Ok(varies) => noisy += usize::from(varies),
                Err(now) => {
                    let problem = format!("node {node} of {world} scored {}, but {now}", state.shown(*score));
                    report.fail_at(Check::Scores, attempt.commit, problem);
                }
            }
        }
        let subject = counted(attempts.len(), "attempt");
        match noisy {
            _ if attempts.is_empty() => report.add(
                Check::Scores,
                Verdict::Skipped,
                subject,
                "no attempt of this version has a program and a score",
            ),
            0 => report.pass(Check::Scores, subject, "each scores as it did"),
            _ => report.pass(
                Check::Scores,
                subject,
                format_args!("each scores as it did, {noisy} of them within their noise"),
            ),
        }
        Ok(())
    }
}

/// Whether the score of `program` varies, if it bears out the `logged` one, as its users know that. Otherwise what it gives.
async fn measure(evaluator: &dyn Evaluator, program: &Program, logged: f64) -> Result<Result<bool, String>> {
    let mut scores = Vec::new();
    while scores.len() < MEASUREMENTS {
        match evaluator.evaluate(program).await?.outcome {
            Outcome::Ok { score } if (score - logged).abs() <= ROUNDING * logged.abs() => {
                return Ok(Ok(!scores.is_empty()));
            }
            Outcome::Ok { score } => scores.push(score),
            failed => return Ok(Err(format!("now fails ({})", failed.fail_class().unwrap_or_default()))),
        }
    }
    let Estimate { mean, error } = Estimate::of(scores.iter().copied());
    let spread = error * (MEASUREMENTS as f64).sqrt();
    Ok(match scores.iter().all(|score| *score == scores[0]) {
        true => Err(format!("now scores {}", scores[0])),
        false if (mean - logged).abs() <= DEVIATIONS * spread => Ok(true),
        false => Err(format!("now scores {mean} with a spread of {spread}")),
    })
}
