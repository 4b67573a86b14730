//! The deploy stage: the current policy runs online, and records one more world.
//!
//! A round's picks, node numbers and seeds are committed before any of its calls. A new lap and a resumed
//! one then take the same path: read the lap's events, and do what they lack.

use std::sync::Arc;

use dreamlog_runner::Program;
use dreamlog_schemas::event::{Lap, Node, Pick, World};
use dreamlog_schemas::{Body, Error, Limits, Outcome, Result};

use super::attempt::Attempter;
use super::begin::expect_a_score;
use super::calling::Caller;
use super::halt::{Cap, Halt};
use super::novelty::Novelty;
use super::record::Record;
use super::{Driver, Ending, Progress, Rounds, Stage, TaskState};
use crate::settings::Duplicates;
use crate::{Best, Source};

/// How many programs of earlier laps an agent is shown.
const EARLIER_PROGRAMS: usize = 3;

/// This many unusable replies in a row stop the run; three times as many once there has been a usable one.
const UNUSABLE_RUN: usize = 10;

fn attempts_left(lap: &Lap, record: &Record) -> u64 {
    u64::from(lap.limits.budget) + 1 - record.nodes.len() as u64
}

impl Driver {
    /// Finishes the open lap's world, or else begins a lap and records its world.
    pub async fn deploy(&self, source: &mut dyn Source) -> Result<Ending> {
        source.problem(self.log.store().folder())?;
        self.claim_for(Stage::Deploy).await?;
        let state = self.state().await?;
        if self.key_is_deployed(&state).await? {
            return self.explain_idleness(&state).await.map(|()| Ending::NothingToDo);
        }
        self.appoint(&state).await?;
        Ending::of(self.deploy_quoting(source, Some(0)).await)
    }

    /// Before any paid call, says what the laps up to `quote` may cost.
    pub(super) async fn deploy_quoting(
        &self,
        source: &mut dyn Source,
        quote: Option<u32>,
    ) -> Result<Ending, Halt> {
        let mut state = self.state().await?;
        if state.lap_is_open() && !state.deploying {
            return Ok(Ending::NothingToDo);
        }
        let (settings, mut problem) = (&self.task.settings, source.problem(self.log.store().folder())?);
        let bench = self.bench(&state, state.finished_laps + 1, problem.clone()).await?;
        let mut record = self.open_record(&state).await?;
        let changed = self.changed_parts(&state, &bench).await?;
        let fitted = self.fitted(source, &problem, &state).await?;
        let model = fitted.as_ref().map(|fitted| fitted.model.clone());
        fitted.iter().for_each(|fitted| problem.agent = fitted.agent.clone());
        let ledger = self.ledger(problem.minimize, !changed.is_empty()).await?;
        let open = state.latest_lap.as_ref().filter(|_| state.deploying && changed.is_empty());
        let obstacle = open.and_then(|lap| self.obstacle(lap, &record, model.as_ref()));
        let resumed = open.is_some() && obstacle.is_none();
        if resumed && !problem.agent.is_free() && !settings.task.rollouts && !bench.is_proven() {
            expect_a_score(&bench.once(&problem.seed).await?.outcome, "the seed")?;
        } else if !resumed {
            ledger.halted().map_or(Ok(()), Err)?;
            self.begin_lap(&state, &bench, &changed, record.unevaluated(), model.clone()).await?;
            if let Some((lap, reason)) = open.zip(obstacle) {
                (self.progress)(Progress::Abandoned { lap: state.lap, world: &lap.world, reason });
            }
            state = self.state().await?;
            record = self.open_record(&state).await?;
        }
        let lap = state.latest_lap.as_ref().ok_or_else(|| Error::failed("the open lap is not in the log"))?;
        if let Some(laps) = quote.filter(|_| !problem.agent.is_free()) {
            let attempts = self.most_calls(&state, lap, &record, laps)?;
            let (calls, usd) = ledger.left();
            (self.progress)(Progress::Quoted { attempts, calls, usd });
        }
        (self.progress)(Progress::Deploying {
            lap: state.lap,
            policy: &lap.policy,
            budget: lap.limits.budget,
            resumed,
        });
        let caller = Caller {
            reached: (state.lap > 1 && quote.is_none()).into(),
            answered: record.nodes.values().any(|node| node.node > 0 && node.blob.is_some()).into(),
            ..self.caller(self.recorder(&state), lap.world.clone(), "agent", problem.agent.clone(), ledger)
        };
        let earlier = if problem.agent.is_free() || settings.task.rollouts {
            [].into()
        } else {
            self.earlier_programs(&state, &record).await?
        };
        let usual = if lap.thinking.is_some() && !settings.task.rollouts {
            Duplicates::Drop
        } else {
            Duplicates::Evaluate
        };
        let novelty = match settings.duplicates.unwrap_or(usual) {
            Duplicates::Drop => {
                Some(Novelty::load(self.log.catalog(), &self.task.name, state.version, &lap.world).await?)
            }
            Duplicates::Evaluate => None,
        };
        let attempter = Attempter {
            caller,
            problem,
            model,
            bench,
            earlier,
            thinks: lap.thinking.is_some(),
            novelty,
            steps: Default::default(),
        };
        if !resumed {
            attempter.check_target(record.node(0)?).await?;
        }
        let ending = Deployment {
            attempter: Arc::new(attempter),
            lap,
            state: &state,
            record,
            unusable: 0,
            any_usable: false,
        }
        .run(self)
        .await;
        if let Some(fitted) = fitted {
            fitted.agent.close().await;
        }
        ending
    }

