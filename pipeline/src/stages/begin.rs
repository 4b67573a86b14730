//! Begins a lap: settles the task's version, the root and the policy, and commits them together. A seed or
//! a policy that cannot even start records nothing, and costs nothing.

use dreamlog_queries::{Candidate, LiveEpisode};
use dreamlog_runner::Program;
use dreamlog_schemas::event::{self, Author, Lap, Node, Reason};
use dreamlog_schemas::{Body, Error, Limits, Outcome, Result};
use futures::future::try_join_all;

use super::measure::Bench;
use super::{Driver, Progress, Recorder, TaskState};
use crate::{Best, Problem, Start};

/// How many programs are scored again when the task changes.
const RESCORED: usize = 10;

/// The parts of the task that differ from its logged version. One that is new does not count: until
/// another changes, nothing can have begun to use it.
pub(super) fn changed_parts<'a>(state: &'a TaskState, problem: &Problem) -> Vec<&'a str> {
    let logged = state.definition.iter().flat_map(|task| &task.fingerprint);
    logged
        .filter(|(part, digest)| problem.fingerprint.get(*part) != Some(digest))
        .map(|(part, _)| part.as_str())
        .collect()
}

/// Fails unless the program that a lap starts from has a score.
pub(super) fn expect_a_score(outcome: &Outcome, program: &str) -> Result<()> {
    let Outcome::Failed { fail_class, error } = outcome else { return Ok(()) };
    let problem =
        format!("{program} fails its evaluation ({fail_class}): {}", error.as_deref().unwrap_or_default());
    Err(Error::failed(problem).hint("mend the seed, the evaluator or the settings; no call was made"))
}

impl Driver {
    /// Begins the next lap, or the open one again if the task has changed under it.
    pub(super) async fn begin_lap(&self, state: &TaskState, bench: &Bench) -> Result<()> {
        let (problem, run_seed) = (&bench.problem, self.run_seed(state));
        let (number, changed) = (state.finished_laps + 1, changed_parts(state, problem));
        let version = state.version + u32::from(!changed.is_empty());
        let mut names = (1..)
            .map(|copy| if copy == 1 { format!("lap-{number}") } else { format!("lap-{number}.{copy}") });
        let world = names.find(|name| !state.world_names.contains(name)).unwrap_or_default();

        let logged = state.definition.as_ref().filter(|task| changed.is_empty() && task.blob.is_some());
        let starts_from_best =
            self.task.settings.start.map_or(!problem.agent.is_free(), |start| start == Start::Best);
        let mut start = None;
        if logged.is_none() {
            start = Some(self.root(bench, &world, None).await?);
        }
        let (mut events, mut best) = (Vec::new(), None);
        if !changed.is_empty() {
            (self.progress)(Progress::Changed { version, parts: &changed });
            (events, best) = self.rescore(state, bench).await?;
        } else if starts_from_best {
            best = Best::programs(Best::all(self.log.catalog(), &self.task.name).await?, 1)
                .pop()
                .map(|(_, best)| best);
        }
        // An edited seed may be better than all that came before it.
        let beats_the_seed =
            |best: &Best| start.as_ref().is_none_or(|(seed, _)| Some(best.score) > seed.outcome.score());
        if let Some(best) = best.filter(|best| starts_from_best && beats_the_seed(best)) {
            start = Some(self.root(bench, &world, Some(&best)).await?)
                .filter(|(root, _)| root.outcome.score().is_some())
                .or(start);
        }
        let (root, measurements) = match start {
            Some(start) => start,
            None => self.root(bench, &world, None).await?,
        };

        let policy = self.next_policy(state).await?;
        let lap = Lap {
            world,
            policy: policy.id(),
            given_policy: self.options.policy.as_ref().map(Candidate::id),
            limits: self.task.settings.limits.over(Limits::default())?,
            run_seed,
            seed: run_seed.named("lap").at(number.into()),
        };
        LiveEpisode::new(policy.clone(), lap.limits, lap.seed, &root).decide()?;
        let definition = event::Task {
            minimize: problem.minimize,
            folder: self.task.folder.as_ref().map(|folder| folder.display().to_string()),
            blob: Some(self.log.put_program(&problem.seed).await?),
            fingerprint: logged.map_or(&problem.fingerprint, |task| &task.fingerprint).clone(),
        };
        let definition =
            Some(definition).filter(|new| Some(new) != state.definition.as_ref()).map(Body::Task);
        events.extend(self.new_revisions(&[policy], Author::User, state.policy.as_deref()).await?);
        let events = definition
            .into_iter()
            .chain(events)
            .chain([Body::Lap(lap)])
            .chain(measurements)
            .chain([Body::Node(root)]);
        Recorder { lap: number, version, ..self.recorder(state) }.record(events).await
    }

    /// The program of `best`, or else the seed, as a scored root. Only the seed's failure is an error.
    async fn root(&self, bench: &Bench, world: &str, best: Option<&Best>) -> Result<(Node, Vec<Body>)> {
        let program: Program = match best.and_then(|best| best.blob.as_ref()) {
            Some(blob) => self.log.program(blob).await?,
            None => bench.problem.seed.clone(),
        };
        let (blob, origin) =
            (Some(self.log.put_program(&program).await?), best.map(|best| (best.world.clone(), best.node)));
        let mut root = Node { world: world.into(), round: Some(0), blob, origin, ..Node::default() };
        let measurements = bench.score(&program, &mut root).await?;
        if best.is_none() {
            expect_a_score(&root.outcome, "the seed")?;
        }
        Ok((root, measurements))
    }

    /// Scores the old version's best programs under the new one. Returns the events, and the best now.
    async fn rescore(&self, state: &TaskState, bench: &Bench) -> Result<(Vec<Body>, Option<Best>)> {
        let sql = format!(
            "WITH scored AS (
                SELECT world, node, blob, score FROM bests WHERE task = $1 AND version = {version}
                UNION ALL SELECT world, node, blob, score FROM nodes WHERE task = $1 AND version = {version} AND status = 'ok'
            )
            SELECT *, 0 AS measurements FROM (
                SELECT DISTINCT ON (blob) * FROM scored WHERE blob IS NOT NULL ORDER BY blob, score DESC, length(world), world, node
            ) ORDER BY score DESC, length(world), world, node LIMIT {RESCORED}",
            version = state.version
        );
        let programs = Best::programs(self.log.catalog().records(&sql, &[&self.task.name]).await?, RESCORED);
        let rescored = try_join_all(programs.into_iter().map(|(blob, best)| async move {
            let (events, fresh) = bench
                .again(
                    &self.log.program(&blob).await?,
                    (&best.world, best.node, &blob),
                    Reason::Rescore,
                    None,
                )
                .await?;
            Ok::<_, Error>((events, fresh.map(|score| Best { score, ..best })))
        }));
        let (events, bests): (Vec<_>, Vec<_>) = rescored.await?.into_iter().unzip();
        Ok((
            events.concat(),
            bests
                .into_iter()
                .flatten()
                .reduce(|first, next| if next.score > first.score { next } else { first }),
        ))
    }

    async fn next_policy(&self, state: &TaskState) -> Result<Candidate> {
        match &self.options.policy {
            Some(given) if self.options.fixed || state.given_policy != Some(given.id()) => Ok(given.clone()),
            _ => self.incumbent(state).await,
        }
    }
}
