//! `dreamlog import`.

mod carry_on;
mod growth;
mod packs;
mod tables;
mod tools;
mod with_data;

use serde_json::{Value, json};

use crate::support::Project;

/// The rows of a query, each as an array.
#[track_caller]
fn arrays(project: &Project, query: &str) -> Vec<Value> {
    project.sql(query).iter().map(|row| row.as_object().unwrap().values().cloned().collect()).collect()
}

/// Each node's id, its parent's id and its score.
#[track_caller]
fn shape(project: &Project) -> Vec<Value> {
    let query = "SELECT own.name, up.name AS parent, own.score FROM nodes AS own
                 LEFT JOIN nodes AS up ON (up.world = own.world AND up.node = own.parent) ORDER BY own.world, own.node";
    arrays(project, query)
}

/// An OpenEvolve program whose code sets `score`, made at a time that its id's digits give.
pub fn program(id: &str, parent: Option<&str>, score: f64) -> Value {
    let time: f64 = id.trim_start_matches(char::is_alphabetic).parse().unwrap();
    let metadata = if parent.is_some() { json!({"changes": format!("to {score}")}) } else { json!({}) };
    json!({"id": id, "parent_id": parent, "code": format!("score = {score}\n"), "timestamp": time,
           "metrics": {"combined_score": score}, "metadata": metadata})
}

pub fn checkpoint(project: &Project, run: &str, number: u32, programs: &[Value]) {
    for program in programs {
        let id = program["id"].as_str().unwrap();
        project
            .write(&format!("{run}/checkpoints/checkpoint_{number}/programs/{id}.json"), program.to_string());
    }
}

/// `program` with `key` set to `value`.
fn with(mut program: Value, key: &str, value: Value) -> Value {
    program[key] = value;
    program
}
