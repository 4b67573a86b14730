//! Folders that were written for OpenEvolve, SkyDiscover and ShinkaEvolve.

use serde_json::json;

use super::{KEY, Lab, assert_failed, everything_stored};
use crate::support::Output;

/// Replaces the lab's task with these files.
fn peer(lab: &Lab, files: &[(&str, &str)]) {
    std::fs::remove_dir_all(lab.project.path("t")).unwrap();
    files.iter().for_each(|(name, text)| {
        lab.project.write(&format!("t/{name}"), text.replace("URL", &lab.server.url()))
    });
}

const CASCADE: &str = r#"
import runpy
from helper import SCALE
from openevolve.evaluation_result import EvaluationResult

def evaluate_stage1(path):
    score = runpy.run_path(path)["score"] * SCALE
    return {"combined_score": 0.0, "error": "overlap"} if score < 0 else {"combined_score": score, "stage": 1}

def evaluate_stage2(path):
    return EvaluationResult(metrics={"stage": 2}, artifacts={"hint": b"go higher"})

def evaluate_stage3(path):
    return {"stage": 3}

def evaluate(path):
    return {"speed": 1, "accuracy": 0.5, "passed": True}
"#;

const CONFIG: &str = "
max_iterations: 5
checkpoint_interval: 10
diff_based_evolution: false
llm:
  api_base: URL
  primary_model: big
  secondary_model: never
  secondary_model_weight: 0
  temperature: 0.3
  max_tokens: 900
prompt:
  system_message: You are an expert.
database: {num_islands: 3}
evaluator:
  timeout: 20
  cascade_thresholds: [0.5, 0.75]
";

fn openevolve(lab: &Lab, config: &str) {
    peer(
        lab,
        &[
            ("initial_program.py", "score = 1"),
            ("evaluator.py", CASCADE),
            ("helper.py", "SCALE = 0.1"),
            ("config.yaml", config),
        ],
    );
}

#[test]
fn an_openevolve_folder_runs_unchanged_and_says_what_it_ignored() {
    let lab =
        Lab::of_programs(&["score = 4", "score = 6", "score = 8", "score = -1", "raise ValueError('bad')"]);
    openevolve(&lab, CONFIG);
    let mut command = lab.project.command(&["run", "--task", "./t", "--laps", "3"]);
    let output = Output::of(command.env("OPENAI_API_KEY", KEY)).success();
    assert!(
        output.stderr.contains("ignored its checkpoint_interval, database.num_islands\n")
            && output.stderr.contains("at most 5 calls"),
        "{output}"
    );
    let request = &lab.server.requests()[0];
    assert_eq!(
        json!([request.body["model"], request.body["temperature"], request.body["max_tokens"]]),
        json!(["big", 0.3, 900])
    );
    assert!(
        request.prompt().contains("You are an expert.")
            && request.prompt().contains("whole new program")
            && request.headers["authorization"].ends_with(KEY)
    );
    assert_eq!(lab.server.count(), 5);
}

#[test]
fn a_cascade_goes_on_at_its_thresholds_and_artifacts_are_feedback() {
    let lab =
        Lab::of_programs(&["score = 4", "score = 6", "score = 8", "score = -1", "raise ValueError('bad')"]);
    openevolve(&lab, CONFIG);
    lab.run([1, 5, 5], &[]).success();
    assert_eq!(
        lab.project.column(
            "SELECT json_get_int(metrics, 'stage') FROM nodes WHERE node BETWEEN 1 AND 3 ORDER BY node"
        ),
        [1, 2, 3]
    );
    let nodes = lab.nodes();
    assert_eq!(json!([nodes[2]["score"], nodes[2]["feedback"]]), json!([0.8, "hint: go higher"]));
    assert_failed(&nodes[3], "error", "overlap");
    assert_failed(&nodes[4], "crash", "ValueError: bad");
}

