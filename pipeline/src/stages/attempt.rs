//! One attempt of a lap: from its pick to its node.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use dreamlog_runner::Program;
use dreamlog_runner::agents::{Request, Step};
use dreamlog_schemas::event::{Call, Making, Node, Pick, Reason};
use dreamlog_schemas::{Body, Digest, Error, Outcome, Result};

use super::calling::{Answered, Caller};
use super::halt::Halt;
use super::measure::Bench;
use super::novelty::{Novelty, Turn};
use super::record::Record;
use crate::Problem;

/// How many of a branch's latest attempts an agent is told of.
const STEPS_SHOWN: usize = 12;

/// What the attempts of one lap share.
pub(super) struct Attempter {
    pub caller: Caller,
    pub problem: Problem,
    /// The revision that the agent has.
    pub model: Option<String>,
    pub bench: Bench,
    pub earlier: Arc<[(f64, Program)]>,
    /// Whether the lap uses operators.
    pub thinks: bool,
    /// Set if duplicates are dropped.
    pub novelty: Option<Novelty>,
    pub steps: Mutex<HashMap<u32, Arc<Step>>>,
}

/// What an attempt needs from its world.
pub(super) struct Brief {
    pick: Pick,
    depth: u32,
    program: Digest,
    /// The branch's latest nodes, newest first, each with the program that it started from.
    branch: Vec<(Node, Option<Digest>)>,
    /// The calls that earlier processes made for it.
    calls: Vec<Call>,
    turn: Option<Turn>,
    /// The last score on the way to it.
    before: Option<f64>,
}

impl Attempter {
    pub fn brief(&self, pick: &Pick, record: &mut Record) -> Result<Brief> {
        let calls = record.calls.remove(&pick.node).unwrap_or_default();
        let program_at = |node| record.path(node).find_map(|node| node.blob.clone());
        let shown = record.path(pick.parent).take(if self.problem.agent.is_free() { 0 } else { STEPS_SHOWN });
        let scored = record.path(pick.parent).filter_map(|node| Some((node.outcome.score()?, node.node)));
        let best = self.problem.agent.backtracks().then(|| scored.max_by(|a, b| a.0.total_cmp(&b.0)));
        Ok(Brief {
            pick: pick.clone(),
            depth: record.node(pick.parent)?.depth + 1,
            program: program_at(best.flatten().map_or(pick.parent, |(_, node)| node))
                .ok_or_else(|| Error::failed(format!("node {} has no program", pick.parent)))?,
            branch: shown.map(|node| (node.clone(), node.parent.and_then(program_at))).collect(),
            calls,
            before: record.path(pick.parent).find_map(|node| node.outcome.score()),
            turn: self.novelty.as_ref().map(Novelty::turn),
        })
    }

    pub async fn attempt(self: Arc<Self>, mut brief: Brief) -> Result<Node, Halt> {
        let Answered { program, call: reply } =
            self.caller.ask(&self.request(&brief).await?, &mut brief.calls).await?;
        // Its outcome could not be logged.
        self.caller.recorder.log.expect_to_hold(&self.caller.recorder.task)?;
        let Brief { pick, depth, calls, turn, before, .. } = brief;
        let total =
            |part: fn(&Call) -> Option<f64>| calls.iter().filter_map(part).reduce(|sum, part| sum + part);
        let mut node = Node {
            world: pick.world,
            node: pick.node,
            parent: Some(pick.parent),
            depth,
            round: Some(pick.round),
            outcome: Outcome::Failed { fail_class: reply.fail_class.unwrap_or_default(), error: reply.error },
            blob: reply.blob,
            model: self.model.clone().or(Some(reply.purpose.model)),
            making: pick.making,
            note: reply.note,
            usd: reply.usage.usd.and(total(|call| call.usage.usd)),
            seconds: total(|call| call.seconds),
            ..Node::default()
        };
        let duplicate = match self.novelty.as_ref().zip(turn) {
            Some((novelty, turn)) => novelty.duplicate(turn, &node).await,
            None => None,
        };
        let mut measurements = Vec::new();
        match (program, duplicate) {
            (Some(program), None) => measurements = self.bench.score(&program, &mut node).await?,
            (_, duplicate) => node.outcome = duplicate.unwrap_or(node.outcome),
        }
        node.improved = self.thinks.then(|| node.outcome.score() > before);
        self.caller.recorder.record(measurements.into_iter().chain([Body::Node(node.clone())])).await?;
        self.check_target(&node).await?;
        Ok(node)
    }

    /// Stops the run if `node` meets the target, and does so again when it is measured afresh.
    pub async fn check_target(&self, node: &Node) -> Result<()> {
        let score = node.outcome.score().filter(|score| self.caller.ledger.meets_target(*score));
        if let Some(blob) = node.blob.as_ref().filter(|_| score.is_some()) {
            let (measurements, fresh) = self.measure_again(node, blob).await?;
            self.caller.recorder.record(measurements).await?;
            fresh.into_iter().for_each(|score| self.caller.ledger.note_score(score));
        }
        Ok(())
    }

    async fn measure_again(&self, node: &Node, blob: &Digest) -> Result<(Vec<Body>, Option<f64>)> {
        let program = self.caller.recorder.log.program(blob).await?;
        self.bench
            .again(&program, (&node.world, node.node, blob), Reason::Confirm, node.outcome.score())
            .await
    }

    pub async fn request(&self, brief: &Brief) -> Result<Request> {
        let parent = self.caller.recorder.log.program(&brief.program).await?;
        let mut branch = Vec::new();
        for (node, before) in brief.branch.iter().rev() {
            branch.push(self.step(node, before.as_ref()).await?);
        }
        let Making { operator, second } = &brief.pick.making;
        let second = match second {
            Some(second) => Some(self.caller.recorder.log.program(&second.blob).await?),
            None => None,
        };
        Ok(Request {
            node: brief.pick.node,
            seed: brief.pick.seed,
            parent,
            branch,
            earlier: self.earlier.clone(),
            operator: *operator,
            second,
            known: self.problem.known.clone(),
        })
    }

    async fn step(&self, node: &Node, before: Option<&Digest>) -> Result<Arc<Step>> {
        let steps = || self.steps.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(step) = steps().get(&node.node) {
            return Ok(step.clone());
        }
        let log = &self.caller.recorder.log;
        let change = match before.zip(node.blob.as_ref()) {
            Some((before, after)) => {
                log.program(after).await?.diff_from(&log.program(before).await?, "program")
            }
            None => String::new(),
        };
        let outcome = node.outcome.clone().oriented(self.problem.minimize);
        let step = Step::new(node.node, outcome, &node.details, node.note.clone(), &change);
        Ok(steps().entry(node.node).or_insert(step.into()).clone())
    }

    /// Measures the world's best again, and the next best if that fails. Returns the events, and the fresh score.
    pub async fn confirm(&self, record: &Record) -> Result<(Vec<Body>, Option<f64>)> {
        const MOST_TRIED: usize = 3;
        let scored =
            record.nodes.values().filter_map(|node| Some((node.outcome.score()?, node, node.blob.as_ref()?)));
        let mut ranked: Vec<_> = scored.collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.node.cmp(&b.1.node)));
        let mut events = Vec::new();
        for (_, node, blob) in ranked.into_iter().take(MOST_TRIED) {
            let (measurements, fresh) = self.measure_again(node, blob).await?;
            events.extend(measurements);
            if fresh.is_some() {
                return Ok((events, fresh));
            }
        }
        Ok((events, None))
    }
}
