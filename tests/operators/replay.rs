//! Policies that name operators.

use serde_json::{Value, json};

use super::filters;
use crate::agents::Lab;
use crate::support::server::Response;
use crate::support::{Output, Project};

/// Names some operators, leaves others open, and reads what made each node.
const MIXED: &str =
    "SELECT node, 2 AS copies, CASE WHEN made_by = 'rescale' THEN 'Permute' WHEN round % 3 = 1 THEN 'substitute'
    WHEN noise < 0.5 THEN 'rescale' END AS operator FROM tree ORDER BY score DESC, children";

fn deployed(policy: &str) -> Project {
    let project = filters();
    project.write("deployed.sql", policy);
    project
        .run(&[
            "run",
            "--task",
            "t",
            "--laps",
            "1",
            "--fixed",
            "--policy",
            "deployed.sql",
            "--set",
            "deploy.duplicates=evaluate",
        ])
        .success();
    project
}

fn replay(project: &Project, policy: &str, options: &[&str]) -> Vec<Value> {
    project.write("p.sql", policy);
    project.rows(&[&["replay", "p.sql"], options].concat())
}

fn scores(rows: &[Value]) -> Vec<Value> {
    rows.iter().map(|row| row["score"].clone()).collect()
}

#[test]
fn a_laps_policy_replays_its_own_decisions_and_another_reveals_only_what_its_operator_made() {
    let project = deployed(MIXED);
    let shape = |rows: Vec<Value>| {
        rows.iter().map(|row| json!([row["node"], row["parent"], row["score"]])).collect::<Vec<_>>()
    };
    assert_eq!(
        shape(replay(&project, MIXED, &["--trace"])),
        shape(project.sql("SELECT * FROM nodes WHERE node > 0 ORDER BY node"))
    );
    project.run(&["audit"]).success();

    let recorded =
        project.column("SELECT score FROM nodes WHERE parent = 0 AND operator = 'substitute' ORDER BY node");
    assert!((1..10).contains(&recorded.len()), "{recorded:?}");
    let substituting = "SELECT 0 AS node, 10 AS copies, 'substitute' AS operator FROM tree WHERE round = 1";
    assert_eq!(scores(&replay(&project, substituting, &["--trace", "--beyond", "hide"])), recorded);
    let failing = replay(&project, substituting, &["--episodes"]);
    assert_eq!((&failing[0]["probes"], &failing[0]["missed"]), (&json!(10), &json!(10 - recorded.len())));
    let borrowed = scores(&replay(&project, substituting, &["--trace", "--beyond", "borrow"]));
    assert!(borrowed.starts_with(&recorded) && borrowed.iter().all(Value::is_f64), "{borrowed:?}");
}

#[test]
fn an_operator_that_history_never_tried_borrows_nothing_and_naming_the_only_one_changes_nothing() {
    let project =
        Project::with_worlds("world,node,parent,step,score,status\na,1,,1,1,ok\na,2,1,2,3,ok\na,3,,3,2,ok\n");
    let borrow = ["--trace", "--beyond", "borrow", "--budget", "30"];
    let plain = scores(&replay(&project, "SELECT node FROM frontier", &borrow));
    assert_eq!(scores(&replay(&project, "SELECT node, 'vary' AS operator FROM frontier", &borrow)), plain);
    assert!(plain.iter().any(Value::is_f64));
    assert!(
        scores(&replay(&project, "SELECT node, 'combine' AS operator FROM frontier", &borrow))
            .iter()
            .all(Value::is_null)
    );

    for (operator, problem) in [("'combin'", "did you mean `combine`"), ("7", "`operator` must be text")] {
        project.write("p.sql", format!("SELECT node, {operator} AS operator FROM frontier"));
        project.run(&["replay", "p.sql"]).fails(1, &[problem]);
    }
}

#[test]
fn a_policy_that_names_operators_is_dreamt_of_and_its_successor_goes_on_with_them() {
    let lab = Lab::new(|request| Response::program(&format!("score = {}", request.index)));
    lab.project.write(
        "mix.sql",
        "SELECT node, CASE WHEN depth = 0 THEN 'permute' ELSE 'rescale' END AS operator FROM frontier",
    );
    Output::of(lab.command([1, 8, 2], &[]).args(["--policy", "mix.sql"])).success();
    lab.project.run(&["dream", "--task", "t", "--set", "dream.writer=none"]).success();
    assert!(lab.project.value("SELECT value FROM dreams WHERE policy LIKE 'mix-%'").is_f64());
    Output::of(lab.command([2, 8, 2], &[]).args(["--policy", "parallel_refine"])).success();
    assert_eq!(lab.project.value("SELECT count(DISTINCT operator) > 1 FROM nodes WHERE lap = 2"), true);
    lab.project.run(&["audit"]).success();
}
