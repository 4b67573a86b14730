//! The section `agent`.

use std::path::PathBuf;

use dreamlog_runner::agents::{Api, Edits, Model, Preset, Price};
use dreamlog_runner::{CommandLine, Section};
use dreamlog_schemas::{Error, Result};
use serde::Deserialize;

use super::{Given, Grants, WEEK};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum AgentKind {
    Builtin,
    Llm,
    Command,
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
    pub(super) fn is_a_model(&self, kind: AgentKind) -> bool {
        kind == AgentKind::Llm || (kind == AgentKind::Command && self.known_preset().is_some())
    }

    pub fn known_preset(&self) -> Option<Preset> {
        self.preset.or_else(|| Preset::named(&self.command.as_ref()?.words().join(" ")))
    }

    pub(super) fn take(given: &mut Given) -> Result<Self> {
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
            price: price(
                given,
                Section::Agent,
                ["agent.price.input", "agent.price.cached_input", "agent.price.output"],
            )?,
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

pub(super) fn price(given: &mut Given, section: Section, keys: [&'static str; 3]) -> Result<Option<Price>> {
    let [input, cached, output] = keys.map(|key| given.take_in(key, 0.0..=1e9));
    match [input?, cached?, output?] {
        [None, None, None] => Ok(None),
        [Some(input), cached, Some(output)] => {
            Ok(Some(Price { input, cached_input: cached.unwrap_or(input), output }))
        }
        _ => Err(Error::usage(format!("{section}.price needs both `input` and `output`"))
            .hint(price_example(section))),
    }
}

pub(super) fn price_example(section: Section) -> String {
    format!(
        "give US dollars for a million tokens: {section}.price = {{ input = 3, cached_input = 0.3, output = 15 }}"
    )
}