#[test]
fn with_no_combined_score_the_metrics_are_listed_before_any_call() {
    let lab = Lab::rising();
    openevolve(&lab, &format!("{CONFIG}  cascade_evaluation: false\n"));
    lab.run([1, 1, 1], &[]).fails(1, &["no `combined_score`", "speed, accuracy", "task.metric"]);
    assert_eq!(lab.server.count(), 0);
    lab.run([1, 1, 1], &["task.metric=mean"]).success();
    assert_eq!(lab.nodes()[0]["score"], 0.75);
}

#[test]
fn a_skydiscover_folder_has_weighted_models_and_its_key_stays_secret() {
    let lab = Lab::new(|_| {
        crate::support::server::Response::program("import os\nscore = 2 + os.access('config.yaml', os.F_OK)")
    });
    let evaluator = "import runpy\nfrom skydiscover.evaluation.evaluation_result import EvaluationResult\n\
        def evaluate(path):\n    return EvaluationResult({'combined_score': runpy.run_path(path)['score']})";
    let config = format!(
        "llm:\n  api_base: URL\n  api_key: {KEY}\n  models:\n  - {{name: a, weight: 3}}\n  - {{name: b, weight: 1}}\nprompt:\n  system_message: task.txt\nsearch:\n  type: topk"
    );
    peer(
        &lab,
        &[
            ("initial_program.py", "score = 1"),
            ("evaluator/evaluator.py", evaluator),
            ("config.yaml", &config),
            ("task.txt", "Go far."),
        ],
    );
    assert!(lab.run([1, 40, 10], &[]).success().stderr.contains("ignored its search.type"));
    let calls = lab.project.column("SELECT count(*) FROM calls GROUP BY model ORDER BY model");
    assert!(calls.len() == 2 && calls[0].as_u64() > calls[1].as_u64(), "{calls:?}");
    assert_eq!(lab.project.value("SELECT max(score) FROM nodes"), 2.0);
    assert!(lab.server.requests()[0].prompt().contains("Go far."));
    assert!(
        lab.server.requests()[0].headers["authorization"].ends_with(KEY)
            && !everything_stored(&lab.project).contains(KEY)
    );
}

#[test]
fn a_shinkaevolve_folder_runs_unchanged_and_private_metrics_reach_no_prompt() {
    let evaluator = r#"
import argparse, json, runpy
parser = argparse.ArgumentParser()
parser.add_argument("--program_path")
parser.add_argument("--results_dir")
args = parser.parse_args()
score = runpy.run_path(args.program_path)["score"]
metrics = {"combined_score": score, "public": {"seen": 111}, "private": {"unseen": 999}, "text_feedback": "Go on."}
json.dump(metrics, open(args.results_dir + "/metrics.json", "w"))
json.dump({"correct": score < 3, "error": "too high"}, open(args.results_dir + "/correct.json", "w"))
"#;
    let lab = Lab::rising();
    peer(
        &lab,
        &[
            ("initial.py", "score = 1"),
            ("evaluate.py", evaluator),
            ("run_evo.py", "search_task_sys_msg = \"\"\"Aim high.\"\"\""),
        ],
    );
    lab.run([1, 2, 2], &[]).fails(2, &["has no agent", "agent.model"]);
    let output =
        lab.run([1, 2, 2], &["agent.model=m", &format!("agent.base_url={}", lab.server.url())]).success();
    let (nodes, prompt) = (lab.nodes(), lab.server.requests()[0].prompt());
    assert_eq!(json!([nodes[0]["score"], nodes[0]["private"]]), json!([2.0, r#"{"unseen":999}"#]));
    assert_failed(&nodes[1], "error", "too high");
    assert!(
        ["Aim high.", "Go on.", "111"].iter().all(|shown| prompt.contains(shown)) && !prompt.contains("999"),
        "{prompt}"
    );
    assert!(output.stderr.contains("ignored the ShinkaEvolve settings in run_evo.py"));
}
