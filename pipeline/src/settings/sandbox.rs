//! The section `sandbox`, and the grants that other sections have too.

use std::path::PathBuf;

use dreamlog_schemas::Result;
use serde::Deserialize;

use super::Given;

/// A variable is guarded as a key if a word of its name is one of these.
const KEY_WORDS: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum SandboxKind {
    System,
    None,
}

/// What a sandbox allows beyond its defaults.
#[derive(Debug, Clone)]
pub(crate) struct Grants {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// `NAME` passes a variable on, and `NAME=VALUE` sets one.
    pub env: Vec<String>,
    /// What a job hides on its driver's word.
    pub private: Vec<PathBuf>,
}

#[derive(Debug, Clone)]
pub(crate) struct SandboxSettings {
    pub confined: bool,
    pub network: bool,
    pub gpu: Option<bool>,
    pub memory_mb: Option<u32>,
    pub processes: u32,
    pub output_mb: u32,
    pub file_mb: u32,
    pub grants: Grants,
}

impl SandboxSettings {
    pub(super) fn take(given: &mut Given) -> Result<Self> {
        Ok(Self {
            confined: given.take("sandbox.kind")? != Some(SandboxKind::None),
            network: given.take("sandbox.network")?.unwrap_or(false),
            gpu: given.take("sandbox.gpu")?,
            memory_mb: given.take_in("sandbox.memory_mb", 1..=u32::MAX)?,
            processes: given.take_in("sandbox.processes", 1..=1_000_000)?.unwrap_or(512),
            output_mb: given.take_in("sandbox.output_mb", 1..=1_024)?.unwrap_or(1),
            file_mb: given.take_in("sandbox.file_mb", 1..=u32::MAX)?.unwrap_or(4_096),
            grants: Grants::take(given, ["sandbox.read", "sandbox.write", "sandbox.env"])?,
        })
    }
}

impl Grants {
    /// Those of `env` that have a value.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.env.iter().filter_map(|entry| match entry.split_once('=') {
            Some((name, value)) => Some((name.into(), value.into())),
            None => Some((entry.clone(), std::env::var(entry).ok()?)),
        })
    }

    /// The values of those that are named like a key.
    pub(super) fn keys(&self) -> impl Iterator<Item = String> {
        let is_a_key = |name: &str| name.to_uppercase().split('_').any(|word| KEY_WORDS.contains(&word));
        self.variables().filter(move |(name, _)| is_a_key(name)).map(|(_, key)| key)
    }

    pub(super) fn take(given: &mut Given, [read, write, env]: [&'static str; 3]) -> Result<Self> {
        Ok(Self {
            read: given.take_list(read)?,
            write: given.take_list(write)?,
            env: given.take_list(env)?,
            private: Vec::new(),
        })
    }
}
