//! A task's trainer, and its agent with a revision of its model.

use std::path::Path;
use std::sync::Arc;

use dreamlog_runner::sandbox::{Profile, machine_memory};
use dreamlog_runner::{Agent, CommandLine, Secrets, Section, Tool, ToolConfig};
use dreamlog_schemas::{Error, Result};

use super::agent::AgentPlan;
use super::keys::key_in;
use super::profile::{MB, give_folder, open_network};
use super::{Fitting, Problem, Setup, chat};
use crate::read_text;
use crate::settings::Rights;

const TRAINER_SECONDS: f64 = 86_400.0;

impl Setup {
    /// Fails if the settings of learning contradict the others.
    pub(super) fn expect_to_learn(&self) -> Result<()> {
        let settings = &self.task.settings;
        let (problem, hint) = match (settings.learn.is_set(), settings.judge.is_set()) {
            (false, false) => return Ok(()),
            (false, true) => {
                ("the task has a judge, but does not learn", "set learn.command; see docs/learning.md")
            }
            _ if self.agent.is_built_in() => {
                ("a built-in agent has no model to train", "set agent.command or agent.model")
            }
            (_, false) if settings.judges() => {
                ("the settings ask for a judge, but name none", "set judge.model or judge.command")
            }
            _ => return Ok(()),
        };
        Err(Error::usage(problem).hint(hint))
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Whether the agent reaches a revision by its name alone.
    pub(crate) fn calls_by_name(&self) -> bool {
        matches!(self.agent, AgentPlan::Llm(_)) || self.task.settings.agent.known_preset().is_some()
    }

    /// Where a path of the settings leads.
    pub(crate) fn path(&self, path: &Path) -> std::path::PathBuf {
        self.base.join(path)
    }

    /// The text of the file `setting`, if there is one, or else `setting` itself.
    pub(crate) fn text_of(&self, setting: &str) -> Result<String> {
        let path = self.base.join(setting);
        let is_a_path = !setting.contains(char::is_whitespace)
            && Path::new(setting).extension().is_some_and(|end| end.len() > 1);
        if path.is_file() || is_a_path { read_text(&path, 1) } else { Ok(setting.into()) }
    }

    /// The agent of `problem`, with a revision of its model.
    pub(crate) fn agent_with(
        &self,
        fitting: Fitting,
        problem: &Problem,
        store: Option<&Path>,
    ) -> Result<Arc<dyn Agent>> {
        let prompt = || self.prompt_config(problem.minimize);
        self.make_agent(prompt, &problem.seed, &self.files(), store, Some(fitting))
    }

    /// One of the commands of `learn`, which can read a parent and a dataset if it is given them.
    pub(crate) fn trainer(
        &self,
        command: &CommandLine,
        given: Option<(Fitting, &Path)>,
        store: Option<&Path>,
    ) -> Result<Tool> {
        let rights = &self.task.settings.learn.rights;
        self.tool(command, (Section::Learn, rights), store, 1, |profile| {
            profile.limits.seconds = rights.timeout.unwrap_or(TRAINER_SECONDS);
            profile.limits.file_size = i64::MAX as u64;
            if rights.memory_mb.is_none() {
                profile.limits.memory = machine_memory().unwrap_or(u64::MAX);
            }
            if let Some((parent, dataset)) = given {
                let name = parent.name.or(self.task.settings.agent.model.as_deref());
                Fitting { name, ..parent }.give_to(profile);
                give_folder(profile, "DREAMLOG_DATASET", dataset);
            }
        })
    }

    /// A trainer's or a judge's command, in its sandbox.
    pub(super) fn tool(
        &self,
        command: &CommandLine,
        (section, rights): (Section, &Rights),
        store: Option<&Path>,
        slots: usize,
        adjust: impl FnOnce(&mut Profile),
    ) -> Result<Tool> {
        let (tools, files) = (self.tools_for(command)?, self.files());
        let mut profile = self.profile(&tools, &files, store, (section, &rights.grants), slots)?;
        profile.gpu = rights.gpu;
        profile.limits.seconds = rights.timeout.unwrap_or(chat::SECONDS);
        profile.limits.memory = rights.memory_mb.map_or(profile.limits.memory, |mb| u64::from(mb) * MB);
        if rights.network {
            open_network(&mut profile);
        }
        if let Some(variable) = rights.api_key_env.as_ref().filter(|name| !name.is_empty()) {
            profile.env.insert(variable.clone(), key_in(section, variable)?);
        }
        adjust(&mut profile);
        let config = ToolConfig {
            command: &tools.command,
            folder: &self.base,
            private: self.task.folder.as_ref().map(|_| &files.private[..]),
            secrets: self.secrets.clone(),
        };
        Tool::new(config, profile, slots)
    }
}
