//! Reads the JSON object that an evaluator prints last.

mod lenient;

use dreamlog_schemas::Outcome;
use dreamlog_schemas::event::Details;
use serde_json::{Map, Value};

pub use self::lenient::lenient_json;
use crate::text::abridged;

/// How much of an error or of feedback is kept.
pub const TEXT_BYTES: usize = 8_000;

/// A metric with more JSON than this is data, and is not kept.
const METRIC_BYTES: usize = 1_000;
const MOST_METRICS: usize = 200;

/// Well below the depth at which JSON is refused, since the event that holds a metric must be read again.
const MOST_NESTING: usize = 64;

/// The metric in which an evaluator announces tasks to `explore`. It has more room, and no prompt shows it.
pub const OPENS: &str = "opens";
const OPENS_BYTES: usize = 64 << 10;

/// The metric that is the mean of the numeric ones, unless there is one of this name.
pub const MEAN: &str = "mean";

/// The last line of `stdout` that is not blank, if it is an object.
pub fn last_object(stdout: &str) -> Option<Map<String, Value>> {
    let line = stdout.lines().map(str::trim).rfind(|line| !line.is_empty())?;
    lenient_json(line).ok()
}

/// The outcome that `report` gives for `metric`, and all else that it says.
pub fn read(mut report: Map<String, Value>, metric: &str) -> (Outcome, Details) {
    let text = |value: Value| match value {
        Value::Null | Value::Bool(false) => None,
        Value::String(text) => Some(abridged(&text, TEXT_BYTES)).filter(|text| !text.is_empty()),
        other => Some(abridged(&other.to_string(), TEXT_BYTES)),
    };
    // A number named `error` is a metric, such as an approximation's.
    let error = if report.get("error").is_some_and(Value::is_number) {
        None
    } else {
        report.shift_remove("error").and_then(text)
    };
    let feedback = report.shift_remove("feedback").and_then(text);
    let private = report
        .shift_remove("private")
        .and_then(|private| serde_json::from_value(private).ok())
        .unwrap_or_default();
    let outcome = match (error, score(&report, metric)) {
        (Some(error), _) => Outcome::failed("error", error),
        (None, Ok(score)) => Outcome::scored(score),
        (None, Err(problem)) => Outcome::failed("invalid", problem),
    };
    (outcome, Details { feedback, metrics: kept(report), private: kept(private) })
}

/// The metrics that are small enough to log.
pub fn kept(metrics: Map<String, Value>) -> Map<String, Value> {
    let small = |(name, value): (String, Value)| match (name == OPENS, name.len() + value.to_string().len()) {
        (false, ..=METRIC_BYTES) | (true, ..=OPENS_BYTES) => Some((name, value)),
        (true, bytes) => Some((name, format!("it has {bytes} bytes, and may have {OPENS_BYTES}").into())),
        (false, _) => None,
    };
    let shallow = metrics.into_iter().filter(|(_, value)| nesting(value) <= MOST_NESTING);
    shallow.filter_map(small).take(MOST_METRICS).collect()
}

fn nesting(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(nesting).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(nesting).max().unwrap_or(0),
        _ => 0,
    }
}

/// The number that `report` gives for `metric`, or why there is none.
pub fn score(report: &Map<String, Value>, metric: &str) -> Result<f64, String> {
    let non_number = |value: &Value| value.as_str()?.parse().ok().filter(|number: &f64| !number.is_finite());
    let number = |value: &Value| value.as_f64().or_else(|| non_number(value));
    let numbers: Vec<_> =
        report.iter().filter_map(|(name, value)| Some((name.as_str(), number(value)?))).collect();
    match report.get(metric) {
        Some(value) => number(value)
            .ok_or_else(|| format!("`{metric}` is {}, not a number", abridged(&value.to_string(), 100))),
        None if numbers.is_empty() => Err(format!("the evaluator gave no `{metric}`, nor any other number")),
        None if metric == MEAN => {
            Ok(numbers.iter().map(|(_, number)| number).sum::<f64>() / numbers.len() as f64)
        }
        None => {
            let names = abridged(&numbers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", "), 500);
            Err(format!(
                "the evaluator gave no `{metric}`. Its metrics are {names}: set task.metric to one of them, or to \"{MEAN}\""
            ))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(stdout: &str, metric: &str) -> Outcome {
        read(last_object(stdout).unwrap(), metric).0
    }

    #[test]
    fn numbers_that_json_lacks_are_failures_and_text_is_left_alone() {
        for number in ["NaN", "-Infinity", "inf", "-nan", "1e999"] {
            let (outcome, details) = read(
                last_object(&format!(r#"{{"score": {number}, "feedback": "a \" NaN ≤"}}"#)).unwrap(),
                "score",
            );
            assert_eq!(
                (outcome.fail_class(), details.feedback.as_deref()),
                (Some("invalid"), Some("a \" NaN ≤"))
            );
        }
        assert_eq!(
            outcome("noise\n{\"score\": -1.5e-3, \"other\": NaN}\n\n", "score").score(),
            Some(-0.0015)
        );
    }

    #[test]
    fn a_metric_too_deep_to_be_read_from_an_event_is_not_kept() {
        let line = format!(r#"{{"score": 1, "deep": {}{}}}"#, "[".repeat(126), "]".repeat(126));
        let (_, details) = read(last_object(&line).unwrap(), "score");
        assert_eq!(Vec::from_iter(details.metrics.keys()), ["score"]);
    }

    #[test]
    fn an_error_fails_whatever_the_score_unless_it_is_empty_or_a_number() {
        assert_eq!(
            outcome(r#"{"score": 1, "error": "overlap"}"#, "score"),
            Outcome::failed("error", "overlap")
        );
        for harmless in ["null", "\"\"", "false", "0.25"] {
            assert_eq!(
                outcome(&format!(r#"{{"score": 1, "error": {harmless}}}"#), "score").score(),
                Some(1.0)
            );
        }
        assert_eq!(outcome(r#"{"a": 1, "b": 2.0, "ok": true, "name": "7"}"#, "mean").score(), Some(1.5));
    }
}
