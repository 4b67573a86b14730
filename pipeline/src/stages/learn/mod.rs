//! The learn stage: the agent's model is trained on its own attempts, tried against its parent, and deployed unless
//! it is worse. Each step first looks at what the log holds, so a resumed stage takes the same path as a new one.

mod judging;
mod training;
mod trial;

use std::sync::Arc;

use dreamlog_runner::Agent;
use dreamlog_runner::sandbox::Scratch;
use dreamlog_schemas::event::{Filter, Lap, Lesson, Model, ModelRole};
use dreamlog_schemas::{Body, Error, Result};

use super::halt::Halt;
use super::{Driver, Ending, Progress, Recorder, TaskState};
use crate::learning::{DEFAULT_QUERY, Selection};
use crate::setup::Fitting;
use crate::{Models, Problem, Setup, Source};

/// What the steps of one learn stage share.
struct Learner<'a> {
    driver: &'a Driver,
    setup: &'a Setup,
    problem: &'a Problem,
    state: &'a TaskState,
}

/// The agent with one revision, whose files last as long as this does.
pub(super) struct Fitted {
    pub model: String,
    pub agent: Arc<dyn Agent>,
    _files: Arc<Scratch>,
}

fn setup_of(source: &dyn Source) -> Result<&Setup> {
    source.setup().ok_or_else(|| {
        Error::usage("only `run`, `deploy` and `learn` can work on a task that learns")
            .hint("take [learn] out of its settings for this")
    })
}

impl Driver {
    /// Learns from the latest lap, unless that was done. Then distils, if gains have levelled off or it is told to.
    pub async fn learn(&self, source: &mut dyn Source, distil: bool) -> Result<Ending> {
        let missing = match self.task.learns() {
            false => "learn.command",
            true if distil && self.task.settings.learn.distil.is_none() => "learn.distil",
            true => return Ending::of(self.learn_what_is_due(source, distil).await),
        };
        Err(Error::usage(format!("task `{}` does not set {missing}", self.task.name))
            .hint("see docs/learning.md"))
    }

    /// The same for a run, which has nothing to learn until a lap's world is complete.
    pub(super) async fn learn_if_due(
        &self,
        source: &mut dyn Source,
        state: &TaskState,
        is_last: bool,
    ) -> Result<(), Halt> {
        if self.task.learns() && !state.deploying && state.lap > 0 {
            self.learn_what_is_due(source, is_last).await?;
        }
        Ok(())
    }

    async fn learn_what_is_due(&self, source: &mut dyn Source, is_last: bool) -> Result<Ending, Halt> {
        let (mut state, models) = (self.state().await?, self.models().await?);
        state.expect_a_whole_world()?;
        let is_due =
            self.needs_a_start(&models) || models.on_trial().is_some() || state.learnt_lap < state.lap;
        if !is_due && !self.should_distil(&models, &state, is_last) {
            return Ok(Ending::NothingToDo);
        }
        let problem = source.problem(self.log.store().folder())?;
        // A trial would score its attempts otherwise than the lap did.
        if let parts @ [_, ..] = &self.edits(&state, &problem.fingerprint).await?.0[..] {
            (self.progress)(Progress::Postponed { parts });
            return Ok(Ending::NothingToDo);
        }
        let setup = setup_of(source)?;
        self.expect_to_learn(setup, &state).await?;
        if self.claim(&state).await? {
            state = self.state().await?;
        }
        Learner { driver: self, setup, problem: &problem, state: &state }.run(is_last).await
    }

    /// Finds what would stop the learn stage of `source`, before a lap is paid for.
    pub(super) async fn check_learning(&self, source: &mut dyn Source, state: &TaskState) -> Result<()> {
        if self.task.learns() { self.expect_to_learn(setup_of(source)?, state).await } else { Ok(()) }
    }

    async fn expect_to_learn(&self, setup: &Setup, state: &TaskState) -> Result<()> {
        let (learn, store) = (&self.task.settings.learn, self.log.store().folder());
        let settings = &self.task.settings;
        if settings.task.rollouts
            && self.task.minimizes() == Some(true)
            && settings.filter() == Filter::Score
            && learn.min_score.is_none()
        {
            return Err(Error::usage("nothing says which rollouts of a task that minimises are successes")
                .hint("set learn.min_score to the highest score that counts as one"));
        }
        for command in learn.command.iter().chain(&learn.distil) {
            setup.trainer(command, None, store)?;
        }
        setup.judge(store)?;
        self.selection(&self.query(setup)?, state).rows(self.log.catalog()).await.map(drop)
    }

    /// The agent of the lap that is being deployed, or else of the next, if the task learns. It makes the first revision.
    pub(super) async fn fitted(
        &self,
        source: &mut dyn Source,
        problem: &Problem,
        state: &TaskState,
    ) -> Result<Option<Fitted>, Halt> {
        if !self.task.learns() {
            return Ok(None);
        }
        let learner = Learner { driver: self, setup: setup_of(source)?, problem, state };
        let model = match &state.latest_lap {
            Some(Lap { model: Some(open), .. }) if state.deploying => {
                self.models().await?.named(open)?.clone()
            }
            _ => learner.deployed().await?,
        };
        Ok(Some(learner.fit(&model).await?))
    }

