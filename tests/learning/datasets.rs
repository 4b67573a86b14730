//! What a trainer is given.

use super::Range;

/// The files of the attempts that the trainer of the deployed revision found, and its table as JSON.
fn seen(range: &Range, file: &str) -> (Vec<String>, serde_json::Value) {
    range.run("model --out saved --dataset again", &[]).success();
    let table = std::fs::read(range.0.path("saved/seen/dataset.parquet")).unwrap();
    assert!(table == std::fs::read(range.0.path("again/dataset.parquet")).unwrap());
    let table = std::fs::File::open(range.0.path("again/dataset.parquet")).unwrap();
    let mut rows = arrow::json::ArrayWriter::new(Vec::new());
    for batch in parquet::arrow::arrow_reader::ParquetRecordBatchReader::try_new(table, 1024).unwrap() {
        rows.write(&batch.unwrap()).unwrap();
    }
    rows.finish().unwrap();
    let rows: serde_json::Value = serde_json::from_slice(&rows.into_inner()).unwrap();
    let read = |row: &serde_json::Value| {
        range.0.read(&format!("saved/seen/{}/{file}", row["path"].as_str().unwrap()))
    };
    (rows.as_array().unwrap().iter().map(read).collect(), rows)
}

#[test]
fn the_score_filter_keeps_the_successes_of_all_laps_and_nothing_private() {
    let range = Range::new();
    range.run("run --laps 2", &["learn.trials=0"]).success();
    let (hits, rows) = seen(&range, "hit.txt");
    assert!(hits.iter().all(|hit| hit == "1\n") && !rows.to_string().contains("hidden-42"));
    let names = |rows: &[serde_json::Value]| {
        rows.iter().map(|row| format!("{} {}", row["world"], row["node"])).collect::<Vec<_>>()
    };
    let successes = names(&range.0.sql("SELECT world, node FROM nodes WHERE score = 1 ORDER BY lap, node"));
    assert!((3..24).contains(&successes.len()));
    assert_eq!(names(rows.as_array().unwrap()), successes);
    assert_eq!(
        names(&range.0.sql("SELECT world, node FROM examples WHERE model = 'model-2' ORDER BY place")),
        successes
    );
}

#[test]
fn a_query_chooses_its_own_rows_in_its_own_order() {
    let range = Range::new();
    range.0.write(
        "t/latest.sql",
        "WITH own AS (SELECT * FROM nodes WHERE task = $task AND lap = $lap)
        SELECT world, node, score, 2 * node AS weight FROM own ORDER BY node DESC LIMIT 9",
    );
    range.run("run --laps 1", &["learn.trials=0", "learn.query=latest.sql"]).success();
    let (hits, rows) = seen(&range, "hit.txt");
    assert!(hits.len() == 9 && hits.contains(&"0\n".into()));
    assert_eq!((&rows[0]["weight"], &rows[8]["path"]), (&24.into(), &"attempts/000008".into()));
}

#[test]
fn no_filter_keeps_all_and_with_no_success_nothing_is_trained() {
    let (range, hopeless) = (Range::new(), "learn.start=sh train.sh -3");
    let output = range.run("run --laps 1", &[hopeless]).success();
    assert!(output.stderr.contains("no new model: no attempt so far passes"), "{output}");
    range.run("run --laps 2", &[hopeless, "learn.filter=none", "learn.trials=0"]).success();
    assert_eq!(range.list("SELECT examples FROM models WHERE lap > 0"), "24");
}

#[test]
fn wrong_settings_are_refused_before_anything_is_paid_for() {
    let range = Range::new();
    for (setting, code, message) in [
        ("learn.query=SELECT world FROM nodes", 2, "learn.query returns no `node` column"),
        ("learn.query=SELECT * FROM nodez", 1, "did you mean `nodes`?"),
        ("learn.query=missing.sql", 1, "missing.sql cannot be read"),
        ("learn.filter=judge", 2, "set judge.model or judge.command"),
        ("learn.trials=3", 2, "no model could prove worse"),
        ("learn.model=nowhere", 2, "which is not a folder"),
        ("learn.api_key_env=UNSET_KEY", 2, "name another variable with learn.api_key_env"),
    ] {
        range.run("run --laps 1", &[setting]).fails(code, &[message]);
    }
    assert_eq!(range.0.commits(), 0);
}
