//! Tables of nodes.

use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter,
};
use serde_json::{Value, json};

use super::arrays;
use crate::support::Project;

const CLEAN: &str = "world,node,parent,step,score,status
w,root,,0,-1.5,ok
w,late,first,3,2.25,ok
w,first,root,1,,failed
w,second,root,2,0.5,ok
";

fn nodes(csv: impl AsRef<[u8]>) -> Vec<Value> {
    let project = Project::new();
    project.write("in.csv", csv);
    nodes_of(&project, "in.csv")
}

fn nodes_of(project: &Project, file: &str) -> Vec<Value> {
    project.run(&["import", file, "--task", file]).success();
    let query = format!(
        "SELECT name, node, parent, depth, status, score FROM nodes WHERE task = '{file}' ORDER BY node"
    );
    arrays(project, &query)
}

#[test]
fn nodes_are_numbered_in_order_of_step() {
    let expected = [
        json!(["root", 0, null, 0, "ok", -1.5]),
        json!(["first", 1, 0, 1, "failed", null]),
        json!(["second", 2, 0, 1, "ok", 0.5]),
        json!(["late", 3, 1, 2, "ok", 2.25]),
    ];
    assert_eq!(nodes(CLEAN), expected);
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let expected = nodes(CLEAN);
    let utf16: Vec<_> =
        format!("\u{feff}{}", CLEAN.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(nodes(utf16), expected);
    for variant in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', " , ").replace("ok", "OK").replace("world", "World"),
        format!("Runs of May, \"final\n\n{}", CLEAN.replace('\n', "\n,,,,,\n\n")),
        CLEAN.lines().map(|line| format!("note,{line},\n")).collect(),
    ] {
        assert_eq!(nodes(&variant), expected, "{variant}");
    }
}

#[test]
fn several_roots_hang_from_an_added_one_and_a_score_that_is_not_finite_is_a_failure() {
    let rows = nodes("world,node,parent,step,score,status\nw,a,,0,1,ok\nw,b,,1,NaN,ok\nw,c,b,2,-inf,ok\n");
    let expected = [
        json!([null, 0, null, 0, "none", null]),
        json!(["a", 1, 0, 1, "ok", 1.0]),
        json!(["b", 2, 0, 1, "failed", null]),
        json!(["c", 3, 2, 2, "failed", null]),
    ];
    assert_eq!(rows, expected);
}

#[test]
fn a_bad_row_is_named_and_nothing_is_imported() {
    let project = Project::new();
    for (row, expected) in [
        ("w,x,nobody,4,1,ok", "world `w` has no node `nobody`"),
        ("w,first,root,4,1,ok", "is also on line 4"),
        ("w,x,x,4,1,ok", "node `x` is in a cycle"),
        ("w,x,y,4,1,ok\nw,y,x,4,1,ok", "node `x` is in a cycle"),
        ("w,x,late,2,1,ok", "does not come after its parent `late`"),
        ("w,x,root,4,high,ok", "`score` is `high`"),
        ("w,x,root,4,\"1,234\",ok", "`score` is `1,234`"),
        ("w,x,root,4,1,5,ok", "it has 7 cells"),
        ("w,x,root,4,1,fine", "`status` is `fine`"),
    ] {
        project.write("in.csv", format!("{CLEAN}\n{row}\n").replace('\n', "\r\n"));
        project
            .run(&["import", "in.csv", "--task", "t"])
            .fails(1, &["in.csv: line 7: ", expected, "nothing was imported"]);
    }
    project.write("in.csv", CLEAN.replace("parent", "from"));
    project.run(&["import", "in.csv", "--task", "t"]).fails(1, &["no header with the column `parent`"]);
    assert!(!project.path("store").exists());
}

#[test]
fn a_child_may_stand_above_a_parent_of_the_same_step_and_pandas_may_make_floats_of_parents() {
    let rows = nodes("world,node,parent,step,score,status\nw,2,1.0,0,3,ok\nw,1,0.0,0,2,ok\nw,0,,0,,failed\n");
    assert_eq!(
        json!(rows),
        json!([["0", 0, null, 0, "failed", null], ["1", 1, 0, 1, "ok", 2.0], ["2", 2, 1, 2, "ok", 3.0]])
    );
}

