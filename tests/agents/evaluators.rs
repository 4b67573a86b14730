//! Own tasks: seeds, evaluators and what they print.

use serde_json::json;

use super::{Lab, assert_failed};
use crate::support::Project;
use crate::support::server::Response;

#[test]
fn failures_are_never_numbers_and_a_negative_seed_stays_the_best() {
    let lab = Lab::of_programs(&[
        "1 / 0",
        "score = float('nan')",
        "score = float('inf')",
        "score = -float('inf')",
        "score = 'high'",
    ]);
    lab.project.write("t/seed.py", "score = -5\nresult = {'other': float('nan')}");
    lab.run([1, 5, 5], &[]).success();
    let nodes = lab.nodes();
    assert_failed(&nodes[0], "crash", "ZeroDivisionError");
    nodes[1..].iter().for_each(|node| assert_failed(node, "invalid", ""));
    assert_eq!(lab.project.rows(&["best"])[0]["score"], -5.0);
    for attrs in lab.project.column("SELECT attrs FROM events") {
        serde_json::from_str::<serde_json::Value>(attrs.as_str().unwrap()).unwrap();
    }
}

#[test]
fn further_metrics_can_be_queried_and_any_of_them_minimised() {
    let lab = Lab::of_programs(&["result = {'loss': 0.5, 'size': {'lines': 3}}", "result = {'loss': 2.5}"]);
    lab.project.write("t/seed.py", "result = {'loss': 1}");
    let settings = ["task.metric=loss", "task.minimize=true"];
    assert!(lab.run([1, 2, 2], &settings).success().stdout.contains("| 0.5 "));
    assert_eq!(lab.project.column("SELECT score FROM nodes ORDER BY node"), [-1.0, -0.5, -2.5]);
    assert_eq!(
        lab.project.value("SELECT json_get_int(metrics, 'size', 'lines') FROM nodes WHERE node = 1"),
        3
    );
    assert_eq!(
        json!([lab.project.rows(&["best"])[0]["score"], lab.project.rows(&["status"])[0]["best"]]),
        json!([0.5, 0.5])
    );
    assert!(
        lab.server.requests()[0].prompt().contains("Lower is better")
            && lab.server.requests()[0].prompt().contains("score 1.0")
    );
}

#[test]
fn a_broken_set_up_costs_nothing() {
    let lab = Lab::rising();
    let run = |setting| lab.run([1, 1, 1], &[setting]);
    run("task.evaluate=no-such-program").fails(1, &["`no-such-program` does not start"]);
    run("task.evaluate=echo done").fails(1, &["the seed fails", "not a JSON object", "no call was made"]);
    lab.project.write("t/needy.py", "import no_such_module");
    run("task.seed=needy.py").fails(1, &["'no_such_module'", "(Python is /", "activate an environment"]);
    run("task.seed=gone.py").fails(1, &["gone.py cannot be read", "check task.seed"]);
    run("task.metric=speed").fails(1, &["no `speed`", "Its metrics are score"]);
    run("task.timeuot=3").fails(2, &["did you mean `task.timeout`?"]);
    run("agent.api_key_env=UNSET_KEY").fails(2, &["UNSET_KEY is not set"]);
    assert!(
        !run("agent.api_key_env=sk-pasted-by-mistake")
            .fails(2, &["not the name of a variable"])
            .stderr
            .contains("pasted")
    );
    run("limits.usd=5").fails(2, &["agent.price"]);
    run("agent.prompt_bytes=100").fails(2, &["raise agent.prompt_bytes"]);
    assert_eq!((lab.server.count(), lab.project.commits()), (0, 0));
}

#[test]
fn a_program_of_many_files_in_a_compiled_language() {
    let edit = "<<<<<<< SEARCH\n#define N 1\n=======\n#include \"more.h\"\n>>>>>>> REPLACE";
    let lab = Lab::new(move |_| {
        Response::text(&format!(
            "lib/n.h\n{edit}\nlib/more.h\n<<<<<<< SEARCH\n=======\n#define N 42\n>>>>>>> REPLACE"
        ))
    });
    let project = &lab.project;
    project.write("t/src/main.c", "#include <stdio.h>\n#include \"lib/n.h\"\nint main(void) { printf(\"{\\\"score\\\": %d}\\n\", N); }\n");
    project.write("t/src/lib/n.h", "#define N 1\n");
    project.write("t/src/table.bin", [0, 255]);
    project.write("t/check.sh", "cc \"$1/main.c\" -o program && ./program");
    lab.run([1, 1, 1], &["task.seed=src", "task.evaluate=sh check.sh"]).success();
    let best = project.rows(&["best", "--out", "out"]).remove(0);
    assert_eq!(json!([best["score"], best["lineage"]]), json!([42.0, "lap-1/0 lap-1/1"]));
    assert!(best["diff"].as_str().unwrap().contains("-#define N 1\n+#include \"more.h\""));
    assert_eq!(
        (project.read("out/lib/more.h"), std::fs::read(project.path("out/table.bin")).unwrap()),
        ("#define N 42\n".into(), vec![0, 255])
    );
}

