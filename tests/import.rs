//! `dreamlog import` of a CSV.

use serde_json::{Value, json};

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
    project.run(&["import", "in.csv", "--task", "t"]).success();
    let rows = project.sql("SELECT name, node, parent, depth, status, score FROM nodes ORDER BY node");
    rows.iter().map(|row| row.as_object().unwrap().values().cloned().collect()).collect()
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
        ("w,x,x,4,1,ok", "does not come after its parent `x`"),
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
fn importing_twice_adds_nothing_and_a_changed_world_is_refused() {
    let project = Project::with_worlds(CLEAN);
    assert!(project.run(&["import", "worlds.csv"]).success().stderr.contains("imported 0 worlds"));
    project.write("changed.csv", format!("{}v,r,,0,1,ok\n", CLEAN.replace("0.5", "0.6")));
    project.run(&["import", "changed.csv"]).fails(1, &["already has a different world named `w`"]);
    assert_eq!(project.commits(), 1);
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
