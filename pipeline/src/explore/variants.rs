//! What a model is asked for variants of a task, and how its answer is read. It can give values, and nothing else.

use std::mem::discriminant;

use dreamlog_explorer::{Announcement, Order, Variant};
use dreamlog_schemas::Digest;
use dreamlog_schemas::event::Opening;
use serde::Deserialize;
use serde_json::{Map, Value, json};

/// How many of the variants that exist the model is shown: the latest.
const MOST_SHOWN: usize = 40;

/// Leaves room for the hash in a variant's name.
const LONGEST_STEM: usize = 48;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Proposal {
    data: Map<String, Value>,
    goal: Option<f64>,
}

/// What the model is told beside the task's description.
pub(super) fn question(order: &Order, score: f64, count: u32) -> String {
    let charter = &order.task.charter;
    let kin = order.portfolio.entries().iter().rev().filter(|entry| entry.task.home == order.task.home);
    let line = |task: &Opening| json!({"data": task.charter.data, "goal": task.charter.goal}).to_string();
    let existing: Vec<_> = kin.take(MOST_SHOWN).map(|entry| line(&entry.task)).collect();
    let (score, better) = if charter.minimize { (-score, "lower") } else { (score, "higher") };
    format!(
        "This one is solved, with a score of {score} ({better} is better):\n{}\n\n\
         These exist already:\n{}\n\nPropose {count} new ones.",
        line(order.task),
        existing.join("\n")
    )
}

/// The first `count` variants of `parent` in `answer`.
pub(super) fn read(answer: Result<String, String>, parent: &Opening, count: u32) -> Vec<Variant> {
    let not_a_list = |cause| format!("the reply is not a JSON list: {cause}");
    match answer.and_then(|text| serde_json::from_str::<Vec<Value>>(&text).map_err(not_a_list)) {
        Ok(items) => items.into_iter().take(count as usize).map(|item| variant(item, parent)).collect(),
        Err(problem) => vec![Err(problem)],
    }
}

fn variant(item: Value, parent: &Opening) -> Variant {
    let Proposal { data, goal } = Proposal::deserialize(item).map_err(|cause| cause.to_string())?;
    let mut whole = parent.charter.data.clone();
    for (key, value) in data {
        match whole.get_mut(&key).filter(|old| discriminant(&**old) == discriminant(&value)) {
            Some(old) => *old = value,
            None => return Err(format!("the task's data has no key {key:?} with a value like {value}")),
        }
    }
    let stem = parent.home.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' });
    let stem: String = stem.skip_while(|letter| *letter == '-').take(LONGEST_STEM).collect();
    let hash = Digest::of(json!([parent.home, whole]).to_string());
    let name = format!("{stem}-{}", hash.short()).trim_start_matches('-').into();
    Ok(Announcement { name, goal, data: whole, ..Announcement::default() })
}
