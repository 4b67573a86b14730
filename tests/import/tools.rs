//! What other tools' runs can hold, beyond the samples.

use serde_json::{Value, json};

use super::{arrays, checkpoint, program, shape, with};
use crate::agents::{KEY, everything_stored};
use crate::support::{Output, Project};

fn import(project: &Project, path: &str) -> Output {
    project.run(&["import", path, "--task", "t"])
}

#[test]
fn copies_of_copies_hand_their_children_to_the_original() {
    let project = Project::new();
    let copy = |id, parent, metadata| with(program(id, Some(parent), 2.0), "metadata", metadata);
    let programs = [
        program("p0", None, 1.0),
        program("p1", Some("p0"), 2.0),
        copy("p2", "p1", json!({"migrant": true, "changes": "inherited"})),
        copy("p3", "p2", json!({"island": 1})),
        program("p4", Some("p3"), 3.0),
        copy("p5", "p6", json!({})),
        copy("p6", "p5", json!({})),
        // Its machine's clock was behind.
        with(program("p7", Some("p4"), 4.0), "timestamp", json!(0.5)),
        program("p8", Some("p5"), 5.0),
    ];
    checkpoint(&project, "run", 10, &programs);
    let told = import(&project, "run").success().stderr;
    assert!(told.contains("other programs: 4") && told.contains("recorded nowhere: 1"), "{told}");
    let expected = json!([
        [null, null, null],
        ["p0", null, 1.0],
        ["p1", "p0", 2.0],
        ["p4", "p1", 3.0],
        ["p7", "p4", 4.0],
        ["p8", null, 5.0]
    ]);
    assert_eq!(json!(shape(&project)), expected);
}

