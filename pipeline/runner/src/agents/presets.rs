//! How the well-known coding CLIs are called, and how they report what they used.

use serde::Deserialize;
use serde_json::Value;

use super::price::Tokens;
use super::wire::{anthropic_tokens, count};
use crate::evaluators::last_object;

/// A coding CLI that we know.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// OpenAI's.
    Codex,
    /// Anthropic's.
    Claude,
    /// Google's.
    Gemini,
}

/// What a command said of its work.
#[derive(Default)]
pub(super) struct Report {
    pub tokens: Option<Tokens>,
    pub usd: Option<f64>,
    pub message: Option<String>,
}

impl Preset {
    /// The preset whose program is called `name`.
    pub fn named(name: &str) -> Option<Self> {
        [Self::Codex, Self::Claude, Self::Gemini].into_iter().find(|preset| preset.program() == name)
    }

    /// The name of its program.
    pub fn program(self) -> &'static str {
        match self {
            Self::Codex => "codex",
            Self::Claude => "claude",
            Self::Gemini => "gemini",
        }
    }

    /// The variables that may hold its key. It is given the key under the first.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Codex => &["CODEX_API_KEY", "OPENAI_API_KEY"],
            Self::Claude => &["ANTHROPIC_API_KEY"],
            Self::Gemini => &["GEMINI_API_KEY"],
        }
    }

    /// The arguments that have it read the prompt from standard input, edit files and report as JSON.
    pub fn args(
        self,
        model: Option<&str>,
        most_usd: Option<f64>,
        run_commands: bool,
        confined: bool,
    ) -> Vec<String> {
        let mut words = vec![match self {
            Self::Codex => "exec --json --skip-git-repo-check --ephemeral",
            Self::Claude => {
                "-p --bare --output-format json --permission-mode acceptEdits --no-session-persistence"
            }
            Self::Gemini => "-o json --skip-trust",
        }];
        words.push(match (self, run_commands) {
            (Self::Codex, false) => "--disable shell_tool --disable unified_exec",
            (Self::Codex, true) => "",
            (Self::Claude, false) => "--tools Read,Edit,Write",
            (Self::Claude, true) => "--allowedTools Bash",
            // With no terminal to ask at, Gemini refuses the tools that this mode does not approve.
            (Self::Gemini, false) => "--approval-mode auto_edit",
            (Self::Gemini, true) => "--approval-mode yolo",
        });
        if self == Self::Codex {
            // Its own sandbox needs mounts, which ours forbids.
            words.push(if confined { "-s danger-full-access" } else { "-s workspace-write" });
        }
        let mut args: Vec<_> =
            words.iter().flat_map(|words| words.split_whitespace()).map(String::from).collect();
        args.extend(model.into_iter().flat_map(|model| ["--model".into(), model.into()]));
        match self {
            Self::Codex => args.push("-".into()),
            Self::Claude => {
                args.extend(most_usd.into_iter().flat_map(|usd| ["--max-budget-usd".into(), usd.to_string()]))
            }
            Self::Gemini => args.extend(["-p".into(), "Do as the text above says.".into()]),
        }
        args
    }
}

impl Report {
    /// With no preset, a command may end with a line of JSON that has `input_tokens`, `cached_tokens`,
    /// `output_tokens`, `usd` and `note`.
    pub fn read(preset: Option<Preset>, stdout: &str) -> Self {
        let text = |value: &Value| value.as_str().map(String::from);
        let last = Value::from(last_object(stdout).unwrap_or_default());
        match preset {
            None => {
                let tokens = total([&last], "input_tokens", "cached_tokens", &["output_tokens"]);
                Self { tokens, usd: last["usd"].as_f64(), message: text(&last["note"]) }
            }
            Some(Preset::Claude) => Self {
                tokens: anthropic_tokens(&last["usage"]),
                usd: last["total_cost_usd"].as_f64(),
                message: text(&last["result"]),
            },
            Some(Preset::Codex) => {
                let events: Vec<Value> =
                    stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
                let turns = events
                    .iter()
                    .filter(|event| event["type"] == "turn.completed")
                    .map(|event| &event["usage"]);
                let said = events.iter().rfind(|event| event["item"]["type"] == "agent_message");
                let tokens = total(turns, "input_tokens", "cached_input_tokens", &["output_tokens"]);
                Self { tokens, usd: None, message: said.and_then(|event| text(&event["item"]["text"])) }
            }
            // Its one object takes many lines, and notices may come before it.
            Some(Preset::Gemini) => {
                let start = stdout.rfind("\n{").unwrap_or(0);
                let report: Value = serde_json::from_str(&stdout[start..]).unwrap_or_default();
                let models = report["stats"]["models"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(_, model)| &model["tokens"]);
                Self {
                    tokens: total(models, "prompt", "cached", &["candidates", "thoughts"]),
                    usd: None,
                    message: text(&report["response"]),
                }
            }
        }
    }
}

/// The sum over those of `usages` that have an `input` field, if any does.
fn total<'a>(
    usages: impl IntoIterator<Item = &'a Value>,
    input: &str,
    cached: &str,
    outputs: &[&str],
) -> Option<Tokens> {
    usages.into_iter().filter(|usage| usage[input].is_u64()).fold(None, |sum: Option<Tokens>, usage| {
        let (sum, field) = (sum.unwrap_or_default(), |name: &str| count(&usage[name]).unwrap_or(0));
        let output = sum.output + outputs.iter().map(|name| field(name)).sum::<u64>();
        Some(Tokens {
            input: sum.input + field(input),
            cache_read: sum.cache_read + field(cached),
            output,
            ..sum
        })
    })
}
