//! A task's settings. Each field is the key of its name; `docs/settings.md` describes them.

mod agent;
mod caps;
mod dream;
mod executor;
mod explore;
mod given;
mod learn;
mod operators;
mod sandbox;
mod store;

use std::path::PathBuf;

use dreamlog_runner::CommandLine;
use dreamlog_schemas::event::Charter;
use dreamlog_schemas::{Error, LimitOverrides, Limits, Result};
use serde::Deserialize;

pub(crate) use self::agent::{AgentKind, AgentSettings};
pub(crate) use self::caps::Caps;
pub(crate) use self::dream::{DreamSettings, WriterKind};
pub(crate) use self::executor::{ExecutorSettings, LauncherSettings};
pub(crate) use self::explore::ExploreSettings;
pub(crate) use self::given::{Given, Written};
pub(crate) use self::learn::{JudgeSettings, LearnSettings, Rights};
pub(crate) use self::operators::{Duplicates, Operators};
pub(crate) use self::sandbox::{Grants, SandboxSettings};

/// The file that holds a task's settings.
pub const SETTINGS_FILE: &str = "dreamlog.toml";

const WEEK: f64 = 604_800.0;

/// What each lap's root is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// The task's seed program.
    Seed,
    /// The best program of the laps before.
    Best,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ProtocolName {
    #[default]
    Dreamlog,
    OpenEvolve,
    Shinka,
}

/// Every setting.
#[derive(Debug, Clone)]
pub struct Settings {
    /// `task.builtin`: the shipped task that this one builds on.
    pub builtin: Option<String>,
    /// `task.file`: what that task is made from, if it takes a file.
    pub file: Option<PathBuf>,
    /// `task.sizes`: a `NAME=VALUE` for each size of a kernel task that is to be other than it declares.
    pub sizes: Vec<String>,
    /// `task.data`.
    pub data: serde_json::Map<String, serde_json::Value>,
    /// What else it says of itself to a portfolio.
    pub(crate) charter: Charter,
    /// `deploy.workers`, `deploy.budget` and `deploy.max_rounds`.
    pub limits: LimitOverrides,
    pub(crate) executor: Option<ExecutorSettings>,
    /// `deploy.policy`: the policy to start from, as `--policy` names one.
    pub policy: Option<String>,
    /// `deploy.fixed`: whether the policy is never changed.
    pub fixed: bool,
    pub(crate) start: Option<Start>,
    pub(crate) operators: Option<Operators>,
    pub(crate) duplicates: Option<Duplicates>,
    pub(crate) dream: DreamSettings,
    pub(crate) learn: LearnSettings,
    pub(crate) judge: JudgeSettings,
    pub(crate) task: TaskSettings,
    pub(crate) agent: AgentSettings,
    pub(crate) sandbox: SandboxSettings,
    pub(crate) caps: Caps,
}

#[derive(Debug, Clone)]
pub(crate) struct TaskSettings {
    pub description: Option<String>,
    pub seed: Option<PathBuf>,
    pub evaluate: Option<CommandLine>,
    pub protocol: ProtocolName,
    pub cascade: Option<Vec<f64>>,
    pub timeout: Option<f64>,
    pub metric: Option<String>,
    pub minimize: Option<bool>,
    pub repeats: u32,
    pub parallel: Option<u32>,
    pub warm: bool,
    pub ignore: Vec<String>,
    pub rollouts: bool,
}

