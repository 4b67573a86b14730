//! Gets an attempt its reply. Each call is reserved, logged as an intent, made, and logged again, so that a
//! crash loses only the calls in flight and an outage never becomes a score.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use dreamlog_runner::agents::{Answer, Order, Outage, Reply, Request};
use dreamlog_runner::{Agent, Program};
use dreamlog_schemas::event::{self, Call, CallStatus, Intent, Purpose, WriteOff};
use dreamlog_schemas::{Body, Error, Result};
use futures::future::OptionFuture;

use super::blame::Blame;
use super::halt::Halt;
use super::ledger::Ledger;
use super::record::{add_late_reply, end_of, late_reply, lost};
use super::{Driver, Progress, Recorder};
use crate::Interrupt;
use crate::clock::Backoff;
use crate::log::{Right, Sighting};

const BACKOFF: Backoff = Backoff { first: Duration::from_millis(500), longest: Duration::from_secs(60) };

/// Until a server has been reached once, silence is more likely a wrong address than an outage.
const PATIENCE_WITH_A_STRANGER: Duration = Duration::from_secs(15);

/// What the calls of one lap's attempts, or of one dream's writer, share.
pub(super) struct Caller {
    pub recorder: Recorder,
    pub world: String,
    pub role: &'static str,
    pub agent: Arc<dyn Agent>,
    pub ledger: Ledger,
    pub interrupt: Interrupt,
    pub progress: Arc<dyn Fn(Progress) + Send + Sync>,
    /// How long one attempt waits out an outage.
    pub patience: Duration,
    /// Whether the agent's server has ever been reached.
    pub reached: AtomicBool,
    /// Whether any call of this lap has been answered.
    pub answered: AtomicBool,
    pub blame: Blame,
}

/// An attempt's reply.
pub(super) struct Answered {
    /// None if the reply was unusable.
    pub program: Option<Program>,
    pub call: Call,
}

/// How an attempt came by a call's end.
enum Called {
    Now(Call, Answer),
    /// The driver that we displaced had made it, and has logged its reply since.
    Before(Call),
}

impl Driver {
    /// A caller that has yet to hear from `agent`.
    pub(super) fn caller(
        &self,
        recorder: Recorder,
        world: String,
        role: &'static str,
        agent: Arc<dyn Agent>,
        ledger: Ledger,
    ) -> Caller {
        Caller {
            recorder,
            world,
            role,
            agent,
            ledger,
            interrupt: self.options.interrupt.clone(),
            progress: self.progress.clone(),
            patience: Duration::from_secs_f64(self.task.settings.agent.patience),
            reached: false.into(),
            answered: false.into(),
            blame: Blame::Prompt,
        }
    }
}

impl Caller {
    /// Calls until there is a reply, unless the logged `calls` hold it. Each new call is added to them.
    pub async fn ask(&self, request: &Request, calls: &mut Vec<Call>) -> Result<Answered, Halt> {
        if let Some(call) = calls.last().filter(|call| call.is_answered()) {
            return Ok(self.read_back(call.clone()).await?);
        }
        let order = self.agent.order(request)?;
        let mut is_vouched_for = false;
        let (mut waited, mut tries, mut limited_tries, mut outage) = (Duration::ZERO, 0u32, 0, None);
        loop {
            // Unanswered calls that use up a cap are a failure, and not a run that has spent its money.
            let called = self.call(request, &order, is_vouched_for).await.map_err(|halt| {
                match (halt, outage.take()) {
                    (Halt::Capped(reason), Some(error)) if !self.answered.load(Ordering::Relaxed) => {
                        Halt::Failed(Error::at(error, reason))
                    }
                    (halt, _) => halt,
                }
            })?;
            let (call, answer) = match called {
                Called::Now(call, answer) => (call, answer),
                Called::Before(reply) => {
                    add_late_reply(calls, reply.clone());
                    return Ok(self.read_back(reply).await?);
                }
            };
            calls.push(call.clone());
            let Outage { error, tries: most, wait, reached, of_this_prompt, .. } = match answer {
                Answer::Program(program) => {
                    self.blame.note_an_answer(request);
                    return Ok(Answered { program: Some(program), call });
                }
                Answer::Unusable(..) => return Ok(Answered { program: None, call }),
                Answer::Unanswered(outage) => outage,
            };
            is_vouched_for = of_this_prompt && self.blame.passes_control().await?;
            if is_vouched_for {
                continue;
            }
            (tries, limited_tries) = (tries + 1, limited_tries + u32::from(most.is_some()));
            // Each attempt waits a little differently, so that they do not all come back at once.
            let backoff = BACKOFF.after(tries);
            let jitter = 0.25 * request.seed.at(tries.into()).unit();
            let wait =
                wait.map_or(backoff, |asked| asked.max(backoff / 4)).saturating_add(backoff.mul_f64(jitter));
            let known = self.reached.fetch_or(reached, Ordering::Relaxed)
                || reached
                || self.answered.load(Ordering::Relaxed);
            let patience = if known { self.patience } else { self.patience.min(PATIENCE_WITH_A_STRANGER) };
            waited = waited.saturating_add(wait);
            if most.is_some_and(|most| limited_tries >= most) || waited > patience {
                let hint = error.hint.iter().map(|hint| format!("{hint}; ")).collect::<String>()
                    + "the same command then resumes";
                return Err(Halt::Failed(Error { hint: Some(hint), ..error }));
            }
            (self.progress)(Progress::Waiting { error: &error, wait });
            self.interrupt.guard(tokio::time::timeout(wait, self.ledger.until_halted())).await?.ok();
            outage = Some(error);
        }
    }

