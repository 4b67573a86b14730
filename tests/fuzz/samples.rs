//! A small run of each tool. It is JSON until it is written, so that its structure can be mutated whatever its format.

use std::sync::Arc;

use arrow::json::ReaderBuilder;
use arrow::json::reader::infer_json_schema_from_iterator;
use rusqlite::types::Value as Cell;
use serde_json::{Value, json};

/// Each file's path and content.
pub type Files = Vec<(String, Vec<u8>)>;

pub struct Sample {
    pub records: Value,
    pub write: fn(&Value) -> Files,
}

fn file(path: &str, content: impl Into<Vec<u8>>) -> (String, Vec<u8>) {
    (path.into(), content.into())
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn lines(list: &Value) -> String {
    items(list).iter().map(|item| format!("{item}\n")).collect()
}

fn columns(rows: &Value) -> Vec<&String> {
    rows[0].as_object().into_iter().flat_map(|row| row.keys()).collect()
}

/// With a header, and with `cell` to write each value.
fn sheet(rows: &Value, separator: &str, cell: fn(&Value) -> String) -> String {
    let names = columns(rows);
    let row = |row: &Value| Vec::from_iter(names.iter().map(|name| cell(&row[name])));
    let rows = [names.iter().copied().cloned().collect()].into_iter().chain(items(rows).iter().map(row));
    rows.map(|cells: Vec<String>| cells.join(separator) + "\n").collect()
}

fn nodes() -> Value {
    let node = |(world, node, parent, step, score, status): (_, _, Option<&str>, u32, Option<f64>, _)| {
        json!({"world": world, "node": node, "parent": parent, "step": step, "score": score, "status": status,
               "program": format!("x = \"{node}\",\n"), "metrics": {"speed": step}, "usd": 0.25})
    };
    let rows = [
        ("w", "r", None, 0, None, "none"),
        ("w", "b", Some("a"), 2, Some(2.5), "ok"),
        ("w", "a", Some("r"), 1, None, "failed"),
        ("v", "r", None, 0, Some(-1.0), "ok"),
        ("v", "a", None, 1, Some(0.0), "ok"),
    ];
    rows.map(node).into()
}

pub fn csv() -> Sample {
    let write = |rows: &Value| {
        let cell = |value: &Value| match text(value) {
            text if text.contains([',', '"', '\n']) => format!("\"{}\"", text.replace('"', "\"\"")),
            text => text,
        };
        vec![file("nodes.csv", sheet(rows, ",", cell))]
    };
    Sample { records: nodes(), write }
}

pub fn json_lines() -> Sample {
    Sample { records: nodes(), write: |rows| vec![file("nodes.jsonl", lines(rows))] }
}

pub fn parquet() -> Sample {
    fn encoded(rows: &[Value]) -> Option<Vec<u8>> {
        let schema = Arc::new(infer_json_schema_from_iterator(rows.iter().map(Ok)).ok()?);
        let mut decoder =
            ReaderBuilder::new(schema.clone()).with_coerce_primitive(true).build_decoder().ok()?;
        decoder.serialize(rows).ok()?;
        let mut writer = parquet::arrow::ArrowWriter::try_new(Vec::new(), schema, None).ok()?;
        writer.write(&decoder.flush().ok()??).ok()?;
        writer.into_inner().ok()
    }
    // Rows that fit no schema make an empty file.
    Sample {
        records: nodes(),
        write: |rows| vec![file("nodes.parquet", encoded(items(rows)).unwrap_or_default())],
    }
}

/// Programs whose code is under `code_key`, as two checkpoints that overlap, and the last as `best`.
fn checkpoints(code_key: &str, copies: [Value; 2]) -> Sample {
    let [migrant, seeded] = copies;
    let program = |(id, parent, time, metrics, metadata): (_, Option<&str>, u32, Value, Value)| {
        json!({"id": id, "parent_id": parent, code_key: format!("x = {metrics}"), "timestamp": time,
               "metrics": metrics, "metadata": metadata, "artifacts_json": "{\"stderr\": \"é\"}"})
    };
    let (score, change) =
        (|score| json!({"combined_score": score}), json!({"changes": "more", "iteration_time": 2}));
    let programs = [
        ("seed", None, 0, score(1), json!({})),
        ("a", Some("seed"), 1, score(2), change.clone()),
        ("migrant", Some("a"), 2, score(2), migrant),
        ("seeded", None, 2, score(1), seeded),
        ("b", Some("migrant"), 3, json!({"error": "slow", "timeout": true}), change.clone()),
        ("c", Some("seeded"), 4, json!({"combined_score": 0, "validity": 0}), change.clone()),
        ("d", Some("b"), 5, score(3), change),
    ];
    let write = |programs: &Value| {
        let Some((best, others)) = items(programs).split_last() else { return Vec::new() };
        let checkpoint = |number: u32, skipped, taken| {
            others.iter().enumerate().skip(skipped).take(taken).map(move |(at, program)| {
                file(&format!("checkpoints/checkpoint_{number}/programs/{at}.json"), program.to_string())
            })
        };
        let best =
            [file("best/best_program_info.json", best.to_string()), file("best/best_program.py", "x = 3")];
        checkpoint(5, 0, 2).chain(checkpoint(10, 1, usize::MAX)).chain(best).collect()
    };
    Sample { records: programs.map(program).into(), write }
}

pub fn openevolve() -> Sample {
    checkpoints("code", [json!({"migrant": true}), json!({"seeded_to_island": 1})])
}

pub fn skydiscover() -> Sample {
    checkpoints("solution", [json!({"migrated_from": 0}), json!({"seeded_to_island": 1})])
}

pub fn trace() -> Sample {
    let edge = |(step, parent, child): (u32, &str, &str)| {
        json!({"iteration": step, "parent_id": parent, "child_id": child, "parent_code": &parent[..1],
               "child_code": child, "parent_metrics": {"speed": 1}, "child_metrics": {"speed": step}})
    };
    let edges = [(1, "s", "a"), (2, "a", "b"), (3, "s on an island", "c")];
    Sample {
        records: edges.map(edge).into(),
        write: |edges| vec![file("evolution_trace.jsonl", lines(edges))],
    }
}

pub fn shinka() -> Sample {
    fn database(rows: &Value) -> rusqlite::Result<Vec<u8>> {
        let (file, names) = (tempfile::NamedTempFile::new().unwrap(), columns(rows));
        let database = rusqlite::Connection::open(file.path())?;
        let quoted = Vec::from_iter(names.iter().map(|name| format!("`{name}`"))).join(", ");
        database.execute_batch(&format!(
            "PRAGMA page_size = 512; PRAGMA synchronous = OFF; BEGIN; CREATE TABLE programs ({quoted})"
        ))?;
        let insert = format!("INSERT INTO programs VALUES ({})", vec!["?"; names.len()].join(", "));
        for row in items(rows) {
            let cell = |name: &&String| match &row[name] {
                Value::Null => Cell::Null,
                Value::Number(number) => number.as_i64().map_or(number.as_f64().into(), Cell::Integer),
                other => Cell::Text(text(other)),
            };
            database.execute(&insert, rusqlite::params_from_iter(names.iter().map(cell)))?;
        }
        database.execute_batch("COMMIT")?;
        Ok(std::fs::read(file.path()).unwrap())
    }
    let row = |(id, parent, time, correct, metadata): (_, Option<&str>, u32, u32, Value)| {
        json!({"id": id, "parent_id": parent, "timestamp": time, "combined_score": f64::from(time) / 2.0,
               "correct": correct, "code": id, "private_metrics": {"held_out": 1}, "metadata": metadata})
    };
    let rows = [
        ("seed", None, 0, 1, json!({})),
        ("copy", None, 0, 1, json!({"_is_island_copy": true, "_original_program_id": "seed"})),
        ("a", Some("copy"), 1, 1, json!({"api_costs": 0.5, "embed_cost": 0.1, "compute_time": 3})),
        ("b", Some("a"), 2, 0, json!({"stderr_log": "Traceback"})),
    ];
    let write = |rows: &Value| vec![file("programs.sqlite", database(rows).unwrap_or_default())];
    Sample { records: rows.map(row).into(), write }
}

pub fn aide() -> Sample {
    let records = json!({
        "nodes": [
            {"id": "a", "code": "1", "plan": "Begin.", "metric": {"value": 0.5, "maximize": false}, "is_buggy": false},
            {"id": "b", "code": "2", "is_buggy": true, "exc_type": "KeyError", "exc_info": {"args": ["x"]}},
            {"id": "c", "metric": {"value": 0.25, "maximize": false}, "is_buggy": false, "exec_time": 1.5},
            {"id": "d", "is_buggy": true, "analysis": "No score."},
        ],
        "node2parent": {"b": "a", "c": "b"},
    });
    Sample { records, write: |journal| vec![file("journal.json", format!("{journal:#}"))] }
}

pub fn gepa() -> Sample {
    let task = |parent, score| json!({"parent_idx": parent, "subsample_scores": [1], "new_subsample_scores": [score]});
    let records = json!({
        "iterations": [
            {"selected_program_candidate": 0, "new_subsample_scores": [0, 1], "new_program_idx": 1},
            {"tasks": [task(1, 0), task(0, 2)], "new_program_indices": [2]},
            {"merged_entities": [1, 2, 0], "new_program_idx": 3},
        ],
        "log": [
            "Base program full valset score: 0.1", "Valset score for new program: 0.5", "New program candidate index: 1",
            "Valset score for new program: 0.25", "New program candidate index: 2",
        ],
        "candidates": [{"prompt": "Answer."}, {"prompt": "Think.", "system": "Be brief."}],
    });
    let write = |run: &Value| {
        let log = items(&run["log"]).iter().map(|line| format!("Iteration 1: {}\n", text(line)));
        vec![
            file("run_log.json", run["iterations"].to_string()),
            file("run_log.txt", log.collect::<String>()),
            file("candidates.json", run["candidates"].to_string()),
        ]
    };
    Sample { records, write }
}

pub fn autoresearch() -> Sample {
    let row = |(commit, loss, status)| json!({"commit": commit, "val_bpb": loss, "status": status, "description": "5\" wider"});
    let rows = [("a1", 0.0, "crash"), ("b2", 1.5, "keep"), ("c3", 1.75, "discard"), ("d4", 1.25, "keep")];
    Sample { records: rows.map(row).into(), write: |rows| vec![file("results.tsv", sheet(rows, "\t", text))] }
}
