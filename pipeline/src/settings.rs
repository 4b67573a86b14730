//! A task's settings: its `dreamlog.toml`, with `--set section.key=value` laid over it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use dreamlog_schemas::{Error, LimitOverrides, Limits, Result, suggest};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Value;

/// What each lap's root is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// The task's seed program.
    Seed,
    /// The best program of the laps before.
    Best,
}

/// Every setting. `docs/settings.md` describes them.
#[derive(Debug, Clone)]
pub struct Settings {
    /// `task.builtin`: the shipped task that a folder's task builds on.
    pub builtin: Option<String>,
    /// `task.seed`: the program to start from, within the task's folder.
    pub seed: Option<PathBuf>,
    /// `deploy.workers`, `deploy.budget` and `deploy.max_rounds`.
    pub limits: LimitOverrides,
    /// `deploy.start`.
    pub start: Start,
    /// `dream.pool`: how many of the latest worlds a dream uses.
    pub pool: u32,
    /// `dream.candidates`: how many candidates a dream draws.
    pub candidates: u32,
}

impl Settings {
    /// Reads the text of `file`, if there is one, and then `overrides`.
    pub fn read(file: Option<(&str, &str)>, overrides: &[String]) -> Result<Self> {
        let mut given = Given::default();
        if let Some((name, text)) = file {
            given.add_file(name, text)?;
        }
        overrides.iter().try_for_each(|assignment| given.add_override(assignment))?;
        let settings = Self {
            builtin: given.take("task.builtin")?,
            seed: given.take("task.seed")?,
            limits: LimitOverrides {
                workers: given.take("deploy.workers")?,
                budget: given.take("deploy.budget")?,
                max_rounds: given.take("deploy.max_rounds")?,
            },
            start: given.take("deploy.start")?.unwrap_or(Start::Seed),
            pool: given.take_count("dream.pool", 1..=1_000_000)?.unwrap_or(32),
            candidates: given.take_count("dream.candidates", 0..=100_000)?.unwrap_or(200),
        };
        given.expect_none_left()?;
        settings.limits.over(Limits::default()).map_err(|error| error.at("deploy"))?;
        Ok(settings)
    }
}

struct Entry {
    /// What it may mean. The text after `--set` can be a TOML value, or plain text with no quotes.
    readings: Vec<Value>,
    origin: String,
}

#[derive(Default)]
struct Given {
    entries: BTreeMap<String, Entry>,
    known: Vec<&'static str>,
}

impl Given {
    fn add_file(&mut self, name: &str, text: &str) -> Result<()> {
        let table: toml::Table = text.parse().map_err(|cause: toml::de::Error| {
            let line = cause
                .span()
                .map_or(1, |span| 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
            Error::usage(format!("{name}, line {line}: {}", cause.message()))
                .hint("write `key = value` under a `[section]`, with text in quotes")
        })?;
        for (section, value) in table {
            let pairs = match value {
                Value::Table(keys) => {
                    keys.into_iter().map(|(key, value)| (format!("{section}.{key}"), value)).collect()
                }
                value => vec![(section, value)],
            };
            for (key, value) in pairs {
                if self
                    .entries
                    .insert(key.to_lowercase(), Entry { readings: vec![value], origin: name.into() })
                    .is_some()
                {
                    return Err(
                        Error::usage(format!("{name}: `{key}` is set twice")).hint("remove one of the two")
                    );
                }
            }
        }
        Ok(())
    }

    fn add_override(&mut self, assignment: &str) -> Result<()> {
        let (key, text) = assignment.split_once('=').ok_or_else(|| {
            Error::usage(format!("--set {assignment} gives no value")).hint("write --set section.key=value")
        })?;
        let readings = text.trim().parse().into_iter().chain([Value::from(text.trim())]).collect();
        self.entries.insert(key.trim().to_lowercase(), Entry { readings, origin: "--set".into() });
        Ok(())
    }

    fn take<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>> {
        self.known.push(key);
        let Some(Entry { readings, origin }) = self.entries.remove(key) else { return Ok(None) };
        let first_fit = readings
            .into_iter()
            .map(T::deserialize)
            .reduce(|first, next| first.or_else(|error| next.or(Err(error))));
        first_fit.transpose().map_err(|cause| {
            let cause = cause.message().replace("u32", "a whole number");
            Error::usage(format!("{origin}: `{key}`: {cause}"))
                .hint("docs/settings.md describes each setting")
        })
    }

    fn take_count(&mut self, key: &'static str, range: RangeInclusive<u32>) -> Result<Option<u32>> {
        match self.take(key)? {
            Some(count) if !range.contains(&count) => Err(Error::usage(format!("{key} cannot be {count}"))
                .hint(format!("give {} to {}", range.start(), range.end()))),
            count => Ok(count),
        }
    }

    fn expect_none_left(self) -> Result<()> {
        let Some((key, Entry { origin, .. })) = self.entries.first_key_value() else { return Ok(()) };
        let without_section = self.known.iter().find(|known| known.ends_with(&format!(".{key}")));
        let hint = suggest(without_section.copied().unwrap_or(key), self.known.iter().copied());
        Err(Error::usage(format!("{origin}: there is no setting `{key}`")).hint(hint))
    }
}
