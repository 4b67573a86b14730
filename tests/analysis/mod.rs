//! `sql`, `export` and the library.

mod export;
mod named;
mod scripts;

use crate::support::Project;

/// Two runs, in which each attempt cost a dollar.
const RUNS: &str = "world,node,parent,step,score,status,fail_class,error,usd,program
a,r,,0,1,ok,,,,seed
a,1,r,1,,failed,timeout,slow,1,one
a,2,1,2,3,ok,,,1,two
a,3,r,3,3,ok,,,1,three
a,4,r,4,,failed,timeout,slower,1,four
a,5,2,5,7,ok,,,1,five
b,r,,0,1,ok,,,,seed
b,1,r,1,4,ok,,,1,six
b,2,r,2,,failed,crash,,1,
";

#[track_caller]
fn csv(project: &Project, args: &[&str]) -> String {
    project.run(&[&["sql", "--format", "csv"], args].concat()).success().stdout
}

#[test]
fn the_librarys_example_runs_laps_that_the_command_can_audit() {
    let project = Project::new();
    let example = std::path::Path::new(env!("CARGO_BIN_EXE_dreamlog")).with_file_name("examples/own_task");
    let printed =
        crate::support::Output::of(std::process::Command::new(example).arg(project.path("store"))).success();
    let status = project.rows(&["status"]).remove(0);
    let best = status["best"].as_f64().unwrap();
    assert!(
        status["laps"] == 2 && best < 127.0 && printed.stdout.contains(&format!("is {best} long")),
        "{printed}"
    );
    project.run(&["audit"]).success();
}

#[cfg(feature = "polars")]
#[tokio::test(flavor = "multi_thread")]
async fn the_library_imports_and_gives_any_query_as_a_polars_frame() {
    let project = Project::new();
    project.write("runs.csv", RUNS);
    let store = dreamlog::Store::open(project.path("store").to_str().unwrap()).await.unwrap();
    assert_eq!(store.import(project.path("runs.csv"), "t").await.unwrap().runs.len(), 2);
    let frame = store
        .frame("SELECT score, blob(blob) AS program FROM nodes ORDER BY score DESC NULLS LAST")
        .await
        .unwrap();
    assert_eq!(frame.column("score").unwrap().f64().unwrap().null_count(), 3);
    assert_eq!(frame.column("program").unwrap().str().unwrap().get(0), Some("five"));
    let views = project.column("SELECT DISTINCT view FROM glossary");
    let others = [
        "CAST(1 AS TINYINT), 1.5::DECIMAL(5, 2), current_date()",
        "[1, 2], {a: 'x'}, NULL",
        "now() - now()",
        "count(*), 1::BIGINT UNSIGNED",
    ];
    let views = views.iter().map(|view| format!("SELECT * FROM {}", view.as_str().unwrap()));
    for query in views.chain(others.map(|columns| format!("SELECT {columns}"))) {
        let rows = store.sql(&query).await.unwrap().iter().map(|batch| batch.num_rows()).sum::<usize>();
        assert_eq!(store.frame(&query).await.map(|frame| frame.height()), Ok(rows), "{query}");
    }
}

#[cfg(feature = "polars")]
#[test]
fn polars_finds_the_same_bests_and_ledger_as_the_views() {
    let lab = crate::agents::Lab::rising();
    lab.project.write("runs.csv", RUNS);
    lab.project.run(&["import", "runs.csv", "--task", "other"]).success();
    lab.run([2, 6, 3], &["agent.price=[1, 1, 2]"]).success();
    let checks = lab.project.rows(&["audit", "--cross-check"]);
    let check = checks.iter().find(|check| check["check"] == "polars").unwrap();
    assert_eq!([&check["result"], &check["subject"]], ["ok", "4 worlds, 12 calls"]);
}
