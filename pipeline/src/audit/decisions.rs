//! Replays each lap's policy on the outcomes of its world, and compares every decision with the logged one.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use dreamlog_queries::{Candidate, Policy};
use dreamlog_schemas::event::{Lap, Node, Pick};
use dreamlog_schemas::{Body, Error, Event, Result, rows};

use super::report::{Check, Report, counted};
use crate::Store;
use crate::log::commit::Commit;
use crate::stages::Rounds;

/// What the log holds of one lap's world. Each part comes with its commit.
struct World {
    lap: (u64, Lap),
    picks: Vec<(u64, Pick)>,
    nodes: HashMap<u32, (u64, Node)>,
}

/// A commit, and what is wrong with it.
type Finding = (u64, String);

#[derive(Default)]
pub(super) struct Decisions {
    /// The commit of each revision, by a hash of its task and its id. There can be millions.
    revisions: HashMap<u64, u64>,
    hasher: RandomState,
    /// The policy that each task last deployed.
    compiled: HashMap<String, Candidate>,
    open: HashMap<String, World>,
    laps: usize,
    decisions: usize,
}

impl Decisions {
    pub async fn follow(
        &mut self,
        store: &Store,
        commit: u64,
        event: Event,
        report: &mut Report,
    ) -> Result<()> {
        let task = event.task;
        let world = self.open.get_mut(&task);
        let is_named = |name: &str| world.as_ref().is_some_and(|world| world.lap.1.world == name);
        let stray = match event.body {
            Body::Policy(revision) => {
                self.revisions.entry(self.hasher.hash_one((&task, &revision.policy))).or_insert(commit);
                false
            }
            Body::Lap(lap) => {
                self.close(store, &task, None, report).await?;
                self.open.insert(
                    task.clone(),
                    World { lap: (commit, lap), picks: Vec::new(), nodes: HashMap::new() },
                );
                false
            }
            _ if event.lap.is_none() => false,
            Body::Pick(pick) if is_named(&pick.world) => {
                world.map(|world| world.picks.push((commit, pick))).is_none()
            }
            Body::Node(node) if is_named(&node.world) => {
                world.and_then(|world| world.nodes.insert(node.node, (commit, node))).is_some()
            }
            Body::World(ended) if is_named(&ended.world) => {
                self.close(store, &task, Some(commit), report).await.map(|()| false)?
            }
            body => matches!(body, Body::Pick(_) | Body::Node(_) | Body::World(_)),
        };
        if stray {
            report.fail_at(
                Check::Decisions,
                commit,
                format_args!("task `{task}` gets a node twice, or adds to a world that is not open"),
            );
        }
        Ok(())
    }

    /// Replays the open world of `task`, which is complete if it has an `end`.
    async fn close(
        &mut self,
        store: &Store,
        task: &str,
        end: Option<u64>,
        report: &mut Report,
    ) -> Result<()> {
        let Some(world) = self.open.remove(task) else { return Ok(()) };
        let (begun, lap) = &world.lap;
        let replayed = match self.policy(store, task, &lap.policy).await? {
            Ok(policy) => world.replay(policy, end),
            Err(problem) => Err((*begun, format!("its policy {} {problem}", lap.policy))),
        };
        if let Err((commit, problem)) = replayed {
            report.fail_at(
                Check::Decisions,
                commit,
                format_args!("in {} of task `{task}`, {problem}", lap.world),
            );
        }
        (self.laps, self.decisions) = (self.laps + 1, self.decisions + world.picks.len());
        Ok(())
    }