#[test]
fn bare_non_numbers_fail_and_metrics_are_averaged_only_if_no_program_has_a_score() {
    let scores = |metrics: &[&str]| {
        let project = Project::new();
        for (at, metrics) in metrics.iter().enumerate() {
            let parent = if at == 0 { "null" } else { "\"p0\"" };
            let text = format!(
                r#"{{"id": "p{at}", "parent_id": {parent}, "code": "NaN {at}", "metrics": {metrics}}}"#
            );
            project.write(&format!("run/checkpoint_1/programs/p{at}.json"), text);
        }
        import(&project, "run").success();
        assert_eq!(project.value("SELECT blob(blob) FROM nodes WHERE node = 1"), "NaN 1");
        json!(project.column("SELECT score FROM nodes ORDER BY node"))
    };
    assert_eq!(
        scores(&[
            r#"{"a": 1, "b": 2, "ok": true}"#,
            r#"{"a": Infinity}"#,
            r#"{"combined_score": 0, "error": "x"}"#
        ]),
        json!([1.5, null, null])
    );
    assert_eq!(
        scores(&[r#"{"combined_score": -5, "gap": -Infinity}"#, r#"{"combined_score": NaN}"#, r#"{"a": 9}"#]),
        json!([-5.0, null, null])
    );
}

#[test]
fn a_killed_run_and_its_trace_give_all_that_either_holds() {
    let (project, seed) = (Project::new(), program("p0", None, 1.0));
    checkpoint(&project, "run", 2, &[seed.clone(), program("p1", Some("p0"), 2.0)]);
    checkpoint(&project, "run", 10, &[program("p3", Some("p2"), 4.0)]);
    for cut in ["p1", "p9"] {
        project.write(&format!("run/checkpoints/checkpoint_10/programs/{cut}.json"), r#"{"id": "p"#);
    }
    let edge = json!({"timestamp": 2, "parent_id": "island", "child_id": "p2", "parent_code": seed["code"],
                      "parent_metrics": seed["metrics"], "child_code": "c", "child_metrics": {"combined_score": 3}});
    project.write("run/evolution_trace.jsonl", format!("{edge}\n\n{{\"timest"));
    let told = import(&project, "run").success().stderr;
    assert!(told.contains("p9.json") && told.contains("evolution_trace.jsonl, line 3"), "{told}");
    assert_eq!(
        json!(shape(&project)),
        json!([["p0", null, 1.0], ["p1", "p0", 2.0], ["p2", "p0", 3.0], ["p3", "p2", 4.0]])
    );
}

#[test]
fn gepa_takes_the_last_score_of_a_restarted_log_and_a_merges_first_parent() {
    let project = Project::new();
    let iterations = json!([
        {"selected_program_candidate": 0, "new_subsample_scores": [1], "new_program_idx": 1},
        {"selected_program_candidate": 1},
        {"selected_program_candidate": 1, "new_subsample_scores": [0]},
        {"merged_entities": [1, 0, 0], "new_program_idx": 2},
    ]);
    project.write("run/run_log.json", iterations.to_string());
    import(&project, "run").fails(1, &["run_log.txt", "put it beside run_log.json"]);
    let accepted = |index, score| {
        format!(
            "Iteration 1: Valset score for new program: {score} (coverage 1 / 1)\nIteration 1: New program candidate index: {index}\n"
        )
    };
    let base = "Iteration 0: Base program full valset score: 0.1 over 1 / 1 examples\n";
    project.write(
        "run/run_log.txt",
        [base, &accepted(1, 0.9), base, &accepted(1, 0.2), &accepted(2, 0.3)].concat(),
    );
    assert!(import(&project, "run").success().stderr.contains("was refused: 1"));
    let expected = json!([
        ["candidate-0", null, 0.1],
        ["candidate-1", "candidate-0", 0.2],
        ["proposal-3.1", "candidate-1", null],
        ["candidate-2", "candidate-1", 0.3]
    ]);
    assert_eq!(json!(shape(&project)), expected);
}

#[test]
fn gepa_keeps_each_proposal_of_an_iteration_and_tells_runs_from_one_seed_apart() {
    let project = Project::new();
    let task = |parent, score| json!({"parent_idx": parent, "subsample_scores": [1], "new_subsample_scores": [score]});
    let rejected = json!({"selected_program_candidate": 0, "new_subsample_scores": [0]});
    let base = "Iteration 0: Base program full valset score: 0.1\n";
    let accepted = |index| {
        format!(
            "Iteration 1: Valset score for new program: {index}\nIteration 1: New program candidate index: {index}\n"
        )
    };
    let several = json!({"tasks": [task(1, 2), task(0, 1), task(0, 3)], "new_program_idx": 3, "new_program_indices": [2, 3]});
    project.write(
        "a/run_log.json",
        json!([rejected, {"selected_program_candidate": 0, "new_program_idx": 1}, several]).to_string(),
    );
    project.write("a/run_log.txt", [base, &accepted(1), &accepted(2), &accepted(3)].concat());
    project.write("b/run_log.json", json!([rejected, rejected]).to_string());
    project.write("b/run_log.txt", base);
    import(&project, ".").success();
    assert_eq!(
        json!(shape(&project)[3..6]),
        json!([
            ["candidate-2", "candidate-1", 2.0],
            ["proposal-3.2", "candidate-0", null],
            ["candidate-3", "candidate-0", 3.0]
        ])
    );
    assert_eq!(project.column("SELECT probes FROM worlds ORDER BY world"), [5, 2]);
}

#[test]
fn a_migrant_that_is_all_that_is_left_of_the_best_is_kept() {
    let project = Project::new();
    let migrant = |id| with(program(id, Some("gone"), 9.0), "metadata", json!({"migrant": true}));
    checkpoint(&project, "run", 1, &[program("p0", None, 1.0), migrant("p1"), migrant("p2")]);
    import(&project, "run").success();
    assert_eq!(project.column("SELECT name FROM nodes WHERE score = 9"), ["p1"]);
}

#[test]
fn autoresearch_survives_an_open_quote_and_is_shown_as_a_loss() {
    let project = Project::new();
    let rows = [
        "commit\tval_bpb\tstatus\tdescription",
        "a\t1.5\tkeep\t\"wider",
        "a\t0.000\tdiscard\tx",
        "\t1.25\tKEEP\ty",
        "d\tN/A\tcrash\tz",
        "Total\t2.75",
    ];
    project.write("results.tsv", rows.join("\r\n"));
    import(&project, "results.tsv").success();
    assert_eq!(
        json!(shape(&project)),
        json!([["0 a", null, -1.5], ["1 a", "0 a", null], ["2", "0 a", -1.25], ["3 d", "2", null]])
    );
    assert_eq!(project.rows(&["status"])[0]["best"], 1.25);
}

#[test]
fn among_many_runs_a_broken_one_is_named_and_other_files_are_passed_over() {
    let project = Project::new();
    project.write("runs/data.csv", "x,y\n1,2\n");
    import(&project, "runs").fails(1, &["holds no run", "journal.json"]);
    project.write("runs/b/programs.sqlite", "not a database");
    import(&project, "runs").fails(1, &["programs.sqlite cannot be read as a ShinkaEvolve database"]);
    import(&project, "nowhere").fails(1, &["nowhere cannot be read"]);
    assert!(!project.path("store").exists());

    checkpoint(&project, "runs/a/out", 1, &[program("p0", None, 1.0)]);
    project.write("runs/more.csv", "world,node,parent,step,score,status\nw,r,,0,1,ok\n");
    project.write("runs/misspelt.csv", "world,node,parnet,step,score,status\n");
    project.write("runs/results.tsv", "commit\tval_acc\tstatus\n");
    for run in ["x", "y"] {
        project.write(
            &format!("runs/c/{run}.jsonl"),
            json!({"parent_id": run, "child_id": format!("{run}1")}).to_string(),
        );
    }
    let told = import(&project, "runs").success().stderr;
    assert!(told.contains("runs that cannot be read: 3, such as runs/b/programs.sqlite"), "{told}");
    assert_eq!(project.column("SELECT world FROM worlds ORDER BY world"), ["a/out", "c", "c.2", "w"]);
}

#[test]
fn programs_and_metrics_come_along_but_keys_do_not() {
    let project = Project::new();
    let leaky = with(program("p1", Some("p0"), 2.0), "code", json!(format!("key = '{KEY}'")));
    let leaky = with(
        leaky,
        "metrics",
        json!({"error": format!("401 for {KEY}"), "deep": [{"seen": KEY}], "speed": 3}),
    );
    let long = with(program("p3", Some("p0"), 0.0), "metrics", json!({"error": KEY.repeat(999), KEY: 1}));
    checkpoint(&project, "run", 1, &[program("p0", None, 1.0), leaky, program("p2", Some("p1"), 2.0), long]);
    let told = Output::of(project.command(&["import", "run", "--task", "t"]).env("OPENAI_API_KEY", KEY))
        .success()
        .stderr;
    assert!(
        told.contains("one of your keys: 2") && !everything_stored(&project).contains(&KEY[..4]),
        "{told}"
    );
    assert_eq!(
        arrays(
            &project,
            "SELECT blob(blob), error, note, json_get_int(metrics, 'speed') FROM nodes WHERE node = 1"
        ),
        [json!(["key = '[redacted]'", "401 for [redacted]", "to 2", 3])]
    );
    let best: Value = project.rows(&["best", "--out", "best.py"]).remove(0);
    assert!(
        project.read("best.py") == "score = 2\n" && best["diff"].as_str().unwrap().contains("-score = 1")
    );
}

#[test]
fn a_best_program_that_came_after_the_last_checkpoint_is_kept() {
    let project = Project::new();
    // This fork records no changes, which `best` must not be taken for.
    let unexplained = with(program("p1", Some("p0"), 2.0), "metadata", json!({}));
    checkpoint(&project, "run", 5, &[program("p0", None, 1.0), unexplained]);
    let info = json!({"id": "p7", "parent_id": "p1", "timestamp": 7, "metrics": {"combined_score": 3}});
    project.write("run/best/best_program_info.json", info.to_string());
    project.write("run/best/best_program.py", "score = 3\n");
    import(&project, "run").success();
    assert_eq!(json!(shape(&project)), json!([["p0", null, 1.0], ["p1", "p0", 2.0], ["p7", "p1", 3.0]]));
    assert_eq!(project.value("SELECT blob(blob) FROM nodes WHERE name = 'p7'"), "score = 3\n");

    // The run is resumed, and its next checkpoint has that program.
    checkpoint(&project, "run", 10, &[program("p7", Some("p1"), 3.0)]);
    assert!(import(&project, "run").success().stderr.contains("imported 0 worlds"));
}

#[test]
fn a_node_with_no_id_is_refused_and_a_negative_duration_is_left_out() {
    let project = Project::new();
    project.write("aide/journal.json", json!({"nodes": [{"code": "x"}], "node2parent": {}}).to_string());
    import(&project, "aide").fails(1, &["a node has no id"]);
    checkpoint(
        &project,
        "run",
        1,
        &[with(program("p0", None, 1.0), "metadata", json!({"iteration_time": -3}))],
    );
    import(&project, "run").success();
    assert_eq!(project.value("SELECT count(seconds) FROM nodes"), 0);
}
