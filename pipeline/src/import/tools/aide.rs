//! AIDE: the nodes of `journal.json`, whose parents are in a map beside them.

use std::collections::HashMap;
use std::path::Path;

use dreamlog_schemas::Result;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{read_json, scored};
use crate::import::omissions::Omissions;
use crate::import::run::{Entry, Extras, Run, Tool, amount, failure, words};

#[derive(Deserialize)]
struct Journal {
    nodes: Vec<Node>,
    node2parent: HashMap<String, Option<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Node {
    id: String,
    code: Option<String>,
    plan: Value,
    analysis: Value,
    /// Its `value` may be a non-number, and `maximize` is null on failures.
    metric: Value,
    is_buggy: Option<bool>,
    exc_type: Option<String>,
    exc_info: Value,
    exec_time: Value,
}

impl Node {
    fn value(&self) -> Option<f64> {
        let value = &self.metric["value"];
        value.as_f64().or_else(|| value.as_str()?.parse().ok())
    }

    fn minimizes(&self) -> bool {
        self.metric["maximize"] == false
    }
}

pub(in crate::import) fn read(name: String, path: &Path, omissions: &mut Omissions) -> Result<Run> {
    let Journal { nodes, mut node2parent } = read_json(path)?;
    let sound: Vec<_> = nodes.iter().filter(|node| node.is_buggy == Some(false)).collect();
    let minimize = !sound.is_empty() && sound.iter().all(|node| node.minimizes());
    for node in sound.iter().filter(|node| node.value().is_none()) {
        omissions.one("taken as failed, AIDE nodes whose metric is not one number", &node.id);
    }
    if !minimize && sound.iter().any(|node| node.minimizes()) {
        omissions
            .one("ranked node by node, AIDE journals whose nodes disagree on `maximize`", path.display());
    }
    let entry = |(step, node): (usize, Node)| {
        let outcome = match (node.is_buggy, node.exc_type.as_deref()) {
            (Some(true), None) => failure("invalid", words(Some(&node.analysis))),
            (Some(true), Some(exception)) => {
                let arguments =
                    node.exc_info["args"].as_array().into_iter().flatten().filter_map(Value::as_str);
                let error = [exception].into_iter().chain(arguments).collect::<Vec<_>>().join(": ");
                failure(
                    if exception == "TimeoutError" { "timeout" } else { "error" },
                    words(Some(&error.into())),
                )
            }
            _ => scored(node.value()).oriented(node.minimizes()),
        };
        let metrics = Map::from_iter(node.value().map(|value| ("value".into(), value.into())));
        let mut extras = Extras::of(node.code, metrics);
        (extras.note, extras.details.feedback) = (words(Some(&node.plan)), words(Some(&node.analysis)));
        extras.seconds = amount(node.exec_time.as_f64());
        let parent = node2parent.remove(&node.id).flatten();
        Entry {
            id: node.id,
            parent,
            step: step as f64,
            outcome,
            extras: Some(extras.into()),
            ..Entry::default()
        }
    };
    Ok(Run { name, tool: Tool::Aide, minimize, entries: nodes.into_iter().enumerate().map(entry).collect() })
}
