//! What `explore` has a task do between its laps.

use dreamlog_runner::Program;
use dreamlog_runner::agents::Request;
use dreamlog_schemas::Result;

use super::calling::Answered;
use super::record::Record;
use super::{Bench, Driver, Halt};
use crate::{Setup, Source};

/// The role of a call for variants, and the world that it is logged under.
const ROLE: &str = "variants";

impl Driver {
    /// Evaluates programs that belong to no open lap.
    pub(crate) async fn bench_between_laps(&self, source: &mut dyn Source) -> Result<Bench> {
        self.expect_credentials_withheld()?;
        let (state, problem) = (self.state().await?, source.problem(self.log.store().folder())?);
        self.bench(&state, state.lap, problem).await
    }

    /// The text of the model's answer to `question`, or why it gave none. It is paid for once, however often it is asked.
    pub(crate) async fn ask_for_variants(
        &self,
        setup: &Setup,
        question: String,
    ) -> Result<Result<String, String>, Halt> {
        let state = self.state().await?;
        self.claim(&state).await?;
        let mut record = Record::resume(&self.recorder(&state), ROLE).await?;
        let agent = setup.proposer(&question, self.log.store().folder())?;
        // A target that is met stops the laps, and is no reason to stop thinking.
        let caller =
            self.caller(self.recorder(&state), ROLE.into(), ROLE, agent, self.ledger(false, true).await?);
        let (seed, parent) = (self.run_seed(&state).named(ROLE), Program::single("[]"));
        let request = Request { node: 1, seed, parent, ..Request::default() };
        let mut calls = record.calls.remove(&request.node).unwrap_or_default();
        let answered = caller.ask(&request, &mut calls).await;
        caller.agent.close().await;
        let Answered { program, call } = answered?;
        let text = program.and_then(|program| Some(program.sole()?.text()?.to_owned()));
        Ok(text.ok_or_else(|| call.error.unwrap_or("the reply is not text".into())))
    }
}
