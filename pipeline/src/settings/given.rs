//! The settings as they were written, by `section.key`, until each is taken and typed.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use dreamlog_schemas::{Error, Result, nearest};
use serde::de::DeserializeOwned;
use toml::Value;

use crate::{SETTINGS_FILE, read_text};

/// The keys within it are the user's own, so they keep their case and their shape.
const DATA: &str = "task.data.";

const HELP: &str = "docs/settings.md describes each setting";

#[derive(Clone)]
struct Entry {
    /// What it may mean. The text after `--set` can be a TOML value, or plain text with no quotes.
    readings: Vec<Value>,
    origin: String,
}

/// Some settings, each with its readings, in a form that can be sent to another machine.
pub(crate) type Written = BTreeMap<String, Vec<Value>>;

#[derive(Clone, Default)]
pub(crate) struct Given {
    entries: BTreeMap<String, Entry>,
    known: Vec<&'static str>,
}

/// `value` under `key`, or each value within it if it is a table.
fn flattened(key: String, value: Value) -> Vec<(String, Value)> {
    match value {
        value if key.get(..DATA.len()).is_some_and(|start| start.eq_ignore_ascii_case(DATA)) => {
            vec![(format!("{DATA}{}", &key[DATA.len()..]), value)]
        }
        Value::Table(table) => {
            table.into_iter().flat_map(|(inner, value)| flattened(format!("{key}.{inner}"), value)).collect()
        }
        Value::Array(prices) if key.to_lowercase().ends_with(".price") && prices.len() == 3 => {
            ["input", "cached_input", "output"]
                .map(|kind| format!("{}.{kind}", key.to_lowercase()))
                .into_iter()
                .zip(prices)
                .collect()
        }
        value => vec![(key.to_lowercase(), value)],
    }
}

fn as_json(value: &Value) -> serde_json::Value {
    match value {
        Value::Datetime(time) => time.to_string().into(),
        Value::Array(items) => items.iter().map(as_json).collect(),
        Value::Table(table) => table.iter().map(|(key, value)| (key.clone(), as_json(value))).collect(),
        plain => serde_json::json!(plain),
    }
}

impl From<Written> for Given {
    fn from(written: Written) -> Self {
        let entry = |(key, readings)| (key, Entry { readings, origin: "the driver".into() });
        Self { entries: written.into_iter().map(entry).collect(), known: Vec::new() }
    }
}

impl Given {
    /// The text of `file`, if there is one, with `overrides` laid over it.
    pub fn read(file: Option<(&str, &str)>, overrides: &[String]) -> Result<Self> {
        let mut given = Self::default();
        if let Some((name, text)) = file {
            given.add_file(name, text)?;
        }
        overrides.iter().try_for_each(|assignment| given.add_override(assignment))?;
        Ok(given)
    }

