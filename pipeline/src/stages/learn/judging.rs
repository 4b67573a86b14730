//! Asks the judge about each scored attempt that it has not seen.

use std::sync::Arc;

use dreamlog_runner::agents::Request;
use dreamlog_runner::judges::says_yes;
use dreamlog_schemas::event::{Call, Verdict};
use dreamlog_schemas::{Body, Error, Result, Seed};

use super::Learner;
use crate::learning::{Attempt, Experience};
use crate::setup::Judge;
use crate::stages::blame::{Blame, Control};
use crate::stages::calling::{Answered, Caller};
use crate::stages::halt::Halt;
use crate::stages::record::Record;
use crate::{Log, Progress};

const ROLE: &str = "judge";

/// In the place of a world's name, for the calls that test whether the judge is up.
const CONTROLS: &str = "controls";

/// A judge that has never answered is stopped after this many attempts.
const UNDECIDED_RUN: usize = 10;

/// What the verdicts on one world share.
struct Hearing {
    caller: Caller,
    judge: String,
    run_seed: Seed,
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
            is_scored && attempt.lap.is_some() && attempt.version == state.version
        });
        let (run_seed, ledger) = (driver.run_seed(state), driver.ledger(self.problem.minimize, false).await?);
        let caller = |world: &str| {
            let world = Verdict::calls_world(&judge.id, world);
            driver.caller(recorder.clone(), world, ROLE, judge.agent.clone(), ledger.clone())
        };
        let answered = match attempts.iter().rfind(|attempt| attempt.verdict.flatten().is_some()) {
            Some(attempt) => Some(request(&driver.log, attempt, run_seed).await?),
            None => None,
        };
        let control = Arc::new(Control::resume(caller(CONTROLS), answered).await?);
        attempts.retain(|attempt| attempt.verdict.is_none());
        let mut tally = Tally { due: attempts.len(), ..Tally::default() };
        if !has_answered {
            let sql = "SELECT arrow_cast(reason, 'Utf8') FROM verdicts WHERE task = $1 AND judge = $2 ORDER BY time";
            tally.complaints = Some(driver.log.catalog().names(sql, &[&driver.task.name, &judge.id]).await?);
        }
        let worlds: Vec<_> = attempts.chunk_by(|a, b| a.world == b.world).map(<[_]>::to_vec).collect();
        for attempts in worlds {
            let caller = Caller {
                // An answer in an earlier lap does not show that it works today.
                answered: (tally.done > tally.undecided).into(),
                blame: Blame::Controlled(control.clone()),
                ..caller(&attempts[0].world)
            };
            let mut record = Record::resume(&recorder, &caller.world).await?;
            let hearing = Arc::new(Hearing {
                caller,
                judge: judge.id.clone(),
                run_seed,
                min_score: driver.min_score(state),
            });
            let verdicts = attempts.into_iter().map(|attempt| {
                let calls = record.calls.remove(&attempt.node).unwrap_or_default();
                hearing.clone().verdict(attempt, calls)
            });
            let note = |verdict| {
                tally.add(verdict);
                (driver.progress)(Progress::Judging { done: tally.done, total: tally.due });
                tally.expect_answers()
            };
            ledger.side_by_side(driver.workers()?, verdicts, note).await?;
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

async fn request(log: &Log, attempt: &Attempt, run_seed: Seed) -> Result<Request> {
    let Attempt { world, node, blob, .. } = attempt;
    let blob =
        blob.as_ref().ok_or_else(|| Error::failed(format!("node {node} of {world} has no program")))?;
    let seed = run_seed.named(ROLE).named(world).at((*node).into());
    Ok(Request { node: *node, seed, parent: log.program(blob).await?, ..Request::default() })
}

impl Hearing {
    async fn verdict(self: Arc<Self>, attempt: Attempt, mut calls: Vec<Call>) -> Result<Verdict, Halt> {
        let request = request(&self.caller.recorder.log, &attempt, self.run_seed).await?;
        let Answered { program, call } = self.caller.ask(&request, &mut calls).await?;
        let verdict = Verdict {
            truth: attempt.succeeds(self.min_score),
            world: attempt.world,
            node: attempt.node,
            judge: self.judge.clone(),
            model: call.purpose.model,
            success: program.as_ref().map(says_yes),
            reason: call.error.or(call.note),
        };
        self.caller.recorder.record([Body::Verdict(verdict.clone())]).await?;
        Ok(verdict)
    }
}