    async fn read_back(&self, call: Call) -> Result<Answered> {
        let program =
            OptionFuture::from(call.blob.as_ref().map(|blob| self.recorder.log.program(blob))).await;
        Ok(Answered { program: program.transpose()?, call })
    }

    /// Whether one call of `request` gets a usable reply.
    pub async fn is_answering(&self, request: &Request) -> Result<bool, Halt> {
        let (Called::Now(call, _) | Called::Before(call)) =
            self.call(request, &self.agent.order(request)?, false).await?;
        Ok(call.status == CallStatus::Ok)
    }

    /// One call. The agent `is_vouched_for` if it has just passed its control.
    async fn call(&self, request: &Request, order: &Order, is_vouched_for: bool) -> Result<Called, Halt> {
        let (agent, log) = (&self.agent, &self.recorder.log);
        let mut reservation =
            self.interrupt.guard(self.ledger.reserve(order.most_usd.unwrap_or(0.0))).await??;
        let (system, prompt) =
            futures::try_join!(log.put_text(&order.prompt.shared), log.put_text(&order.prompt.own))?;
        let purpose = Purpose {
            world: self.world.clone(),
            node: request.node,
            role: self.role.into(),
            model: order.model.clone(),
            system,
            prompt,
        };
        let intent = Intent { purpose, reserved_usd: order.most_usd };
        let announced = if agent.is_free() { None } else { self.announce(&intent).await? };
        if let Some(reply) =
            late_reply(&log.sightings(&self.recorder.task), &intent.purpose).filter(|_| announced.is_none())
        {
            reservation.cancel();
            return Ok(Called::Before(reply.clone()));
        }
        let timed = async {
            let (_turn, started) = (agent.turn().await, log.clock().now());
            let reply = agent.call(request, order).await;
            (reply, Some(log.clock().now().saturating_sub(started).as_secs_f64()))
        };
        let (Reply { answer, text, note, usage }, seconds) = match self.interrupt.guard(timed).await {
            Ok(reply) => reply,
            Err(interrupted) => {
                if announced.is_some() {
                    self.end(lost(&intent, "interrupted"), announced).await?;
                }
                return Err(interrupted.into());
            }
        };
        let answer = self.blame.settle(answer, self.answered.load(Ordering::Relaxed), is_vouched_for);
        let program = OptionFuture::from(if let Answer::Program(program) = &answer {
            Some(log.put_program(program))
        } else {
            None
        });
        let (blob, reply) = futures::join!(program, log.put_text(text.as_deref().unwrap_or_default()));
        let answered = Call {
            blob: blob.transpose()?,
            reply: reply?,
            note,
            error: None,
            usage,
            seconds,
            ..lost(&intent, "")
        };
        let call = match &answer {
            Answer::Program(_) => Call { status: CallStatus::Ok, ..answered },
            Answer::Unusable(class, error) => Call {
                status: CallStatus::Unusable,
                fail_class: Some((*class).into()),
                error: Some(error.clone()),
                ..answered
            },
            Answer::Unanswered(outage) if outage.maybe_billed => {
                Call { seconds, ..lost(&intent, &outage.error.message) }
            }
            Answer::Unanswered(outage) => {
                Call { status: CallStatus::Error, error: Some(outage.error.message.clone()), ..answered }
            }
        };
        self.answered.fetch_or(call.is_answered(), Ordering::Relaxed);
        reservation.usd = call.usage.usd.unwrap_or(0.0);
        self.end(call.clone(), announced).await?;
        Ok(Called::Now(call, answer))
    }

    /// Logs `intent` and gives its commit, unless the reply to a displaced driver's call is logged first.
    async fn announce(&self, intent: &Intent) -> Result<Option<u64>> {
        let intent = intent.clone();
        let unless_answered = move |seen: &[Sighting]| match late_reply(seen, &intent.purpose) {
            Some(_) => Vec::new(),
            None => vec![Body::Intent(intent.clone())],
        };
        self.recorder.draft(Right::Holder, unless_answered).await
    }

    /// Logs how a call ended. One that was `announced` is paid for, so it is logged even if we have lost the task.
    async fn end(&self, call: Call, announced: Option<u64>) -> Result<()> {
        let Some(announced) = announced else { return self.recorder.record([Body::Call(call)]).await };
        let ending = move |seen: &[Sighting]| match end_of(seen, &call.purpose, announced) {
            None => vec![Body::Call(call.clone())],
            Some(_) if call.status == CallStatus::Lost => Vec::new(),
            Some((&Sighting { commit, seq, .. }, written_off)) => {
                let lost = WriteOff { commit, seq, usd: written_off.usage.usd };
                vec![Body::Reply(event::Reply { call: call.clone(), lost })]
            }
        };
        self.recorder.draft(Right::Anyone, ending).await.map(drop)
    }
}
