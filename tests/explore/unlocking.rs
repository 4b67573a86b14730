//! Requirements, and tasks that evaluators announce.

use serde_json::json;

use super::Folio;

#[test]
fn a_task_waits_for_the_results_that_it_requires_and_is_given_them() {
    let folio = Folio::of(&[
        ("base", "goal = 14\ncategory = 'x'"),
        ("middle", "goal = 26\nrequires = 'base'"),
        ("top", "goal = 500\nrequires = ['base', 'middle']\ncategory = 'y'"),
    ]);
    folio.evaluator("middle", r#"read base < "$DREAMLOG_KNOWN/base"; echo "{\"score\": $((n + base))}""#);
    let run = || folio.0.run(&["run", "--task", "p/middle", "--laps", "2"]);
    run().fails(1, &["task `middle` requires a validated result of base", "dreamlog explore"]);

    let output = folio.run("--laps 4").success();
    assert_eq!(folio.chosen(), "base, base, middle, top");
    insta::assert_snapshot!(output.stdout, @r"
    +--------+-----------+------+-------+------+-------+-----+-------+----------+
    | task   | status    | best | goal  | laps | calls | usd | depth | origin   |
    +--------+-----------+------+-------+------+-------+-----+-------+----------+
    | base   | validated | 14.0 | 14.0  | 2    | 4     |     | 0     | declared |
    | middle | validated | 26.0 | 26.0  | 1    | 2     |     | 1     | declared |
    | top    | open      | 12.0 | 500.0 | 1    | 2     |     | 2     | declared |
    +--------+-----------+------+-------+------+-------+-----+-------+----------+
    ");
    assert_eq!(
        folio.list("SELECT task || '>' || unlocked || ' ' || how FROM unlocks ORDER BY 1"),
        "base>middle requires, base>top requires, middle>top requires"
    );
    assert_eq!(folio.list("SELECT step FROM priorities WHERE reason = 'unlocked' ORDER BY 1"), "2, 3");
    assert_eq!(
        folio.0.sql("SELECT * FROM scope JOIN diversity USING (portfolio)"),
        [
            json!({"portfolio": "p", "tasks": 3, "reachable": 3, "locked": 0, "aside": 0, "validated": 2, "depth": 1,
                "families": 3, "covered": 2, "diversity": 2.0 / 3.0, "combinations": 3, "coverage": 2.0 / 3.0})
        ]
    );
    assert_eq!(folio.list("SELECT max(size) FROM growth GROUP BY period"), "2, 2");
    assert_eq!(folio.list(r#"SELECT scope FROM reach ORDER BY "commit", seq"#), "1, 1, 1, 2, 2, 3");

    run().success();
    assert_eq!(folio.list("SELECT best FROM laps WHERE task = 'middle' ORDER BY lap"), "26.0, 28.0");
    folio.0.run(&["audit", "--task", "p/middle", "--rescore", "1"]).success();
    folio.0.run(&["export", "--task", "base"]).success();
    folio.audit();
}

#[test]
fn a_cycle_or_an_unknown_name_is_refused_before_there_is_a_store() {
    let folio = Folio::of(&[("one", "requires = 'two'"), ("two", "requires = 'one'")]);
    folio.run("--laps 1").fails(2, &["one requires two requires one"]);
    folio.0.write("p/two/dreamlog.toml", "task.requires = 'onee'");
    folio.run("--laps 1").fails(2, &["task `two` requires `onee`", "did you mean `one`?"]);
    folio.0.write("p/two/dreamlog.toml", "");
    folio.run("").fails(2, &["has no limit"]);
    folio.run("--laps 1 --set explore.choser=random").fails(2, &["did you mean `explore.chooser`?"]);
    assert!(!folio.0.path("store").exists());
}

/// Size N opens size N + 1, and scores what its data and the result that opened it say.
const LADDER: &str = r#"size=${DREAMLOG_DATA#*:}; size=${size%\}}; given=$(ls "$DREAMLOG_KNOWN" 2>/dev/null)
next="{\"name\": \"size$((size + 1))\", \"data\": {\"Size\": $((size + 1))}, \"goal\": $((12 * (size + 1)))}"
echo "{\"score\": $((n * size)), \"given\": \"$given\", \"opens\": [$next]}""#;

#[test]
fn a_validated_result_opens_the_tasks_that_its_evaluator_announces_up_to_a_bound() {
    let ladder = || {
        let folio = Folio::of(&[("size1", "goal = 12\ndata = { Size = 1 }")]);
        folio.evaluator("size1", LADDER);
        folio
    };
    let given = "SELECT json_get_str(metrics, 'given') FROM nodes WHERE node = 1 ORDER BY task";
    let folio = ladder();
    folio.run("--laps 9 --set explore.new_tasks=2").success();
    assert_eq!(folio.list("SELECT score FROM repertoire ORDER BY depth"), "12.0, 24.0, 36.0");
    assert_eq!(folio.list(given), ", size1, size2");
    assert_eq!(folio.list("SELECT reason FROM refusals"), "`size4` is past explore.new_tasks = 2");
    folio.0.run(&["run", "--task", "size3", "--laps", "2"]).success();
    assert_eq!(folio.list("SELECT best FROM laps WHERE task = 'size3' ORDER BY lap"), "36.0, 42.0");
    assert_eq!(folio.list(given), ", size1, size2, size2");
    folio.audit();

    let cold = ladder();
    cold.run("--laps 2 --set explore.reuse=false").success();
    assert_eq!((cold.chosen(), cold.list(given)), ("size1, size2".into(), ", ".into()));
    cold.run("--laps 9 --set explore.environmental=false").success();
    assert_eq!(cold.chosen(), "size1, size2");
}

#[test]
fn an_announcement_is_only_ever_data() {
    let folio = Folio::of(&[("a", "goal = 12"), ("other", "goal = 12\ndata.kept = true")]);
    let text =
        format!("$(touch {0}) `touch {0}` '\"\n{1}", folio.0.path("outside/ran").display(), "x".repeat(2000));
    let opens = json!([
        {"name": "fine", "data": {"text": text}},
        {"name": "../escape"},
        {"name": "command", "evaluate": "touch ran"},
        {"name": "circle-packing"},
        {"name": "other", "data": {"kept": false}, "goal": 0},
        {"name": "needy", "requires": ["nothing"]},
    ]);
    folio.0.write("p/a/said.json", json!({"score": 12, "opens": opens}).to_string());
    folio.evaluator("a", r#"printf %s "$DREAMLOG_DATA" >> "$outside/seen"; cat said.json"#);
    folio.run("--laps 9").success();
    assert_eq!(folio.list("SELECT task FROM opportunities ORDER BY task"), "a, fine, other");
    assert_eq!(folio.list("SELECT data FROM opportunities WHERE task = 'other'"), r#"{"kept":true}"#);
    assert_eq!(folio.list("SELECT count(*) FROM refusals WHERE task = 'a'"), "4");
    assert!(folio.0.read("outside/seen").contains(&json!({"text": text}).to_string()));
    assert!(!folio.0.path("outside/ran").exists());
}

#[test]
fn data_and_results_travel_with_a_job_and_a_shared_evaluator_is_found() {
    let folio = Folio::of(&[("size1", "goal = 12\ndata = { Size = 1 }\nevaluate = 'sh ../ladder.sh'")]);
    folio.0.write("p/ladder.sh", format!("read n < \"$1\"\n{LADDER}\n"));
    folio.run("--laps 2 --set executor.command=env --set explore.checks=2").success();
    assert_eq!(folio.list("SELECT score FROM repertoire ORDER BY depth"), "12.0, 24.0");
    assert_eq!(
        folio.list("SELECT DISTINCT json_get_str(metrics, 'given') FROM nodes WHERE task = 'size2'"),
        "size1"
    );
    assert_eq!(folio.list("SELECT DISTINCT status FROM jobs"), "done");
}
