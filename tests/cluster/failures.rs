//! Workers that die, hang or cannot read the store.

use super::{Worker, assert_alike, imported};

/// Some 200,000 rows, in many tasks, and in the order that they are made.
const LARGE: [&str; 4] = [
    "sql",
    r#"SELECT world, node, score FROM replay('t', 'parallel_refine', '{"trace": true, "params": {"width": "8..30"}}')"#,
    "--threads",
    "1",
];

#[test]
fn a_worker_that_dies_in_a_large_result_loses_no_row_and_repeats_none() {
    let project = imported();
    let workers = [Worker::on(&project), Worker::on(&project)];
    let dying = workers[0].signalled_after(150_000, "KILL");
    let cluster = format!("{},{}", dying.url, workers[1].url);
    let lost = format!("warning: the worker at {} is lost", dying.url);
    assert_eq!(assert_alike(&project, &cluster, &LARGE).matches(&lost).count(), 1);
    // Now it is dead before the command starts.
    assert!(assert_alike(&project, &cluster, &["replay", "halving"]).contains(&lost));
}

#[test]
fn a_worker_that_hangs_is_given_up() {
    let project = imported();
    let workers = [Worker::on(&project), Worker::on(&project)];
    let hanging = workers[0].signalled_after(5_000, "STOP");
    let cluster = format!("{},{}", hanging.url, workers[1].url);
    let args =
        ["replay", "parallel_refine", "--param", "width=1..20", "--episodes", "--cluster-patience", "2"];
    // It hangs during the first, and has hung before the second.
    for _ in 0..2 {
        assert!(assert_alike(&project, &cluster, &args).contains(&format!("{} is lost", hanging.url)));
    }
}

#[test]
fn with_no_worker_left_the_command_fails_and_logs_no_dream() {
    let project = imported();
    let worker = Worker::on(&project);
    let dying = worker.signalled_after(20_000, "KILL");
    for args in [&["dream"][..], &["sql", "SELECT 1"]] {
        let output = project.run(&[args, &["--cluster", &dying.url]].concat());
        let output =
            output.fails(1, &["no worker of the cluster is left", &dying.url, "leave out --cluster"]);
        assert_eq!(output.stdout, "");
    }
    assert_eq!(project.value("SELECT count(*) FROM events WHERE kind IN ('candidate', 'dream')"), 0);
}

#[test]
fn a_worker_makes_a_missing_segment_again_and_is_dropped_if_it_cannot() {
    let project = imported();
    for copy in ["bare", "broken"] {
        std::fs::create_dir_all(project.path(&format!("{copy}/log"))).unwrap();
        for number in (1..=project.commits()).filter(|number| copy == "bare" || *number > 2) {
            let name = format!("{copy}/log/{number:020}.parquet");
            std::fs::copy(project.commit_path(number), project.path(&name)).unwrap();
        }
    }
    let [bare, broken] =
        ["bare", "broken"].map(|store| Worker::start(&mut project.command(&["worker", "--store", store])));
    let query = ["sql", "SELECT world, node, score FROM nodes", "--threads", "1"];
    assert_eq!(assert_alike(&project, &bare.url, &query), "");
    let warnings = assert_alike(&project, &format!("{},{}", broken.url, bare.url), &["replay", "halving"]);
    assert!(warnings.contains(&format!("{} is lost (commit 1", broken.url)), "{warnings}");
}
