//! Segments are only a cache: with them, without them and with damaged ones, every answer is the same.

use std::sync::Arc;

use arrow::util::pretty::pretty_format_batches;
use datafusion::datasource::MemTable;
use datafusion::prelude::SessionContext;
use dreamlog_pipeline::{Log, LogOptions, Store};
use dreamlog_schemas::{Event, Seed, rows};
use rand::Rng;
use serde_json::json;

use super::{hasty, in_memory, log_of};
use crate::support::Project;

/// The events of commit `number`: mostly a few, and now and then thousands.
fn events(number: u64) -> Vec<Event> {
    let mut rng = Seed(number).rng();
    let count = if number % 97 == 5 { 9_000 } else { rng.random_range(1..30) };
    let event = |_| {
        let lap = (number / 40 + rng.random_range(0..2)).checked_sub(1);
        let (task, node) = (["a", "b", "é"][rng.random_range(0..3)], rng.random_range(0..500));
        let world = format!("w{}", lap.unwrap_or(rng.random_range(0..3)));
        let mut event =
            json!({"task": task, "version": 1, "lap": lap, "world": world, "node": node, "parent": 0});
        let more = match rng.random_range(0..8) {
            0 => json!({"kind": "world", "seed": 1}),
            1 | 2 => json!({"kind": "pick", "round": node % 7, "seed": node}),
            3 => {
                json!({"kind": "call", "role": "agent", "model": "m", "status": "ok", "usd": f64::from(node % 4) / 4.0})
            }
            4 => json!({"kind": "node", "depth": 1, "status": "failed", "fail_class": "timeout"}),
            _ => {
                json!({"kind": "node", "depth": node % 9, "round": node % 7, "status": "ok", "score": rng.random::<f64>()})
            }
        };
        event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        serde_json::from_value(event).unwrap()
    };
    (0..count).map(event).collect()
}

/// Queries of ours, each with what stock DataFusion is asked of the bare rows.
fn queries() -> Vec<(String, String)> {
    let filters = [
        "true",
        "task = 'é' AND lap = 3",
        "lap IS NULL AND kind <> 'node'",
        "NOT (lap > 2) OR world LIKE '%1'",
        "kind IN ('call', 'world') AND commit BETWEEN 60 AND 130",
        "commit = 17 OR commit > 250",
        "task = 'a' AND node = 7 AND attrs <> ''",
        "score > 0.999 OR lap = 0 AND node = 1",
        "lap = (SELECT max(lap) FROM events) AND world IN (SELECT world FROM events WHERE node = 3)",
        "task = 'nobody'",
    ];
    let shapes = [
        "SELECT count(*) FROM events WHERE ?",
        "SELECT score, blob, attrs FROM events WHERE (?) AND kind = 'node' ORDER BY score DESC, commit, seq LIMIT 5",
        "SELECT a.attrs, b.seq FROM (SELECT * FROM events WHERE ?) a JOIN events b USING (score) WHERE b.commit = 60 ORDER BY 2",
        "SELECT attrs, score, kind, commit, seq, lap, time FROM events WHERE ? ORDER BY commit DESC, seq LIMIT 300",
        "SELECT kind, task, count(*), sum(node), min(world), max(attrs) FROM events WHERE ? GROUP BY 1, 2 ORDER BY 1, 2",
    ];
    let same = shapes.iter().flat_map(|shape| filters.map(|filter| shape.replace('?', filter)));
    let views = [
        (
            "SELECT * FROM worlds ORDER BY 1, 2",
            "SELECT task, world, max(score) AS best, count(*) FILTER (WHERE kind = 'node' AND node > 0) AS probes,
                max(round) AS rounds, count(*) FILTER (WHERE status = 'failed') AS failed, max(depth) AS depth,
                max(lap) AS lap, max(version) AS version, bool_or(kind = 'world') AS complete
             FROM events WHERE kind IN ('node', 'world') GROUP BY 1, 2 ORDER BY 1, 2",
        ),
        (
            "SELECT task, world, node, score FROM bests ORDER BY 1, 2",
            "SELECT DISTINCT ON (task, world) task, world, node, score FROM events WHERE score IS NOT NULL
             ORDER BY task, world, score DESC",
        ),
        (
            "SELECT * FROM spending ORDER BY 1, 2",
            "SELECT task, lap, count(*) AS calls, sum(usd) AS usd FROM events WHERE kind = 'call' GROUP BY 1, 2 ORDER BY 1, 2",
        ),
    ];
    same.map(|sql| (sql.clone(), sql)).chain(views.map(|(ours, stock)| (ours.into(), stock.into()))).collect()
}

/// Asserts that `log` answers as the first `commits` do.
async fn assert_answers(log: &Log, commits: u64) {
    let unstamped = |number| rows::Unstamped::batches(&events(number)).unwrap();
    let batches =
        (1..=commits).flat_map(|number| rows::stamp(&unstamped(number), number, 86_400_000_000).unwrap());
    let whole = arrow::compute::concat_batches(&rows::schema(), &batches.collect::<Vec<_>>()).unwrap();
    let stock = SessionContext::new();
    stock
        .register_table("events", Arc::new(MemTable::try_new(rows::schema(), vec![vec![whole]]).unwrap()))
        .unwrap();
    let text = |mut batches: Vec<arrow::array::RecordBatch>| {
        batches.retain(|batch| batch.num_rows() > 0);
        pretty_format_batches(&batches).unwrap().to_string()
    };
    for (ours, theirs) in queries() {
        let expected = text(stock.sql(&theirs).await.unwrap().collect().await.unwrap());
        assert_eq!(
            text(log.catalog().rows(&ours, &[]).await.unwrap()),
            expected,
            "{ours} after {commits} commits"
        );
    }
}

