//! One driver a task: taking over, retries by a scheduler, signals and a full disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::agents::{Lab, wait_until};
use crate::support::server::Response;
use crate::support::{Output, Project};

const PRICE: &str = "agent.price={input=3,output=15}";

/// A lab whose first two calls are answered only once `stage` is 1, and whose later ones once it is not 1.
fn held_lab(stage: &Arc<AtomicUsize>) -> Lab {
    let stage = stage.clone();
    Lab::new(move |request| {
        if request.index < 2 {
            wait_until("the first calls are let go", || stage.load(Ordering::Relaxed) == 1);
        }
        Response::program(&format!("score = {}", 10 + request.index))
    })
}

#[test]
fn a_second_driver_fences_the_first_which_still_logs_its_replies() {
    let stage = Arc::default();
    let lab = held_lab(&stage);
    let first = lab.command([1, 4, 2], &[PRICE]).spawn().unwrap();
    wait_until("the first has called", || lab.server.count() == 2);
    lab.run([1, 4, 2], &[PRICE]).success();
    assert_eq!(lab.project.value("SELECT count(*) FROM calls WHERE status = 'lost'"), 2);
    stage.store(1, Ordering::Relaxed);
    Output::from(first.wait_with_output().unwrap()).fails(1, &["another process has taken over task `t`"]);

    assert_eq!((lab.server.count(), lab.nodes().len()), (6, 4));
    let ledger = lab.project.sql("SELECT status, count(*) AS calls, count(DISTINCT reply) AS replies, round(sum(usd), 6) AS usd FROM calls GROUP BY 1");
    assert_eq!(ledger, [json!({"status": "ok", "calls": 6, "replies": 6, "usd": 0.027})]);
    let status = &lab.project.rows(&["status"])[0];
    assert_eq!((&status["calls"], &status["usd"]), (&json!(6), &json!(0.027)));
    lab.project.run(&["audit"]).success();
}

#[test]
fn a_reply_that_comes_before_the_second_driver_asks_is_not_paid_for_again() {
    let stage = Arc::default();
    let lab = held_lab(&stage);
    // A driver that resumes scores the seed before its first call, and this one waits there.
    lab.project.write("t/seed.py", "import os, time\nwhile os.path.exists('hold.md') and not os.path.exists('go.md'): time.sleep(0.02)\nscore = 1"
        .replace("exists('", "exists(os.environ['DREAMLOG_TASK'] + '/"));
    let first = lab.command([1, 4, 2], &[PRICE]).spawn().unwrap();
    wait_until("the first has called", || lab.server.count() == 2);
    lab.project.write("t/hold.md", "");
    let second = lab.command([1, 4, 2], &[PRICE]).spawn().unwrap();
    wait_until("they are written off", || lab.project.value("SELECT count(*) FROM calls") == 2);
    stage.store(1, Ordering::Relaxed);
    Output::from(first.wait_with_output().unwrap()).fails(1, &["taken over"]);
    lab.project.write("t/go.md", "");
    Output::from(second.wait_with_output().unwrap()).success();

    assert_eq!(
        lab.project.column("SELECT score FROM nodes WHERE node > 0 ORDER BY score"),
        [10.0, 11.0, 12.0, 13.0]
    );
    assert_eq!((lab.server.count(), lab.project.value("SELECT calls FROM laps")), (4, json!(4)));
    assert_eq!(lab.project.value("SELECT round(sum(usd), 6) FROM nodes"), 0.018);
    lab.project.run(&["audit"]).success();
}

#[test]
fn each_key_makes_one_lap() {
    let project = Project::new();
    let keys = || project.column("SELECT attrs ->> 'key' FROM events WHERE kind = 'lap' ORDER BY lap");
    let night = |key| project.quick(&["run", "--next", "--key", key]).success();
    night("monday");
    let commits = project.commits();
    assert!(night("monday").stderr.contains("lap 1 was already made for the key `monday`"));
    assert_eq!(project.commits(), commits);

    // Tuesday's job dies, and is never run again.
    project.quick(&["run", "--next", "--key", "tuesday", "--set", "limits.calls=30"]).success();
    for key in ["wednesday", "tuesday", "monday", "wednesday"] {
        night(key);
    }
    assert_eq!(project.value("SELECT count(*) FROM laps"), 3);
    let of_a_night =
        "SELECT lap FROM laps WHERE key = 'tuesday' AND time <= now() AND failed >= 0 AND run_seed = 0";
    assert_eq!(project.column(of_a_night).len(), 1);
    for _ in 0..2 {
        for stage in [&["deploy", "--key", "thursday"][..], &["dream"], &["select"]] {
            project.quick(stage).success();
        }
    }
    assert_eq!(keys(), ["monday", "tuesday", "wednesday", "thursday"]);
    project.quick(&["run", "--laps", "9", "--key", "friday"]).fails(2, &["--key"]);
    project.quick(&["run", "--next", "--key", " "]).fails(2, &["--key", "empty"]);
}

