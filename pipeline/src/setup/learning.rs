//! A task's trainer and its judge, and its agent with a revision of its model.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use dreamlog_runner::agents::{Chat, Endpoint, LlmConfig, Model};
use dreamlog_runner::judges::{ChatJudge, CommandJudge};
use dreamlog_runner::sandbox::{Profile, machine_memory};
use dreamlog_runner::{Agent, CommandLine, Secrets, Section, Tool, ToolConfig};
use dreamlog_schemas::{Digest, Error, Result};
use tokio::sync::Semaphore;

use super::agent::{AgentPlan, LLM_SECONDS, key_for, key_in, open_routes};
use super::profile::MB;
use super::{Problem, Setup};
use crate::read_text;
use crate::settings::{Rights, price_example};

const TRAINER_SECONDS: f64 = 86_400.0;

/// A revision, as a command is given it.
#[derive(Clone, Copy)]
pub(crate) struct Fitting<'a> {
    pub folder: &'a Path,
    pub name: Option<&'a str>,
}

impl Fitting<'_> {
    pub(super) fn give_to(&self, profile: &mut Profile) {
        give_folder(profile, "DREAMLOG_MODEL", self.folder);
        profile.env.extend(self.name.map(|name| ("DREAMLOG_MODEL_NAME".into(), name.into())));
    }
}

pub(super) fn give_folder(profile: &mut Profile, variable: &str, folder: &Path) {
    profile.access.allow_reading([folder]);
    profile.env.insert(variable.into(), folder.display().to_string());
}

/// A judge that is ready to be asked.
#[derive(Clone)]
pub(crate) struct Judge {
    pub agent: Arc<dyn Agent>,
    /// Changes with whatever could change a verdict.
    pub id: String,
}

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

    fn tool(
        &self,
        command: &CommandLine,
        (section, rights): (Section, &Rights),
        store: Option<&Path>,
        slots: usize,
        adjust: impl FnOnce(&mut Profile),
    ) -> Result<Tool> {
        let (tools, files) = (self.tools_for(command)?, self.files());
        let mut profile = self.profile(&tools, &files, store, (section, &rights.grants), slots)?;
        (profile.network, profile.gpu) = (rights.network, rights.gpu);
        profile.limits.seconds = rights.timeout.unwrap_or(LLM_SECONDS);
        profile.limits.memory = rights.memory_mb.map_or(profile.limits.memory, |mb| u64::from(mb) * MB);
        if rights.network {
            open_routes(&mut profile);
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

    /// The judge, if the learn stage asks one. A model is taken before a command, which a shipped task may have set.
    pub(crate) fn judge(&self, store: Option<&Path>) -> Result<Option<Judge>> {
        let (settings, judge) = (&self.task.settings, &self.task.settings.judge);
        let file_name = self.seed_path().file_name().unwrap_or("attempt".as_ref()).to_owned();
        let (agent, definition): (Arc<dyn Agent>, _) = match (&judge.model, &judge.command) {
            _ if !settings.judges() => return Ok(None),
            (Some(model), _) => {
                let chat = self.judges_chat(model)?;
                let (question, show) = (self.question()?, judge.show.clone());
                let definition =
                    serde_json::json!([model, question, show, judge.max_tokens, judge.temperature]);
                let file_name = file_name.to_string_lossy().into();
                (Arc::new(ChatJudge { chat, question, show, file_name }), definition)
            }
            (None, Some(command)) => {
                let slots = settings.task.parallel.map_or(self.threads, |slots| slots as usize);
                let tool = self.tool(command, (Section::Judge, &judge.rights), store, slots, |_| {})?;
                let scripts = command.words().iter().filter(|word| Path::new(word).is_relative());
                let scripts =
                    scripts.filter_map(|word| std::fs::read(self.base.join(word)).ok().map(Digest::of));
                let definition = serde_json::json!([command.words(), scripts.collect::<Vec<_>>()]);
                let (turns, name, most_usd) = (Semaphore::new(slots), command.name(), judge.rights.max_usd);
                (
                    Arc::new(CommandJudge { tool, turns, name, file_name: file_name.into(), most_usd }),
                    definition,
                )
            }
            (None, None) => return Ok(None),
        };
        Ok(Some(Judge { agent, id: Digest::of(definition.to_string()).short().into() }))
    }

    fn judges_chat(&self, model: &str) -> Result<Chat> {
        let judge = &self.task.settings.judge;
        if self.task.settings.caps.usd.is_some() && judge.price.is_none() {
            return Err(Error::usage(
                "limits.usd is set, but judge.price is not, so the cap could not be kept",
            )
            .hint(price_example(Section::Judge)));
        }
        let endpoint = Endpoint::new(Section::Judge, judge.base_url.as_deref(), model, judge.api)?;
        let config = LlmConfig {
            key: key_for(Section::Judge, &endpoint, judge.rights.api_key_env.as_deref())?,
            endpoint,
            models: vec![Model { name: model.into(), weight: 1.0 }],
            max_tokens: judge.max_tokens,
            temperature: judge.temperature,
            timeout: Duration::from_secs_f64(judge.rights.timeout.unwrap_or(LLM_SECONDS)),
            price: judge.price,
        };
        Chat::new(config, self.secrets.clone())
    }

    fn question(&self) -> Result<String> {
        let question = match &self.task.settings.judge.prompt {
            Some(prompt) => self.text_of(prompt)?,
            None => format!(
                "{}\n\nThe above is an attempt at this task. Did it succeed? Answer yes or no.",
                self.prompt_config(false)?.description.trim()
            ),
        };
        Ok(self.secrets.redact(question.trim()))
    }
}