#[test]
fn a_noisy_best_is_measured_again_before_it_is_reported() {
    let noisy = "import random\nscore = 1 + random.gauss(0, 0.1)";
    let lab = Lab::new(move |request| Response::program(&format!("{noisy}  # {}", request.node())));
    lab.project.write("t/seed.py", noisy);
    let printed = lab.run([1, 50, 10], &[]).success().stdout;
    let (best, project) = (lab.project.rows(&["best"]).remove(0), &lab.project);
    let fresh = project
        .sql("SELECT avg(score) AS mean, stddev(score) AS spread, min(node) AS node FROM measurements")
        .remove(0);
    assert_eq!(json!([best["node"], best["measurements"]]), json!([fresh["node"], 5]));
    // Two queries may add the same floats in different orders.
    for (reported, expected) in [(&best["score"], &fresh["mean"]), (&best["spread"], &fresh["spread"])] {
        assert!((reported.as_f64().unwrap() - expected.as_f64().unwrap()).abs() < 1e-12, "{best} {fresh}");
    }
    assert_eq!(best["node"], project.value("SELECT node FROM nodes ORDER BY score DESC LIMIT 1"));
    assert!(
        best["spread"].as_f64().unwrap() > 0.0
            && best["score"] != project.value("SELECT max(score) FROM nodes")
    );
    assert!(printed.contains(&best["score"].to_string()[..12]), "{printed}");
}

#[test]
fn repeats_are_logged_and_a_nodes_score_is_their_mean() {
    let lab = Lab::of_programs(&["import random\nscore = random.random()"]);
    lab.run([1, 1, 1], &["task.repeats=4"]).success();
    let repeats =
        lab.project.column("SELECT DISTINCT score FROM measurements WHERE node = 1 AND reason = 'repeat'");
    let mean = repeats.iter().map(|score| score.as_f64().unwrap()).sum::<f64>() / 4.0;
    assert!(repeats.len() == 4 && (lab.nodes()[0]["score"].as_f64().unwrap() - mean).abs() < 1e-12);
}

#[test]
fn a_model_packs_circles_with_a_program_whose_output_is_checked_outside_the_sandbox() {
    let lab = Lab::new(|request| {
        let circle =
            ["(0.2, 0.2, 0.04)", "(float('nan'), 0.2, 0.01)", "(0.2, 0.2, 0.05)"][request.node() - 1];
        Response::text(&format!(
            "<<<<<<< SEARCH\n(0.2, 0.2, 0.1 * (2**0.5 - 1))\n=======\n{circle}\n>>>>>>> REPLACE"
        ))
    });
    let url = format!("agent.base_url={}", lab.server.url());
    lab.project
        .run(&[
            "deploy",
            "--task",
            "circle-packing",
            "--set",
            "agent.model=m",
            "--set",
            &url,
            "--set",
            "deploy.budget=3",
        ])
        .success();
    let nodes = lab.nodes();
    assert!((nodes[0]["score"].as_f64().unwrap() - 2.54).abs() < 1e-12);
    assert_failed(&nodes[1], "invalid", "");
    assert_failed(&nodes[2], "invalid", "overlap");
    assert!(!lab.server.requests()[0].headers.contains_key("authorization"));
}

#[test]
fn an_evaluator_can_write_over_what_it_left_when_it_was_run_by_hand() {
    let lab = Lab::rising();
    lab.project.write("t/results/last.txt", "1");
    lab.project.write(
        "t/check.sh",
        r#"cut -d= -f2 "$1" > results/last.txt; echo "{\"score\": $(cat results/last.txt)}""#,
    );
    lab.run([1, 2, 2], &["task.evaluate=sh check.sh"]).success();
    assert_eq!(lab.project.column("SELECT score FROM nodes ORDER BY node"), [1.0, 2.0, 3.0]);
    assert_eq!(lab.project.read("t/results/last.txt"), "1");
}

#[test]
fn a_shipped_task_takes_an_evaluator_from_the_working_folder() {
    let project = Project::new();
    project.write("check.sh", r#"echo '{"score": 7}'"#);
    let settings = ["--set", "task.evaluate=sh check.sh", "--set", "deploy.budget=1"];
    project.run(&[&["deploy", "--task", "circle-packing"], &settings[..]].concat()).success();
    assert_eq!(project.column("SELECT score FROM nodes ORDER BY node"), [7.0, 7.0]);
}
