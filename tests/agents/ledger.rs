//! Caps, crashes and interruptions: no money is lost, and none is overspent.

use std::time::{Duration, Instant};

use serde_json::json;

use super::calls::PRICE;
use super::{Lab, processes_with, wait_until};
use crate::support::Output;
use crate::support::server::Response;

#[test]
fn a_budget_of_ten_with_four_workers_makes_ten_calls() {
    let lab = Lab::rising();
    lab.run([1, 10, 4], &[]).success();
    assert_eq!((lab.server.count(), lab.nodes().len()), (10, 10));
}

#[test]
fn a_cap_on_calls_counts_retries_and_holds_across_resumes() {
    let lab = Lab::new(|request| {
        if request.index == 0 { Response::error(500, "oops") } else { Response::program("score = 2") }
    });
    for _ in 0..2 {
        let output = lab.run([3, 10, 4], &["limits.calls=7"]).success();
        assert!(
            output.stderr.contains("stopped: the task has made 7 calls")
                && output.stderr.contains("the best so far is 2.0"),
            "{output}"
        );
        assert_eq!((lab.server.count(), lab.nodes().len()), (7, 6));
    }
    lab.run([1, 10, 4], &["limits.calls=100"]).success();
    assert_eq!((lab.server.count(), lab.nodes().len()), (11, 10));
}

#[test]
fn a_dollar_cap_is_reserved_before_each_call_and_all_that_finished_is_kept() {
    let lab = Lab::rising();
    for _ in 0..2 {
        let output = lab.run([5, 40, 10], &[PRICE, "limits.usd=0.05", "agent.max_tokens=500"]).success();
        assert!(output.stderr.contains("limits.usd is 0.05"), "{output}");
    }
    // A call costs $0.0024, and reserves about $0.007.
    let spent = lab.project.value("SELECT sum(usd) FROM calls").as_f64().unwrap();
    assert!((0.04..=0.05).contains(&spent), "{spent}");
    assert_eq!(
        (lab.nodes().len(), lab.server.count()),
        ((spent / 0.0024).round() as usize, lab.nodes().len())
    );
}

#[test]
fn a_cap_for_each_lap_ends_it_and_the_next_has_the_whole_sum_again() {
    let lab = Lab::rising();
    let run = |cap| lab.run([2, 40, 10], &[PRICE, cap, "agent.max_tokens=500"]);
    lab.run([2, 40, 10], &["limits.usd_per_lap=1"]).fails(2, &["limits.usd_per_lap is set", "agent.price"]);
    run("limits.usd_per_lap=0.001").fails(1, &["a call may cost", "limits.usd_per_lap is 0.001"]);
    assert_eq!(lab.server.count(), 0);

    let output = run("limits.usd_per_lap=0.05").success();
    assert!(output.stderr.contains("lap 2: ending at $0.0"), "{output}");
    // A call costs $0.0024, and reserves less than $0.02.
    let spent = lab.project.column("SELECT usd FROM laps");
    assert!(
        spent.len() == 2 && spent.iter().all(|usd| (0.03..=0.05).contains(&usd.as_f64().unwrap())),
        "{spent:?}"
    );
    assert!(lab.nodes().iter().all(|node| node["status"] == "ok"));
    lab.project.run(&["audit"]).success();
    lab.project.run(&["dream", "--task", "t", "--set", "dream.writer=none"]).success();
}

#[test]
fn a_target_stops_the_run() {
    let lab = Lab::rising();
    for _ in 0..2 {
        assert!(lab.run([3, 10, 2], &["limits.target=4.5"]).success().stderr.contains("limits.target = 4.5"));
        assert_eq!(lab.server.count(), 4);
    }
}

#[test]
fn a_policy_can_read_what_attempts_cost_and_replays_the_same() {
    let lab = Lab::rising();
    lab.project.write("thrift.sql", "SELECT node FROM tree WHERE spent_usd < 0.01 AND (depth = 0 OR usd > 0 AND seconds > 0) ORDER BY depth DESC LIMIT 1");
    Output::of(lab.command([1, 20, 1], &[PRICE]).args(["--policy", "thrift.sql"])).success();
    assert_eq!(lab.project.column("SELECT depth FROM nodes ORDER BY node"), [0, 1, 2, 3, 4, 5]);
    assert_eq!(lab.project.rows(&["replay", "thrift.sql", "--episodes"])[0]["probes"], 5);
}

