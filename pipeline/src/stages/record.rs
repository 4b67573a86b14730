//! What the log holds of the world that is being deployed.

use std::collections::{BTreeMap, HashMap};

use dreamlog_schemas::event::{Call, CallStatus, Intent, Node, Pick, Purpose, Reply, Trial, Usage};
use dreamlog_schemas::{Body, Error, Result};

use super::Recorder;
use crate::Best;
use crate::log::{Right, Sighting};

#[derive(Default)]
pub(super) struct Record {
    pub rounds: BTreeMap<u32, Vec<Pick>>,
    /// The calls of each attempt that has no outcome yet.
    pub calls: HashMap<u32, Vec<Call>>,
    pub nodes: HashMap<u32, Node>,
    /// The attempts, if the world is a side of a trial.
    pub trials: BTreeMap<u32, Trial>,
    pub best: Option<f64>,
    /// Whether a node has come since the best was last measured again.
    pub unconfirmed: bool,
    unanswered: BTreeMap<u32, Intent>,
}

impl Record {
    /// What the log holds of `world`, once its lost calls are on the ledger.
    pub async fn resume(recorder: &Recorder, world: &str) -> Result<Self> {
        let record = Self::load(recorder, world).await?;
        if record.unanswered.is_empty() {
            return Ok(record);
        }
        // The driver that we displaced may be alive, and may end one of them first.
        let unanswered: Vec<_> = record.unanswered.into_values().collect();
        let write_off = move |seen: &[Sighting]| {
            let still_open = unanswered.iter().filter(|intent| end_of(seen, &intent.purpose, 0).is_none());
            still_open
                .map(|intent| Body::Call(lost(intent, "the process ended before the reply was logged")))
                .collect()
        };
        recorder.draft(Right::Holder, write_off).await?;
        Self::load(recorder, world).await
    }

    async fn load(recorder: &Recorder, world: &str) -> Result<Self> {
        let (mut record, of_the_world) = (Self::default(), "task = $1 AND world = $2");
        let events = recorder.log.catalog().events(of_the_world, &[&recorder.task, world]).await?;
        events.into_iter().for_each(|event| record.add(event.body));
        Ok(record)
    }

    pub fn add(&mut self, body: Body) {
        match body {
            Body::Pick(pick) => self.rounds.entry(pick.round).or_default().push(pick),
            Body::Intent(intent) => drop(self.unanswered.insert(intent.purpose.node, intent)),
            Body::Call(call) => {
                self.unanswered.remove(&call.purpose.node);
                add_call(self.calls.entry(call.purpose.node).or_default(), call);
            }
            Body::Reply(Reply { call, .. }) => {
                self.calls
                    .get_mut(&call.purpose.node)
                    .into_iter()
                    .for_each(|calls| add_late_reply(calls, call.clone()));
            }
            Body::Node(node) => {
                self.best = self.best.into_iter().chain(node.outcome.score()).reduce(f64::max);
                self.unconfirmed = true;
                self.calls.remove(&node.node);
                self.nodes.insert(node.node, node);
            }
            Body::Trial(trial) => drop(self.trials.insert(trial.node, trial)),
            Body::Measurement(_) => self.unconfirmed = false,
            _ => {}
        }
    }

    /// The programs that were paid for and never evaluated.
    pub fn unevaluated(&self) -> Vec<Best> {
        let replies = self.calls.values().flatten().filter(|call| call.blob.is_some());
        let mut programs: Vec<_> = replies
            .map(|Call { purpose, blob, .. }| Best {
                world: purpose.world.clone(),
                node: purpose.node,
                blob: blob.clone(),
                ..Best::default()
            })
            .collect();
        programs.sort_by_key(|program| program.node);
        programs
    }

    pub fn node(&self, number: u32) -> Result<&Node> {
        self.nodes
            .get(&number)
            .ok_or_else(|| Error::failed(format!("the log lacks node {number} of the open lap")))
    }

    /// From `number` up to the root.
    pub fn path(&self, number: u32) -> impl Iterator<Item = &Node> {
        std::iter::successors(self.nodes.get(&number), |node| self.nodes.get(&node.parent?))
    }
}

/// Adds to the `calls` of one attempt, and keeps its reply last.
fn add_call(calls: &mut Vec<Call>, call: Call) {
    calls.push(call);
    calls.sort_by_key(Call::is_answered);
}

/// Puts `reply` in the place of the call that was written off.
pub(super) fn add_late_reply(calls: &mut Vec<Call>, reply: Call) {
    if let Some(place) = calls.iter().position(|call| call.status == CallStatus::Lost) {
        calls.remove(place);
    }
    add_call(calls, reply);
}

/// The first call for the attempt of `purpose` that another writer ended after commit `since`.
pub(super) fn end_of<'a>(
    seen: &'a [Sighting],
    purpose: &Purpose,
    since: u64,
) -> Option<(&'a Sighting, &'a Call)> {
    seen.iter().filter(|seen| seen.commit > since).find_map(|seen| match &seen.event.body {
        Body::Call(call) if is_same_attempt(&call.purpose, purpose) => Some((seen, call)),
        _ => None,
    })
}

/// The reply that a displaced driver has logged for the attempt of `purpose`.
pub(super) fn late_reply<'a>(seen: &'a [Sighting], purpose: &Purpose) -> Option<&'a Call> {
    seen.iter().find_map(|seen| match &seen.event.body {
        Body::Reply(Reply { call, .. }) if call.is_answered() && is_same_attempt(&call.purpose, purpose) => {
            Some(call)
        }
        _ => None,
    })
}

fn is_same_attempt(a: &Purpose, b: &Purpose) -> bool {
    (&a.world, a.node) == (&b.world, b.node)
}

/// A call that may have been billed, though we have no reply.
pub(super) fn lost(intent: &Intent, error: &str) -> Call {
    Call {
        purpose: intent.purpose.clone(),
        status: CallStatus::Lost,
        blob: None,
        reply: None,
        note: None,
        fail_class: None,
        error: Some(error.into()),
        usage: Usage { usd: intent.reserved_usd, ..Usage::default() },
        seconds: None,
    }
}
