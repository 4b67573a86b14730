//! The deploy stage: the current policy runs online, and records one more world.
//!
//! A round's picks, node numbers and seeds are committed before any of its calls. A new lap and a resumed
//! one then take the same path: read the lap's events, and do what they lack.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use dreamlog_queries::{Candidate, LiveEpisode};
use dreamlog_runner::Problem;
use dreamlog_schemas::event::{self, Author, Call, Lap, Node, Pick, World};
use dreamlog_schemas::{Body, Digest, Error, Limits, Outcome, Result};
use tokio::task::JoinSet;

use super::attempt::{Earlier, Workshop, evaluate};
use super::{Driver, Progress, TaskState};
use crate::Start;

/// What the log holds of a lap's world.
#[derive(Default)]
struct Record {
    rounds: BTreeMap<u32, Vec<Pick>>,
    replies: HashMap<u32, Digest>,
    nodes: HashMap<u32, Node>,
    best: Option<f64>,
}

impl Record {
    fn add(&mut self, body: Body) {
        match body {
            Body::Pick(pick) => self.rounds.entry(pick.round).or_default().push(pick),
            Body::Call(Call { node, blob: Some(blob), .. }) => drop(self.replies.insert(node, blob)),
            Body::Node(node) => {
                self.best = self.best.into_iter().chain(node.outcome.score()).reduce(f64::max);
                self.nodes.insert(node.node, node);
            }
            _ => {}
        }
    }

    fn node(&self, number: u32) -> Result<&Node> {
        self.nodes
            .get(&number)
            .ok_or_else(|| Error::failed(format!("the log lacks node {number} of the open lap")))
    }
}

impl Driver {
    /// Finishes the open lap's world, or else begins a lap and records its world.
    pub async fn deploy(&self, problem: &Problem) -> Result<bool> {
        let mut state = self.state().await?;
        let resumed = state.deploying;
        if !state.lap_is_open() {
            self.begin_lap(&state, problem).await?;
            state = self.state().await?;
        }
        let Some(lap) = state.latest_lap.as_ref().filter(|_| state.deploying) else { return Ok(false) };
        (self.progress)(Progress::Deploying {
            lap: state.lap,
            policy: &lap.policy,
            budget: lap.limits.budget,
            resumed,
        });

        let mut record = Record::default();
        let of_this_world = "task = $1 AND world = $2 AND kind IN ('pick', 'call', 'node')";
        for event in self.log.catalog().events(of_this_world, &[&self.task.name, &lap.world]).await? {
            record.add(event.body);
        }
        let mut episode = LiveEpisode::new(
            self.revision(&lap.policy).await?,
            lap.limits,
            lap.seed,
            &record.node(0)?.outcome,
        );
        let workshop = Arc::new(Workshop {
            log: self.log.clone(),
            task: self.task.name.clone(),
            lap: state.lap,
            problem: problem.clone(),
        });
        let ending = loop {
            let (picks, logged) = match record.rounds.remove(&(episode.rounds() + 1)) {
                Some(picks) => (picks, true),
                None => match episode.decide() {
                    Ok(parents) if !parents.is_empty() => (numbered(&parents, &episode, lap), false),
                    ending => break ending,
                },
            };
            if !logged {
                self.record(state.lap, picks.iter().cloned().map(Body::Pick)).await?;
            }
            self.play_round(&workshop, &picks, logged, &mut record, &state).await?;
            let outcomes =
                picks.iter().map(|pick| Ok(&record.node(pick.node)?.outcome)).collect::<Result<Vec<_>>>()?;
            episode.reveal(&picks.iter().map(|pick| pick.parent).collect::<Vec<_>>(), outcomes);
        };

        // A policy that fails would fail again on every resume, so its world ends where it stands.
        self.record(
            state.lap,
            [Body::World(World { world: lap.world.clone(), seed: lap.seed, digest: None })],
        )
        .await?;
        let best = record.best.map(|best| state.shown(best));
        (self.progress)(Progress::Deployed {
            lap: state.lap,
            probes: episode.probes(),
            rounds: episode.rounds(),
            best,
        });
        ending.map(|_| true)
    }

