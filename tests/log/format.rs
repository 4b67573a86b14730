//! A store of format 1, written by the first release. Every later build must read it, audit it and go on with it.
//! Never write it again.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::Project;

const HEAD: &str = "5fcc0cdff5f37cdcb9b57c5567b63638f035bd5dca9179e4d0d8fb32d22e4298";

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/format-1")
}

/// A project whose store is a copy of it.
pub fn released() -> Project {
    let project = Project::new();
    for folder in ["log", "blobs"] {
        for file in std::fs::read_dir(fixture().join(folder)).unwrap().map(Result::unwrap) {
            project.write(
                &format!("store/{folder}/{}", file.file_name().display()),
                std::fs::read(file.path()).unwrap(),
            );
        }
    }
    project
}

fn assert_the_first_releases_answers(project: &Project, at: &[&str]) {
    let answers: Vec<Value> =
        serde_json::from_slice(&std::fs::read(fixture().join("answers.json")).unwrap()).unwrap();
    assert_eq!(answers.len(), 5);
    for answer in answers {
        assert_eq!(
            Value::from(project.rows(&[&["sql", answer["sql"].as_str().unwrap()], at].concat())),
            answer["rows"]
        );
    }
}

#[test]
fn it_opens_audits_and_goes_on() {
    let project = released();
    assert_the_first_releases_answers(&project, &[]);
    let audit = project.rows(&["audit", "--expect", HEAD]);
    let lines = audit
        .iter()
        .map(|row| ["check", "result", "subject"].map(|column| row[column].as_str().unwrap()).join(" "));
    insta::assert_snapshot!(lines.collect::<Vec<_>>().join("\n"), @r"
    commits ok 58 commits
    blobs ok 38 blobs
    segments ok 0 segments
    drivers ok 0 claims
    decisions ok 4 laps
    selections ok 5 selections
    dreams skipped 5 dreams
    ledger ok task circle-packing
    ledger ok task count
    scores skipped 0 attempts
    expected ok commit 58
    head ok commit 58
    ");
    assert_eq!(
        (&audit[8]["detail"], &audit[11]["detail"]),
        (&"10 calls for $0.1610, of which 1 lost".into(), &HEAD.into())
    );
    assert!(project.segments().is_empty(), "reading writes nothing");

    project.quick(&["run", "--next"]).success();
    project.run(&["audit", "--expect", HEAD]).success();
    assert_eq!(project.value("SELECT count(*) FROM laps"), 5);
    assert_the_first_releases_answers(&project, &["--at", "58"]);
}

#[test]
fn at_shows_a_store_as_it_was_and_only_to_commands_that_read() {
    let project = released();
    let end_of_lap_1 =
        project.value("SELECT commit FROM selections WHERE task = 'count' AND lap = 1").to_string();
    let then = |args: &[&str]| project.rows(&[args, &["--task", "count", "--at", &end_of_lap_1]].concat());
    assert_eq!((&then(&["status"])[0]["laps"], &then(&["best"])[0]["score"]), (&1.into(), &6.0.into()));
    assert_eq!(then(&["replay", "greedy", "--episodes"]).len(), 1);
    assert_eq!(then(&["audit"]).pop().unwrap()["subject"], format!("commit {end_of_lap_1}"));
    project.run(&["status", "--at", "59"]).fails(1, &["there is no commit 59", "ends at commit 58"]);
    project.quick(&["run", "--next", "--at", "58"]).fails(2, &["--at"]);
    assert_eq!(project.commits(), 58);
}
