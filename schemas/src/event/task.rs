//! The events about a task as a whole: what it is, and who drives it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Digest;

/// A task was defined, or its definition changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// Whether stored scores are the negation of what its users see.
    pub minimize: bool,
    /// The folder that it was read from, unless it is a shipped task.
    pub folder: Option<String>,
    /// Its seed program. A task that has only imported worlds has none.
    pub blob: Option<Digest>,
    /// The hashes of what decides a score, by name. When one changes, so does the task's version.
    pub fingerprint: BTreeMap<String, Digest>,
}

/// The writer of this commit drives the task from now on. Its earlier driver may only end the calls that it has made.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// The version of dreamlog that the writer runs. The earliest stores do not say.
    pub dreamlog: Option<String>,
}

impl Claim {
    /// One by this build.
    pub fn ours() -> Self {
        Self { dreamlog: Some(env!("CARGO_PKG_VERSION").into()) }
    }
}