    /// The outer error is the store's.
    async fn policy(&mut self, store: &Store, task: &str, id: &str) -> Result<Result<Candidate, String>> {
        if let Some(policy) = self.compiled.get(task).filter(|policy| policy.id() == id) {
            return Ok(Ok(policy.clone()));
        }
        let Some(&commit) = self.revisions.get(&self.hasher.hash_one((task, id))) else {
            return Ok(Err("is not in the log".into()));
        };
        let events = Commit::fetch(store, commit)
            .await?
            .batches
            .iter()
            .map(rows::decode)
            .collect::<Result<Vec<_>>>()?;
        let revision = events.into_iter().flatten().find_map(|event| match event.body {
            Body::Policy(revision) if event.task == task && revision.policy == id => Some(revision),
            _ => None,
        });
        let revision =
            revision.ok_or_else(|| Error::failed(format!("commit {commit} changed during the audit")))?;
        Ok(
            match Policy::compile(&revision.family, &revision.sql)
                .map(|policy| Candidate::with_defaults(&policy))
            {
                Ok(policy) if policy.id() == id => {
                    Ok(self.compiled.entry(task.into()).insert_entry(policy).get().clone())
                }
                Ok(_) => Err(format!("is not the text that commit {commit} gives it")),
                Err(cause) => Err(format!("does not compile: {cause}")),
            },
        )
    }

    pub async fn finish(mut self, store: &Store, report: &mut Report) -> Result<()> {
        let mut tasks: Vec<_> = self.open.keys().cloned().collect();
        tasks.sort();
        for task in tasks {
            self.close(store, &task, None, report).await?;
        }
        let detail = format!("{}, each made again by its policy", counted(self.decisions, "decision"));
        report.pass(Check::Decisions, counted(self.laps, "lap"), detail);
        Ok(())
    }
}

impl World {
    fn replay(&self, policy: Candidate, end: Option<u64>) -> Result<(), Finding> {
        let (begun, lap) = &self.lap;
        let (_, root) = self.nodes.get(&0).ok_or_else(|| (*begun, "there is no root".to_owned()))?;
        let (mut episode, mut made) = (Rounds::begin(policy, lap, root), 1);
        let mut rounds = self.picks.chunk_by(|a, b| a.1.round == b.1.round).peekable();
        while let Some(round) = rounds.next() {
            let (commit, number) = (round[0].0, episode.ended() + 1);
            let mut picks = episode
                .decide()
                .map_err(|cause| (commit, format!("the policy fails in round {number}: {cause}")))?;
            if lap.capped {
                picks.truncate(round.len());
            }
            let logged: Vec<_> = round.iter().map(|(_, pick)| pick.parent).collect();
            let parents: Vec<_> = picks.iter().map(|pick| pick.parent).collect();
            if logged != parents {
                return Err((
                    commit,
                    format!("round {number} extends the nodes {logged:?}, but the policy picks {parents:?}"),
                ));
            } else if !picks.iter().eq(round.iter().map(|(_, pick)| pick)) {
                return Err((
                    commit,
                    format!("round {number} has other numbers, seeds or operators than its lap gives"),
                ));
            }
            let mut attempts = Vec::new();
            for (pick, (commit, node)) in
                round.iter().filter_map(|(_, pick)| Some((pick, self.nodes.get(&pick.node)?)))
            {
                if (node.parent, node.round, &node.making)
                    != (Some(pick.parent), Some(pick.round), &pick.making)
                {
                    return Err((*commit, format!("node {} is not the attempt that was picked", node.node)));
                }
                attempts.push(node);
            }
            made += attempts.len();
            match rounds.peek().map(|next| next[0].0).or(end) {
                _ if attempts.len() == round.len() => episode.reveal(&attempts),
                Some(later) => return Err((later, format!("round {number} was left unfinished"))),
                None => {}
            }
        }
        if let Some((commit, node)) =
            self.nodes.values().max_by_key(|(_, node)| node.node).filter(|_| made < self.nodes.len())
        {
            return Err((*commit, format!("node {} was never picked", node.node)));
        }
        // A policy that fails ends its world too, and so does the lap's dollar cap.
        match end.filter(|_| !lap.capped && episode.decide().is_ok_and(|parents| !parents.is_empty())) {
            Some(end) => {
                Err((end, format!("the world ends after round {}, but the policy goes on", episode.ended())))
            }
            None => Ok(()),
        }
    }
}
