//! The sections `learn` and `judge`.

use std::path::PathBuf;

use dreamlog_runner::agents::{Api, Price};
use dreamlog_runner::{CommandLine, Section};
use dreamlog_schemas::event::Filter;
use dreamlog_schemas::{Error, Result};

use super::agent::price;
use super::{Given, Grants, Settings, WEEK};

/// With fewer pairs, losing every one could still be chance.
const FEWEST_TRIALS: u32 = 5;

#[derive(Debug, Clone)]
pub(crate) struct LearnSettings {
    pub start: Option<CommandLine>,
    pub model: Option<PathBuf>,
    pub command: Option<CommandLine>,
    pub distil: Option<CommandLine>,
    filter: Option<Filter>,
    pub query: Option<String>,
    pub min_score: Option<f64>,
    pub trials: u32,
    pub patience: u32,
    pub min_gain: f64,
    pub rights: Rights,
}

#[derive(Debug, Clone)]
pub(crate) struct JudgeSettings {
    pub command: Option<CommandLine>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub api: Option<Api>,
    pub prompt: Option<String>,
    pub show: Vec<String>,
    pub max_tokens: u32,
    pub temperature: Option<f64>,
    pub price: Option<Price>,
    pub always: bool,
    pub rights: Rights,
}

/// What a trainer or a judge may use. It reads candidates' data, so it has no network and no key unless it is given them.
#[derive(Debug, Clone)]
pub(crate) struct Rights {
    pub timeout: Option<f64>,
    pub network: bool,
    pub gpu: bool,
    pub memory_mb: Option<u32>,
    pub api_key_env: Option<String>,
    pub max_usd: Option<f64>,
    pub grants: Grants,
}

macro_rules! rights {
    ($given:ident, $section:literal) => {
        Rights {
            timeout: $given.take_in(concat!($section, ".timeout"), 0.01..=4.0 * WEEK)?,
            network: $given.take(concat!($section, ".network"))?.unwrap_or(false),
            gpu: $given.take(concat!($section, ".gpu"))?.unwrap_or(false),
            memory_mb: $given.take_in(concat!($section, ".memory_mb"), 1..=u32::MAX)?,
            api_key_env: $given.take(concat!($section, ".api_key_env"))?,
            max_usd: $given.take_in(concat!($section, ".max_usd"), 0.0..=1e9)?,
            grants: Grants::take(
                $given,
                [concat!($section, ".read"), concat!($section, ".write"), concat!($section, ".env")],
            )?,
        }
    };
}

impl LearnSettings {
    pub(super) fn take(given: &mut Given) -> Result<Self> {
        let trials = given.take_in("learn.trials", 0..=1_000_000)?.unwrap_or(30);
        if (1..FEWEST_TRIALS).contains(&trials) {
            return Err(Error::usage(format!("with learn.trials = {trials}, no model could prove worse"))
                .hint(format!("give at least {FEWEST_TRIALS}, or 0 to deploy every revision untried")));
        }
        Ok(Self {
            start: given.take_unless_empty("learn.start")?,
            model: given.take_unless_empty("learn.model")?,
            command: given.take_unless_empty("learn.command")?,
            distil: given.take_unless_empty("learn.distil")?,
            filter: given.take("learn.filter")?,
            query: given.take_unless_empty("learn.query")?,
            min_score: given.take_in("learn.min_score", f64::MIN..=f64::MAX)?,
            trials,
            patience: given.take_in("learn.patience", 0..=1_000)?.unwrap_or(3),
            min_gain: given.take_in("learn.min_gain", 0.0..=1.0)?.unwrap_or(0.02),
            rights: rights!(given, "learn"),
        })
    }

    pub fn is_set(&self) -> bool {
        self.start.is_some() || self.model.is_some() || self.command.is_some() || self.distil.is_some()
    }
}

impl JudgeSettings {
    pub(super) fn take(given: &mut Given) -> Result<Self> {
        Ok(Self {
            command: given.take_unless_empty("judge.command")?,
            model: given.take_unless_empty("judge.model")?,
            base_url: given.take("judge.base_url")?,
            api: given.take("judge.api")?,
            prompt: given.take_unless_empty("judge.prompt")?,
            show: given.take_list("judge.show")?,
            max_tokens: given.take_in("judge.max_tokens", 1..=10_000_000)?.unwrap_or(1_024),
            temperature: given.take_in("judge.temperature", 0.0..=100.0)?,
            price: price(
                given,
                Section::Judge,
                ["judge.price.input", "judge.price.cached_input", "judge.price.output"],
            )?,
            always: given.take("judge.always")?.unwrap_or(false),
            rights: rights!(given, "judge"),
        })
    }

    pub fn is_set(&self) -> bool {
        self.command.is_some() || self.model.is_some()
    }
}

impl Settings {
    /// A query of the user's own chooses for itself, unless a filter is named too.
    pub(crate) fn filter(&self) -> Filter {
        self.learn.filter.unwrap_or(match self.learn.query {
            Some(_) => Filter::None,
            None if self.judge.is_set() => Filter::Judge,
            None => Filter::Score,
        })
    }

    /// Whether the learn stage asks the judge. A query may read its verdicts.
    pub(crate) fn judges(&self) -> bool {
        self.filter() == Filter::Judge
            || self.judge.always
            || (self.learn.query.is_some() && self.judge.is_set())
    }

    /// The most calls that learning adds to `laps` that make `attempts` in all.
    pub(crate) fn learning_calls(&self, laps: u32, attempts: u64) -> u64 {
        let revisions =
            self.learn.command.as_ref().map_or(0, |_| laps) + u32::from(self.learn.distil.is_some());
        let verdicts = if self.learn.is_set() && self.judges() { attempts } else { 0 };
        u64::from(revisions) * (1 + 2 * u64::from(self.learn.trials)) + verdicts
    }

    pub(crate) fn learning_commands(&self) -> impl Iterator<Item = &CommandLine> {
        [&self.learn.start, &self.learn.command, &self.learn.distil, &self.judge.command]
            .into_iter()
            .flatten()
    }

    /// The files and folders that only learning uses.
    pub(crate) fn learning_paths(&self) -> impl Iterator<Item = PathBuf> {
        let texts = self.judge.prompt.iter().chain(&self.learn.query).map(PathBuf::from);
        let written = self.learn.rights.grants.write.iter().chain(&self.judge.rights.grants.write);
        texts.chain(written.chain(&self.learn.model).cloned())
    }
}
