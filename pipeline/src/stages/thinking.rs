//! What a lap begins with, if it uses operators: which it may use, how they have done, and what it may transfer.

use std::collections::BTreeMap;

use dreamlog_queries::Candidate;
use dreamlog_schemas::event::{Node, Operator, SecondParent, Thinking, Yield};
use dreamlog_schemas::{Body, Result};
use serde::Deserialize;

use super::rounds::lacking;
use super::{Driver, TaskState};
use crate::settings::Operators;
use crate::{Best, Problem};

/// How much a lap's attempts count against the next one's, since what pays changes as a program matures.
const MEMORY: f64 = 0.7;

/// The most attempts that another task's record of an operator counts as.
const HEARSAY: f64 = 10.0;

/// How many of a task's own best programs `transfer` draws on, if it knows no other task's results.
const OWN_DONORS: usize = 3;

#[derive(Deserialize)]
struct Tally {
    operator: Operator,
    #[serde(flatten)]
    so_far: Yield,
}

impl Driver {
    /// None if the lap that `policy` is to run from `root` only varies. Earlier scores count if it is of their `version`.
    pub(super) async fn thinking(
        &self,
        (state, version): (&TaskState, u32),
        problem: &Problem,
        policy: &Candidate,
        root: &Node,
    ) -> Result<Option<Thinking>> {
        let (able, last) =
            (problem.agent.operators(), state.latest_lap.as_ref().and_then(|lap| lap.thinking.as_ref()));
        let operators = match (&self.task.settings.operators, last) {
            (Some(Operators::Named(named)), _) => {
                match named.iter().find(|operator| !able.contains(operator)) {
                    Some(operator) => return Err(lacking("deploy.operators", *operator, &able)),
                    None => named.clone(),
                }
            }
            (Some(Operators::All), _) => able.clone(),
            // A dream values a policy under the operators of its worlds, so those go on.
            (None, Some(last)) => {
                last.operators.iter().filter(|operator| able.contains(operator)).copied().collect()
            }
            (None, None) if policy.names_operators() || self.task.settings.agent.space.is_some() => {
                able.clone()
            }
            (None, None) => Vec::new(),
        };
        if operators.iter().all(Operator::is_usual) && !policy.names_operators() {
            return Ok(None);
        }
        let mut donors = Vec::new();
        for known in problem.known.iter() {
            let (task, blob) = (Some(known.task.clone()), self.log.put_program(&known.program).await?);
            donors.push(SecondParent { task, world: known.world.clone(), node: known.node, blob });
        }
        if donors.is_empty() && version == state.version {
            let bests = Best::all(self.log.catalog(), &self.task.name).await?.into_iter();
            let bests = Best::programs(bests.filter(|best| best.blob != root.blob), OWN_DONORS).into_iter();
            donors.extend(bests.map(|(blob, Best { world, node, .. })| SecondParent {
                task: None,
                world,
                node,
                blob,
            }));
        }
        let yields = match last.zip(state.latest_lap.as_ref()) {
            Some((last, lap)) => self.yields_after(&self.task.name, &lap.world, last).await?,
            None => self.yields_elsewhere().await?,
        };
        Ok(Some(Thinking { able, operators, yields, donors }))
    }

    /// The yields once `world` of `task` is over, whose lap began with `thinking`.
    async fn yields_after(
        &self,
        task: &str,
        world: &str,
        thinking: &Thinking,
    ) -> Result<BTreeMap<Operator, Yield>> {
        let mut yields = thinking.yields.clone();
        yields.values_mut().for_each(|so_far| *so_far = so_far.times(MEMORY));
        let sql = "SELECT operator, attempts, improved FROM yields WHERE task = $1 AND world = $2";
        for Tally { operator, so_far } in self.log.catalog().records(sql, &[task, world]).await? {
            let sum = yields.entry(operator).or_default();
            *sum =
                Yield { attempts: sum.attempts + so_far.attempts, improved: sum.improved + so_far.improved };
        }
        Ok(yields)
    }

    /// What the store's latest lap with operators has learnt, as a weak prior.
    async fn yields_elsewhere(&self) -> Result<BTreeMap<Operator, Yield>> {
        let latest = r#"kind = 'lap' AND "commit" =
            (SELECT max("commit") FROM events WHERE kind = 'lap' AND json_contains(attrs, 'thinking', 'able'))"#;
        for event in self.log.catalog().events(latest, &[]).await? {
            if let Body::Lap(lap) = event.body
                && let Some(thinking) = &lap.thinking
            {
                let mut yields = self.yields_after(&event.task, &lap.world, thinking).await?;
                yields
                    .values_mut()
                    .for_each(|so_far| *so_far = so_far.times((HEARSAY / so_far.attempts).min(1.0)));
                return Ok(yields);
            }
        }
        Ok(BTreeMap::new())
    }
}
