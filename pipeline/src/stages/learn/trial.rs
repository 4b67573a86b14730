//! Tries a revision against its parent. Both get the same fresh seeds, and start where the next lap would.

use std::collections::BTreeMap;
use std::sync::Arc;

use dreamlog_runner::agents::{Request, Step};
use dreamlog_schemas::event::{Arm, Call, Lesson, Model, ModelRole, Node, Trial};
use dreamlog_schemas::{Body, Error, Outcome, Result};

use super::Learner;
use crate::learning::{Revision, compare, is_worse, succeeds};
use crate::stages::blame::Blame;
use crate::stages::calling::{Answered, Caller};
use crate::stages::halt::Halt;
use crate::stages::measure::Bench;
use crate::stages::record::Record;
use crate::stages::{Progress, Recorder};

const ROLE: &str = "trial";

/// What the attempts of one side of a trial share.
struct Side {
    caller: Caller,
    bench: Bench,
    /// All that is the same in their events.
    event: Trial,
    /// All that is the same in their requests. Its seed is the one that theirs descend from.
    request: Request,
    from: Option<f64>,
    min_score: Option<f64>,
}

impl Learner<'_> {
    /// Ends the trial of each revision that has not had its lesson.
    pub(super) async fn finish_trials(&self) -> Result<(), Halt> {
        loop {
            let models = self.driver.models().await?;
            let Some(revision @ Revision { model, .. }) = models.on_trial() else { return Ok(()) };
            let recorder = Recorder { lap: revision.lap, ..self.driver.recorder(self.state) };
            let parent =
                models.deployed().filter(|parent| Some(&parent.model) == model.parent_model.as_ref());
            let untried = |deployed, reason: &str| Lesson {
                model: Some(model.model.clone()),
                deployed,
                reason: reason.into(),
                comparison: None,
            };
            let lesson = match parent.filter(|_| revision.version == self.state.version) {
                None => {
                    for arm in [Arm::New, Arm::Old] {
                        Record::resume(&recorder, &arm.world(&model.model)).await?;
                    }
                    untried(
                        false,
                        "is not deployed: the task or its first revision changed before its trial ended",
                    )
                }
                Some(parent)
                    if self.setup.calls_by_name() && (model.name.is_none() || model.name == parent.name) =>
                {
                    untried(false, "is not deployed: its trainer printed no new `name` to call it by")
                }
                Some(_) if self.driver.task.settings.learn.trials == 0 => match model.role {
                    ModelRole::Learnt => untried(true, "is deployed with no trial"),
                    _ => untried(false, "is distilled, and had no trial"),
                },
                Some(parent) => self.try_against(model, parent, &recorder).await?,
            };
            self.conclude(&recorder, lesson).await?;
        }
    }

    async fn try_against(&self, model: &Model, parent: &Model, recorder: &Recorder) -> Result<Lesson, Halt> {
        let start = self.starting_point(recorder.lap).await?;
        // One side at a time, so that neither slows the other, and only one model is loaded.
        // The parent goes first, and so shows that the agent works.
        let old = self.play(Arm::Old, (model, parent), &start, recorder).await?;
        let new = self.play(Arm::New, (model, model), &start, recorder).await.map_err(|halt| match halt {
            Halt::Failed(error) => Halt::Failed(error.at(format_args!("in the trial of {}", model.model))),
            capped => capped,
        })?;
        let scores = new.iter().zip(&old).map(|(new, old)| (new.outcome.score(), old.outcome.score()));
        let test = compare(&scores.collect::<Vec<_>>());
        let (deployed, verdict) = match model.role {
            ModelRole::Learnt if is_worse(&test) => (false, "is worse, and not deployed"),
            ModelRole::Learnt => (true, "is deployed"),
            _ => (false, "is distilled"),
        };
        let [ours, theirs] = [new, old].map(|side| side.iter().filter(|trial| trial.success).count());
        let reason = format!(
            "{verdict}: {ours} successes in {} against {theirs} for {} (won {}, lost {})",
            test.pairs, parent.model, test.wins, test.losses
        );
        Ok(Lesson { model: Some(model.model.clone()), deployed, reason, comparison: Some(test) })
    }

    /// The root of `lap`, or its best node if laps start from the best.
    async fn starting_point(&self, lap: u32) -> Result<Node> {
        let (driver, catalog) = (self.driver, self.driver.log.catalog());
        let world = format!("SELECT world FROM events WHERE task = $1 AND kind = 'world' AND lap = {lap}");
        let world = catalog.names(&world, &[&driver.task.name]).await?.pop().unwrap_or_default();
        let from_best = driver.task.settings.starts_from_best();
        let of_it = format!("task = $1 AND kind = 'node' AND world = $2 AND (node = 0 OR {from_best})");
        let events = catalog.events(&of_it, &[&driver.task.name, &world]).await?.into_iter();
        let nodes =
            events.filter_map(|event| if let Body::Node(node) = event.body { Some(node) } else { None });
        let rank = |node: &Node| (node.outcome.score(), std::cmp::Reverse(node.node));
        nodes
            .reduce(|best, node| if rank(&node) > rank(&best) { node } else { best })
            .ok_or_else(|| Error::failed(format!("the log lacks the root of lap {lap}")))
    }

    /// The attempts that `maker` makes in the trial of `model`, in order.
    async fn play(
        &self,
        arm: Arm,
        (model, maker): (&Model, &Model),
        start: &Node,
        recorder: &Recorder,
    ) -> Result<Vec<Trial>, Halt> {
        let (driver, world) = (self.driver, arm.world(&model.model));
        let (settings, mut record) = (&driver.task.settings, Record::resume(recorder, &world).await?);
        let (trials, mut done) = (settings.learn.trials, std::mem::take(&mut record.trials));
        let due: Vec<_> = (1..=trials).filter(|node| !done.contains_key(node)).collect();
        if !due.is_empty() {
            let (fitted, minimize) = (self.fit(maker).await?, self.problem.minimize);
            let blob = start.blob.as_ref().ok_or_else(|| Error::failed("the lap's root has no program"))?;
            let root = Step::new(0, start.outcome.clone().oriented(minimize), &start.details, None, "");
            let ledger = driver.ledger(minimize, false).await?;
            let side = Arc::new(Side {
                caller: Caller {
                    blame: if arm == Arm::New { Blame::PromptOrCrash } else { Blame::Prompt },
                    ..driver.caller(recorder.clone(), world.clone(), ROLE, fitted.agent.clone(), ledger)
                },
                bench: driver.bench(self.state, recorder.lap, self.problem.clone()).await?,
                event: Trial {
                    model: model.model.clone(),
                    arm,
                    world,
                    node: 0,
                    seed: model.seed,
                    outcome: Outcome::None,
                    details: Default::default(),
                    success: false,
                    blob: None,
                    seconds: None,
                },
                request: Request {
                    node: 0,
                    seed: model.seed.named(ROLE),
                    parent: driver.log.program(blob).await?,
                    branch: vec![root.into()],
                    known: self.problem.known.clone(),
                    ..Request::default()
                },
                from: start.outcome.score(),
                min_score: driver.min_score(self.state),
            });
            let attempts = due
                .into_iter()
                .map(|node| side.clone().attempt(node, record.calls.remove(&node).unwrap_or_default()));
            let note = |trial: Trial| {
                done.insert(trial.node, trial);
                (driver.progress)(Progress::Trying {
                    model: &maker.model,
                    done: done.len(),
                    total: trials as usize,
                });
                Ok(())
            };
            let played = side.caller.ledger.side_by_side(driver.workers()?, attempts, note).await;
            fitted.agent.close().await;
            played?;
        }
        Ok(BTreeMap::into_values(done).take(trials as usize).collect())
    }
}

impl Side {
    async fn attempt(self: Arc<Self>, node: u32, mut calls: Vec<Call>) -> Result<Trial, Halt> {
        let request = Request { node, seed: self.request.seed.at(node.into()), ..self.request.clone() };
        let Answered { program, call } = self.caller.ask(&request, &mut calls).await?;
        let Call { blob, seconds, fail_class, error, .. } = call;
        let outcome = Outcome::Failed { fail_class: fail_class.unwrap_or_default(), error };
        // With no blob it gets no `measurement` events, which would count towards the task's best.
        let mut scored = Node { world: self.event.world.clone(), node, outcome, ..Node::default() };
        let jobs = match program {
            Some(program) => self.bench.score(&program, &mut scored).await?,
            None => Vec::new(),
        };
        let Node { outcome, details, .. } = scored;
        let success = succeeds(outcome.score(), self.from, self.min_score);
        let trial = Trial {
            node,
            seed: request.seed,
            outcome,
            details,
            success,
            blob,
            seconds,
            ..self.event.clone()
        };
        self.caller.recorder.record(jobs.into_iter().chain([Body::Trial(trial.clone())])).await?;
        Ok(trial)
    }
}
