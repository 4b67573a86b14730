//! Notes, warnings and errors on standard error.

use dreamlog_schemas::Error;
use serde_json::{Value, json};

use crate::activity;
use crate::log_format::LogFormat;

/// A score for a line of progress: seven significant digits.
pub fn score_text(score: f64) -> String {
    format!("{:?}", format!("{score:.6e}").parse().unwrap_or(score))
}

/// Prints a line for people.
pub fn note(text: &str) {
    note_with(text, Value::Null);
}

/// As [`note`]. A line of JSON also gets the fields of `facts`.
pub fn note_with(text: &str, facts: Value) {
    activity::making_way(|| LogFormat::chosen().print("info", text, facts));
}

pub fn warn(error: &Error) {
    print_trouble("warning", error);
}

pub fn report(error: &Error) {
    print_trouble("error", error);
}

fn print_trouble(level: &str, error: &Error) {
    let format = LogFormat::chosen();
    let text = match (format, &error.hint) {
        (LogFormat::Json, _) => error.message.clone(),
        (_, Some(hint)) => format!("{level}: {error}\nhint: {hint}"),
        (_, None) => format!("{level}: {error}"),
    };
    activity::making_way(|| format.print(level, &text, json!({"hint": error.hint})));
}
