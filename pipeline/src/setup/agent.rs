//! Which kind of agent a task has, and the making of it.

use std::path::Path;
use std::sync::Arc;

use dreamlog_runner::agents::{Edits, LlmAgent, LlmConfig, Model, Preset, PromptConfig, Prompter, Space};
use dreamlog_runner::sandbox::TaskFiles;
use dreamlog_runner::{Agent, Program, Section};
use dreamlog_schemas::{Error, Result};

use super::cli::CommandPlan;
use super::{Fitting, Setup, Shipped, chat};
use crate::settings::AgentKind;
use crate::{Task, read_text};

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
            (AgentKind::Llm, _) => Self::Llm(chat::of_agent(task)?),
            (AgentKind::Command, _) => Self::Command(Box::new(CommandPlan::new(task, base)?)),
        };
        if !matches!(&plan, Self::Command(plan) if agent.max_usd.is_some() || plan.preset == Some(Preset::Claude))
        {
            task.settings.caps.expect_price(Section::Agent, agent.price)?;
        }
        Ok(plan)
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

impl Setup {
    pub(super) fn make_agent(
        &self,
        prompt: impl FnOnce() -> Result<PromptConfig>,
        seed: &Program,
        files: &TaskFiles,
        store: Option<&Path>,
        fitting: Option<Fitting>,
    ) -> Result<Arc<dyn Agent>> {
        Ok(match &self.agent {
            AgentPlan::BuiltIn(agent) => agent.clone(),
            AgentPlan::Structured(space) => {
                Arc::new(Space::new(space, seed, !self.task.known.results.is_empty())?)
            }
            AgentPlan::Absent { .. } => return Err(Error::failed("no agent is set up here")),
            AgentPlan::Llm(config) => {
                let mut config = config.clone();
                if let Some(name) = fitting.and_then(|fitting| fitting.name) {
                    config.models = vec![Model { name: name.into(), weight: 1.0 }];
                }
                Arc::new(LlmAgent::new(config, Prompter::new(prompt()?, seed)?)?)
            }
            AgentPlan::Command(plan) => {
                let prompter = Prompter::new(PromptConfig { edits: Edits::Files, ..prompt()? }, seed)?;
                Arc::new(self.cli_agent(plan, prompter, files, store, fitting)?)
            }
        })
    }

    /// Whether the agent is a command of the user's own that makes independent rollouts.
    pub(super) fn gives_rollouts(&self) -> bool {
        self.task.settings.task.rollouts
            && matches!(&self.agent, AgentPlan::Command(plan) if plan.preset.is_none())
    }
}
