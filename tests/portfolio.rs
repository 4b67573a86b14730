//! The shipped portfolio of circle packings, and circle packing for any number of circles.

use serde_json::{Value, json};

use crate::support::Project;

pub const CIRCLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/portfolios/circles");

fn one_lap(project: &Project, settings: &[&str]) -> crate::support::Output {
    let lap = ["run", "--task", "circle-packing", "--laps", "1", "--fixed", "--seed", "3"];
    let settings =
        ["deploy.workers=2", "deploy.budget=10"].iter().chain(settings).flat_map(|key| ["--set", key]);
    project.run(&lap.into_iter().chain(settings).collect::<Vec<_>>())
}

#[test]
fn twenty_six_circles_give_the_packings_that_released_stores_hold() {
    let project = Project::new();
    one_lap(&project, &[]).success();
    assert_eq!(
        project.column("SELECT blob FROM nodes WHERE node IN (0, 5) ORDER BY node"),
        [
            "0b7b6c37ae5e8d6d05c60c9f1546df727b80d0d335b309d25ff6f20d936d8324",
            "fa861e5762dbb18ee8f680c096ae5a3084818c31659acc5e5ad057ec190618ad"
        ]
    );
}

#[test]
fn the_data_gives_the_number_of_circles() {
    let project = Project::new();
    one_lap(&project, &["task.data={ n = 0 }"]).fails(2, &["n is 0, not from 1 to 100"]);
    one_lap(&project, &["task.data={ m = 5 }"]).fails(2, &["unknown field `m`", "{ n = 12 }"]);
    one_lap(&project, &["task.data={ n = 5 }"]).success();
    // Four circles in the corners' quarters, and one between them.
    let best = project.value("SELECT best FROM laps").as_f64().unwrap();
    assert!((best - (0.75 + 0.25 * 2f64.sqrt())).abs() < 1e-7, "{best}");
}

#[test]
fn a_program_for_any_number_of_circles_starts_from_a_valid_seed() {
    let project = Project::new();
    let agent = ["agent.kind=command", "agent.command=sed -i s/^radius/r/ program.py", "deploy.budget=1"];
    one_lap(&project, &[&["task.data={ n = 7 }"], &agent[..]].concat()).success();
    let seed = project.value("SELECT score FROM nodes WHERE node = 0").as_f64().unwrap();
    assert!((seed - 7.0 / 6.0).abs() < 1e-12, "{seed}");
}

#[test]
fn a_packing_that_matches_its_record_opens_and_seeds_its_neighbours() {
    let project = Project::new();
    let tasks = project.rows(&["explore", CIRCLES, "--calls", "80"]);
    let validated: Vec<_> = tasks.iter().filter(|task| task["status"] == "validated").collect();
    assert!(validated.len() >= 4, "{tasks:?}");
    // No goal is so low that it can be passed by much.
    let lead = |task: &Value| task["best"].as_f64().unwrap() - task["goal"].as_f64().unwrap();
    assert!(validated.iter().all(|task| (0.0..1e-5).contains(&lead(task))), "{tasks:?}");
    assert_eq!(
        project.column("SELECT unlocked FROM unlocks WHERE task = 'circles-05' ORDER BY 1"),
        ["circles-06", "circles-07"]
    );
    let transfers = "SELECT DISTINCT abs(CAST(right(task, 2) AS INT) - CAST(right(second_task, 2) AS INT)) \
        FROM nodes WHERE operator = 'transfer' AND second_task <> task ORDER BY 1";
    assert_eq!(project.column(transfers), [json!(1), json!(2)]);
    project.run(&["audit"]).success();
}
