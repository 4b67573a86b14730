//! What people do first, and the slips that they make.

use std::process::Command;

use crate::support::{Output, Project};

const WORLD: &str = "world,node,parent,step,score,status\nw,r,,0,1,ok\nw,a,r,1,2,ok\n";
const ONE_LAP: [&str; 8] = ["run", "--next", "--fixed", "--set", "deploy.budget=4", "--seed", "7", "--task"];

fn with_a_task() -> Project {
    let project = Project::new();
    project.run(&["init", "mine"]).success();
    project
}

fn one_lap(project: &Project, task: &str) -> Output {
    project.run(&[&ONE_LAP[..], &[task]].concat())
}

#[test]
fn bash_completes_commands_options_and_their_values() {
    let project = Project::new();
    project.write("completions", project.run(&["completions", "bash"]).success().stdout);
    let completed = |line: &str| {
        let script = format!(
            r#"source completions; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _dreamlog dreamlog "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        Output::of(Command::new("bash").args(["-c", &script]).current_dir(project.path("."))).success().stdout
    };
    assert_eq!(completed("dreamlog rep"), "replay report\n");
    assert_eq!(completed("dreamlog replay --bey"), "--beyond\n");
    assert_eq!(completed("dreamlog replay --beyond b"), "borrow\n");
}

#[test]
fn runs_imported_under_another_name_are_found_from_inside_a_tasks_folder() {
    let project = with_a_task();
    project.write("mine/old.csv", WORLD);
    let inside = |args: &[&str]| Output::of(project.command(args).current_dir(project.path("mine")));
    inside(&["import", "old.csv", "--task", "old"]).success();
    let dreamt = inside(&["dream", "--set", "dream.candidates=8"]).success();
    assert!(dreamt.stderr.contains("the winner is "), "{dreamt}");
    inside(&["report"]).fails(0, &["its only one, `old`"]);
    inside(&["report", "--task", "."]).fails(1, &["no task `mine`"]);
}

#[test]
fn several_paths_import_together_or_not_at_all() {
    let project = Project::new();
    project.write("a.csv", WORLD);
    project.write("b.csv", WORLD.replace("w,", "v,"));
    project.run(&["import", "a.csv", "missing.csv", "--task", "t"]).fails(1, &["missing.csv"]);
    assert_eq!(project.commits(), 0);
    assert_eq!(project.rows(&["import", "a.csv", "b.csv", "--task", "t"]).len(), 2);
    assert_eq!(project.column("SELECT world FROM worlds ORDER BY 1"), ["v", "w"]);
}

#[test]
fn a_store_or_a_task_that_starts_afresh_says_so() {
    let project = with_a_task();
    one_lap(&project, "mine").fails(0, &["starting a new store at ./store"]);
    Output::of(project.command(&["status"]).current_dir(project.path("mine")))
        .fails(1, &["--store ../store"]);

    std::fs::rename(project.path("mine"), project.path("renamed")).unwrap();
    one_lap(&project, "mine").fails(2, &["task `mine` was in", "is not there now"]);
    let renamed = one_lap(&project, "renamed").fails(0, &["starts with no history", "such as `mine`"]);
    assert!(!renamed.stderr.contains("new store"), "{renamed}");
    project.run(&["sql", "SELECT best FROM laps", "--task", "mine"]).fails(0, &["reads every task"]);
}

#[test]
fn best_tells_what_made_it_and_never_overwrites_the_seed() {
    let project = with_a_task();
    let seed = project.read("mine/gaps.py");
    project.run(&[&ONE_LAP[..], &["mine", "--set", "deploy.budget=20"]].concat()).success();
    let best = project.run(&["best"]).success();
    let origin = best.stdout.lines().find(|line| line.contains("parallel_refine")).unwrap();
    assert_eq!(origin.split('|').map(str::trim).collect::<Vec<_>>()[3..5], ["7", "python3"], "{best}");
    project.run(&["best", "--out", "mine"]).fails(2, &["is the task's seed"]);
    assert_eq!(project.read("mine/gaps.py"), seed);

    project.run(&["init", "other"]).success();
    let mut inside = project.command(&["best", "--store", "../store", "--out", "."]);
    Output::of(inside.current_dir(project.path("other"))).fails(2, &["is the task's seed"]);
}

#[test]
fn a_night_that_fails_or_is_capped_can_be_told_from_its_log() {
    let project = with_a_task();
    let night = |setting| {
        let output =
            project.run(&[&ONE_LAP[..], &["mine", "--log-format", "json", "--set", setting]].concat());
        output
            .success()
            .stderr
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect::<Vec<serde_json::Value>>()
    };
    let failed = night("agent.command=sh -c 'echo broken > gaps.py'");
    assert_eq!(failed.iter().filter(|line| line["level"] == "warning").count(), 1, "{failed:?}");
    assert!(project.rows(&["status"])[0]["open_lap"].is_null());

    let capped = night("limits.calls=6");
    assert!(capped.iter().any(|line| line["event"] == "stopped" && line["task"] == "mine"), "{capped:?}");
    assert_eq!(project.rows(&["status"])[0]["open_lap"], 2);
}