    /// Those of the settings file in `folder`, if it has one.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let (mut given, file) = (Self::default(), folder.join(SETTINGS_FILE));
        if file.is_file() {
            given.add_file(&file.display().to_string(), &read_text(&file, 1)?)?;
        }
        Ok(given)
    }

    /// Takes out the settings whose keys have one of these `starts`.
    pub fn split_off(&mut self, starts: &[&str]) -> Self {
        let entries = self.entries.extract_if(.., |key, _| starts.iter().any(|start| key.starts_with(start)));
        Self { entries: entries.collect(), known: Vec::new() }
    }

    /// The table `task.data`.
    pub fn take_data(&mut self) -> Result<serde_json::Map<String, serde_json::Value>> {
        self.take::<toml::Table>("task.data")?;
        let item = |(key, entry): (String, Entry)| (key[DATA.len()..].into(), as_json(&entry.readings[0]));
        Ok(self.split_off(&[DATA]).entries.into_iter().map(item).collect())
    }

    fn add_file(&mut self, name: &str, text: &str) -> Result<()> {
        let table: toml::Table = text.parse().map_err(|cause: toml::de::Error| {
            let line = cause
                .span()
                .map_or(1, |span| 1 + text.bytes().take(span.start).filter(|&byte| byte == b'\n').count());
            Error::usage(format!("{name}, line {line}: {}", cause.message()))
                .hint("write `key = value` under a `[section]`, with text in quotes")
        })?;
        for (key, value) in table.into_iter().flat_map(|(section, value)| flattened(section, value)) {
            if self
                .entries
                .insert(key.clone(), Entry { readings: vec![value], origin: name.into() })
                .is_some()
            {
                return Err(
                    Error::usage(format!("{name}: `{key}` is set twice")).hint("remove one of the two")
                );
            }
        }
        Ok(())
    }

    fn add_override(&mut self, assignment: &str) -> Result<()> {
        let (key, text) = assignment.split_once('=').ok_or_else(|| {
            Error::usage(format!("--set {assignment} gives no value")).hint("write --set section.key=value")
        })?;
        let plain = Value::from(text.trim());
        for (key, value) in
            flattened(key.trim().into(), text.trim().parse().unwrap_or_else(|_| plain.clone()))
        {
            self.entries.insert(key, Entry { readings: vec![value, plain.clone()], origin: "--set".into() });
        }
        Ok(())
    }

    /// A copy of the settings that have yet to be taken, and whose keys have one of these `starts`.
    pub fn written(&self, starts: &[&str]) -> Written {
        let wanted = self.entries.iter().filter(|(key, _)| starts.iter().any(|start| key.starts_with(start)));
        wanted.map(|(key, entry)| (key.clone(), entry.readings.clone())).collect()
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries.contains_key(key)
    }

    /// Sets `key` as `origin` asks, unless it is set.
    pub fn add_default(&mut self, key: &str, value: impl Into<Value>, origin: &str) {
        self.entries
            .entry(key.into())
            .or_insert_with(|| Entry { readings: vec![value.into()], origin: origin.into() });
    }

    /// Sets each key of `defaults` that is not set.
    pub fn add_defaults(&mut self, defaults: Self) {
        for (key, entry) in defaults.entries {
            self.entries.entry(key).or_insert(entry);
        }
    }

    /// As [`Self::take`], where empty text switches off what a file or a shipped task has set.
    pub fn take_unless_empty<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>> {
        self.entries.retain(|own, entry| own != key || entry.readings[0].as_str() != Some(""));
        self.take(key)
    }

    pub fn take<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>> {
        self.known.push(key);
        let Some(Entry { readings, origin }) = self.entries.remove(key) else { return Ok(None) };
        let first_fit = readings
            .into_iter()
            .map(T::deserialize)
            .reduce(|first, next| first.or_else(|error| next.or(Err(error))));
        first_fit.transpose().map_err(|cause| {
            let cause = cause.message().replace("u32", "a whole number").replace("f64", "a number");
            Error::usage(format!("{origin}: `{key}`: {cause}")).hint(HELP)
        })
    }

    pub fn take_in<T>(&mut self, key: &'static str, range: RangeInclusive<T>) -> Result<Option<T>>
    where
        T: DeserializeOwned + PartialOrd + Display,
    {
        match self.take(key)? {
            Some(value) if !range.contains(&value) => Err(Error::usage(format!("{key} cannot be {value}"))
                .hint(format!("give {} to {}", range.start(), range.end()))),
            value => Ok(value),
        }
    }

    /// A list, which may be written as its only item.
    pub fn take_list<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Vec<T>> {
        if let Some(Entry { readings, .. }) =
            self.entries.get_mut(key).filter(|entry| !entry.readings[0].is_array())
        {
            *readings = readings.drain(..).map(|item| Value::Array(vec![item])).collect();
        }
        Ok(self.take(key)?.unwrap_or_default())
    }

    pub fn expect_none_left(self) -> Result<()> {
        let Some((key, Entry { origin, .. })) = self.entries.first_key_value() else { return Ok(()) };
        let (known, name) = (|| self.known.iter().copied(), key.rsplit('.').next().unwrap_or(key));
        let elsewhere = known()
            .find(|known| known.ends_with(&format!(".{name}")) || known.starts_with(&format!("{key}.")));
        let same_name = nearest(key, known()).filter(|near| near.ends_with(name)).or(elsewhere);
        let hint = same_name
            .or_else(|| nearest(key, known()))
            .map_or(HELP.into(), |known| format!("did you mean `{known}`?"));
        Err(Error::usage(format!("{origin}: there is no setting `{key}`")).hint(hint))
    }
}
