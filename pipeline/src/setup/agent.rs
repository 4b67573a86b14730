//! A task's agent, from its settings and the environment.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use dreamlog_runner::agents::{
    CliAgent, CliConfig, Edits, Endpoint, LlmAgent, LlmConfig, Model, Preset, PromptConfig, Prompter, Space,
};
use dreamlog_runner::sandbox::{Profile, Sandbox, TaskFiles, Toolchain};
use dreamlog_runner::{Agent, CommandLine, Program, Section};
use dreamlog_schemas::{Error, Limits, Result};
use tokio::sync::Semaphore;

use super::{Fitting, Setup, Shipped};
use crate::settings::{AgentKind, AgentSettings, price_example};
use crate::{Task, read_text};

const WRITER_TEMPLATE: &str = include_str!("../../templates/writer.jinja");
const VARIANTS_TEMPLATE: &str = include_str!("../../templates/variants.jinja");

/// A rollout improves on nothing, so its command is told no history.
const ROLLOUT_TEMPLATE: &str = "{{ description }}";

/// Room for the rules, a policy and how it did, however short the attempts' prompts are kept.
const LEAST_WRITER_BYTES: usize = 16_000;

pub(super) const LLM_SECONDS: f64 = 600.0;
const COMMAND_SECONDS: f64 = 1_800.0;

/// What a call of a coding CLI is taken to cost at most, under a dollar cap.
const COMMAND_USD: f64 = 1.0;

/// Any more commands at one time wait their turn.
const MOST_COMMANDS: u32 = 256;

/// How a command reaches its provider. A proxy's URL may hold a password, which it is trusted with.
const ROUTES: [&str; 12] = [
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "https_proxy",
    "http_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "OPENAI_BASE_URL",
    "ANTHROPIC_BASE_URL",
    "GOOGLE_GEMINI_BASE_URL",
];

pub(super) enum AgentPlan {
    BuiltIn(Arc<dyn Agent>),
    /// With the text of `agent.space`.
    Structured(String),
    Llm(LlmConfig),
    Command(Box<CommandPlan>),
    /// None is called here, and its programs are only evaluated.
    Absent {
        built_in: bool,
    },
}

pub(super) struct CommandPlan {
    config: CliConfig,
    tools: Toolchain,
    /// The variable that it gets its key in, and the key.
    key: Option<(String, String)>,
}

impl AgentPlan {
    pub fn new(kind: AgentKind, task: &Task, base: &Path, shipped: Option<&Shipped>) -> Result<Self> {
        let agent = &task.settings.agent;
        let plan = match (kind, shipped) {
            (AgentKind::Builtin, _) if let Some(space) = &agent.space => {
                return read_text(&base.join(space), 1).map(Self::Structured);
            }
            (AgentKind::Builtin, Some(shipped)) => return Ok(Self::BuiltIn(shipped.agent.clone())),
            (AgentKind::Builtin, None) => {
                let hint = "name a model with --set agent.model=NAME, or a coding CLI with --set agent.preset=claude; see docs/agents.md";
                return Err(Error::usage(format!("task `{}` has no agent", task.name)).hint(hint));
            }
            (AgentKind::Llm, _) => Self::Llm(llm(task)?),
            (AgentKind::Command, _) => Self::Command(Box::new(command(task, base)?)),
        };
        let knows_cost = matches!(&plan, Self::Command(plan) if agent.max_usd.is_some() || plan.config.preset == Some(Preset::Claude));
        match task.settings.caps.usd.is_some() && agent.price.is_none() && !knows_cost {
            true => {
                Err(Error::usage("limits.usd is set, but agent.price is not, so the cap could not be kept")
                    .hint(price_example(Section::Agent)))
            }
            false => Ok(plan),
        }
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self, Self::BuiltIn(_) | Self::Structured(_) | Self::Absent { built_in: true })
    }

    pub fn key(&self) -> Option<&String> {
        match self {
            Self::BuiltIn(_) | Self::Structured(_) | Self::Absent { .. } => None,
            Self::Llm(config) => config.key.as_ref(),
            Self::Command(plan) => plan.key.as_ref().map(|(_, key)| key),
        }
    }
}

pub(super) fn key_in(section: Section, variable: &str) -> Result<String> {
    // What is not a variable's name may be the key itself, so it is not repeated.
    if variable.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        || (variable.len() > 30 && variable.contains(char::is_lowercase))
    {
        return Err(Error::usage(format!("{section}.api_key_env is not the name of a variable"))
            .hint("put the key in the environment, and name its variable"));
    }
    std::env::var(variable).ok().filter(|key| !key.trim().is_empty()).ok_or_else(|| {
        Error::usage(format!("{variable} is not set"))
            .hint(format!("export the key in it, or name another variable with {section}.api_key_env"))
    })
}

