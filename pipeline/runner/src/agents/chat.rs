//! The client of a chat API: one call, what it may cost, and why it got no reply.

use std::error::Error as _;
use std::time::Duration;

use dreamlog_schemas::event::Usage;
use dreamlog_schemas::{Error, Result};
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Client, StatusCode};
use serde::Deserialize;
use serde_json::Value;

use super::price::{self, Tokens};
use super::wire::{Completion, Part};
use super::{Api, Endpoint, Order, Outage, Price};
use crate::Secrets;
use crate::text::abridged;

/// More than a chat template adds around the messages.
const TEMPLATE_TOKENS: u64 = 256;
const MOST_BODY_BYTES: usize = 16 << 20;

const ADD_CREDIT: &str = "add credit to the account";
const TRY_LATER: &str = "try again when the server is back";

/// A model, and its share of the attempts.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// Its name at the server.
    pub name: String,
    /// Its share, against the others' weights.
    pub weight: f64,
}

/// How to call a model.
#[derive(Clone)]
pub struct LlmConfig {
    /// The server.
    pub endpoint: Endpoint,
    /// The key, if it needs one.
    pub key: Option<String>,
    /// At least one, with weights above zero.
    pub models: Vec<Model>,
    /// The most tokens in a reply.
    pub max_tokens: u32,
    /// Left to the server if not set.
    pub temperature: Option<f64>,
    /// How long to wait for a reply.
    pub timeout: Duration,
    /// What tokens cost.
    pub price: Option<Price>,
}

/// The client of a chat API.
pub struct Chat {
    config: LlmConfig,
    secrets: Secrets,
    client: Client,
}

impl Chat {
    /// Makes no call yet.
    pub fn new(config: LlmConfig, secrets: Secrets) -> Result<Self> {
        let (endpoint, mut headers) = (&config.endpoint, HeaderMap::new());
        if endpoint.api == Api::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        if let Some(key) = config.key.as_deref().map(str::trim) {
            let (name, value) = match endpoint.api {
                Api::OpenAi => (AUTHORIZATION.as_str(), format!("Bearer {key}")),
                Api::Anthropic => ("x-api-key", key.into()),
            };
            let unfit = |_| {
                Error::usage("the API key has characters that no key has")
                    .hint("check for a line break in it")
            };
            let mut value = HeaderValue::try_from(value).map_err(unfit)?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        // A redirect could carry the key to another server.
        let builder = Client::builder().default_headers(headers).redirect(reqwest::redirect::Policy::none());
        let builder = builder.timeout(config.timeout).connect_timeout(Duration::from_secs(20));
        let builder = builder.user_agent(concat!("dreamlog/", env!("CARGO_PKG_VERSION")));
        let builder = match endpoint.is_local() {
            true => builder.no_proxy().tls_built_in_root_certs(endpoint.url.scheme() == "https"),
            false => builder,
        };
        let client =
            builder.build().map_err(|cause| Error::failed(format!("cannot make an HTTP client: {cause}")))?;
        Ok(Self { config, secrets, client })
    }

    pub(crate) fn config(&self) -> &LlmConfig {
        &self.config
    }

    pub(crate) fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// The most that a call can cost whose messages have up to `tokens`.
    pub(crate) fn most_usd(&self, tokens: u64) -> Option<f64> {
        let LlmConfig { max_tokens, price, endpoint, .. } = &self.config;
        let input = tokens + TEMPLATE_TOKENS;
        let cache_written = if endpoint.api == Api::Anthropic { input } else { 0 };
        price.map(|price| {
            price.of(Tokens { input, cache_read: 0, cache_written, output: (*max_tokens).into() })
        })
    }

    pub(crate) fn usage(&self, completion: &Completion, order: &Order) -> Usage {
        price::usage(completion.tokens, None, self.config.price, order.most_usd)
    }

    pub(crate) async fn complete(
        &self,
        model: &str,
        system: &str,
        user: &[Part<'_>],
    ) -> Result<Completion, Outage> {
        let LlmConfig { endpoint, max_tokens, temperature, .. } = &self.config;
        let body = endpoint.body(model, system, user, *max_tokens, *temperature);
        let mut response = self
            .client
            .post(endpoint.url.clone())
            .json(&body)
            .send()
            .await
            .map_err(|cause| self.cut_off(cause))?;
        let (status, wait, mut bytes) = (response.status(), retry_after(response.headers()), Vec::new());
        while let Some(chunk) = response.chunk().await.map_err(|cause| self.cut_off(cause))?
            && bytes.len() < MOST_BODY_BYTES
        {
            bytes.extend(chunk);
        }
        let text = self.secrets.redact(&String::from_utf8_lossy(&bytes));
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        endpoint
            .completion(&body)
            .filter(|_| status.is_success())
            .ok_or_else(|| Outage { wait, ..self.refused(status, &body, &text) })
    }

    fn refused(&self, status: StatusCode, body: &Value, text: &str) -> Outage {
        let error = &body.get(0).unwrap_or(body)["error"];
        let said = abridged(error["message"].as_str().or(error.as_str()).unwrap_or(text), 500);
        let section = self.config.endpoint.section;
        let (tries, hint) = match status.as_u16() {
            401 | 403 => {
                (Some(1), format!("check the key, and that {section}.api_key_env names its variable"))
            }
            402 => (Some(1), ADD_CREDIT.into()),
            429 if error["code"] == "insufficient_quota" => (Some(1), ADD_CREDIT.into()),
            408 | 409 | 425 | 429 | 500 | 502.. => (None, TRY_LATER.into()),
            200..=299 => (
                Some(3),
                format!("check {section}.base_url and {section}.api: the answer is not a chat completion"),
            ),
            300..=399 | 404 | 405 | 501 => (Some(1), format!("check {section}.base_url and {section}.model")),
            _ => (
                Some(1),
                format!("check {section}.model, {section}.max_tokens and {}", section.prompt_size()),
            ),
        };
        let error =
            Error::failed(format!("{} answered {status}: {said}", self.config.endpoint.server())).hint(hint);
        Outage {
            of_this_prompt: matches!(status.as_u16(), 400 | 413 | 422),
            maybe_billed: status.is_success(),
            ..Outage::new(error, tries)
        }
    }

    fn cut_off(&self, cause: reqwest::Error) -> Outage {
        let (server, sent) = (self.config.endpoint.server(), !cause.is_connect());
        let reason = std::iter::successors(cause.source(), |cause| (*cause).source())
            .last()
            .map(ToString::to_string)
            .unwrap_or_default();
        let section = self.config.endpoint.section;
        let (problem, tries, hint) = match cause.is_timeout() {
            _ if !sent => (
                format!("cannot reach {server}: {reason}"),
                None,
                format!("check {section}.base_url, and that the server runs"),
            ),
            true => (
                format!("{server} gave no reply in {:?}", self.config.timeout),
                Some(3),
                format!("raise {section}.timeout"),
            ),
            false => (format!("{server} dropped the connection: {reason}"), Some(6), TRY_LATER.into()),
        };
        Outage { reached: sent, maybe_billed: sent, ..Outage::new(Error::failed(problem).hint(hint), tries) }
    }
}

/// `Retry-After` is seconds or a date. A date counts from the server's own, since the two clocks may differ.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(header(name)?).ok();
    let seconds = || Duration::try_from_secs_f64(header("retry-after")?.trim().parse().ok()?).ok();
    seconds().or_else(|| date("retry-after")?.duration_since(date("date")?).ok())
}
