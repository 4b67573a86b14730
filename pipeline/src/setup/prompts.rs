//! What a task's model is asked for: attempts, policies, or variants of the task.

use std::path::Path;
use std::sync::Arc;

use dreamlog_runner::agents::{Edits, PromptConfig};
use dreamlog_runner::{Agent, Program};
use dreamlog_schemas::Result;

use super::Setup;
use crate::{Task, read_text};

const WRITER_TEMPLATE: &str = include_str!("../../templates/writer.jinja");
const VARIANTS_TEMPLATE: &str = include_str!("../../templates/variants.jinja");

/// A rollout improves on nothing, so its command is told no history.
const ROLLOUT_TEMPLATE: &str = "{{ description }}";

/// Room for the rules, a policy and how it did, however short the attempts' prompts are kept.
const LEAST_WRITER_BYTES: usize = 16_000;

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