    /// Why the open `lap` cannot go on. It has to keep its limits and its model, or it could not be replayed.
    fn obstacle(&self, lap: &Lap, record: &Record, model: Option<&String>) -> Option<&'static str> {
        if self.task.settings.limits.budget.is_some_and(|budget| attempts_left(lap, record) > budget.into()) {
            return Some("deploy.budget is less than it has left to make");
        }
        if self.task.settings.caps.usd_per_lap.is_some() && !lap.capped {
            return Some("it began without limits.usd_per_lap");
        }
        (lap.model.as_ref() != model).then_some("learning was turned on or off")
    }

    /// The most calls from here, in the open `lap`, to the end of lap `laps`. With 0, those of this stage alone.
    fn most_calls(&self, state: &TaskState, lap: &Lap, record: &Record, laps: u32) -> Result<u64> {
        let (settings, unfinished) = (&self.task.settings, (laps + 1).saturating_sub(state.lap));
        let later = u64::from(laps.saturating_sub(state.lap))
            * u64::from(settings.limits.over(Limits::default())?.budget);
        let dreams = if self.options.fixed { 0 } else { unfinished };
        let learning = if laps > 0 {
            settings.learning_calls(unfinished, later + u64::from(lap.limits.budget))
        } else {
            0
        };
        Ok(attempts_left(lap, record)
            + later
            + u64::from(dreams) * u64::from(settings.writer_calls())
            + learning)
    }

    /// What the log holds of the open lap's world.
    async fn open_record(&self, state: &TaskState) -> Result<Record> {
        match state.latest_lap.as_ref().filter(|_| state.deploying) {
            Some(lap) => Record::resume(&self.recorder(state), &lap.world).await,
            None => Ok(Record::default()),
        }
    }

    /// The root is left out, since it is the first attempts' own program.
    async fn earlier_programs(&self, state: &TaskState, record: &Record) -> Result<Arc<[(f64, Program)]>> {
        let (root, bests) = (record.node(0)?, Best::all(self.log.catalog(), &self.task.name).await?);
        let earlier = bests.into_iter().filter(|best| best.world != root.world && best.blob != root.blob);
        let mut programs = Vec::new();
        for (blob, best) in Best::programs(earlier, EARLIER_PROGRAMS) {
            programs.push((state.shown(best.score), self.log.program(&blob).await?));
        }
        Ok(programs.into())
    }
}

/// One process's part in recording a world.
struct Deployment<'a> {
    attempter: Arc<Attempter>,
    lap: &'a Lap,
    state: &'a TaskState,
    record: Record,
    /// The unusable replies since the last usable one.
    unusable: usize,
    any_usable: bool,
}

