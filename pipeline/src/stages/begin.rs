//! Begins a lap: settles the task's version, the root and the policy, and commits them together. A seed or
//! a policy that cannot even start records nothing, and costs nothing.

use dreamlog_queries::Candidate;
use dreamlog_runner::Program;
use dreamlog_schemas::event::{self, Author, Lap, Node, Standing};
use dreamlog_schemas::{Body, Error, Limits, Outcome, Result};

use super::measure::Bench;
use super::{Driver, Progress, Recorder, Rounds, TaskState, standing};
use crate::{Best, Start};

/// Fails unless the program that a lap starts from has a score.
pub(crate) fn expect_a_score(outcome: &Outcome, program: &str) -> Result<()> {
    let Outcome::Failed { fail_class, error } = outcome else { return Ok(()) };
    let problem =
        format!("{program} fails its evaluation ({fail_class}): {}", error.as_deref().unwrap_or_default());
    Err(Error::failed(problem).hint("mend the seed, the evaluator or the settings; no call was made"))
}

impl Driver {
    /// Begins the next lap, or the open one again, whose `unevaluated` programs are then scored. `changed`
    /// parts of the task make a new version.
    pub(super) async fn begin_lap(
        &self,
        state: &TaskState,
        bench: &Bench,
        changed: &[&str],
        mut unevaluated: Vec<Best>,
        model: Option<String>,
    ) -> Result<()> {
        let (problem, run_seed, number) = (&bench.problem, self.run_seed(state), state.finished_laps + 1);
        let version = state.version + u32::from(!changed.is_empty());
        let mut names = (1..)
            .map(|copy| if copy == 1 { format!("lap-{number}") } else { format!("lap-{number}.{copy}") });
        let world = names.find(|name| !state.world_names.contains(name)).unwrap_or_default();

        let seed_is_proven =
            changed.is_empty() && state.definition.as_ref().is_some_and(|task| task.blob.is_some());
        let starts_from_best =
            self.task.settings.start.map_or(!problem.agent.is_free(), |start| start == Start::Best);
        let mut start = None;
        if !seed_is_proven {
            start = Some(self.root(bench, &world, None).await?);
        }
        let (mut best, mut events) = (None, Vec::new());
        if changed.is_empty() && starts_from_best {
            (events, best) = self.proven_best(state, bench).await?;
        } else if !changed.is_empty() {
            (self.progress)(Progress::Changed { version, parts: changed });
            unevaluated.extend(self.worth_rescoring(state).await?);
        }
        let (measured, rescored) = self.rescore(unevaluated, bench).await?;
        events.extend(measured);
        let best = best.into_iter().chain(rescored).reduce(Best::better);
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
            model,
            key: match &state.latest_lap {
                Some(open) if state.lap_is_open() => open.key.clone(),
                _ => self.options.key.clone(),
            },
            limits: self.task.settings.limits.over(Limits::default())?,
            capped: self.task.settings.caps.usd_per_lap.is_some(),
            run_seed,
            seed: run_seed.named("lap").at(number.into()),
            standing: match changed {
                [] => standing::next(self.log.catalog(), &self.task.name, state).await?,
                _ => Standing::default(),
            },
            thinking: self.thinking((state, version), problem, &policy, &root).await?,
        };
        self.expect_a_first_round(&policy, &lap, &root).await?;
        let definition = event::Task {
            minimize: problem.minimize,
            folder: self.task.folder.as_ref().map(|folder| folder.display().to_string()),
            blob: Some(self.log.put_program(&problem.seed).await?),
            fingerprint: problem.fingerprint.parts.clone(),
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

    pub(super) async fn expect_a_first_round(
        &self,
        policy: &Candidate,
        lap: &Lap,
        root: &Node,
    ) -> Result<()> {
        let mut episode = Rounds::begin(policy.clone(), lap, root);
        match self.options.interrupt.compute(move || episode.decide()).await??[..] {
            [] => Err(Error::failed(
                "the policy picks nothing in its first round, so the lap would be empty",
            )
            .hint(
                "have it return the root, which is all that `frontier` holds then, or name another --policy",
            )),
            _ => Ok(()),
        }
    }

    /// The program of `best`, or else the seed, as a scored root. Only the seed's failure is an error. The seed of
    /// rollouts is a placeholder, and is not scored.
    async fn root(&self, bench: &Bench, world: &str, best: Option<&Best>) -> Result<(Node, Vec<Body>)> {
        let program: Program = match best.and_then(|best| best.blob.as_ref()) {
            Some(blob) => self.log.program(blob).await?,
            None => bench.problem.seed.clone(),
        };
        let (blob, origin) =
            (Some(self.log.put_program(&program).await?), best.map(|best| (best.world.clone(), best.node)));
        let mut root = Node { world: world.into(), round: Some(0), blob, origin, ..Node::default() };
        if best.is_none() && self.task.settings.task.rollouts {
            return Ok((root, Vec::new()));
        }
        let measurements = bench.score(&program, &mut root).await?;
        if best.is_none() {
            expect_a_score(&root.outcome, "the seed").map_err(|error| match self.task.learns() {
                true => error.hint("mend the seed or the evaluator, or set task.rollouts = true if the seed is a placeholder"),
                false => error,
            })?;
        }
        Ok((root, measurements))
    }

    async fn next_policy(&self, state: &TaskState) -> Result<Candidate> {
        match (self.new_policy(state).await?, &state.appointed) {
            (Some(given), _) => Ok(given.clone()),
            (_, Some(appointed)) => self.revision(appointed).await,
            _ => self.incumbent(state).await,
        }
    }
}