impl Settings {
    pub(crate) fn take(mut given: Given) -> Result<Self> {
        let executor = ExecutorSettings::take(&mut given)?;
        let task = TaskSettings::take(&mut given)?;
        if given.has("agent.space") {
            // From the seed again, most attempts would be duplicates.
            given.add_default("deploy.start", "best", "agent.space");
        }
        let settings = Self {
            executor,
            builtin: given.take("task.builtin")?,
            file: given.take("task.file")?,
            sizes: given.take_list("task.sizes")?,
            data: explore::take_data(&mut given)?,
            charter: explore::take_charter(&mut given)?,
            limits: LimitOverrides {
                workers: given.take("deploy.workers")?,
                budget: given.take("deploy.budget")?,
                max_rounds: given.take("deploy.max_rounds")?,
            },
            policy: given.take("deploy.policy")?.or(task.rollouts.then(|| "best_of_n".into())),
            fixed: given.take("deploy.fixed")?.unwrap_or(task.rollouts),
            start: given.take("deploy.start")?.or(task.rollouts.then_some(Start::Seed)),
            operators: Operators::take(&mut given)?,
            duplicates: given.take("deploy.duplicates")?,
            dream: DreamSettings::take(&mut given)?,
            task,
            agent: AgentSettings::take(&mut given)?,
            sandbox: SandboxSettings::take(&mut given)?,
            learn: LearnSettings::take(&mut given)?,
            judge: JudgeSettings::take(&mut given)?,
            caps: Caps::take(&mut given)?,
        };
        crate::StoreOptions::take(&mut given)?;
        given.expect_none_left()?;
        settings.limits.over(Limits::default()).map_err(|error| error.at("deploy"))?;
        if settings.dream.writer == Some(WriterKind::Llm) && settings.agent.named() == AgentKind::Builtin {
            return Err(Error::usage("dream.writer is \"llm\", but there is no model to write policies")
                .hint("set agent.model, agent.preset or agent.command"));
        }
        Ok(settings)
    }

    /// The keys that the agent, the trainer and the judge are given.
    pub(crate) fn keys(&self) -> impl Iterator<Item = String> {
        let (agent, trainer, judge) = (&self.agent, &self.learn.rights, &self.judge.rights);
        let variables = [&agent.api_key_env, &trainer.api_key_env, &judge.api_key_env].into_iter().flatten();
        let passed = [&agent.grants, &trainer.grants, &judge.grants].into_iter().flat_map(Grants::keys);
        variables.filter_map(|name| std::env::var(name).ok()).chain(passed)
    }

    /// Unless they say otherwise, laps start where they should for `agent`, which these settings do not name.
    pub fn start_as_suits(&mut self, agent: &dyn dreamlog_runner::Agent) {
        self.start.get_or_insert(if agent.is_free() { Start::Seed } else { Start::Best });
    }

    /// Whether a lap starts from the best program so far, with the agent that these settings name.
    pub(crate) fn starts_from_best(&self) -> bool {
        self.start.map_or(self.agent.kind() != AgentKind::Builtin, |start| start == Start::Best)
    }

    /// Whether there is a model to propose variants of the task, even if the built-in agent makes the attempts.
    pub(crate) fn names_a_model(&self) -> bool {
        self.agent.is_a_model(self.agent.named())
    }

    /// How many policies a dream asks the writer for.
    pub(crate) fn writer_calls(&self) -> u32 {
        let can_write = self.agent.is_a_model(self.agent.kind());
        self.dream.revisions
            * u32::from(self.dream.writer.map_or(can_write, |writer| writer == WriterKind::Llm))
    }
}

impl TaskSettings {
    fn take(given: &mut Given) -> Result<Self> {
        Ok(Self {
            description: given.take("task.description")?,
            seed: given.take("task.seed")?,
            evaluate: given.take("task.evaluate")?,
            protocol: given.take("task.protocol")?.unwrap_or_default(),
            cascade: given.take("task.cascade")?,
            timeout: given.take_in("task.timeout", 0.01..=WEEK)?,
            metric: given.take("task.metric")?,
            minimize: given.take("task.minimize")?,
            repeats: given.take_in("task.repeats", 1..=1_000)?.unwrap_or(1),
            parallel: given.take_in("task.parallel", 1..=1_024)?,
            warm: given.take("task.warm")?.unwrap_or(true),
            ignore: given.take_list("task.ignore")?,
            rollouts: given.take("task.rollouts")?.unwrap_or(false),
        })
    }
}
