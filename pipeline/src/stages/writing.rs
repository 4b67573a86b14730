//! The policy writer: the task's model or coding CLI writes policies in turn, each after reading how the
//! last one did. Its calls are logged like an attempt's, so a dream that is cut short repeats none.

use std::sync::Arc;

use dreamlog_queries::{Candidate, Policy};
use dreamlog_runner::agents::{Request, Step};
use dreamlog_runner::{Agent, Program};
use dreamlog_schemas::event::{Call, Details};
use dreamlog_schemas::{Error, Outcome, Result, Seed};

use super::calling::{Answered, Caller};
use super::halt::Halt;
use super::record::Record;
use super::{Driver, Progress, TaskState};
use crate::Setup;
use crate::dreaming::{Briefing, Dreamer};

const ROLE: &str = "writer";

fn step(revision: u32, result: Result<Briefing>, note: Option<String>) -> Arc<Step> {
    let (outcome, feedback) = match result {
        Ok(Briefing { value, text }) => (Outcome::scored(value), Some(text)),
        Err(error) => (
            Outcome::failed("policy", format!("{error}\n{}", error.hint.as_deref().unwrap_or_default())),
            None,
        ),
    };
    Step::new(revision, outcome, &Details { feedback, ..Details::default() }, note, "").into()
}

impl Driver {
    /// The writer, if the settings ask for one. A job that only dreams may have no key, so a writer that is
    /// only the default is left out if it cannot be set up. So it is before the first lap: imports alone cost nothing.
    pub(super) fn writer(&self, state: &TaskState) -> Result<Option<Arc<dyn Agent>>> {
        let settings = &self.task.settings;
        let is_wanted = settings.writer_calls() > 0 && (state.lap > 0 || settings.dream.writer.is_some());
        match is_wanted.then(|| Setup::writer(&self.task, self.log.store().folder())) {
            Some(Err(error)) if settings.dream.writer.is_none() => {
                (self.progress)(Progress::Written {
                    revision: 1,
                    outcome: &format!("not asked for: {error}"),
                });
                Ok(None)
            }
            writer => writer.transpose().map_err(|error| error.at("the policy writer")),
        }
    }

    /// Adds the writer's policies to `dreamer`, and returns those that compiled. At a cap it stops early.
    pub(super) async fn write_policies(
        &self,
        writer: Arc<dyn Agent>,
        dreamer: &mut Dreamer,
        state: &TaskState,
        seed: Seed,
    ) -> Result<Vec<Candidate>> {
        let world = format!("dream/{}", state.worlds);
        let record = Record::resume(&self.recorder(state), &world).await?;
        let minimize = state.definition.as_ref().is_some_and(|task| task.minimize);
        let ledger = self.ledger(minimize, false).await?;
        let caller = Caller {
            reached: state.lap_is_open().into(),
            answered: state.lap_is_open().into(),
            ..self.caller(self.recorder(state), world, ROLE, writer, ledger)
        };
        let written = self.revise(&caller, record, dreamer, state, seed.named(ROLE)).await;
        caller.agent.close().await;
        written
    }

    async fn revise(
        &self,
        caller: &Caller,
        mut record: Record,
        dreamer: &mut Dreamer,
        state: &TaskState,
        seed: Seed,
    ) -> Result<Vec<Candidate>> {
        let (leader, briefing) = dreamer.opening().await?;
        let (parent, branch) = (Program::single(leader.sql()), vec![step(0, Ok(briefing), None)]);
        let (mut request, mut written) = (Request { seed, parent, branch, ..Request::default() }, Vec::new());
        for revision in 1..=self.task.settings.dream.revisions {
            (request.node, request.seed) = (revision, seed.at(revision.into()));
            let mut calls = record.calls.remove(&revision).unwrap_or_default();
            let Answered { program: reply, call: Call { note, error, .. } } =
                match caller.ask(&request, &mut calls).await {
                    Ok(answered) => answered,
                    Err(Halt::Failed(error)) => return Err(error.at("the policy writer")),
                    Err(Halt::Capped(cap)) => {
                        (self.progress)(Progress::Written {
                            revision,
                            outcome: &format!("not asked for: {cap}"),
                        });
                        break;
                    }
                };
            let text = reply.as_ref().and_then(|program| program.sole()?.text());
            let name = format!("written_{}_{revision}", state.worlds);
            let policy = text.ok_or_else(|| Error::failed(error.unwrap_or("the policy is not text".into())));
            let result = match policy.and_then(|text| Policy::compile(&name, text)) {
                Ok(policy) => {
                    written.push(Candidate::with_defaults(&policy));
                    self.options.interrupt.guard(dreamer.admit(&policy)).await??
                }
                Err(error) => Err(error),
            };
            let outcome = match &result {
                Ok(briefing) => format!("has value {:.6} when tuned", briefing.value),
                Err(error) => format!("fails: {error}"),
            };
            (self.progress)(Progress::Written { revision, outcome: &outcome });
            request.branch.push(step(revision, result, note));
            request.parent = reply.unwrap_or(request.parent);
        }
        Ok(written)
    }
}
