//! The task `cup-pushing`, with a small part of its training.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Output, Project};

fn cups(project: &Project, line: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dreamlog-cups"));
    Output::of(command.args(line.split(' ')).current_dir(project.path("")).env_clear())
}

#[track_caller]
fn answer(project: &Project, line: &str) -> Value {
    serde_json::from_str(&cups(project, line).success().stdout).unwrap()
}

fn bytes(project: &Project, name: &str) -> Vec<u8> {
    std::fs::read(project.path(name)).unwrap()
}

/// A project with two planners: `raw`, which is hardly trained, and `taught`, which has its general model.
fn with_planners() -> Project {
    static FILES: LazyLock<Vec<(String, Vec<u8>)>> = LazyLock::new(|| {
        let project = Project::new();
        answer(&project, "start --output raw --effort 0.002");
        answer(&project, "start --output taught --effort 0.2 --general raw");
        let names = ["model.json", "video.safetensors", "general.safetensors", "inverse.safetensors"];
        let paths =
            ["raw", "taught"].into_iter().flat_map(|model| names.map(|name| format!("{model}/{name}")));
        paths.map(|path| (path.clone(), bytes(&project, &path))).collect()
    });
    let project = Project::new();
    FILES.iter().for_each(|(path, content)| project.write(path, content));
    project
}

/// The first seed on which `taught` succeeds. Its attempt is left in `good`.
fn succeed(project: &Project, options: &str) -> u32 {
    let succeeds = |seed: &u32| {
        answer(project, &format!("rollout good --model taught --seed {seed} {options}"));
        answer(project, &format!("evaluate good {options}"))["score"] == 1
    };
    (0..50).find(succeeds).expect("no rollout succeeded")
}

#[test]
fn a_planner_learns_new_colours_from_its_rollouts_and_is_distilled() {
    let project = with_planners();
    let model = format!("learn.model={}", project.path("taught").display());
    let settings =
        [&model, "deploy.budget=50", "learn.distil=dreamlog-cups distil --effort 0.2", "judge.always=true"];
    let mut args = vec!["run", "--task", "cup-pushing", "--laps", "2"];
    args.extend(settings.iter().flat_map(|setting| ["--set", setting]));
    project.run(&args).success();

    let models = project.sql("SELECT role, success, parent_success FROM models ORDER BY model");
    let roles: Vec<_> = models.iter().map(|model| &model["role"]).collect();
    assert_eq!(roles, ["start", "learnt", "learnt", "distilled"]);
    let share = |model: usize, column: &str| models[model][column].as_f64().unwrap();
    assert!(share(1, "parent_success") < 0.5 && share(2, "success") > 0.7, "{models:?}");
    assert!(share(3, "success") > 0.6, "{models:?}");
    assert_eq!(project.value("SELECT count(DISTINCT blob) FROM nodes WHERE node > 0"), 100);
    assert!(project.value("SELECT count(*) FROM verdicts WHERE success = truth").as_u64().unwrap() > 80);
    project.run(&["audit"]).success();

    project.run(&["model", "model-2", "--out", "last"]).success();
    let kept =
        |name: &str| bytes(&project, &format!("last/{name}")) == bytes(&project, &format!("taught/{name}"));
    assert!(kept("general.safetensors") && kept("inverse.safetensors") && !kept("video.safetensors"));
}

#[test]
fn a_failure_is_put_down_to_the_plan_or_to_its_execution() {
    let project = with_planners();
    let seed = succeed(&project, "--colours demonstrated");
    answer(&project, &format!("rollout bad --model raw --seed {seed} --colours demonstrated"));
    let result = answer(&project, "evaluate bad --colours demonstrated");
    assert_eq!((&result["score"], &result["failure"]), (&json!(0), &json!("plan")));

    project.write("bad/plan.png", bytes(&project, "good/execution.png"));
    assert_eq!(answer(&project, "evaluate bad --colours demonstrated")["failure"], "execution");
}

#[test]
fn the_evaluator_believes_only_the_actions_and_the_judge_only_the_picture() {
    let project = with_planners();
    let seed = succeed(&project, "--colours demonstrated");
    for (name, judged) in [("execution.png", false), ("outcome.png", true)] {
        answer(&project, &format!("rollout bad --model raw --seed {seed} --colours demonstrated"));
        project.write(&format!("bad/{name}"), bytes(&project, &format!("good/{name}")));
        let error = format!("{name} is not what the scene and actions of rollout.json give");
        assert_eq!(answer(&project, "evaluate bad --colours demonstrated"), json!({"error": error}));
        std::fs::remove_file(project.path("bad/rollout.json")).unwrap();
        assert_eq!(answer(&project, "judge bad")["success"], judged);
    }
}

#[test]
fn a_long_instruction_is_carried_out_push_by_push() {
    let project = with_planners();
    succeed(&project, "--colours demonstrated --pushes 3");
    assert_eq!(project.read("good/instruction.txt").matches(", then ").count(), 2);
    assert_eq!(answer(&project, "evaluate good --colours demonstrated --pushes 3")["pushes_done"], 3);
    for other in ["--pushes 3", "--colours demonstrated"] {
        let result = answer(&project, &format!("evaluate good {other}"));
        assert!(result["error"].as_str().unwrap().contains("another kind of instruction"));
    }
}

#[test]
fn a_seed_decides_a_model_and_a_rollout_and_the_general_model_has_a_say() {
    let project = with_planners();
    for (options, same) in [("--seed 0", true), ("--seed 1", false), ("--demonstrations poor", false)] {
        answer(&project, &format!("start --output again --effort 0.002 {options}"));
        let video = |model: &str| bytes(&project, &format!("{model}/video.safetensors"));
        assert_eq!(video("again") == video("raw"), same, "{options}");
    }
    let plan = |weight: u32| {
        answer(&project, &format!("rollout attempt --model taught --general-weight {weight}"));
        bytes(&project, "attempt/plan.png")
    };
    assert!(plan(100) == plan(100) && plan(100) != plan(0));

    answer(&project, "start --output policy --policy --effort 0.002");
    answer(&project, "rollout attempt --model policy");
    assert!(!project.path("attempt/plan.png").exists(), "a policy kept the plan of the attempt before it");
}

#[test]
fn bad_input_is_named() {
    let project = with_planners();
    cups(&project, "rollout --model nowhere").fails(1, &["nowhere/model.json", "dreamlog-cups start"]);
    cups(&project, "rollout --model raw --general-weight NaN").fails(2, &["from 0 to 100"]);
    std::fs::create_dir_all(project.path("data/attempts")).unwrap();
    cups(&project, "learn --model raw --dataset data --output next").fails(1, &["no rollout to learn from"]);
    project.write("raw/video.safetensors", bytes(&project, "raw/inverse.safetensors"));
    cups(&project, "rollout --model raw").fails(1, &["raw/video.safetensors", "no matrix `input`"]);
}

#[test]
fn the_planner_and_the_judge_import_nothing_of_the_simulator() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tasks/cup-pushing/src");
    let planner = source.join("planner").read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in planner.chain([source.join("judge.rs")]) {
        for import in std::fs::read_to_string(&path).unwrap().split("crate::").skip(1) {
            assert!(import.starts_with("senses") || import.starts_with("random"), "{}", path.display());
        }
    }
}