#[test]
fn a_retry_that_overlaps_its_job_still_makes_one_lap() {
    let project = Project::new();
    project.quick(&["run", "--laps", "1", "--fixed"]).success();
    let args = [&["run", "--task", "circle-packing", "--next", "--key", "night"], &crate::support::QUICK[..]]
        .concat();
    let jobs = [0; 3].map(|_| project.command(&args).spawn().unwrap());
    let outputs = jobs.map(|job| Output::from(job.wait_with_output().unwrap()));
    assert!(outputs.iter().any(|output| output.code == 0), "{outputs:?}");
    assert!(
        outputs.iter().all(|output| output.code == 0 || output.stderr.contains("taken over")),
        "{outputs:?}"
    );
    assert_eq!(project.column("SELECT lap FROM events WHERE kind = 'lap' ORDER BY lap"), [1, 2]);
    project.run(&["audit"]).success();
}

#[test]
fn a_policy_that_is_named_while_a_lap_is_open_is_deployed_by_the_next() {
    for opened in [&["deploy"][..], &["run", "--next", "--set", "limits.calls=5"]] {
        let project = Project::new();
        project.quick(opened).success();
        project.quick(&["run", "--next", "--policy", "greedy"]).fails(0, &["lap 2 will deploy greedy-"]);
        assert!(project.rows(&["status"])[0]["policy"].as_str().unwrap().starts_with("greedy-"));
        project.quick(&["run", "--next", "--fixed"]).success();
        assert_eq!(
            project.column("SELECT split_part(policy, '-', 1) FROM laps ORDER BY lap"),
            ["parallel_refine", "greedy"]
        );
        project.quick(&["run", "--laps", "2", "--policy", "beam"]).fails(0, &["beam-", "is not deployed"]);
        project.run(&["audit"]).success();
    }
}

#[test]
fn sigterm_saves_what_has_finished_and_waits_for_no_slow_call() {
    let lab = Lab::new(|request| {
        if matches!(request.index, 6 | 7) {
            std::thread::sleep(Duration::from_secs(120));
        }
        Response::program("score = 2")
    });
    let child = lab.command([1, 8, 4], &[]).spawn().unwrap();
    wait_until("six attempts have finished", || lab.server.count() == 8 && lab.nodes().len() == 6);
    Output::of(std::process::Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]))
        .success();
    Output::from(child.wait_with_output().unwrap()).fails(1, &["interrupted"]);
    assert_eq!(lab.project.column("SELECT count(*) FROM calls GROUP BY status ORDER BY status"), [2, 6]);
    lab.run([1, 8, 4], &[]).success();
    assert_eq!((lab.server.count(), lab.nodes().len()), (10, 8));
}

mod with_unshare {
    use super::*;

    #[test]
    #[ignore = "needs user namespaces"]
    fn a_full_disk_is_a_clear_error_and_the_store_resumes() {
        const SCRIPT: &str = r#"set -e
            mount -t tmpfs -o size=16k tmpfs disk
            for size in 40k 100k 250k 251k; do
                ! "$@" --store disk/store 2>> errors
                mount -o remount,size=$size disk
            done
            mount -o remount,size=50m disk
            "$@" --store disk/store
            cp -r disk/store ."#;
        let (project, whole) = (Project::new(), Project::new());
        let args =
            [&["run", "--task", "circle-packing", "--laps", "3", "--fixed"], &crate::support::QUICK[..]]
                .concat();
        std::fs::create_dir(project.path("disk")).unwrap();
        let mut command = std::process::Command::new("unshare");
        command.args([
            "--user",
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            SCRIPT,
            "sh",
            env!("CARGO_BIN_EXE_dreamlog"),
        ]);
        Output::of(command.args(&args).current_dir(project.path("."))).success();
        let errors = project.read("errors");
        assert_eq!(
            errors.matches("error: cannot use the store at disk/store: No space left on device").count(),
            4,
            "{errors}"
        );
        assert!(errors.contains("hint: free some space"), "{errors}");
        project.run(&["audit"]).success();
        whole.run(&args).success();
        let trees = "SELECT world, node, parent, score, blob FROM nodes ORDER BY 1, 2";
        assert_eq!(project.sql(trees), whole.sql(trees));
    }
}
