//! Crashes, limits, trainers that fail, and logs that lie.

use std::path::Path;

use dreamlog_pipeline::{Log, Store, StoreOptions};
use dreamlog_schemas::event::Arm;
use dreamlog_schemas::{Body, Event, Outcome};

use super::Range;
use crate::agents::{KEY, everything_stored, processes_with, wait_until};

const SMALL: [&str; 4] =
    ["deploy.budget=6", "learn.trials=5", "judge.command=sh judge.sh", "learn.distil=sh train.sh 0"];

/// All that a run should come to, however often it was stopped.
const RESULTS: &str = "SELECT concat_ws(' ', kind, lap, model, world, node, score, json_get_str(attrs, 'reason'),
    CASE WHEN kind <> 'model' THEN blob END) FROM events
    WHERE kind IN ('node', 'verdict', 'example', 'model', 'trial', 'lesson') OR (kind = 'call' AND status = 'ok') ORDER BY 1";

fn judged_range() -> Range {
    let range = Range::new();
    range.0.write("t/judge.sh", r#"echo '{"success": true}'"#);
    range
}

#[test]
fn a_crash_after_any_kind_of_step_repeats_nothing_and_comes_to_the_same() {
    let range = judged_range();
    range.run("run --laps 1", &SMALL).success();
    let whole = range.list(RESULTS);
    let steps = r#"SELECT DISTINCT min("commit") FROM events WHERE kind IN ('intent', 'call')
        AND json_get_str(attrs, 'role') <> 'agent' AND world <> 'training/model-2'
        GROUP BY kind, json_get_str(attrs, 'role'), CASE WHEN json_get_str(attrs, 'role') = 'trainer' THEN world END ORDER BY 1 DESC"#;
    for commit in range.0.column(steps) {
        range.0.cut_log(commit.as_u64().unwrap() as usize);
        range.run("run --laps 1", &SMALL).success();
        assert_eq!(range.list(RESULTS), whole, "after commit {commit}");
        range.run("audit", &[]).success();
    }
}

#[test]
fn a_trainer_dies_with_its_driver_and_leaves_no_files_behind() {
    let mut range = Range::new();
    let (temporary, marker) = (range.0.path("tmp"), range.0.path("marker").display().to_string());
    std::fs::create_dir(&temporary).unwrap();
    range.0.variables.push(("TMPDIR", temporary.display().to_string()));
    range.0.write("t/slow.sh", format!("sh -c 'sleep 600; : {marker}'"));
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let driver = range.command("run --laps 1", &["learn.command=sh slow.sh"]).spawn().unwrap();
        wait_until("the trainer runs", || processes_with(&marker) > 0);
        std::process::Command::new("kill")
            .args([format!("-{signal}"), driver.id().to_string()])
            .status()
            .unwrap();
        let stderr = driver.wait_with_output().unwrap().stderr;
        assert_eq!(String::from_utf8_lossy(&stderr).contains("interrupted"), signal == libc::SIGINT);
        wait_until("all is gone", || {
            processes_with(&marker) == 0 && temporary.read_dir().unwrap().count() == 0
        });
    }
    range.run("run --laps 1", &["learn.trials=0"]).success();
    assert_eq!(
        range.list("SELECT status FROM calls WHERE role = 'trainer' ORDER BY time"),
        "ok, lost, lost, ok"
    );
}

#[test]
fn a_limit_stops_a_trial_and_a_higher_one_finishes_it() {
    let range = Range::new();
    assert!(range.run("run --laps 1", &["limits.calls=20"]).success().stderr.contains("limits.calls"));
    assert_eq!(range.list("SELECT count(*) FROM calls"), "20");
    assert_eq!(range.list("SELECT deployed FROM models WHERE lap = 1"), "null");
    range.run("run --laps 1", &["limits.calls=38"]).success();
    assert_eq!(range.list("SELECT calls FROM laps"), "37");
}