#[test]
fn json_lines_and_parquet_read_like_csv() {
    let project = Project::new();
    let lines = [
        r#"{"World": "w", "node": "root", "step": 0, "score": -1.5, "status": "ok", "metrics": {"speed": 2}, "usd": "free"}"#,
        r#"{"world": "w", "node": "late", "parent": "first", "step": 3, "score": 2.25, "status": "OK", "program": " x\n"}"#,
        "",
        r#"{"world": "w", "node": "first", "parent": "root", "step": 1, "score": NaN, "status": "ok", "error": "why"}"#,
        r#"{"world": "w", "node": "second", "parent": "root", "step": 2, "score": "0.5", "status": "ok", "usd": 0.25}"#,
    ];
    project.write("in.jsonl", format!("\u{feff}{}", lines.join("\r\n")));
    assert_eq!(nodes_of(&project, "in.jsonl"), nodes(CLEAN));
    let extras = "SELECT max(metrics), max(blob(blob)), max(error), sum(usd) FROM nodes";
    assert_eq!(arrays(&project, extras), [json!([r#"{"speed":2}"#, " x\n", "why", 0.25])]);

    let parquet = |columns: &str| {
        let query = format!(
            "SELECT own.world, own.name AS \"Node\", {columns}, own.score, own.status, {{speed: 3}} AS metrics
             FROM nodes AS own LEFT JOIN nodes AS up ON up.node = own.parent AND up.task = own.task
             WHERE own.task = 'in.jsonl' ORDER BY own.node"
        );
        project.write(
            "in.parquet",
            project.command(&["sql", &query, "--format", "parquet"]).output().unwrap().stdout,
        );
    };
    parquet("up.name || 's' AS parent, own.node AS step");
    project
        .run(&["import", "in.parquet", "--task", "t"])
        .fails(1, &["in.parquet: row 2: ", "has no node `roots`"]);
    parquet("up.name AS parent");
    project.run(&["import", "in.parquet", "--task", "t"]).fails(1, &["the column `step`"]);
    parquet("up.name AS parent, to_timestamp(own.node) AS step");
    assert_eq!(nodes_of(&project, "in.parquet"), nodes(CLEAN));
    assert_eq!(project.value("SELECT max(metrics) FROM nodes WHERE task = 'in.parquet'"), r#"{"speed":3}"#);

    for (line, problem) in [("{", "not a JSON object"), (r#"{"world": "w"}"#, "it has no `node`")] {
        project.write("in.jsonl", format!("{}\n\n{line}", lines[0]));
        project.run(&["import", "in.jsonl", "--task", "t"]).fails(1, &["in.jsonl: line 3: ", problem]);
    }
}

#[test]
fn settings_and_policies_as_windows_saves_them_read_like_clean_ones() {
    let replay = |save: fn(&str) -> Vec<u8>| {
        let project = Project::new();
        project.write("t/dreamlog.toml", save("# Mine\n\n[deploy]\nworkers = 1\nbudget = 2\n"));
        project.write("p.sql", save("-- Wide.\n\n-- param width int 2 in 1..4\nSELECT node FROM frontier WHERE children < $width;\n"));
        project.write("in.csv", CLEAN);
        project.run(&["import", "in.csv", "--task", "t"]).success();
        let row = project.rows(&["replay", "p.sql"]).remove(0);
        json!([row["params"], row["best"], row["probes"], row["rounds"]])
    };
    let clean = replay(|text| text.into());
    assert_eq!((&clean[2], &clean[3]), (&json!(2.0), &json!(2.0)));
    assert_eq!(replay(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into()), clean);
    assert_eq!(
        replay(|text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        clean
    );
    assert_eq!(replay(|text| text.to_uppercase().into()), clean);
}

#[test]
fn imported_worlds_are_dreamt_on_but_are_not_laps() {
    let project = Project::new();
    project.write("in.csv", CLEAN.replace("w,", "lap-1,"));
    project.run(&["import", "in.csv", "--task", "circle-packing"]).success();
    project.quick(&["run", "--laps", "1"]).success();
    assert_eq!(project.column("SELECT world FROM laps"), ["lap-1.2"]);
    assert_eq!(project.column("SELECT DISTINCT lap FROM dreams ORDER BY lap"), [0, 1]);
}

#[test]
fn a_quote_that_never_closes_does_not_swallow_the_rows_below() {
    let project = Project::new();
    let table = |note| format!("world,node,parent,step,score,status,note\nw,r,,0,1,ok,{note}");
    project.write("in.csv", table("\"wider\nw,a,r,1,2,ok,deeper\n"));
    project.run(&["import", "in.csv", "--task", "t"]).fails(1, &["line 2: a quote is never closed"]);
    assert_eq!(nodes(table("\"two\nlines, \"\"quoted\"\"\"")).len(), 1);
}

#[test]
fn joined_files_may_each_have_a_byte_order_mark() {
    let (first, second) = (format!("\u{feff}{CLEAN}"), format!("\u{feff}{}", CLEAN.replace("w,", "v,")));
    assert_eq!(nodes(first + &second).len(), 8);
}

#[test]
fn a_message_quotes_only_the_ends_of_a_long_cell() {
    let project = Project::new();
    project.write("in.csv", format!("{CLEAN}w,x,root,4,1,{}\n", "é".repeat(100_000)));
    let told = project.run(&["import", "in.csv", "--task", "t"]).fails(1, &["line 6: `status` is `é"]).stderr;
    assert!(told.len() < 2_000, "{told}");
}

#[test]
fn a_parquet_file_that_makes_its_reader_panic_is_only_left_out() {
    let project = Project::with_worlds(CLEAN);
    let query = "SELECT world, node, parent, depth AS step, score, status FROM nodes";
    let mut bytes = project.command(&["sql", query, "--format", "parquet"]).output().unwrap().stdout;
    project.write("runs/damaged.parquet", &bytes);
    let file = std::fs::File::open(project.path("runs/damaged.parquet")).unwrap();
    let footer = ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
    let negative = |column: &ColumnChunkMetaData| {
        column.clone().into_builder().set_total_compressed_size(-1).build().unwrap()
    };
    let group = footer.row_group(0);
    let group =
        group.clone().into_builder().set_column_metadata(group.columns().iter().map(negative).collect());
    let footer = ParquetMetaData::new(footer.file_metadata().clone(), vec![group.build().unwrap()]);
    ParquetMetaDataWriter::new(&mut bytes, &footer).finish().unwrap();
    project.write("runs/damaged.parquet", bytes);
    project.write("runs/whole.csv", CLEAN);
    let told = project.run(&["import", "runs", "--task", "u"]).success().stderr;
    assert!(
        told.contains("4 new nodes") && told.contains("damaged.parquet: it cannot be read as Parquet"),
        "{told}"
    );
}
