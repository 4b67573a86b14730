//! A run as a reader found it, before it is checked and numbered.

use dreamlog_runner::evaluators::report::{TEXT_BYTES, kept};
use dreamlog_runner::{Secrets, abridged};
use dreamlog_schemas::event::Details;
use dreamlog_schemas::{Digest, Outcome};
use serde_json::{Map, Value};

/// What recorded a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each is a tool's name")]
pub enum Tool {
    OpenEvolve,
    SkyDiscover,
    ShinkaEvolve,
    Aide,
    Gepa,
    Autoresearch,
    /// A CSV, Parquet or JSON Lines file of nodes.
    Table,
}

impl Tool {
    /// As its makers write it.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenEvolve => "OpenEvolve",
            Self::SkyDiscover => "SkyDiscover",
            Self::ShinkaEvolve => "ShinkaEvolve",
            Self::Aide => "AIDE",
            Self::Gepa => "GEPA",
            Self::Autoresearch => "autoresearch",
            Self::Table => "table",
        }
    }
}

pub(super) struct Run {
    /// A table's world must have this name. A tool's run gets it unless it is taken.
    pub name: String,
    pub tool: Tool,
    /// Whether its scores are the negation of what its users know.
    pub minimize: bool,
    pub entries: Vec<Entry>,
}

/// Where a file has an entry.
#[derive(Debug, Clone, Copy, Default)]
pub(super) enum Place {
    Line(u32),
    Row(u32),
    #[default]
    Unnumbered,
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
            Self::Unnumbered => f.write_str("a record"),
        }
    }
}

/// An attempt, or a root.
#[derive(Default)]
pub(super) struct Entry {
    pub place: Place,
    pub id: String,
    pub parent: Option<String>,
    /// Orders the entries of a run by their creation.
    pub step: f64,
    pub outcome: Outcome,
    /// Boxed, since a table of millions may have none.
    pub extras: Option<Box<Extras>>,
}

#[derive(Default)]
pub(super) struct Extras {
    pub program: Option<(Digest, String)>,
    pub details: Details,
    pub note: Option<String>,
    pub usd: Option<f64>,
    pub seconds: Option<f64>,
}

impl Entry {
    pub fn blob(&self) -> Option<&Digest> {
        Some(&self.extras.as_ref()?.program.as_ref()?.0)
    }

    /// Takes keys out of its text, and only then shortens that, since a cut could leave half a key. Returns whether
    /// it had any.
    pub fn make_fit_to_log(&mut self, secrets: &Secrets) -> bool {
        let found = !secrets.is_empty() && self.redact(secrets);
        let error = if let Outcome::Failed { error, .. } = &mut self.outcome { error.as_mut() } else { None };
        let others =
            self.extras.iter_mut().flat_map(|extras| [&mut extras.note, &mut extras.details.feedback]);
        for text in others.flatten().chain(error).filter(|text| text.len() > TEXT_BYTES) {
            *text = abridged(text, TEXT_BYTES);
        }
        found
    }

    fn redact(&mut self, secrets: &Secrets) -> bool {
        let mut found = false;
        let mut clean = |text: &mut String| {
            let has_key = secrets.are_in(text.as_bytes());
            if has_key {
                (*text, found) = (secrets.redact(text), true);
            }
            has_key
        };
        if let Outcome::Failed { error: Some(error), .. } = &mut self.outcome {
            clean(error);
        }
        if let Some(Extras { program, details, note, .. }) = self.extras.as_deref_mut() {
            if let Some((digest, text)) = program
                && clean(text)
            {
                *digest = Digest::of(&text);
            }
            for metrics in [&mut details.metrics, &mut details.private] {
                let mut text = serde_json::to_string(metrics).unwrap_or_default();
                if clean(&mut text) {
                    *metrics = serde_json::from_str(&text).unwrap_or_default();
                }
            }
            for text in note.iter_mut().chain(&mut details.feedback) {
                clean(text);
            }
        }
        found
    }
}

impl Extras {
    pub fn of(program: Option<String>, metrics: Map<String, Value>) -> Self {
        let program = program.filter(|text| !text.is_empty()).map(|text| (Digest::of(&text), text));
        Self { program, details: Details { metrics: kept(metrics), ..Details::default() }, ..Self::default() }
    }
}

/// A note, an error or feedback.
pub(super) fn words(value: Option<&Value>) -> Option<String> {
    let text = match value? {
        Value::String(text) => text.trim().to_owned(),
        Value::Object(fields) if !fields.is_empty() => value?.to_string(),
        _ => return None,
    };
    Some(text).filter(|text| !text.is_empty())
}

/// A cost or a duration.
pub(super) fn amount(number: Option<f64>) -> Option<f64> {
    number.filter(|number| number.is_finite() && *number >= 0.0)
}

pub(super) fn failure(class: &str, error: Option<String>) -> Outcome {
    Outcome::Failed { fail_class: class.into(), error }
}