/// The key in `variable`, or else in the one that `endpoint` usually has. An empty name means no key.
pub(super) fn key_for(
    section: Section,
    endpoint: &Endpoint,
    variable: Option<&str>,
) -> Result<Option<String>> {
    variable
        .or(endpoint.usual_key_variable())
        .filter(|name| !name.is_empty())
        .map(|name| key_in(section, name))
        .transpose()
}

/// Tells a job that has the network how to reach it.
pub(super) fn open_routes(profile: &mut Profile) {
    for (name, value) in ROUTES.into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?))) {
        profile.access.allow_reading(name.contains("CERT").then_some(&value));
        profile.env.entry(name.into()).or_insert(value);
    }
}

fn llm(task: &Task) -> Result<LlmConfig> {
    let AgentSettings {
        model,
        models,
        base_url,
        api,
        api_key_env,
        max_tokens,
        temperature,
        timeout,
        price,
        ..
    } = &task.settings.agent;
    let models: Vec<_> = match model {
        Some(name) => vec![Model { name: name.clone(), weight: 1.0 }],
        None => models.iter().filter(|model| model.weight > 0.0).cloned().collect(),
    };
    let first =
        models.first().ok_or_else(|| Error::usage("the agent has no model").hint("set agent.model"))?;
    let endpoint = Endpoint::new(Section::Agent, base_url.as_deref(), &first.name, *api)?;
    let key = match (api_key_env, &task.written_key) {
        (None, Some(written)) => Some(written.clone()),
        (variable, _) => key_for(Section::Agent, &endpoint, variable.as_deref())?,
    };
    let timeout = Duration::from_secs_f64(timeout.unwrap_or(LLM_SECONDS));
    Ok(LlmConfig {
        endpoint,
        key,
        models,
        max_tokens: *max_tokens,
        temperature: *temperature,
        timeout,
        price: *price,
    })
}

fn command(task: &Task, base: &Path) -> Result<CommandPlan> {
    let (settings, agent) = (&task.settings, &task.settings.agent);
    let command = agent.command.clone().or(agent.preset.map(|preset| CommandLine::of([preset.program()])));
    let command = command
        .ok_or_else(|| Error::usage("the agent has no command").hint("set agent.command, or agent.preset"))?;
    let preset = agent.known_preset();
    let most_usd = agent.max_usd.or(settings.caps.usd.map(|cap| cap.min(COMMAND_USD)));

    // It runs in a copy of the program, where the task's other files are not.
    let seed = base.join(settings.task.seed.clone().unwrap_or_default());
    let in_program = |word: &str| base.join(word) == seed || (seed != base && seed.join(word).is_file());
    let tools = Toolchain::find(&command, base, in_program)?;
    let mut argv = tools.command.argv();
    let confined = settings.sandbox.confined;
    argv.extend(
        preset
            .into_iter()
            .flat_map(|preset| preset.args(agent.model.as_deref(), most_usd, agent.allow_commands, confined)),
    );

    let usual = preset.map_or(&[][..], Preset::key_variables);
    let key = agent
        .api_key_env
        .as_deref()
        .map(|name| key_in(Section::Agent, name))
        .transpose()?
        .or_else(|| usual.iter().find_map(|variable| key_in(Section::Agent, variable).ok()));
    let variable = usual.first().copied().or(agent.api_key_env.as_deref());
    let model =
        agent.model.clone().or(preset.map(|preset| preset.program().into())).unwrap_or(command.name());
    let config = CliConfig { argv, preset, model, price: agent.price, most_usd };
    Ok(CommandPlan { config, tools, key: variable.map(String::from).zip(key) })
}

impl Setup {
    /// The agent that writes the policies of `task`. It needs no seed and no evaluator.
    pub(crate) fn writer(task: &Task, store: Option<&Path>) -> Result<Arc<dyn Agent>> {
        let description = task.settings.task.description.clone().unwrap_or_default();
        Self::author(task, (WRITER_TEMPLATE, "policy.sql"), description, store)
    }

    /// The agent that answers `question` with variants of the task.
    pub(crate) fn proposer(&self, question: &str, store: Option<&Path>) -> Result<Arc<dyn Agent>> {
        let description = format!("{}\n\n{question}", self.description());
        Self::author(&self.task, (VARIANTS_TEMPLATE, "variants.json"), description, store)
    }