#[test]
fn a_trainer_has_only_what_it_is_given_and_its_key_never_reaches_the_store() {
    let mut range = Range::new();
    range.0.variables.push(("HUB_TOKEN", KEY.into()));
    range.0.write("outside.txt", "mine");
    let (link, given) = (
        format!(r#"ln -s {} "$DREAMLOG_OUTPUT/x""#, range.0.path("outside.txt").display()),
        "learn.env=HUB_TOKEN",
    );
    for (script, setting, message) in [
        ("set -u; : $HUB_TOKEN", "learn.gpu=false", "HUB_TOKEN"),
        ("echo $HUB_TOKEN >&2; exit 3", given, "learn.command failed: it exited with code 3\n[redacted]"),
        (r#"echo $HUB_TOKEN > "$DREAMLOG_OUTPUT/config""#, given, "`config` holds a key"),
        (r#"echo 9 > "$DREAMLOG_MODEL/level""#, given, "learn.write"),
        (&link, given, "`x` is a link that leads out of the model"),
        ("true", given, "it left no file in DREAMLOG_OUTPUT"),
        ("sleep 600", "learn.timeout=0.1", "learn.timeout"),
    ] {
        range.0.write(
            "t/train.sh",
            format!("if [ -z \"$DREAMLOG_MODEL\" ]; then\n{}else\n{script}\nfi", super::TRAIN),
        );
        range.run("run --laps 1", &[setting]).fails(1, &[message]);
    }
    assert!(!everything_stored(&range.0).contains(KEY));
    assert_eq!(range.list("SELECT model FROM models"), "model-0");
}

async fn open(store: &Path) -> std::sync::Arc<Log> {
    let store = Store::at(store.to_str().unwrap(), &StoreOptions::default()).unwrap();
    Log::open(store, dreamlog::log_options(1)).await.unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn an_audit_finds_a_forged_trial_example_verdict_or_model() {
    let range = judged_range();
    range.run("run --laps 1", &SMALL).success();
    let events = open(&range.0.path("store")).await.catalog().events("true", &[]).await.unwrap();
    type Forge = fn(&mut Body);
    let forgeries: [(Forge, &str); 5] = [
        (
            |body| {
                if let Body::Lesson(lesson) = body {
                    lesson.deployed ^= true
                }
            },
            "decides otherwise than was logged",
        ),
        (
            |body| {
                if let Body::Trial(trial) = body {
                    trial.outcome = Outcome::scored(f64::from(trial.arm == Arm::Old))
                }
            },
            "does not give the logged wins",
        ),
        (
            |body| {
                if let Body::Example(example) = body {
                    example.node = 1
                }
            },
            "which the log does not hold",
        ),
        (
            |body| {
                if let Body::Verdict(verdict) = body {
                    verdict.success = Some(false)
                }
            },
            "its judge's calls do not give",
        ),
        (
            |body| {
                if let Body::Node(node) = body {
                    node.model = None
                }
            },
            "does not name its lap's model",
        ),
    ];
    for (forge, finding) in forgeries {
        let mut forged: Vec<Event> = events.clone();
        forged.iter_mut().for_each(|event| forge(&mut event.body));
        range.0.cut_log(0);
        open(&range.0.path("store")).await.append(forged).await.unwrap();
        let output = range.run("audit", &[]).fails(1, &["the audit found"]);
        assert!(output.stdout.contains(finding), "{output}");
    }
}

#[test]
fn a_revision_that_crashes_the_agent_is_refused_and_the_laps_go_on() {
    let range = Range::new();
    range.0.write("t/spoil.sh", r#"echo x > "$DREAMLOG_OUTPUT/other""#);
    range.0.write("t/rollout.sh", r#"test -e "$DREAMLOG_MODEL/level" || exit 1; echo 1 > hit.txt"#);
    range.run("run --laps 2", &["learn.command=sh spoil.sh", "learn.trials=6", "deploy.budget=3"]).success();
    assert_eq!(range.0.column("SELECT DISTINCT model FROM nodes WHERE node > 0"), ["model-0"]);
    assert_eq!(range.0.column("SELECT DISTINCT fail_class FROM trials WHERE arm = 'new'"), ["agent"]);
    range.0.run(&["audit"]).success();
}

#[test]
fn what_a_refused_trainer_spent_is_on_the_ledger() {
    let range = Range::new();
    range.0.write("t/spend.sh", r#"echo '{"usd": 5}'"#);
    range.run("run --laps 1", &["learn.start=sh spend.sh"]).fails(1, &["left no file"]);
    assert_eq!(range.0.value("SELECT sum(usd) FROM calls"), 5.0);
    range.run("run --laps 1", &["deploy.budget=2", "learn.trials=0"]).success();
    range.0.run(&["audit"]).success();
}

#[test]
fn a_judge_that_worked_yesterday_and_is_down_today_stops_the_run_and_loses_no_verdict() {
    let range = Range::new();
    range.0.write("service/up", "");
    range.0.write(
        "t/judge.sh",
        format!(r#"test -e {} && echo '{{"success": true}}'"#, range.0.path("service/up").display()),
    );
    let settings =
        ["judge.command=sh judge.sh", "judge.read=../service", "learn.command=", "deploy.budget=2"];
    range.run("run --laps 1", &settings).success();
    std::fs::remove_file(range.0.path("service/up")).unwrap();
    range.run("run --laps 2", &settings).fails(1, &["judge.command failed"]);
    range.0.write("service/up", "");
    range.run("run --laps 2", &settings).success();
    assert_eq!(range.0.column("SELECT success FROM verdicts"), [true; 4]);
}

#[test]
fn a_query_or_a_filter_that_would_pick_the_wrong_attempts_is_refused() {
    let range = Range::new();
    range.run("run --laps 1", &["task.minimize=true"]).fails(2, &["learn.min_score"]);
    range.0.quick(&["run", "--laps", "1", "--fixed"]).success();
    range
        .run("run --laps 1", &["learn.query=SELECT world, node FROM nodes"])
        .fails(2, &["does not use $task"]);
}