    async fn models(&self) -> Result<Models> {
        Models::load(self.log.catalog(), &self.task.name).await
    }

    /// The settings that give the first revision, with their values.
    fn origin(&self) -> Option<String> {
        let (learn, agent) = (&self.task.settings.learn, &self.task.settings.agent);
        let folder = learn.model.as_ref().map(|folder| format!("learn.model = {}", folder.display()));
        let command =
            || learn.start.as_ref().map(|command| format!("learn.start = {}", command.words().join(" ")));
        let name = agent.model.as_ref().map(|name| format!("agent.model = {name}"));
        folder.or_else(command).into_iter().chain(name).reduce(|first, name| format!("{first}, {name}"))
    }

    /// Whether there is no revision, or the settings name another start than the one that they descend from.
    fn needs_a_start(&self, models: &Models) -> bool {
        let is_another = |logged| self.origin().is_some_and(|origin| Some(&origin) != logged);
        models.line().first().is_none_or(|first| is_another(first.model.source.as_ref()))
    }

    /// The recent trials' mean gain, if that is too little to go on.
    fn levelled_off(&self, models: &Models, state: &TaskState) -> Option<f64> {
        let learn = &self.task.settings.learn;
        models.recent_gain(learn.patience as usize, state.version).filter(|gain| *gain <= learn.min_gain)
    }

    fn should_distil(&self, models: &Models, state: &TaskState, is_last: bool) -> bool {
        let is_time = is_last || self.levelled_off(models, state).is_some();
        self.task.settings.learn.distil.is_some() && state.lap > 0 && is_time && !models.is_distilled()
    }

    fn query(&self, setup: &Setup) -> Result<String> {
        self.task.settings.learn.query.as_ref().map_or(Ok(DEFAULT_QUERY.into()), |query| setup.text_of(query))
    }

    fn selection<'a>(&'a self, query: &'a str, state: &TaskState) -> Selection<'a> {
        let (task, filter, min_score) = (&self.task.name, self.task.settings.filter(), self.min_score(state));
        Selection { task, version: state.version, lap: state.lap, query, filter, min_score }
    }

    /// `learn.min_score`, as scores are stored.
    fn min_score(&self, state: &TaskState) -> Option<f64> {
        self.task.settings.learn.min_score.map(|score| state.shown(score))
    }
}

impl Learner<'_> {
    async fn run(&self, is_last: bool) -> Result<Ending, Halt> {
        let (driver, state, learn) = (self.driver, self.state, &self.driver.task.settings.learn);
        self.deployed().await?;
        self.finish_trials().await?;
        // A trial that has just ended may have been this lap's.
        if driver.state().await?.learnt_lap < state.lap {
            let idle = match (driver.levelled_off(&driver.models().await?, state), &learn.command) {
                (Some(gain), _) => Some(format!(
                    "gains have levelled off: the last {} trials gained {:.1}% each",
                    learn.patience,
                    100.0 * gain
                )),
                (_, Some(command)) => self.teach(ModelRole::Learnt, command).await?,
                (_, None) => self.judge().await.map(|_| Some("learn.command is not set".into()))?,
            };
            if let Some(reason) = idle {
                let lesson = Lesson { model: None, deployed: false, reason, comparison: None };
                self.conclude(&driver.recorder(state), lesson).await?;
            }
        }
        if let Some(command) = &learn.distil
            && driver.should_distil(&driver.models().await?, state, is_last)
            && let Some(reason) = self.teach(ModelRole::Distilled, command).await?
        {
            (driver.progress)(Progress::Learnt {
                lap: state.lap,
                model: None,
                reason: &format!("nothing to distil: {reason}"),
            });
        }
        Ok(Ending::Done)
    }

    async fn conclude(&self, recorder: &Recorder, lesson: Lesson) -> Result<()> {
        recorder.record([Body::Lesson(lesson.clone())]).await?;
        let (model, reason) = (lesson.model.as_deref(), &lesson.reason);
        (self.driver.progress)(Progress::Learnt { lap: recorder.lap, model, reason });
        Ok(())
    }

    async fn files(&self, model: &Model) -> Result<Arc<Scratch>> {
        self.driver.options.interrupt.guard(self.setup.models.get(&self.driver.log, &model.blob)).await?
    }

    async fn fit(&self, model: &Model) -> Result<Fitted> {
        let files = self.files(model).await?;
        let fitting = Fitting { folder: &files.path(), name: model.name.as_deref() };
        let agent = self.setup.agent_with(fitting, self.problem, self.driver.log.store().folder())?;
        Ok(Fitted { model: model.model.clone(), agent, _files: files })
    }
}
