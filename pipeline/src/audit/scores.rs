//! Evaluates logged programs again, the best first. Nothing is written.

use std::path::Path;

use dreamlog_runner::Program;
use dreamlog_schemas::{Digest, Error, Outcome, Result};
use serde::Deserialize;

use super::report::{Check, Report, Verdict, counted};
use crate::log::Unread;
use crate::{Log, Problem, Setup, Shipped, Source, Task, TaskState};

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
pub struct Rescore<'a> {
    /// Their task.
    pub task: &'a str,
    /// How many.
    pub count: u32,
    /// The task as it is now.
    pub source: &'a mut dyn Source,
}

impl Rescore<'_> {
    /// What evaluates the programs of `task`. No call is made, so an agent that lacks its key or its command is
    /// replaced by one that needs neither.
    pub fn setup(task: &Task, shipped: Option<Shipped>, threads: usize) -> Result<Setup> {
        Setup::new(task, shipped.clone(), threads).or_else(|_| {
            let idle = ["agent.model=none", "agent.base_url=http://127.0.0.1:9", "agent.api_key_env="]
                .map(String::from);
            let mut task = task.clone();
            task.settings.agent = Task::named(&task.name, &idle)?.settings.agent;
            task.settings.caps.usd = None;
            Setup::new(&task, shipped, threads)
        })
    }

    pub(super) async fn run(
        self,
        log: &Log,
        cache: Option<&Path>,
        tell: &(dyn Fn(&str) + Sync),
        report: &mut Report,
    ) -> Result<()> {
        let (task, problem) = (self.task, self.source.problem(cache)?);
        let state = TaskState::load(log.catalog(), task).await?;
        let logged = state.definition.as_ref().map(|definition| &definition.fingerprint);
        let is_edited = |part: &&String| {
            logged
                .and_then(|logged| logged.get(*part))
                .is_some_and(|was| Some(was) != problem.fingerprint.parts.get(*part))
        };
        if let Some(part) = problem.fingerprint.decisive.iter().find(is_edited) {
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
                Ok(program) => measure(&problem, &program, *score).await?,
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

/// Whether the score of `program` varies, if it bears out the `logged` one. Otherwise what it gives.
async fn measure(problem: &Problem, program: &Program, logged: f64) -> Result<Result<bool, String>> {
    let (sign, mut scores) = (if problem.minimize { -1.0 } else { 1.0 }, Vec::new());
    while scores.len() < MEASUREMENTS {
        match problem.evaluator.evaluate(program).await?.outcome {
            Outcome::Ok { score } if (sign * score - logged).abs() <= ROUNDING * logged.abs() => {
                return Ok(Ok(!scores.is_empty()));
            }
            Outcome::Ok { score } => scores.push(score),
            failed => return Ok(Err(format!("now fails ({})", failed.fail_class().unwrap_or_default()))),
        }
    }
    let mean = scores.iter().sum::<f64>() / scores.len() as f64;
    let spread = (scores.iter().map(|score| (score - mean) * (score - mean)).sum::<f64>()
        / (scores.len() - 1) as f64)
        .sqrt();
    Ok(match scores.iter().all(|score| *score == scores[0]) {
        true => Err(format!("now scores {}", scores[0])),
        false if (sign * mean - logged).abs() <= DEVIATIONS * spread => Ok(true),
        false => Err(format!("now scores {mean} with a spread of {spread}")),
    })
}
