//! `executor.kind = "command"`, with scripts for launchers.

use std::process::Command;

use super::{Gated, TREES, kill};
use crate::agents::{KEY, Lab, assert_failed, everything_stored, wait_until};
use crate::support::{Output, Project};

const AS_IT_IS: &str = "executor.command=env";

fn signal(name: &str, id: &str) {
    let pid = id.rsplit(':').next().unwrap();
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap().success());
}

#[test]
fn jobs_give_the_trees_and_policies_of_one_machine() {
    let (here, there) = (Project::new(), Project::new());
    let run = ["run", "--laps", "2", "--seed", "5", "--set", "dream.pool=2"];
    here.quick(&run).success();
    there.quick(&[&run[..], &["--set", AS_IT_IS]].concat()).success();
    for query in [TREES, "SELECT lap, policy, probes, best FROM laps ORDER BY lap"] {
        assert_eq!(there.sql(query), here.sql(query));
    }
    let evaluations = "SELECT (SELECT count(*) FROM nodes) + (SELECT count(*) FROM measurements)";
    assert_eq!(there.value("SELECT count(*) FROM jobs WHERE status = 'done'"), there.value(evaluations));
    there.run(&["audit", "--rescore", "2", "--set", AS_IT_IS]).success();
}

#[test]
fn a_job_has_the_sandbox_the_files_and_the_settings_but_no_key() {
    const TOKEN: &str = "the-token-of-the-workers";
    let mut lab = Lab::of_programs(&[
        "import helper\nscore = int(open('data/n.txt').read()) + helper.more()",
        "import time\ntime.sleep(60)",
        "import os\nscore = len(os.listdir(os.environ['STORE']))",
        "import os\nscore = len(os.environ['PASSWORD']) + len([n for n in os.environ if 'KEY' in n or 'JOB' in n])",
    ]);
    lab.project.variables.push(("DREAMLOG_CLUSTER_TOKEN", TOKEN.into()));
    lab.project.write("t/data/n.txt", "40");
    lab.project.write("t/helper.py", "import os\ndef more(): return 2 + len(os.listdir('empty'))\n");
    lab.project.write("t/notes.txt", KEY);
    std::fs::create_dir(lab.project.path("t/empty")).unwrap();
    lab.project.write("launch.sh", r#"env > "$(dirname "$0")/$DREAMLOG_JOB.env"; exec "$@""#);
    let variables =
        format!(r#"sandbox.env=["PASSWORD=open-sesame", "STORE={}"]"#, lab.project.path("store").display());
    lab.run([1, 4, 4], &["executor.command=sh ../launch.sh", "task.timeout=5", &variables]).success();

    let nodes = lab.nodes();
    assert_eq!(nodes[0]["score"], 42.0, "{:#}", nodes[0]);
    assert_failed(&nodes[1], "timeout", "5");
    assert_failed(&nodes[2], "crash", "Permission denied");
    assert_eq!(nodes[3]["score"], 11.0);
    let name = lab.project.value("SELECT name FROM jobs WHERE node = 2");
    let launchers = lab.project.read(&format!("{}.env", name.as_str().unwrap()));
    assert!(launchers.contains("PATH=") && !launchers.contains(KEY) && !launchers.contains(TOKEN));
    let stored = everything_stored(&lab.project);
    assert!(stored.contains("def more") && !stored.contains(KEY) && !stored.contains("open-sesame"));
}

#[test]
fn moving_to_a_cluster_and_back_is_no_new_version() {
    let lab = Lab::rising();
    lab.run([1, 1, 1], &[]).success();
    lab.run([2, 1, 1], &[AS_IT_IS]).success();
    lab.run([3, 1, 1], &[AS_IT_IS, "executor.kind=local"]).success();
    assert_eq!(lab.project.column("SELECT DISTINCT version FROM nodes"), [1]);
    assert_eq!(lab.project.column("SELECT DISTINCT lap FROM jobs"), [2]);
}

#[test]
fn a_resumed_driver_takes_up_the_running_jobs() {
    let gated = Gated::new();
    let run = gated.start(3, &[AS_IT_IS]);
    gated.wait_for(3);
    gated.submitted(3);
    kill(run);
    gated.finish(gated.start(3, &[AS_IT_IS]), 3);
    // The best is measured again.
    assert_eq!(gated.begun(), ["1", "2", "3", "3"]);
    assert_eq!(gated.jobs("true").len(), 5);
}

#[test]
fn a_launcher_may_end_before_its_job_or_fail_while_it_runs_or_outlive_it() {
    let cut_off = r#""$@" & until ls ../store/results/$DREAMLOG_JOB.*; do sleep 0.02; done; exit 255"#;
    for launcher in [r#""$@" &"#, cut_off, r#""$@"; exec sleep 20"#] {
        let gated = Gated::new();
        gated.0.project.write("launch.sh", launcher);
        let run = gated.start(1, &["executor.command=sh ../launch.sh"]);
        gated.wait_for(1);
        gated.finish(run, 1);
        assert!(gated.jobs("status <> 'done'").is_empty(), "{launcher}");
    }
}

#[test]
fn what_stays_behind_is_linked_whole_but_for_what_the_driver_hides() {
    let lab = Lab::of_programs(&[
        "import os\nscore = len(os.listdir(os.environ['DREAMLOG_TASK'] + '/../common'))",
        "score = len(open('data/notes.txt').read())",
    ]);
    lab.project.write("common/evaluate.py", lab.project.read("t/evaluate.py"));
    lab.project.write("common/case", "");
    lab.project.write("t/data/notes.txt", KEY);
    std::fs::File::create(lab.project.path("t/data/huge.bin")).unwrap().set_len(600 << 20).unwrap();
    lab.run([1, 2, 2], &[AS_IT_IS, "task.evaluate=python3 ../common/evaluate.py", "sandbox.read=../common"])
        .success();
    assert_eq!(lab.nodes()[0]["score"], 2.0);
    assert_failed(&lab.nodes()[1], "crash", "Permission denied");
}

#[test]
fn going_on_without_the_cluster_cancels_its_jobs() {
    let gated = Gated::new();
    let run = gated.start(1, &[AS_IT_IS]);
    gated.submitted(1);
    kill(run);
    gated.finish(gated.start(1, &[]), 1);
    assert_eq!(gated.jobs("status = 'cancelled'").len(), 1);
}

#[test]
fn a_job_that_is_killed_or_told_to_stop_is_made_again_and_is_no_score() {
    let gated = Gated::new();
    let run = gated.start(2, &[AS_IT_IS]);
    gated.wait_for(2);
    let ids = gated.submitted(2);
    signal("KILL", &ids[0]);
    signal("TERM", &format!("-{}", ids[1].rsplit(':').next().unwrap()));
    gated.wait_for(4);
    gated.finish(run, 2);
    assert_eq!(gated.jobs("status = 'lost'").len(), 2);
}

#[test]
fn the_jobs_of_an_edited_task_are_cancelled_and_never_used() {
    let gated = Gated::new();
    let run = gated.start(1, &[AS_IT_IS]);
    gated.wait_for(1);
    let id = gated.submitted(1).remove(0);
    kill(run);
    let evaluator = gated.0.project.read("t/evaluate.py");
    gated
        .0
        .project
        .write("t/evaluate.py", evaluator.replace(r#"program.get("score")"#, r#"10 * program.get("score")"#));
    let run = gated.start(1, &[AS_IT_IS]);
    let command_line = format!("/proc/{}/cmdline", id.rsplit(':').next().unwrap());
    wait_until("the old job had ended", || std::fs::read(&command_line).unwrap_or_default().is_empty());
    gated.open();
    Output::from(run.wait_with_output().unwrap()).success();
    assert_eq!(gated.jobs("status = 'cancelled'")[0]["id"], id);
    assert_eq!(gated.0.project.column("SELECT DISTINCT score FROM measurements WHERE node > 0"), [20.0]);
}

#[test]
fn a_cluster_that_cannot_evaluate_stops_the_run_before_any_call() {
    let lab = Lab::rising();
    let refused =
        |settings: &[&str], code, parts: &[&str]| drop(lab.run([1, 1, 1], settings).fails(code, parts));
    refused(&["executor.kind=command"], 2, &["executor.command is not set"]);
    refused(&["executor.gpus=1"], 2, &["no kind"]);
    refused(&["executor.kind=slurm", "executor.options=--array=1-4"], 2, &["cannot have --array"]);
    refused(&[AS_IT_IS, "sandbox.env=TEST_KEY"], 2, &["the agent's key"]);
    refused(&["executor.command=no-such-launcher"], 1, &["`no-such-launcher` does not run"]);
    refused(&[AS_IT_IS, "executor.program=/no/dreamlog"], 1, &["/no/dreamlog", "executor.program"]);
    refused(&["executor.command=true", "executor.patience=0.1"], 1, &["did not start"]);
    refused(
        &["executor.command=env -u DREAMLOG_JOB_ENV", "sandbox.env=A=1"],
        1,
        &["could not evaluate on", "DREAMLOG_JOB_ENV"],
    );
    assert_eq!(lab.project.value("SELECT count(*) FROM events WHERE kind IN ('intent', 'node')"), 0);

    // The node lacks something at first, and the same command works once it is there.
    lab.project
        .write("t/seed.py", format!("score = int(open('{}').read())", lab.project.path("node/n").display()));
    lab.project.write("node/other", "");
    refused(&[AS_IT_IS, "sandbox.read=../node"], 1, &["the seed fails its evaluation"]);
    lab.project.write("node/n", "1");
    lab.run([1, 1, 1], &[AS_IT_IS, "sandbox.read=../node"]).success();
}

mod with_unshare {
    mod with_minio {
        use super::super::*;
        use crate::support::cloud::{Cloud, S3_SECRET, s3_variables};

        #[test]
        #[ignore = "needs MinIO and user namespaces"]
        fn with_a_bucket_a_job_shares_no_file_with_its_driver() {
            let minio = Cloud::minio();
            let mut lab = Lab::of_programs(&[
                "import os\nscore = int(open('n.txt').read()) + len([n for n in os.environ if 'AWS' in n])",
            ]);
            lab.project.variables = s3_variables(minio.port);
            lab.project.write("t/n.txt", "7");
            let hide =
                format!(r#"cd / && mount -t tmpfs none {} && exec "$@""#, lab.project.path("").display());
            let launcher = serde_json::json!([
                "unshare",
                "--user",
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                hide,
                "sh"
            ]);
            lab.run([1, 1, 1], &[&format!("executor.command={launcher}")]).success();
            assert_eq!(lab.nodes()[0]["score"], 7.0);
            assert!(!lab.project.run(&["sql", "SELECT * FROM events"]).success().stdout.contains(S3_SECRET));
            lab.project.run(&["audit"]).success();

            let sparse = std::fs::File::create(lab.project.path("t/huge.bin")).unwrap();
            sparse.set_len(600 << 20).unwrap();
            lab.run([2, 1, 1], &[&format!("executor.command={launcher}")])
                .fails(1, &["huge.bin does not travel"]);
        }
    }
}
