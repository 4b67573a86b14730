//! One attempt of a lap. The agent's reply is committed before it is evaluated, so that a crash costs
//! only the calls in flight.

use std::sync::Arc;

use dreamlog_runner::{Problem, Request};
use dreamlog_schemas::event::{Call, CallStatus, Node, Pick, Usage};
use dreamlog_schemas::{Body, Digest, Error, Outcome, Result};

use super::record;
use crate::Log;

/// What the attempts of one lap share.
pub(super) struct Workshop {
    pub log: Arc<Log>,
    pub task: String,
    pub lap: u32,
    pub problem: Problem,
}

/// How far an earlier process got with an attempt.
pub(super) enum Earlier {
    Nothing,
    /// It committed the pick, and so may have made the call.
    Picked,
    Replied(Digest),
}

impl Workshop {
    pub async fn attempt(&self, pick: Pick, parent: Node, earlier: Earlier) -> Result<Node> {
        let (blob, program) = match earlier {
            Earlier::Replied(blob) => (blob.clone(), self.log.blob(&blob).await?),
            Earlier::Picked => {
                self.record(Body::Call(self.call(&pick, CallStatus::Lost))).await?;
                self.ask_agent(&pick, &parent).await?
            }
            Earlier::Nothing => self.ask_agent(&pick, &parent).await?,
        };
        let node = Node {
            world: pick.world,
            node: pick.node,
            parent: Some(pick.parent),
            depth: parent.depth + 1,
            round: Some(pick.round),
            outcome: evaluate(&self.problem, &program).await?,
            blob: Some(blob),
            name: None,
        };
        self.record(Body::Node(node.clone())).await?;
        Ok(node)
    }

    async fn ask_agent(&self, pick: &Pick, parent: &Node) -> Result<(Digest, String)> {
        let blob = parent
            .blob
            .as_ref()
            .ok_or_else(|| Error::failed(format!("node {} has no program", parent.node)))?;
        let request = Request { parent: self.log.blob(blob).await?, seed: pick.seed };
        let started = self.log.clock().now();
        let reply = self.problem.agent.attempt(request).await?;
        let seconds = Some(self.log.clock().now().saturating_sub(started).as_secs_f64());
        let blob = self.log.put_blob(&reply.program).await?;
        let call =
            Call { blob: Some(blob.clone()), usage: reply.usage, seconds, ..self.call(pick, CallStatus::Ok) };
        self.record(Body::Call(call)).await?;
        Ok((blob, reply.program))
    }

    fn call(&self, pick: &Pick, status: CallStatus) -> Call {
        Call {
            world: pick.world.clone(),
            node: pick.node,
            role: "agent".into(),
            model: self.problem.agent.model().into(),
            status,
            blob: None,
            usage: Usage::default(),
            seconds: None,
        }
    }

    async fn record(&self, body: Body) -> Result<()> {
        record(&self.log, &self.task, self.lap, [body]).await
    }
}

/// The outcome of `program` as the log stores it: finite, and higher is better.
pub(super) async fn evaluate(problem: &Problem, program: &str) -> Result<Outcome> {
    Ok(match problem.evaluator.evaluate(program).await? {
        Outcome::Ok { score } => Outcome::scored(if problem.minimize { -score } else { score }),
        other => other,
    })
}
