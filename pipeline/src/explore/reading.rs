//! What evaluators say to an explorer, beside their scores.

use std::collections::HashSet;

use dreamlog_explorer::{Attempt, Reading};
use dreamlog_runner::evaluators::report::OPENS;
use dreamlog_schemas::Outcome;
use dreamlog_schemas::event::{Details, Node};
use serde_json::Value;

/// For an evaluator that says that its outcome is pending, and not for how long.
const RETRY_SECONDS: f64 = 60.0;

/// So many of a lap's pending outcomes are asked for again: those whose scores so far are the best.
const MOST_AWAITED: usize = 256;

pub(super) fn reading(outcome: &Outcome, Details { metrics, .. }: &Details) -> Reading {
    let number = |name| metrics.get(name).and_then(Value::as_f64);
    let is_pending = metrics.get("pending") == Some(&Value::Bool(true));
    Reading {
        score: outcome.score(),
        error: if let Outcome::Failed { error, .. } = outcome { error.clone() } else { None },
        pending: is_pending.then(|| number("retry_after").unwrap_or(RETRY_SECONDS)),
        worth: number("worth"),
        opens: metrics.get(OPENS).cloned(),
    }
}

/// The best of `nodes` whose outcome is there, and those whose outcomes are pending. A program counts once.
pub(super) fn attempts(mut nodes: Vec<Node>) -> Vec<Attempt> {
    let score = |node: &Node| node.outcome.score().unwrap_or(f64::NEG_INFINITY);
    nodes.sort_by(|a, b| score(b).total_cmp(&score(a)).then(a.node.cmp(&b.node)));
    let attempt = |node: Node| {
        let reading = reading(&node.outcome, &node.details);
        Some(Attempt { program: node.blob?.to_string(), world: node.world, node: node.node, reading })
    };
    let mut seen = HashSet::new();
    let (pending, settled): (Vec<_>, Vec<_>) = nodes
        .into_iter()
        .filter_map(attempt)
        .filter(|attempt| seen.insert(attempt.program.clone()))
        .partition(|attempt| attempt.reading.pending.is_some());
    settled.into_iter().take(1).chain(pending.into_iter().take(MOST_AWAITED)).collect()
}
