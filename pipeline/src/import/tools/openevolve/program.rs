//! One program as OpenEvolve writes it, and what that says of its outcome and its origin.

use dreamlog_runner::evaluators::report::{MEAN, score};
use dreamlog_schemas::Outcome;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::import::run::{Entry, Extras, amount, failure, words};
use crate::import::tools::scored;

const SCORE: &str = "combined_score";

pub(super) type Metrics = Map<String, Value>;

#[derive(Default, Deserialize)]
pub(super) struct Program {
    pub id: String,
    pub parent_id: Option<String>,
    pub code: Option<String>,
    pub solution: Option<String>,
    #[serde(default)]
    pub timestamp: Value,
    pub iteration_found: Option<f64>,
    pub metrics: Option<Metrics>,
    pub metadata: Option<Metadata>,
    #[serde(default)]
    pub artifacts_json: Value,
    #[serde(default)]
    pub artifacts: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Metadata {
    #[serde(deserialize_with = "present")]
    changes: Option<Value>,
    #[serde(deserialize_with = "present")]
    parent_metrics: Option<IgnoredAny>,
    migrant: Value,
    migrated_from: Option<IgnoredAny>,
    seeded_to_island: Option<IgnoredAny>,
    iteration_time: Value,
}

/// Tells a key whose value is null from no key.
fn present<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(value: D) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

/// What a record says of how it came about.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// It tells of a change, or it is a seed.
    Attempt,
    Migrant,
    /// It has a parent, but tells of no change.
    Unexplained,
    /// A copy of the seed for another island.
    Seeded,
    /// A trace names it only as a parent.
    Mentioned,
    /// Only the folder `best` has it, which does not say.
    Best,
}

pub(super) struct Record {
    pub entry: Entry,
    pub origin: Origin,
    pub is_skydiscover: bool,
    /// Whether it has a [`SCORE`], and the mean of its metrics, which stands in if no program of its run has.
    pub has_score: bool,
    pub mean: Option<f64>,
}

impl Program {
    pub fn record(self) -> Record {
        let (metadata, metrics) = (self.metadata.unwrap_or_default(), self.metrics.unwrap_or_default());
        let origin = match (&self.parent_id, &metadata) {
            (
                Some(_),
                Metadata { migrant: Value::Bool(true), .. } | Metadata { migrated_from: Some(_), .. },
            ) => Origin::Migrant,
            (None, Metadata { seeded_to_island: Some(_), .. }) => Origin::Seeded,
            (Some(_), Metadata { changes: None, parent_metrics: None, .. }) => Origin::Unexplained,
            _ => Origin::Attempt,
        };
        let feedback = words(Some(&self.artifacts_json)).or_else(|| words(Some(&self.artifacts)));
        let outcome = outcome(&metrics, feedback.as_deref());
        // Evaluators that have no such score still write one of 0 beside an error.
        let has_score = metrics.contains_key(SCORE) && !metrics.contains_key("error");
        let mean = score(&metrics, MEAN).ok();
        let is_skydiscover = self.solution.is_some();
        let mut extras = Extras::of(self.code.or(self.solution), metrics);
        (extras.note, extras.details.feedback) = (words(metadata.changes.as_ref()), feedback);
        extras.seconds = amount(metadata.iteration_time.as_f64());
        let step = self.timestamp.as_f64().or(self.iteration_found).unwrap_or_default();
        let entry = Entry {
            id: self.id,
            parent: self.parent_id,
            step,
            outcome,
            extras: Some(extras.into()),
            ..Entry::default()
        };
        Record { entry, origin, is_skydiscover, has_score, mean }
    }
}

/// None, if it did not fail and has no [`SCORE`].
fn outcome(metrics: &Metrics, artifacts: Option<&str>) -> Outcome {
    let error = || words(metrics.get("error")).or(artifacts.map(String::from));
    if metrics.contains_key("error") {
        failure(if metrics.get("timeout") == Some(&Value::Bool(true)) { "timeout" } else { "error" }, error())
    } else if metrics.get("validity").is_some_and(|valid| valid.as_f64() == Some(0.0) || *valid == false) {
        failure("invalid", error().or(Some("`validity` is 0".into())))
    } else if metrics.contains_key(SCORE) {
        scored(score(metrics, SCORE).ok())
    } else {
        Outcome::None
    }
}
