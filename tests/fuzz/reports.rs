//! What evaluators print.

use dreamlog_runner::evaluators::report::{self, TEXT_BYTES};
use dreamlog_schemas::event::Node;
use dreamlog_schemas::{Body, Event, Outcome, rows};
use serde_json::{Map, Value, json};

use super::{Mutator, Verdict, fuzz};

const WORDS: &[&str] = &["score", "error", "feedback", "private", "opens", "mean", "\\u00e9", "\\\"", "}\n"];

fn stdout(mutator: &mut Mutator) -> (String, &'static str) {
    let sample = json!({"score": 0.5, "error": null, "feedback": "Slow on \"4\": NaN ≤ 1", "sizes": [1, 2e-3],
                        "private": {"held_out": -3}, "opens": [{"name": "next"}]});
    let report = if mutator.one_in(3) { sample } else { mutator.json(&sample) };
    let stdout = format!("{{\"progress\": 1}}\n{report}\n");
    (if mutator.one_in(2) { mutator.text(&stdout) } else { stdout }, mutator.pick(&["score", report::MEAN]))
}

#[test]
fn a_report_gives_the_score_that_it_states_or_a_reason_and_fits_in_an_event() {
    fuzz(3_000, WORDS, stdout, |(stdout, metric)| {
        let (found, last_line) =
            (report::last_object(stdout), stdout.trim().lines().last().unwrap_or_default());
        if let Ok(mut strict) = serde_json::from_str::<Map<String, Value>>(last_line) {
            assert_eq!(found.as_ref(), Some(&strict));
            // A bare non-number changes nothing beside it.
            if !strict.is_empty() {
                strict.insert("bare".into(), "NaN".into());
                assert_eq!(report::last_object(&last_line.replacen('{', "{\"bare\": NaN,", 1)), Some(strict));
            }
        }
        let Some(found) = found else { return Verdict::Refused };
        let has_no_error = found.get("error").is_none_or(Value::is_null);
        let stated = found.get(*metric).and_then(Value::as_f64).filter(|_| has_no_error);
        let (outcome, details) = report::read(found, metric);
        match &outcome {
            Outcome::Ok { score } => {
                assert!(score.is_finite() && stated.is_none_or(|stated| stated == *score))
            }
            Outcome::Failed { error: Some(error), .. } => {
                assert!(stated.is_none() && (1..TEXT_BYTES + 50).contains(&error.len()), "{error}")
            }
            _ => panic!("{outcome:?} has neither a score nor a reason"),
        }
        assert!(details.feedback.as_ref().is_none_or(|feedback| feedback.len() < TEXT_BYTES + 50));
        let body = Body::Node(Node { outcome, details, ..Node::default() });
        let events = [Event { task: "t".into(), lap: Some(1), version: 1, body }];
        let batches = rows::stamp(&[rows::Unstamped::of(events.iter()).unwrap()], 1, 0).unwrap();
        assert_eq!(rows::decode(&batches[0]).unwrap(), events);
        Verdict::Accepted
    });
}
