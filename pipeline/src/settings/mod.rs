//! A task's settings. Each field is the key of its name; `docs/settings.md` describes them.

mod dream;
mod executor;
mod explore;
mod given;
mod learn;
mod operators;
mod store;

use std::path::PathBuf;

use dreamlog_runner::CommandLine;
use dreamlog_runner::agents::{Api, Edits, Model, Preset, Price};
use dreamlog_schemas::event::Charter;
use dreamlog_schemas::{Error, LimitOverrides, Limits, Result};
use serde::Deserialize;

pub(crate) use self::dream::{DreamSettings, WriterKind};
pub(crate) use self::executor::{ExecutorSettings, LauncherSettings};
pub(crate) use self::explore::ExploreSettings;
pub(crate) use self::given::{Given, Written};
pub(crate) use self::learn::{JudgeSettings, LearnSettings, Rights};
pub(crate) use self::operators::{Duplicates, Operators};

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

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum AgentKind {
    Builtin,
    Llm,
    Command,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SandboxKind {
    System,
    None,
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

#[derive(Debug, Clone)]
pub(crate) struct AgentSettings {
    pub kind: Option<AgentKind>,
    pub model: Option<String>,
    pub models: Vec<Model>,
    pub base_url: Option<String>,
    pub api: Option<Api>,
    pub api_key_env: Option<String>,
    pub max_tokens: u32,
    pub temperature: Option<f64>,
    pub timeout: Option<f64>,
    pub patience: f64,
    pub edits: Edits,
    pub prompt: Option<PathBuf>,
    pub space: Option<PathBuf>,
    pub prompt_bytes: u32,
    pub price: Option<Price>,
    pub command: Option<CommandLine>,
    pub preset: Option<Preset>,
    pub allow_commands: bool,
    pub max_usd: Option<f64>,
    pub parallel: Option<u32>,
    pub gpu: bool,
    pub grants: Grants,
}

/// What a sandbox allows beyond its defaults.
#[derive(Debug, Clone)]
pub(crate) struct Grants {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// `NAME` passes a variable on, and `NAME=VALUE` sets one.
    pub env: Vec<String>,
    /// What a job hides on its driver's word.
    pub private: Vec<PathBuf>,
}

#[derive(Debug, Clone)]
pub(crate) struct SandboxSettings {
    pub confined: bool,
    pub network: bool,
    pub gpu: Option<bool>,
    pub memory_mb: Option<u32>,
    pub processes: u32,
    pub output_mb: u32,
    pub file_mb: u32,
    pub grants: Grants,
}

/// The section `limits`: when a task's runs stop, counted over all of them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Caps {
    pub usd: Option<f64>,
    pub calls: Option<u32>,
    pub target: Option<f64>,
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
            caps: Caps {
                usd: given.take_in("limits.usd", 0.0..=1e9)?,
                calls: given.take("limits.calls")?,
                target: given.take("limits.target")?,
            },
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

impl AgentSettings {
    /// The kind that makes the attempts.
    pub fn kind(&self) -> AgentKind {
        self.kind.unwrap_or_else(|| self.named())
    }

    /// The model or the command that is named, even if the built-in agent makes the attempts.
    pub fn named(&self) -> AgentKind {
        match self.kind {
            Some(kind) if kind != AgentKind::Builtin => kind,
            _ if self.command.is_some() || self.preset.is_some() => AgentKind::Command,
            _ if self.model.is_some() || !self.models.is_empty() => AgentKind::Llm,
            _ => AgentKind::Builtin,
        }
    }

    /// A command that is no known coding CLI may be any script, so it is not asked for more than attempts.
    fn is_a_model(&self, kind: AgentKind) -> bool {
        kind == AgentKind::Llm || (kind == AgentKind::Command && self.known_preset().is_some())
    }

    pub fn known_preset(&self) -> Option<Preset> {
        self.preset.or_else(|| Preset::named(&self.command.as_ref()?.words().join(" ")))
    }

    fn take(given: &mut Given) -> Result<Self> {
        Ok(Self {
            kind: given.take("agent.kind")?,
            model: given.take("agent.model")?,
            models: given.take_list("agent.models")?,
            base_url: given.take("agent.base_url")?,
            api: given.take("agent.api")?,
            api_key_env: given.take("agent.api_key_env")?,
            max_tokens: given.take_in("agent.max_tokens", 1..=10_000_000)?.unwrap_or(8_192),
            temperature: given.take_in("agent.temperature", 0.0..=100.0)?,
            timeout: given.take_in("agent.timeout", 0.01..=WEEK)?,
            patience: given.take_in("agent.patience", 0.0..=WEEK)?.unwrap_or(1_800.0),
            edits: given.take("agent.edits")?.unwrap_or(Edits::Diff),
            prompt: given.take("agent.prompt")?,
            space: given.take("agent.space")?,
            prompt_bytes: given.take_in("agent.prompt_bytes", 1..=100_000_000)?.unwrap_or(100_000),
            price: price(given, ["agent.price.input", "agent.price.cached_input", "agent.price.output"])?,
            command: given.take("agent.command")?,
            preset: given.take("agent.preset")?,
            allow_commands: given.take("agent.allow_commands")?.unwrap_or(false),
            max_usd: given.take_in("agent.max_usd", 0.0..=1e9)?,
            parallel: given.take_in("agent.parallel", 1..=1_024)?,
            gpu: given.take("agent.gpu")?.unwrap_or(false),
            grants: Grants::take(given, ["agent.read", "agent.write", "agent.env"])?,
        })
    }
}

fn price(given: &mut Given, keys: [&'static str; 3]) -> Result<Option<Price>> {
    let [input, cached, output] = keys.map(|key| given.take_in(key, 0.0..=1e9));
    match [input?, cached?, output?] {
        [None, None, None] => Ok(None),
        [Some(input), cached, Some(output)] => {
            Ok(Some(Price { input, cached_input: cached.unwrap_or(input), output }))
        }
        _ => {
            let key = keys[0].trim_end_matches(".input");
            Err(Error::usage(format!("{key} needs both `input` and `output`"))
                .hint(PRICE_EXAMPLE.replace("agent.price", key)))
        }
    }
}

pub(crate) const PRICE_EXAMPLE: &str =
    "give US dollars for a million tokens: agent.price = { input = 3, cached_input = 0.3, output = 15 }";

impl SandboxSettings {
    fn take(given: &mut Given) -> Result<Self> {
        Ok(Self {
            confined: given.take("sandbox.kind")? != Some(SandboxKind::None),
            network: given.take("sandbox.network")?.unwrap_or(false),
            gpu: given.take("sandbox.gpu")?,
            memory_mb: given.take_in("sandbox.memory_mb", 1..=u32::MAX)?,
            processes: given.take_in("sandbox.processes", 1..=1_000_000)?.unwrap_or(512),
            output_mb: given.take_in("sandbox.output_mb", 1..=1_024)?.unwrap_or(1),
            file_mb: given.take_in("sandbox.file_mb", 1..=u32::MAX)?.unwrap_or(4_096),
            grants: Grants::take(given, ["sandbox.read", "sandbox.write", "sandbox.env"])?,
        })
    }
}

impl Grants {
    /// Those of `env` that have a value.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.env.iter().filter_map(|entry| match entry.split_once('=') {
            Some((name, value)) => Some((name.into(), value.into())),
            None => Some((entry.clone(), std::env::var(entry).ok()?)),
        })
    }

    fn take(given: &mut Given, [read, write, env]: [&'static str; 3]) -> Result<Self> {
        Ok(Self {
            read: given.take_list(read)?,
            write: given.take_list(write)?,
            env: given.take_list(env)?,
            private: Vec::new(),
        })
    }
}