    /// The model of `task`, set to write one file that is no attempt.
    fn author(
        task: &Task,
        (template, file_name): (&str, &str),
        description: String,
        store: Option<&Path>,
    ) -> Result<Arc<dyn Agent>> {
        let setup = Self::with_agent(task.settings.agent.named(), task, None, 1)?;
        let config = PromptConfig {
            template: Some(template.into()),
            description,
            minimize: false,
            edits: Edits::Whole,
            file_name: file_name.into(),
            most_bytes: (task.settings.agent.prompt_bytes as usize).max(LEAST_WRITER_BYTES),
            secrets: setup.secrets.clone(),
        };
        setup.make_agent(|| Ok(config), &Program::single(""), &setup.files(), store, None)
    }

    pub(super) fn make_agent(
        &self,
        prompt: impl FnOnce() -> Result<PromptConfig>,
        seed: &Program,
        files: &TaskFiles,
        store: Option<&Path>,
        fitting: Option<Fitting>,
    ) -> Result<Arc<dyn Agent>> {
        let (settings, name) = (&self.task.settings, fitting.and_then(|fitting| fitting.name));
        Ok(match &self.agent {
            AgentPlan::BuiltIn(agent) => agent.clone(),
            AgentPlan::Structured(space) => {
                Arc::new(Space::new(space, seed, !self.task.known.results.is_empty())?)
            }
            AgentPlan::Absent { .. } => return Err(Error::failed("no agent is set up here")),
            AgentPlan::Llm(config) => {
                let mut config = config.clone();
                if let Some(name) = name {
                    config.models = vec![Model { name: name.into(), weight: 1.0 }];
                }
                Arc::new(LlmAgent::new(config, Prompter::new(prompt()?, seed)?)?)
            }
            AgentPlan::Command(plan) => {
                let workers = settings.limits.over(Limits::default())?.workers.min(MOST_COMMANDS) as usize;
                let usual = if self.gives_rollouts() { self.threads } else { workers };
                let slots = settings.agent.parallel.map_or(usual, |slots| slots as usize).min(workers);
                let mut profile =
                    self.profile(&plan.tools, files, store, (Section::Agent, &settings.agent.grants), slots)?;
                (profile.network, profile.limits.seconds) =
                    (true, settings.agent.timeout.unwrap_or(COMMAND_SECONDS));
                profile.gpu = settings.agent.gpu;
                open_routes(&mut profile);
                profile.env.extend(plan.key.clone());
                fitting.inspect(|fitting| fitting.give_to(&mut profile));
                let config = match name {
                    Some(name) => {
                        let mut task = self.task.clone();
                        task.settings.agent.model = Some(name.into());
                        command(&task, &self.base)?.config
                    }
                    None => plan.config.clone(),
                };
                let prompter = Prompter::new(PromptConfig { edits: Edits::Files, ..prompt()? }, seed)?;
                Arc::new(CliAgent {
                    config,
                    prompter,
                    sandbox: Sandbox::new(profile, slots)?.eager(),
                    turns: Semaphore::new(slots),
                })
            }
        })
    }

    /// Whether the agent is a command of the user's own that makes independent rollouts.
    pub(super) fn gives_rollouts(&self) -> bool {
        self.task.settings.task.rollouts
            && matches!(&self.agent, AgentPlan::Command(plan) if plan.config.preset.is_none())
    }

    fn description(&self) -> String {
        let shipped = self.shipped.as_ref().map(|shipped| shipped.description.clone());
        self.task.settings.task.description.clone().or(shipped).unwrap_or_default()
    }

    pub(super) fn prompt_config(&self, minimize: bool) -> Result<PromptConfig> {
        let settings = &self.task.settings;
        let data = self
            .task
            .data()
            .map(|data| format!("\n\nThe task's data, which is also in DREAMLOG_DATA: {data}"));
        Ok(PromptConfig {
            template: settings
                .agent
                .prompt
                .as_ref()
                .map(|path| read_text(&self.base.join(path), 1))
                .transpose()?
                .or(self.gives_rollouts().then(|| ROLLOUT_TEMPLATE.into())),
            description: self.description() + &data.unwrap_or_default(),
            minimize,
            edits: settings.agent.edits,
            file_name: self.seed_path().file_name().unwrap_or_default().to_string_lossy().into(),
            most_bytes: settings.agent.prompt_bytes as usize,
            secrets: self.secrets.clone(),
        })
    }
}
