//! A task's judge, from its settings.

use std::path::Path;
use std::sync::Arc;

use dreamlog_runner::agents::Chat;
use dreamlog_runner::judges::{ChatJudge, CommandJudge};
use dreamlog_runner::{Agent, Section};
use dreamlog_schemas::{Digest, Result};
use tokio::sync::Semaphore;

use super::{Setup, chat};

/// A judge that is ready to be asked.
#[derive(Clone)]
pub(crate) struct Judge {
    pub agent: Arc<dyn Agent>,
    /// Changes with whatever could change a verdict.
    pub id: String,
}

impl Setup {
    /// The judge, if the learn stage asks one. A model is taken before a command, which a shipped task may have set.
    pub(crate) fn judge(&self, store: Option<&Path>) -> Result<Option<Judge>> {
        let (settings, judge) = (&self.task.settings, &self.task.settings.judge);
        let file_name = self.seed_path().file_name().unwrap_or("attempt".as_ref()).to_owned();
        let (agent, definition): (Arc<dyn Agent>, _) = match (&judge.model, &judge.command) {
            _ if !settings.judges() => return Ok(None),
            (Some(model), _) => {
                let chat = Chat::new(chat::of_judge(settings, model)?, self.secrets.clone())?;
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
