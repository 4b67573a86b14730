//! Whether a call that got no reply is its attempt's failure, which is final, or an outage, which is waited out.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use dreamlog_runner::agents::{Answer, Request};
use dreamlog_schemas::Result;

use super::calling::Caller;
use super::halt::Halt;
use super::record::Record;

/// What is laid to an attempt. If nothing were, every resume would stop at the same one.
pub(super) enum Blame {
    /// A refusal that its prompt may have caused, once other prompts have been answered.
    Prompt,
    /// That, and any crash: the command is known to work with another model.
    PromptOrCrash,
    /// Such a refusal, if it comes both before and after a control that is passed.
    Controlled(Arc<Control>),
}

/// Asks again what was answered before, to tell an agent that is down from a prompt that it cannot take.
pub(super) struct Control {
    /// It has a world of its own, since no attempt is called again once it has its reply.
    caller: Caller,
    answered: OnceLock<Request>,
    /// The node that the latest was logged under.
    latest: AtomicU32,
}

impl Control {
    /// Unless there is a request that was `answered`, the first that is will serve.
    pub async fn resume(caller: Caller, answered: Option<Request>) -> Result<Self> {
        let latest = Record::resume(&caller.recorder, &caller.world).await?.calls.into_keys().max();
        let answered = answered.map(OnceLock::from).unwrap_or_default();
        Ok(Self { caller, answered, latest: latest.unwrap_or(0).into() })
    }
}

impl Blame {
    /// `answer`, as an unusable reply if its attempt is to blame.
    pub fn settle(&self, answer: Answer, has_answered: bool, is_vouched_for: bool) -> Answer {
        let is_up = if let Self::Controlled(_) = self { is_vouched_for } else { has_answered };
        match answer {
            Answer::Unanswered(outage) if outage.of_this_prompt && is_up => {
                Answer::Unusable("refused", outage.error.message)
            }
            Answer::Unanswered(outage) if outage.crashed && matches!(self, Self::PromptOrCrash) => {
                Answer::Unusable("agent", outage.error.message)
            }
            answer => answer,
        }
    }

    pub fn note_an_answer(&self, request: &Request) {
        if let Self::Controlled(control) = self {
            control.answered.get_or_init(|| request.clone());
        }
    }

    pub async fn passes_control(&self) -> Result<bool, Halt> {
        let Self::Controlled(control) = self else { return Ok(false) };
        let Some(answered) = control.answered.get() else { return Ok(false) };
        let node = control.latest.fetch_add(1, Ordering::Relaxed) + 1;
        control.caller.is_answering(&Request { node, ..answered.clone() }).await
    }
}
