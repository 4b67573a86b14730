//! Asks the judge about each scored attempt that it has not seen.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use dreamlog_runner::agents::Request;
use dreamlog_runner::judges::says_yes;
use dreamlog_schemas::event::{Call, Verdict};
use dreamlog_schemas::{Body, Error, Result, Seed};

use super::Learner;
use crate::Progress;
use crate::learning::{Attempt, Experience};
use crate::setup::Judge;
use crate::stages::calling::Caller;
use crate::stages::halt::Halt;
use crate::stages::record::Record;

const ROLE: &str = "judge";

/// A judge that has never answered is stopped after this many attempts.
const UNDECIDED_RUN: usize = 10;

/// What the verdicts on one world share.
struct Hearing {
    caller: Caller,
    judge: String,
    seed: Seed,
    min_score: Option<f64>,
}

/// How the verdicts of one learn stage have gone.
#[derive(Default)]
struct Tally {
    due: usize,
    done: usize,
    successes: usize,
    agreed: usize,
    undecided: usize,
    /// Why each of all this judge's verdicts has no answer, until one has.
    complaints: Option<Vec<String>>,
}

impl Tally {
    fn add(&mut self, Verdict { success, truth, reason, .. }: Verdict) {
        self.done += 1;
        self.successes += usize::from(success == Some(true));
        self.agreed += usize::from(success.unwrap_or(false) == truth);
        self.undecided += usize::from(success.is_none());
        self.complaints = self.complaints.take().filter(|_| success.is_none());
        self.complaints.iter_mut().for_each(|complaints| complaints.push(reason.clone().unwrap_or_default()));
    }

    fn expect_answers(&self) -> Result<()> {
        match self.complaints.as_deref() {
            Some(all @ [.., latest]) if all.len() >= UNDECIDED_RUN => Err(Error::failed(format!(
                "the judge gave no answer on {} attempts. The latest: {latest}",
                all.len()
            ))
            .hint("change its prompt, its files, its model or its script; the same command then asks again")),
            _ => Ok(()),
        }
    }
}

impl Learner<'_> {
    /// Gets the verdicts that are due, and gives the judge's id if one is asked.
    pub(super) async fn judge(&self) -> Result<Option<String>, Halt> {
        let Some(judge) = self.setup.judge(self.driver.log.store().folder())? else { return Ok(None) };
        let heard = self.hear(&judge).await;
        judge.agent.close().await;
        heard.map(|()| Some(judge.id))
    }

    async fn hear(&self, judge: &Judge) -> Result<(), Halt> {
        let (driver, state, recorder) = (self.driver, self.state, self.driver.recorder(self.state));
        let Experience { mut attempts, .. } =
            Experience::load(driver.log.catalog(), &driver.task.name, Some(&judge.id)).await?;
        let has_answered = attempts.iter().any(|attempt| attempt.verdict.flatten().is_some());
        attempts.retain(|attempt| {
            let is_scored = attempt.node > 0 && attempt.score.is_some() && attempt.blob.is_some();
            is_scored
                && attempt.lap.is_some()
                && attempt.version == state.version
                && attempt.verdict.is_none()
        });
        let mut tally = Tally { due: attempts.len(), ..Tally::default() };
        if !has_answered {
            let sql = "SELECT arrow_cast(reason, 'Utf8') FROM verdicts WHERE task = $1 AND judge = $2 ORDER BY time";
            tally.complaints = Some(driver.log.catalog().names(sql, &[&driver.task.name, &judge.id]).await?);
        }
        let worlds: Vec<_> = attempts.chunk_by(|a, b| a.world == b.world).map(<[_]>::to_vec).collect();
        for attempts in worlds {
            let world = Verdict::calls_world(&judge.id, &attempts[0].world);
            let mut record = Record::resume(&recorder, &world).await?;
            let ledger = driver.ledger(self.problem.minimize, false).await?;
            let hearing = Arc::new(Hearing {
                seed: driver.run_seed(state).named(ROLE).named(&attempts[0].world),
                caller: driver.caller(recorder.clone(), world, ROLE, judge.agent.clone(), ledger),
                judge: judge.id.clone(),
                min_score: driver.min_score(state),
            });
            // An answer in an earlier lap does not show that it works today.
            hearing.caller.answered.store(tally.done > tally.undecided, Ordering::Relaxed);
            let verdicts = attempts.into_iter().map(|attempt| {
                let calls = record.calls.remove(&attempt.node).unwrap_or_default();
                hearing.clone().verdict(attempt, calls)
            });
            let note = |verdict| {
                tally.add(verdict);
                (driver.progress)(Progress::Judging { done: tally.done, total: tally.due });
                tally.expect_answers()
            };
            hearing.caller.ledger.side_by_side(driver.workers()?, verdicts, note).await?;
        }
        tally.expect_answers()?;
        if let Tally { done: done @ 1.., successes, agreed, undecided, .. } = tally {
            (driver.progress)(Progress::Judged {
                lap: state.lap,
                attempts: done,
                successes,
                agreed,
                undecided,
            });
        }
        Ok(())
    }
}

impl Hearing {
    async fn verdict(self: Arc<Self>, attempt: Attempt, mut calls: Vec<Call>) -> Result<Verdict, Halt> {
        let (caller, node) = (&self.caller, attempt.node);
        let answer = match (caller.logged_reply(&calls).await?, &attempt.blob) {
            (None, Some(blob)) => {
                let (parent, seed) = (caller.recorder.log.program(blob).await?, self.seed.at(node.into()));
                caller.ask(&Request { node, seed, parent, ..Request::default() }, &mut calls).await?
            }
            (logged, _) => logged.flatten(),
        };
        let call = calls.pop().ok_or_else(|| Error::failed("a verdict has no call"))?;
        let verdict = Verdict {
            truth: attempt.succeeds(self.min_score),
            world: attempt.world,
            node,
            judge: self.judge.clone(),
            model: call.purpose.model,
            success: answer.as_ref().map(says_yes),
            reason: call.error.or(call.note),
        };
        caller.recorder.record([Body::Verdict(verdict.clone())]).await?;
        Ok(verdict)
    }
}
