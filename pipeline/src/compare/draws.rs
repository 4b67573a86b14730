//! Deploys policies on fresh draws: worlds that the real agent grows as far as any policy asks.
//!
//! An attempt's seed follows from its draw and its path, so all policies meet the same outcomes, and each
//! attempt is made once.

use std::sync::Arc;

use dreamlog_queries::{Candidate, LiveEpisode};
use dreamlog_runner::Program;
use dreamlog_runner::agents::{Answer, Request};
use dreamlog_schemas::event::{Node, Standing};
use dreamlog_schemas::{Error, Limits, Outcome, Result, Seed};
use futures::{StreamExt, TryStreamExt};
use indexmap::IndexMap;

use super::curves::Trace;
use super::{Comparison, crashed};
use crate::Problem;

/// The policies to deploy, each once.
#[derive(Default)]
pub(super) struct Draws(IndexMap<String, (Candidate, Standing)>);

impl Draws {
    /// The number of `policy` under `standing`.
    pub fn add(&mut self, policy: &Candidate, standing: Standing) -> usize {
        let key = format!("{} {:?}", policy.id(), Some(standing).filter(|_| policy.reads_standing()));
        self.0.insert_full(key, (policy.clone(), standing)).0
    }

    /// For each policy, its trace in each draw.
    pub async fn deploy(self, comparison: &Comparison, limits: Limits) -> Result<Vec<Arc<[Trace]>>> {
        let policies: Arc<[_]> = self.0.into_values().collect();
        if policies.iter().any(|(policy, _)| policy.names_operators()) {
            return Err(Error::usage("a policy that names operators cannot be deployed on draws")
                .hint("add --draws 0"));
        }
        let start = |draw| {
            let (problem, policies, interrupt) =
                (comparison.problem.clone(), policies.clone(), comparison.interrupt.clone());
            let seed = comparison.seed().named("draw").at(draw);
            let traces = async move {
                let (mut world, mut traces) = (World::new(problem, seed).await?, Vec::new());
                for (policy, standing) in policies.iter() {
                    traces.push(interrupt.guard(world.episode(policy, *standing, limits)).await??);
                }
                Result::<_>::Ok(traces)
            };
            async { tokio::spawn(traces).await.map_err(crashed)? }
        };
        let mut draws = futures::stream::iter(0..comparison.draws.into())
            .map(start)
            .buffered(2 * comparison.options.threads);
        let mut all = vec![Vec::new(); policies.len()];
        while let Some(traces) = draws.try_next().await? {
            all.iter_mut().zip(traces).for_each(|(all, trace)| all.push(trace));
            (comparison.progress)("fresh draws", all[0].len(), comparison.draws as usize);
        }
        Ok(all.into_iter().map(Arc::from).collect())
    }
}

struct Attempt {
    seed: Seed,
    program: Program,
    outcome: Outcome,
    children: Vec<usize>,
}

/// One draw. Its first attempt is the root.
struct World {
    problem: Problem,
    attempts: Vec<Attempt>,
}

impl World {
    async fn new(problem: Problem, seed: Seed) -> Result<Self> {
        let mut world = Self { problem, attempts: Vec::new() };
        world.add(seed, world.problem.seed.clone(), None).await?;
        Ok(world)
    }

    async fn add(&mut self, seed: Seed, program: Program, failure: Option<Outcome>) -> Result<usize> {
        let outcome = match failure {
            Some(failure) => failure,
            None => self.problem.evaluator.evaluate(&program).await?.outcome.oriented(self.problem.minimize),
        };
        self.attempts.push(Attempt { seed, program, outcome, children: Vec::new() });
        Ok(self.attempts.len() - 1)
    }

    /// The place of child number `index` of the attempt at `parent`, which is made if it is the next one.
    async fn child(&mut self, parent: usize, index: usize) -> Result<usize> {
        let Attempt { seed, program, children, .. } = &self.attempts[parent];
        if let Some(child) = children.get(index) {
            return Ok(*child);
        }
        let (agent, seed) = (&self.problem.agent, seed.at(index as u64));
        let request = Request { seed, parent: program.clone(), ..Request::default() };
        let child = match agent.call(&request, &agent.order(&request)?).await.answer {
            Answer::Program(program) => self.add(seed, program, None).await?,
            Answer::Unusable(class, error) => {
                self.add(seed, request.parent, Some(Outcome::failed(class, error))).await?
            }
            Answer::Unanswered(outage) => return Err(outage.error),
        };
        self.attempts[parent].children.push(child);
        Ok(child)
    }

    async fn episode(&mut self, policy: &Candidate, standing: Standing, limits: Limits) -> Result<Trace> {
        let root = Node { outcome: self.attempts[0].outcome.clone(), round: Some(0), ..Node::default() };
        let mut episode =
            LiveEpisode::new(policy.clone(), limits, self.attempts[0].seed.named("noise"), standing, &root);
        // For each node: its place among the attempts, and how many children it has so far.
        let (mut nodes, mut places) = (vec![root], vec![(0, 0)]);
        while let parents = episode.decide()?
            && !parents.is_empty()
        {
            let (first, round) = (nodes.len(), Some(episode.rounds() + 1));
            for parent in parents {
                let (place, children) = places[parent as usize];
                let child = self.child(place, children).await?;
                places[parent as usize].1 += 1;
                places.push((child, 0));
                let (node, outcome) = (nodes.len() as u32, self.attempts[child].outcome.clone());
                nodes.push(Node { node, parent: Some(parent), round, outcome, ..Node::default() });
            }
            episode.reveal(&Vec::from_iter(&nodes[first..]));
        }
        Ok(Trace::of(&nodes))
    }
}
