//! A task whose evaluator or seed is edited.

use serde_json::json;

use super::Lab;
use crate::support::Output;

fn flip_the_evaluator(lab: &Lab) {
    lab.project.write(
        "t/evaluate.py",
        lab.project.read("t/evaluate.py").replace(r#"program.get("score")"#, r#"-abs(program["score"] - 6)"#),
    );
}

#[test]
fn an_edited_evaluator_makes_a_version_whose_scores_are_never_compared_with_the_old() {
    let lab = Lab::rising();
    let project = &lab.project;
    Output::of(lab.command([1, 14, 7], &[]).args(["--policy", "halving"])).success();
    flip_the_evaluator(&lab);
    assert!(
        lab.run([2, 2, 2], &[]).success().stderr.contains("changed: evaluate.py. The task is now version 2")
    );
    assert_eq!(
        project.column("SELECT DISTINCT node FROM measurements WHERE reason = 'rescore' ORDER BY node"),
        (5..=14).collect::<Vec<_>>()
    );
    assert_eq!(
        project.sql("SELECT version, best FROM laps ORDER BY lap"),
        [json!({"version": 1, "best": 15.0}), json!({"version": 2, "best": 0.0})]
    );
    assert_eq!(project.value("SELECT count(DISTINCT policy) FROM laps"), 1);
    assert_eq!(project.rows(&["best", "--out", "best.py"])[0]["score"], 0.0);
    assert_eq!(
        (project.read("best.py").as_str(), &project.rows(&["status"])[0]["best"]),
        ("score = 6\n", &json!(0.0))
    );
    assert!(!lab.server.requests()[14].prompt().contains("15.0"));
    project.run(&["dream"]).success();
    assert_eq!(
        project.value("SELECT json_get_json(attrs, 'pool') FROM events WHERE kind = 'dream'"),
        r#"["lap-2"]"#
    );
}

#[test]
fn an_edited_seed_or_data_file_makes_a_version_and_notes_and_outputs_do_not() {
    let lab = Lab::rising();
    let (project, mut laps) = (&lab.project, 0);
    let mut version_after = |files: &[(&str, &str)]| {
        files.iter().for_each(|(name, text)| project.write(&format!("t/{name}"), text));
        laps += 1;
        lab.run([laps, 1, 1], &[]).success();
        project.value("SELECT version FROM tasks")
    };
    assert_eq!(
        version_after(&[("cases/1.txt", "a"), ("README.md", "a"), ("best.py", "a"), ("run.log", "a")]),
        1
    );
    assert_eq!(version_after(&[("README.md", "b"), ("best.py", "b"), ("run.log", "b"), ("new.csv", "b")]), 1);
    assert_eq!(version_after(&[("cases/2.txt", "a")]), 2);
    assert_eq!(version_after(&[("seed.py", "score = 50")]), 3);
    assert_eq!(project.value("SELECT score FROM nodes WHERE lap = 4 AND node = 0"), 50.0);
}

#[test]
fn an_edit_in_the_middle_of_a_lap_begins_it_again_in_a_new_world() {
    let lab = Lab::rising();
    lab.run([1, 8, 2], &["limits.calls=5"]).success();
    flip_the_evaluator(&lab);
    lab.run([1, 8, 2], &[]).success();
    assert_eq!(
        lab.project.sql("SELECT lap, world, probes, calls FROM laps"),
        [json!({"lap": 1, "world": "lap-1.2", "probes": 8, "calls": 13})]
    );
    assert_eq!(lab.project.column("SELECT version FROM worlds WHERE complete"), [2]);
}