/// In round 2, attempts 5 and 6 hang in their calls and 7 and 8 in their evaluations, until `release` exists.
fn stuck_lab(marker: &str) -> Lab {
    let marker = marker.to_owned();
    let lab = Lab::new(move |request| match (request.node(), request.index) {
        (5 | 6, ..8) => {
            std::thread::sleep(Duration::from_secs(120));
            Response::Drop
        }
        (7 | 8, _) => Response::program(&format!(
            "import os\nif not os.path.exists('release.md'): os.system('setsid sleep {marker}')\nscore = 3"
        )),
        _ => Response::program("score = 2"),
    });
    lab.project.write("tmp/.keep", "");
    lab
}

fn stop_and_resume(signal: &str) -> Output {
    let marker = format!("601.{}{}", std::process::id(), signal.len());
    let (lab, settings) = (stuck_lab(&marker), [PRICE, "task.parallel=2"]);
    let child = lab.command([1, 12, 4], &settings).env("TMPDIR", lab.project.path("tmp")).spawn().unwrap();
    wait_until("round 2 is stuck", || {
        lab.server.count() == 8 && processes_with(&format!("sleep\0{marker}")) >= 2
    });
    let asked = Instant::now();
    Output::of(std::process::Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]))
        .success();
    let stopped = Output::from(child.wait_with_output().unwrap());
    assert!(asked.elapsed() < Duration::from_secs(30));
    wait_until("no child lives on", || processes_with(&marker) == 0);
    assert_eq!(lab.nodes().len(), 4);

    lab.project.write("t/release.md", "");
    lab.run([1, 12, 4], &settings).success();
    assert_eq!(
        (
            lab.server.count(),
            lab.project.value("SELECT count(*) FROM nodes WHERE status = 'ok' AND node > 0")
        ),
        (14, json!(12))
    );
    let lost =
        lab.project.sql("SELECT node, usd > 0.05 AS reserved FROM calls WHERE status = 'lost' ORDER BY node");
    assert_eq!(lost, [json!({"node": 5, "reserved": true}), json!({"node": 6, "reserved": true})]);
    wait_until("the scratch folders are gone", || {
        std::fs::read_dir(lab.project.path("tmp")).unwrap().count() == 1
    });
    stopped
}

#[test]
fn kill_9_loses_only_the_calls_in_flight_and_no_child_lives_on() {
    assert_eq!(stop_and_resume("KILL").code, -1);
}

#[test]
fn ctrl_c_keeps_what_finished_and_says_how_to_resume() {
    stop_and_resume("INT").fails(1, &["interrupted", "run the same command to resume"]);
}

#[test]
fn after_a_crash_at_any_commit_no_logged_reply_is_asked_for_again() {
    let lab = Lab::rising();
    let (project, shape) = (&lab.project, [1, 4, 2]);
    lab.run(shape, &[]).success();
    for kept in (1..project.commits()).rev() {
        project.cut_log(kept);
        let (before, replied) =
            (lab.server.count(), project.value("SELECT count(*) FROM calls WHERE status = 'ok'"));
        lab.run(shape, &[]).success();
        assert_eq!(
            lab.server.count() - before + replied.as_u64().unwrap() as usize,
            4,
            "after commit {kept}"
        );
        assert_eq!(project.column("SELECT score FROM nodes ORDER BY node"), [1.0, 2.0, 3.0, 4.0, 5.0]);
        assert_eq!(
            project.value("SELECT count(*) FROM events WHERE kind = 'intent'"),
            project.value("SELECT count(*) FROM calls")
        );
    }
}

#[test]
fn a_lucky_score_does_not_meet_the_target() {
    let lab = Lab::of_programs(
        &["import os\nscore = 1 if os.path.exists('../m/seen') else 9\nopen('../m/seen', 'w')", "score = 2"]
            .map(|code| code.replace("'../m/", "os.environ['DREAMLOG_TASK'] + '/../m/"))
            .each_ref()
            .map(String::as_str),
    );
    lab.project.write("m/.keep", "");
    assert!(
        !lab.run([1, 2, 1], &["limits.target=5", "sandbox.write=../m"])
            .success()
            .stderr
            .contains("limits.target")
    );
    assert_eq!((&lab.nodes()[0]["score"], lab.server.count()), (&json!(9.0), 2));
}

#[test]
fn a_resume_with_a_smaller_budget_spends_no_more_than_that() {
    let lab = Lab::rising();
    lab.run([1, 50, 2], &["limits.calls=4"]).fails(0, &["lap 1 stays open after 4 of its 50 attempts"]);
    lab.run([1, 3, 2], &[]).fails(0, &["lap 1 begins again, since deploy.budget", "of lap-1 are kept"]);
    assert_eq!((lab.server.count(), lab.project.value("SELECT probes FROM laps")), (7, json!(3)));
}