impl Deployment<'_> {
    async fn run(mut self, driver: &Driver) -> Result<Ending, Halt> {
        let (lap, attempter) = (self.lap, self.attempter.clone());
        let mut episode = Rounds::begin(driver.revision(&lap.policy).await?, lap, self.record.node(0)?);
        let decided = loop {
            let picks = match self.record.rounds.remove(&(episode.ended() + 1)) {
                Some(picks) => picks,
                None => {
                    let mut decided;
                    (decided, episode) =
                        driver.options.interrupt.compute(move || (episode.decide(), episode)).await?;
                    if let (Ok(picks), Some(cap)) = (&mut decided, driver.task.settings.caps.usd_per_lap) {
                        *picks = attempter.affordable(std::mem::take(picks), cap, &mut self.record).await?;
                    }
                    match (decided, attempter.caller.ledger.halted()) {
                        (Ok(picks), None) if !picks.is_empty() => {
                            attempter.caller.recorder.record(picks.iter().cloned().map(Body::Pick)).await?;
                            picks
                        }
                        (Ok(picks), Some(halt)) if !picks.is_empty() => return self.pause(halt).await,
                        (decided, _) => break decided,
                    }
                }
            };
            if let Err(halt) = self.play_round(&picks).await {
                return self.pause(halt).await;
            }
            episode
                .reveal(&picks.iter().map(|pick| self.record.node(pick.node)).collect::<Result<Vec<_>>>()?);
        };

        // A policy that fails would fail again on every resume, so its world ends where it stands.
        let (measurements, best) = attempter.confirm(&self.record).await?;
        let world = World { world: lap.world.clone(), seed: lap.seed, digest: None };
        attempter.caller.recorder.record(measurements.into_iter().chain([Body::World(world)])).await?;
        let failed = self.record.nodes.values().filter(|node| node.outcome.fail_class().is_some()).count();
        let best = best.map(|best| self.state.shown(best));
        (attempter.caller.progress)(Progress::Deployed {
            lap: self.state.lap,
            probes: episode.probes(),
            failed,
            rounds: episode.ended(),
            best,
        });
        Ok(decided.map(|_| Ending::Done)?)
    }

    /// Leaves the lap open. At a cap this may be the last word, so the best is measured again.
    async fn pause(&self, halt: Halt) -> Result<Ending, Halt> {
        if matches!(halt, Halt::Capped(_)) && self.record.unconfirmed {
            self.attempter.caller.recorder.record(self.attempter.confirm(&self.record).await?.0).await?;
        }
        if let Halt::Capped(Cap::Calls { .. } | Cap::Usd { .. }) = halt {
            let (probes, budget) = (self.record.nodes.len() as u32 - 1, self.lap.limits.budget);
            (self.attempter.caller.progress)(Progress::Paused { lap: self.state.lap, probes, budget });
        }
        Err(halt)
    }

    /// Makes the attempts of one round that have no outcome, all at once.
    async fn play_round(&mut self, picks: &[Pick]) -> Result<(), Halt> {
        let (attempter, record) = (&self.attempter, &mut self.record);
        let due: Vec<_> = picks.iter().filter(|pick| !record.nodes.contains_key(&pick.node)).collect();
        let briefs = due.iter().map(|pick| attempter.brief(pick, record)).collect::<Result<Vec<_>>>()?;
        let attempts = briefs.into_iter().map(|brief| attempter.clone().attempt(brief));
        let note = |node| {
            record.add(Body::Node(node));
            let (probes, best) =
                (record.nodes.len() as u32 - 1, record.best.map(|best| self.state.shown(best)));
            (attempter.caller.progress)(Progress::Attempted { probes, best });
            Ok(())
        };
        attempter.caller.ledger.side_by_side(self.lap.limits.workers, attempts, note).await?;
        Ok(self.expect_usable_replies(&due)?)
    }

    fn expect_usable_replies(&mut self, made: &[&Pick]) -> Result<()> {
        let mut last_error = None;
        for pick in made {
            match self.record.node(pick.node)? {
                Node { blob: None, outcome: Outcome::Failed { error, .. }, .. } => {
                    (self.unusable, last_error) = (self.unusable + 1, error.as_ref())
                }
                _ => (self.unusable, self.any_usable) = (0, true),
            }
        }
        match last_error.filter(|_| self.unusable >= if self.any_usable { 3 * UNUSABLE_RUN } else { UNUSABLE_RUN }) {
            Some(error) => Err(Error::failed(format!("the last {} replies gave no program. The latest: {error}", self.unusable))
                .hint(r#"try agent.edits = "whole", more agent.max_tokens or another model; the same command then resumes"#)),
            None => Ok(()),
        }
    }
}