    /// Makes the attempts of one round that `record` lacks, all at once.
    async fn play_round(
        &self,
        workshop: &Arc<Workshop>,
        picks: &[Pick],
        logged: bool,
        record: &mut Record,
        state: &TaskState,
    ) -> Result<()> {
        let mut attempts = JoinSet::new();
        for pick in picks.iter().filter(|pick| !record.nodes.contains_key(&pick.node)) {
            let earlier = match record.replies.get(&pick.node) {
                Some(blob) => Earlier::Replied(blob.clone()),
                None if logged => Earlier::Picked,
                None => Earlier::Nothing,
            };
            let (workshop, pick, parent) =
                (workshop.clone(), pick.clone(), record.node(pick.parent)?.clone());
            attempts.spawn(async move { workshop.attempt(pick, parent, earlier).await });
        }
        // After an error the other attempts still finish: they are paid for.
        let mut result = Ok(());
        while let Some(attempt) = attempts.join_next().await {
            match attempt.unwrap_or_else(|cause| Err(Error::failed(format!("an attempt crashed: {cause}")))) {
                Ok(node) => record.add(Body::Node(node)),
                Err(error) => result = result.and(Err(error)),
            }
            let best = record.best.map(|best| state.shown(best));
            (self.progress)(Progress::Attempted { probes: record.nodes.len() as u32 - 1, best });
        }
        result
    }

    /// Commits the next lap with its root. A seed or a policy that cannot even start records nothing.
    async fn begin_lap(&self, state: &TaskState, problem: &Problem) -> Result<()> {
        let (number, run_seed) = (state.lap + 1, self.run_seed(state));
        let program = self.first_program(problem).await?;
        let outcome = evaluate(problem, &program).await?;
        if let Outcome::Failed { fail_class, error } = &outcome {
            let problem = format!(
                "the program that lap {number} starts from fails: {}",
                error.as_ref().unwrap_or(fail_class)
            );
            return Err(Error::failed(problem).hint("mend the seed program; no call was made"));
        }
        let policy = self.next_policy(state).await?;
        let mut names = (1..)
            .map(|copy| if copy == 1 { format!("lap-{number}") } else { format!("lap-{number}.{copy}") });
        let lap = Lap {
            world: names.find(|name| !state.worlds.contains(name)).unwrap_or_default(),
            policy: policy.id(),
            given_policy: self.options.policy.as_ref().map(Candidate::id),
            limits: self.task.settings.limits.over(Limits::default())?,
            run_seed,
            seed: run_seed.named("lap").at(number.into()),
        };
        LiveEpisode::new(policy.clone(), lap.limits, lap.seed, &outcome).decide()?;

        let folder = self.task.folder.as_ref().map(|folder| folder.display().to_string());
        let definition = Some(event::Task { minimize: problem.minimize, folder })
            .filter(|new| Some(new) != state.definition.as_ref());
        let revision = self.new_revisions(&[policy], Author::User, state.policy.as_deref()).await?;
        let blob = Some(self.log.put_blob(&program).await?);
        let root = Node {
            world: lap.world.clone(),
            node: 0,
            parent: None,
            depth: 0,
            round: Some(0),
            outcome,
            blob,
            name: None,
        };
        let events =
            definition.map(Body::Task).into_iter().chain(revision).chain([Body::Lap(lap), Body::Node(root)]);
        self.record(number, events).await
    }

    async fn next_policy(&self, state: &TaskState) -> Result<Candidate> {
        match &self.options.policy {
            Some(given) if self.options.fixed || state.given_policy != Some(given.id()) => Ok(given.clone()),
            _ => self.incumbent(state).await,
        }
    }

    async fn first_program(&self, problem: &Problem) -> Result<String> {
        if self.task.settings.start == Start::Best
            && let Some(Node { blob: Some(blob), .. }) =
                self.log.catalog().best_program(&self.task.name).await?
        {
            return self.log.blob(&blob).await;
        }
        Ok(problem.seed.clone())
    }
}

/// The picks of the episode's next round.
fn numbered(parents: &[u32], episode: &LiveEpisode, lap: &Lap) -> Vec<Pick> {
    let pick = |(node, &parent): (u32, &u32)| Pick {
        world: lap.world.clone(),
        round: episode.rounds() + 1,
        node,
        parent,
        seed: lap.seed.named("attempt").at(node.into()),
    };
    (episode.probes() + 1..).zip(parents).map(pick).collect()
}
