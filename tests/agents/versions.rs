//! A task whose evaluator or seed is edited.

use std::path::PathBuf;
use std::sync::OnceLock;

use serde_json::json;

use super::Lab;
use crate::support::Output;
use crate::support::server::Response;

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
fn data_makes_a_version_only_if_it_changes_a_score_and_code_always_does() {
    let lab = Lab::new(|_| Response::program("import glob\nscore = 10 + len(glob.glob('case*.out'))"));
    let (project, mut laps) = (&lab.project, 0);
    let mut version_after = |files: &[(&str, &str)]| {
        files.iter().for_each(|(name, text)| project.write(&format!("t/{name}"), text));
        laps += 1;
        lab.run([laps, 1, 1], &[]).success();
        project.value("SELECT version FROM tasks")
    };
    assert_eq!(
        version_after(&[("case1.out", "a"), ("helper.py", ""), ("notes.txt", "a"), ("best.py", "a")]),
        1
    );
    assert_eq!(
        version_after(&[("notes.txt", "b"), ("best.py", "b"), ("winner.py", "b"), ("laps.csv", "b")]),
        1
    );
    assert_eq!(version_after(&[("case2.out", "a")]), 2);
    assert_eq!(version_after(&[("helper.py", "# edited")]), 3);
    assert_eq!(version_after(&[("seed.py", "score = 50")]), 4);
    assert_eq!(project.value("SELECT score FROM nodes WHERE lap = 5 AND node = 0"), 50.0);
}

#[test]
fn an_evaluator_that_is_edited_while_it_runs_scores_nothing_and_the_replies_are_kept() {
    static EVALUATOR: OnceLock<PathBuf> = OnceLock::new();
    let lab = Lab::new(|request| {
        if request.index == 0 {
            std::fs::write(EVALUATOR.get().unwrap(), "half an edit").unwrap();
        }
        Response::program(if request.index == 0 { "score = 6" } else { "score = 2" })
    });
    let whole = lab.project.read("t/evaluate.py");
    EVALUATOR.set(lab.project.path("t/evaluate.py")).unwrap();
    lab.run([1, 1, 1], &[]).fails(1, &["evaluate.py was edited during the lap"]);
    assert!(lab.nodes().is_empty());
    lab.project.write("t/evaluate.py", format!("{whole}# mended"));
    lab.run([1, 1, 1], &[]).success();
    assert_eq!(lab.project.rows(&["best"])[0]["score"], 6.0);
}

#[test]
fn a_run_with_no_lap_to_do_notices_an_edit_and_another_task_of_the_same_name() {
    let lab = Lab::rising();
    lab.run([1, 1, 1], &[]).success();
    for name in ["dreamlog.toml", "evaluate.py"] {
        lab.project.write(&format!("other/t/{name}"), lab.project.read(&format!("t/{name}")));
    }
    lab.project.write("other/t/seed.py", "score = -1");
    let mut other = lab.project.command(&["run", "--task", "other/t", "--laps", "1"]);
    Output::of(other.env("TEST_KEY", super::KEY)).fails(2, &["is a different one", "--store"]);
    flip_the_evaluator(&lab);
    assert!(lab.run([1, 1, 1], &[]).success().stderr.contains("changed since these scores: evaluate.py"));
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

#[test]
fn the_best_comes_back_when_an_edit_that_failed_it_is_undone() {
    const FRAGILE: &str = "assert open('data.txt').read() == 'whole'\nscore = 9";
    let lab = Lab::new(|request| Response::program(if request.index == 0 { FRAGILE } else { "score = 2" }));
    let best_with = |laps, data: &str| {
        lab.project.write("t/data.txt", data);
        lab.run([laps, 1, 1], &[]).success();
        lab.project.rows(&["best"])[0]["score"].clone()
    };
    assert_eq!([best_with(1, "whole"), best_with(2, "broken"), best_with(3, "whole")], [9.0, 2.0, 9.0]);
}

#[test]
fn a_task_can_go_back_to_a_folder_that_it_has_run_from() {
    let lab = Lab::rising();
    lab.run([1, 1, 1], &[]).success();
    for name in ["dreamlog.toml", "evaluate.py", "seed.py"] {
        lab.project.write(&format!("copy/t/{name}"), lab.project.read(&format!("t/{name}")));
    }
    let run_the_copy = || {
        let words = ["run", "--task", "copy/t", "--next", "--fixed", "--set", "deploy.budget=1"];
        Output::of(lab.project.command(&words).env("TEST_KEY", super::KEY)).success();
    };
    run_the_copy();
    lab.project.write("copy/t/seed.py", "score = -1");
    run_the_copy();
    assert!(lab.run([4, 1, 1], &[]).success().stderr.contains("The task is now version 3"));
}
