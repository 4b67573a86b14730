//! `init`, `sql`, `status` and `best`, and what every command shares.

use std::io::Read;

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::support::{Output, Project};

const WORLD: &str = "world,node,parent,step,score,status\nw,r,,0,1,ok\nw,a,r,1,2,ok\n";

#[test]
fn init_writes_a_task_that_runs_as_it_stands() {
    let project = Project::new();
    project.run(&["init", "mine"]).success();
    project.run(&["init", "mine"]).fails(1, &["already exists"]);
    project.run(&["run", "--task", "mine", "--laps", "1", "--set", "deploy.budget=12"]).success();
    project.run(&["run", "--next", "--set", "deploy.budget=12", "--policy", "mine/policy.sql"]).success();
    assert_eq!(project.column("SELECT task || probes FROM laps"), ["mine12", "mine12"]);
}

#[test]
fn best_saves_the_program_that_has_the_best_score() {
    let project = Project::new();
    project.quick(&["run", "--laps", "2", "--fixed"]).success();
    let best = project.rows(&["best", "--out", "."]).remove(0);
    let packing: serde_json::Value = serde_json::from_str(&project.read("packing.json")).unwrap();
    let radii = packing["circles"].as_array().unwrap().iter().map(|circle| circle[2].as_f64().unwrap());
    assert_eq!(best["score"], radii.sum::<f64>());
    assert_eq!(best["score"], project.value("SELECT max(score) FROM nodes"));
    assert_eq!(best["score"], project.rows(&["status"])[0]["best"]);
}

#[test]
fn status_shows_each_task() {
    let project = Project::with_worlds(WORLD);
    project.run(&["import", "worlds.csv", "--task", "it's"]).success();
    insta::assert_snapshot!(project.run(&["status", "--format", "csv"]), @r"
    exit 0
    task,laps,worlds,attempts,calls,usd,best,policy,next_stage,forecast_gain,forecast_calls,forecast_usd,model,open_lap
    it's,0,1,1,0,,2.0,,dream,,,,,
    t,0,1,1,0,,2.0,,dream,,,,,
    ");
    project.run(&["best"]).fails(2, &["give --task one of it's, t"]);
    project.run(&["best", "--task", "its"]).fails(1, &["did you mean `it's`?"]);
}

#[test]
fn sql_cannot_write_and_reads_nothing_but_the_store() {
    let project = Project::with_worlds(WORLD);
    for statement in [
        "COPY (SELECT 1) TO 'out.csv'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO 'out.csv'",
        "INSERT INTO events SELECT * FROM events",
        "DELETE FROM events",
        "CREATE EXTERNAL TABLE f STORED AS CSV LOCATION 'worlds.csv'",
        "SELECT 1 AS a INTO copy",
        "DROP VIEW nodes",
        "SET datafusion.catalog.location = '.'",
    ] {
        project.run(&["sql", statement]).fails(1, &["only reads"]);
    }
    project.run(&["sql", "SELECT * FROM 'worlds.csv'"]).fails(1, &["error:"]);
    project
        .run(&["sql", "SELECT * FROM node"])
        .fails(1, &["there is no view `node`", "did you mean `nodes`?"]);
    assert!(!project.path("out.csv").exists() && project.commits() == 1);
}

#[test]
fn the_views_have_the_columns_of_the_contract() {
    let project = Project::with_worlds(WORLD);
    for query in [
        "SELECT commit, kind, task FROM events",
        "SELECT task, world, best FROM worlds",
        "SELECT task, world, node, parent, depth, round, status, score FROM nodes",
        "SELECT task, lap, world, policy, probes, rounds, best FROM laps",
        "SELECT task, policy, parent, author, sql FROM policies",
        "SELECT task, lap, policy, value FROM dreams",
        "SELECT task, lap, role, model, input_tokens, output_tokens, usd, seconds FROM calls",
    ] {
        let columns = query["SELECT ".len()..query.find(" FROM").unwrap()].replace(' ', "");
        assert_eq!(
            project.run(&["sql", query, "--format", "csv"]).success().stdout.lines().next(),
            Some(&*columns)
        );
    }
}

#[test]
fn rows_print_in_each_format_and_text_stays_text() {
    let project = Project::with_worlds(WORLD);
    let query = r#"SELECT '=1+1' AS "@a", '-2.5' AS b, -3 AS c, chr(27) || '[2J' AS d, NULL AS e"#;
    let print = |format| project.command(&["sql", query, "--format", format]).output().unwrap().stdout;
    assert_eq!(print("csv"), b"'@a,b,c,d,e\n'=1+1,-2.5,-3,\x1b[2J,\n");
    assert_eq!(
        print("json"),
        b"[{\"@a\":\"=1+1\",\"b\":\"-2.5\",\"c\":-3,\"d\":\"\\u001b[2J\",\"e\":null}]\n"
    );
    assert!(!print("table").contains(&0x1b));
    project.write("out.parquet", print("parquet"));
    let reader =
        ParquetRecordBatchReaderBuilder::try_new(std::fs::File::open(project.path("out.parquet")).unwrap())
            .unwrap();
    assert_eq!((reader.metadata().file_metadata().num_rows(), reader.schema().fields().len()), (1, 5));
    assert_eq!(project.sql("SELECT 1 WHERE false").len(), 0);
}

#[test]
fn a_reader_that_stops_early_is_no_error() {
    let project = Project::with_worlds(WORLD);
    for format in ["table", "csv", "json", "parquet"] {
        let mut child =
            project.command(&["sql", "SELECT * FROM range(3000000)", "--format", format]).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 1]).unwrap();
        assert_eq!(Output::from(child.wait_with_output().unwrap()).success().stderr, "");
    }
}

#[test]
fn wrong_usage_exits_with_2_and_leaves_no_store() {
    let project = Project::new();
    let run = |args: &[&str]| project.run(&[&["run", "--laps", "1"], args].concat());
    run(&[]).fails(2, &["no task was named", "circle-packing"]);
    run(&["--task", "circle-pakcing"]).fails(2, &["did you mean `circle-packing`?"]);
    run(&["--task", "./nowhere"]).fails(2, &["dreamlog init ./nowhere"]);
    let set = |setting| run(&["--task", "circle-packing", "--set", setting]);
    set("deploy.wrokers=3").fails(2, &["did you mean `deploy.workers`?"]);
    set("budget=3").fails(2, &["did you mean `deploy.budget`?"]);
    set("deploy.workers=0").fails(2, &["workers cannot be 0"]);
    set("deploy.budget=many").fails(2, &["`deploy.budget`", "a whole number"]);
    project.run(&["run", "--task", "circle-packing"]).fails(2, &["--laps"]);
    project.run(&["status"]).fails(1, &["there is no store at ./store"]);
    assert!(!project.path("store").exists());
}

#[test]
fn the_store_can_be_named_in_the_environment() {
    let project = Project::with_worlds(WORLD);
    Output::of(project.command(&["import", "worlds.csv", "--task", "u"]).env("DREAMLOG_STORE", "else/where"))
        .success();
    assert_eq!(project.rows(&["status", "--store", "else/where"])[0]["task"], "u");
}
