//! The log: damage, other writers and other readers.

mod audit;
mod cloud;
mod drivers;
mod format;
mod schedules;
mod segments;
mod simulation;

use std::sync::Arc;
use std::time::Duration;

use dreamlog_pipeline::{Clock, Log, LogOptions, Store, StoreOptions};
use dreamlog_schemas::{Body, Event, event};
use object_store::memory::InMemory;

use crate::support::{Output, Project, QUICK};

fn one_lap(seed: &str) -> Project {
    let project = Project::new();
    project.quick(&["run", "--laps", "1", "--fixed", "--seed", seed]).success();
    project
}

/// A command reads no commit that a segment holds, so these have none.
fn loose_lap(seed: &str) -> Project {
    let project = one_lap(seed);
    project.delete_segments();
    project
}

#[test]
fn a_gap_is_an_error_and_nothing_is_written_past_it() {
    let project = loose_lap("1");
    std::fs::remove_file(project.commit_path(3)).unwrap();
    insta::assert_snapshot!(project.run(&["status"]), @r"
    exit 1
    error: commit 3 (log/00000000000000000003.parquet) is missing, though later commits exist
    hint: restore the file from a copy of the store; nothing was changed
    ");
    let commits = project.commits();
    project.quick(&["run", "--next"]).fails(1, &["commit 3"]);
    assert_eq!(project.commits(), commits);
}

#[test]
fn a_damaged_swapped_or_foreign_commit_is_named() {
    let (project, other) = (loose_lap("1"), loose_lap("2"));
    let last = project.commits();
    let with = |number, bytes: &[u8], expected: &str| {
        let original = std::fs::read(project.commit_path(number)).unwrap();
        std::fs::write(project.commit_path(number), bytes).unwrap();
        project.run(&["sql", "SELECT 1"]).fails(1, &[&format!("commit {number} "), expected]);
        std::fs::write(project.commit_path(number), original).unwrap();
    };
    let mut flipped = std::fs::read(project.commit_path(last)).unwrap();
    flipped[40] ^= 4;
    with(last, &flipped, "its bytes do not match its hash");
    with(last, &flipped[..flipped.len() / 2], "is cut short");
    with(last, b"PAR1 and its rows PAR1", "another tool");
    with(2, &std::fs::read(project.commit_path(3)).unwrap(), "was written as commit 3");
    with(2, &std::fs::read(other.commit_path(2)).unwrap(), "does not follow commit 1");
    project.run(&["status"]).success();
}

#[test]
fn an_archive_is_not_taken_for_a_store() {
    let project = Project::new();
    project.write("s.tgz", "");
    project.run(&["status", "--store", "s.tgz"]).fails(1, &["that is a file", "unpack it"]);
}

#[test]
fn a_newer_format_asks_for_an_upgrade() {
    let project = loose_lap("1");
    let mut bytes = std::fs::read(project.commit_path(2)).unwrap();
    let marker = br#""dreamlog_format":1"#;
    let at = bytes.windows(marker.len()).position(|window| window == marker).unwrap();
    bytes[at + marker.len() - 1] = b'2';
    std::fs::write(project.commit_path(2), bytes).unwrap();
    project.run(&["status"]).fails(1, &["commit 2 has format 2", "upgrade dreamlog"]);
}

#[test]
fn a_damaged_or_missing_blob_is_named() {
    let project = one_lap("1");
    let blob = format!("blobs/{}.zst", project.rows(&["best"])[0]["blob"].as_str().unwrap());
    project.write(&format!("store/{blob}"), "not this");
    project.run(&["best", "--out", "best.json"]).fails(1, &[&blob, "is damaged"]);
    std::fs::remove_file(project.path(&format!("store/{blob}"))).unwrap();
    project.run(&["best", "--out", "best.json"]).fails(1, &[&blob, "is missing"]);
}

#[test]
fn processes_on_different_tasks_share_a_store() {
    let project = Project::new();
    let start = |name| {
        let args =
            [&["run", "--task", name, "--set", "task.builtin=circle-packing", "--laps", "2"], &QUICK[..]]
                .concat();
        project.command(&args).spawn().unwrap()
    };
    for child in ["a", "b", "c"].map(start) {
        Output::from(child.wait_with_output().unwrap()).success();
    }
    let trees = |task| {
        project.sql(&format!(
            "SELECT world, node, parent, score FROM nodes WHERE task = '{task}' ORDER BY world, node"
        ))
    };
    assert_eq!(project.value("SELECT count(*) FROM laps"), 6);
    assert!(trees("a") == trees("b") && trees("b") == trees("c"));
}

struct Stopped;

impl Clock for Stopped {
    fn now(&self) -> Duration {
        Duration::from_secs(86_400)
    }
}

/// Options under which nothing waits for time to pass.
fn hasty(writer: &str) -> LogOptions {
    LogOptions {
        linger: Duration::ZERO,
        tidy_after: Duration::ZERO,
        ..LogOptions::new(Arc::new(Stopped), writer, 1)
    }
}

fn in_memory() -> Store {
    Store::new(Arc::new(InMemory::new()))
}

/// The log of `project`, to write to behind its back.
async fn log_of(project: &Project, options: LogOptions) -> Arc<Log> {
    let store = Store::at(project.path("store").to_str().unwrap(), &StoreOptions::default()).unwrap();
    store.make().unwrap();
    Log::open(store, options).await.unwrap()
}

#[tokio::test]
async fn a_writer_that_loses_a_race_goes_on_unless_the_winner_wrote_to_its_task() {
    let store = in_memory();
    let open = |writer: &str| Log::open(store.clone(), hasty(writer));
    let event = |task: &str| {
        vec![Event { task: task.into(), lap: None, version: 1, body: Body::Task(event::Task::default()) }]
    };
    let (first, second) = (open("first").await.unwrap(), open("second").await.unwrap());
    first.append(event("a")).await.unwrap();
    first.append(event("a")).await.unwrap();
    second.append(event("b")).await.unwrap();
    let refused = second.append(event("a")).await.unwrap_err();
    assert_eq!(refused.message, "another process is writing to task `a`");
    first.append(event("a")).await.unwrap();
    let sql = r#"SELECT task || "commit" || ' ' || CAST(time AS VARCHAR) FROM events ORDER BY "commit""#;
    let rows = open("reader")
        .await
        .unwrap()
        .catalog()
        .names(&format!("SELECT arrow_cast(c, 'Utf8') FROM ({sql} LIMIT 9) t(c)"), &[])
        .await
        .unwrap();
    assert_eq!(rows, ["a1", "a2", "b3", "a4"].map(|row| format!("{row} 1970-01-02T00:00:00Z")));
}

mod with_python {
    use super::*;
    use crate::support::python;

    #[test]
    #[ignore = "needs Python with DuckDB"]
    fn duckdb_reads_the_log_with_no_help() {
        let project = Project::new();
        project.quick(&["run", "--laps", "2"]).success();
        let query = "SELECT kind, count(*) AS n, max(score) AS best, max(attrs ->> 'role') AS role FROM events GROUP BY kind ORDER BY kind";
        let script = "import duckdb, json, sys\n\
            duckdb.execute(\"CREATE VIEW events AS FROM 'store/log/*.parquet'\")\n\
            print(json.dumps(duckdb.sql(sys.argv[1]).to_arrow_table().to_pylist()))";
        let theirs =
            Output::of(python().args(["-c", script, query]).current_dir(project.path("."))).success().rows();
        assert_eq!(theirs.len(), 12);
        assert_eq!(theirs, project.sql(query));
    }
}

#[tokio::test]
async fn an_import_stops_a_rival_import_but_not_a_lap() {
    let store = in_memory();
    let open = |writer: &str| Log::open(store.clone(), hasty(writer));
    let event = |lap| {
        let body = Body::World(event::World { world: "w".into(), seed: Default::default(), digest: None });
        vec![Event { task: "a".into(), lap, version: 1, body }]
    };
    let (importer, driver) = (open("importer").await.unwrap(), open("driver").await.unwrap());
    importer.append(event(None)).await.unwrap();
    driver.append(event(Some(1))).await.unwrap();
    assert!(driver.append(event(None)).await.unwrap_err().message.contains("another process"));
}
