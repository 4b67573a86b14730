//! The two chat protocols: what is sent, and how an answer is read.

use std::net::IpAddr;

use base64::prelude::{BASE64_STANDARD, Engine};
use dreamlog_schemas::{Error, Result};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};

use super::price::Tokens;
use crate::Section;

/// A chat protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Api {
    /// Chat Completions, which most servers speak.
    OpenAi,
    /// Anthropic's Messages.
    Anthropic,
}

/// The starts of models' names, where they are served, and the variable that usually holds the key.
const PROVIDERS: [(&[&str], &str, &str); 5] = [
    (&["gpt-", "o1", "o3", "o4"], "https://api.openai.com/v1", "OPENAI_API_KEY"),
    (&["claude-"], "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    (&["gemini-"], "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    (&["deepseek-"], "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    (&["mistral-"], "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
];

/// Where a model is served.
#[derive(Debug, Clone)]
pub struct Endpoint {
    pub(super) url: Url,
    pub(super) api: Api,
    /// Where in the settings it is named.
    pub(super) section: Section,
}

/// A piece of the user's message.
pub(crate) enum Part<'a> {
    Text(String),
    Image { media_type: &'static str, bytes: &'a [u8] },
}

/// What a server answered.
pub(crate) struct Completion {
    pub text: String,
    pub cut_short: bool,
    pub(super) tokens: Option<Tokens>,
}

impl Endpoint {
    /// The server at `base_url`, or else the provider that `model`'s name belongs to.
    pub fn new(section: Section, base_url: Option<&str>, model: &str, api: Option<Api>) -> Result<Self> {
        let provider =
            PROVIDERS.iter().find(|(starts, ..)| starts.iter().any(|start| model.starts_with(start)));
        let example = format!("set {section}.base_url, such as http://127.0.0.1:8080/v1");
        let base_url = base_url.or(provider.map(|(_, url, _)| *url));
        let base_url = base_url.ok_or_else(|| {
            Error::usage(format!("it is not known where `{model}` is served")).hint(&example)
        })?;
        let url = Url::parse(base_url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| {
            Error::usage(format!("{section}.base_url is not an http or https URL")).hint(&example)
        })?;
        let api = api.unwrap_or(if url.host_str() == Some("api.anthropic.com") {
            Api::Anthropic
        } else {
            Api::OpenAi
        });
        let route = if api == Api::Anthropic { "/messages" } else { "/chat/completions" };
        let base = url.path().trim_end_matches('/').trim_end_matches(route);
        url.set_path(&format!("{}{route}", if base.is_empty() { "/v1" } else { base }));
        Ok(Self { url, api, section })
    }

    /// The variable that holds the key, if this is a provider that we know. No other server is sent a key unasked.
    pub fn usual_key_variable(&self) -> Option<&'static str> {
        let is_it = |url: &str| Url::parse(url).is_ok_and(|url| url.origin() == self.url.origin());
        PROVIDERS.iter().find(|(_, url, _)| is_it(url)).map(|(.., variable)| *variable)
    }

    /// The variables that hold the keys of the providers that we know.
    pub fn key_variables() -> impl Iterator<Item = &'static str> {
        PROVIDERS.iter().map(|(.., variable)| *variable)
    }

    /// The server's name for messages, without any password or query.
    pub(super) fn server(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub(super) fn is_local(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default();
        host == "localhost"
            || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    pub(super) fn body(
        &self,
        model: &str,
        system: &str,
        user: &[Part],
        max_tokens: u32,
        temperature: Option<f64>,
    ) -> Value {
        let shared = Some(system).filter(|shared| !shared.is_empty());
        let user = json!({ "role": "user", "content": self.content(user) });
        let mut body = json!({ "model": model });
        // OpenAI's reasoning models refuse `max_tokens` and a temperature. Many other servers know only `max_tokens`.
        let reasons = ["o1", "o3", "o4", "gpt-5"].iter().any(|start| model.starts_with(start));
        let newer = self.api == Api::OpenAi && (reasons || self.url.host_str() == Some("api.openai.com"));
        body[if newer { "max_completion_tokens" } else { "max_tokens" }] = max_tokens.into();
        if let Some(temperature) = temperature.filter(|_| !reasons) {
            body["temperature"] = temperature.into();
        }
        body["messages"] = match (self.api, shared) {
            (Api::OpenAi, Some(shared)) => json!([{ "role": "system", "content": shared }, user]),
            _ => json!([user]),
        };
        if let (Api::Anthropic, Some(shared)) = (self.api, shared) {
            body["system"] =
                json!([{ "type": "text", "text": shared, "cache_control": { "type": "ephemeral" } }]);
        }
        body
    }

    /// Plain text where that is all, since some servers take nothing else.
    fn content(&self, parts: &[Part]) -> Value {
        let text = |part: &Part| if let Part::Text(text) = part { Some(text.clone()) } else { None };
        if let Some(texts) = parts.iter().map(text).collect::<Option<Vec<_>>>() {
            return texts.join("\n").into();
        }
        let block = |part: &Part| match (part, self.api) {
            (Part::Text(text), _) => json!({ "type": "text", "text": text }),
            (Part::Image { media_type, bytes }, Api::OpenAi) => {
                let url = format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(bytes));
                json!({ "type": "image_url", "image_url": { "url": url } })
            }
            (Part::Image { media_type, bytes }, Api::Anthropic) => {
                let data = BASE64_STANDARD.encode(bytes);
                json!({ "type": "image", "source": { "type": "base64", "media_type": media_type, "data": data } })
            }
        };
        parts.iter().map(block).collect()
    }

    /// None if `body` is not an answer of this protocol.
    pub(super) fn completion(&self, body: &Value) -> Option<Completion> {
        let (content, ending, tokens) = match self.api {
            Api::OpenAi => {
                let choice = body["choices"].get(0).filter(|choice| choice["finish_reason"] != "error")?;
                (&choice["message"]["content"], &choice["finish_reason"], openai_tokens(&body["usage"]))
            }
            Api::Anthropic => (body.get("content")?, &body["stop_reason"], anthropic_tokens(&body["usage"])),
        };
        let parts = || {
            content
                .as_array()
                .into_iter()
                .flatten()
                .filter(|part| part["type"] == "text")
                .filter_map(|part| part["text"].as_str())
        };
        let cut_short =
            ["length", "max_tokens", "model_context_window_exceeded"].iter().any(|reason| ending == reason);
        Some(Completion {
            text: content.as_str().map_or_else(|| parts().collect(), String::from),
            cut_short,
            tokens,
        })
    }
}

/// A count of tokens. One too large to be true is cut, so that sums cannot overflow.
pub(super) fn count(value: &Value) -> Option<u64> {
    value.as_u64().map(|count| count.min(u32::MAX.into()))
}

fn openai_tokens(usage: &Value) -> Option<Tokens> {
    let input = count(&usage["prompt_tokens"])?;
    // Gemini counts reasoning, which it bills as output, only in the total.
    let output = count(&usage["completion_tokens"])
        .max(count(&usage["total_tokens"]).map(|total| total.saturating_sub(input)))?;
    Some(Tokens {
        input,
        cache_read: count(&usage["prompt_tokens_details"]["cached_tokens"]).unwrap_or(0),
        cache_written: 0,
        output,
    })
}

/// Here `input_tokens` leaves out what went into the cache or came from it.
pub(super) fn anthropic_tokens(usage: &Value) -> Option<Tokens> {
    let [cache_read, cache_written] = ["cache_read_input_tokens", "cache_creation_input_tokens"]
        .map(|name| count(&usage[name]).unwrap_or(0));
    let input = count(&usage["input_tokens"])? + cache_read + cache_written;
    Some(Tokens { input, cache_read, cache_written, output: count(&usage["output_tokens"])? })
}
