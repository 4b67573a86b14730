//! Readers of other tools' runs. Each takes a path, never writes to it, and gives a [`Run`](super::run::Run).

pub(super) mod aide;
pub(super) mod autoresearch;
mod copies;
pub(super) mod gepa;
pub(super) mod openevolve;
pub(super) mod shinka;

use std::path::Path;

use dreamlog_runner::evaluators::report::lenient_json;
use dreamlog_schemas::{Error, Outcome, Result};
use serde::de::DeserializeOwned;

use super::MOST_MIB;
use super::run::failure;
use crate::read_text;

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    lenient_json(&read_text(path, MOST_MIB)?).map_err(|cause| {
        Error::failed(format!("{} cannot be read: {cause}", path.display()))
            .hint("if its run is still writing it, try again")
    })
}

/// A score, or a failure for the lack of a finite one.
fn scored(score: Option<f64>) -> Outcome {
    score.map_or_else(|| failure("invalid", Some("it has no score".into())), Outcome::scored)
}