async fn fill(log: &Log, numbers: std::ops::RangeInclusive<u64>) {
    for number in numbers {
        log.append(events(number)).await.unwrap();
    }
    log.close().await;
}

fn spans(project: &Project) -> Vec<(u64, u64)> {
    let span = |path: &std::path::PathBuf| {
        let name = path.file_name().unwrap().to_str().unwrap();
        (name[..20].parse().unwrap(), name[21..41].parse().unwrap())
    };
    project.segments().iter().map(span).collect()
}

#[tokio::test]
async fn they_are_merged_in_tiers_and_answer_as_the_bare_rows_do_at_any_commit() {
    let project = Project::new();
    let writer = log_of(&project, hasty("writer")).await;
    fill(&writer, 1..=342).await;
    assert_eq!(spans(&project), [(1, 256), (257, 320), (321, 336)]);
    assert_answers(&writer, 342).await;
    for at in [None, Some(256), Some(101)] {
        assert_answers(
            &*log_of(&project, LogOptions { at, threads: 3, ..hasty("reader") }).await,
            at.unwrap_or(342),
        )
        .await;
    }

    std::fs::remove_file(&project.segments()[1]).unwrap();
    assert_answers(&*log_of(&project, hasty("reader")).await, 342).await;
    project.delete_segments();
    fill(&*log_of(&project, hasty("next")).await, 343..=343).await;
    assert_eq!(spans(&project), [(1, 256), (257, 320), (321, 336)]);
}

#[tokio::test]
async fn a_large_commit_gets_a_segment_at_once() {
    let project = Project::new();
    fill(&*log_of(&project, hasty("writer")).await, 1..=5).await;
    assert_eq!(spans(&project), [(1, 5)]);
}

/// The last segment has over 8 MiB, so it is sent in parts.
async fn merge_segments_away_from_a_reader(store: Store) {
    let writer = Log::open(store.clone(), hasty("writer")).await.unwrap();
    let wide = |number| {
        let mut rng = Seed(number).rng();
        let note: String = (0..200_000).map(|_| rng.random_range('0'..='z')).collect();
        let node = json!({"task": "t", "version": 1, "kind": "node", "world": "w", "node": number, "depth": 0, "status": "none", "note": note});
        vec![serde_json::from_value(node).unwrap()]
    };
    let mut reader = None;
    for number in 1..=64 {
        writer.append(wide(number)).await.unwrap();
        writer.close().await;
        if number == 16 {
            reader = Some(Log::open(store.clone(), hasty("reader")).await.unwrap());
        }
    }
    let read = reader.unwrap().catalog().events("true", &[]).await.unwrap();
    assert_eq!(read, (1..=16).flat_map(wide).collect::<Vec<_>>());
    let warn = Arc::new(|trouble: &dreamlog_schemas::Error| panic!("{trouble}"));
    let last = Log::open(store, LogOptions { warn, ..hasty("last") }).await.unwrap();
    assert_eq!(
        last.catalog().events("node > 60", &[]).await.unwrap(),
        (61..=64).flat_map(wide).collect::<Vec<_>>()
    );
}

#[tokio::test]
async fn a_reader_goes_on_when_its_segments_are_merged_away() {
    merge_segments_away_from_a_reader(in_memory()).await;
}

mod with_minio {
    use futures::TryStreamExt;
    use object_store::ObjectStore;

    use super::*;
    use crate::support::cloud::{Cloud, s3_client};

    #[tokio::test]
    #[ignore = "needs MinIO"]
    async fn a_large_one_is_sent_in_parts_and_replaces_the_small_ones() {
        let minio = Cloud::minio();
        let bucket = Arc::new(s3_client(minio.port));
        merge_segments_away_from_a_reader(Store::new(bucket.clone())).await;
        let sizes: Vec<_> =
            bucket.list(Some(&"segments".into())).map_ok(|object| object.size).try_collect().await.unwrap();
        assert!(matches!(sizes[..], [size] if size > 8 << 20), "{sizes:?}");
    }
}

#[tokio::test]
async fn a_damaged_one_changes_no_answer_and_the_next_writer_mends_it() {
    let project = Project::new();
    fill(&*log_of(&project, hasty("writer")).await, 1..=20).await;
    let (path, query) = (
        project.segments().remove(0),
        ["sql", "SELECT * FROM events ORDER BY commit, seq", "--format", "csv"],
    );
    let (intact, expected) = (std::fs::read(&path).unwrap(), project.run(&query).success());
    assert_eq!(expected.stderr, "");
    for at in [100, intact.len() / 2, intact.len() - 2_000, intact.len() - 60] {
        let mut damaged = intact.clone();
        damaged[at] ^= 16;
        std::fs::write(&path, damaged).unwrap();
        assert!(
            project.run(&query).fails(0, &["warning: segments/0", "is damaged"]).stdout == expected.stdout,
            "byte {at}"
        );
    }
    fill(&*log_of(&project, hasty("next")).await, 21..=21).await;
    assert_eq!(project.run(&query).success().stderr, "");
}

#[tokio::test]
async fn commits_lost_behind_or_after_one_are_an_error() {
    let project = Project::new();
    fill(&*log_of(&project, hasty("writer")).await, 1..=30).await;
    (17..=28).for_each(|number| std::fs::remove_file(project.commit_path(number)).unwrap());
    project.run(&["status"]).fails(1, &["commit 17 ", "is missing, though later commits exist"]);
    [16, 29, 30].into_iter().for_each(|number| std::fs::remove_file(project.commit_path(number)).unwrap());
    project.run(&["status"]).fails(1, &["commit 16 ", "is missing, though segments/", "delete segments/"]);
    project.delete_segments();
    assert_eq!(project.value("SELECT max(commit) FROM events"), 15);
}
