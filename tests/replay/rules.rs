//! The rules of a policy, each in a few rows.

use serde_json::json;

use crate::support::Project;

/// The root has four children that score 0.5, fail, 0.9 and 0.9. The first has a child.
pub const SMALL: &str = "world,node,parent,step,score,status
w,r,,0,0.1,ok
w,a,r,1,0.5,ok
w,b,r,2,,failed
w,c,r,3,0.9,ok
w,d,r,4,0.9,ok
w,e,a,5,1.5,ok
";

/// What `query` picks in round 2, once the root's four children are open. It reads them as `leaves`.
#[track_caller]
fn second_round(project: &Project, query: &str) -> Vec<u64> {
    let leaves = "WITH leaves AS (SELECT * FROM frontier WHERE depth > 0 OR round = 1)";
    project.write("p.sql", format!("{leaves} {query}"));
    let rows = project.rows(&["replay", "p.sql", "--trace", "--workers", "4", "--max-rounds", "2"]);
    rows.iter().filter(|row| row["round"] == 2).map(|row| row["parent"].as_u64().unwrap()).collect()
}

#[test]
fn nulls_sort_last_both_ways_and_ties_go_to_the_lower_node() {
    let project = Project::with_worlds(SMALL);
    assert_eq!(second_round(&project, "SELECT node FROM leaves ORDER BY score DESC"), [3, 4, 1, 2]);
    assert_eq!(second_round(&project, "SELECT node FROM leaves ORDER BY score"), [1, 3, 4, 2]);
    assert_eq!(second_round(&project, "SELECT node FROM leaves ORDER BY score NULLS FIRST"), [2, 1, 3, 4]);
    assert_eq!(second_round(&project, "(SELECT node FROM leaves ORDER BY score DESC)"), [3, 4, 1, 2]);
}

#[test]
fn only_the_outermost_order_by_orders_the_result() {
    let project = Project::with_worlds(SMALL);
    assert_eq!(
        second_round(&project, "SELECT node FROM (SELECT node FROM leaves ORDER BY score DESC)"),
        [1, 2, 3, 4]
    );
    assert_eq!(
        second_round(&project, "SELECT node FROM (SELECT node FROM leaves ORDER BY score DESC LIMIT 4)"),
        [1, 2, 3, 4]
    );
}

#[test]
fn a_row_takes_as_many_seats_as_its_copies() {
    let query = "SELECT node, CASE node WHEN 3 THEN 0 WHEN 4 THEN 3 ELSE 9 END AS copies FROM leaves ORDER BY score DESC";
    assert_eq!(second_round(&Project::with_worlds(SMALL), query), [4, 4, 4, 1]);
}

#[test]
fn arithmetic_never_raises_and_what_is_undefined_is_null() {
    let project = Project::with_worlds(SMALL);
    let holds = |condition: &str| {
        second_round(&project, &format!("SELECT node FROM leaves WHERE round = 1 OR {condition}")).len() == 4
    };
    for undefined in [
        "depth / 0",
        "depth % children",
        "children / children",
        "9223372036854775807 + depth",
        "-(-9223372036854775807 - depth)",
        "abs(-9223372036854775807 - depth)",
        "1e308 * 10 * depth",
        "sqrt(-depth)",
        "ln(children)",
        "log(children, 2)",
        "power(children, -1)",
        "exp(1000 * depth)",
        "factorial(50 * depth)",
        "CAST(1e30 * depth AS BIGINT)",
        "CAST(status AS INT)",
    ] {
        assert!(holds(&format!("({undefined}) IS NULL")), "{undefined}");
    }
    for truth in [
        "depth / 2 = 0.5",
        "7 / 2 = 3.5",
        "-7 % (depth + 2) = -1",
        "power(2 * depth, -1) = 0.5",
        "log(100 * depth) = 2",
    ] {
        assert!(holds(truth), "{truth}");
    }
    assert!(!holds("depth / 1 IS NULL"));
}

#[test]
fn beyond_the_record_an_attempt_fails_or_is_hidden() {
    let project = Project::with_worlds(SMALL);
    let episode = |beyond| {
        let rows = project.rows(&[
            "replay",
            "parallel_refine",
            "--episodes",
            "--param",
            "width=5",
            "--param",
            "max_depth=2",
            "--beyond",
            beyond,
        ]);
        json!([rows[0]["best"], rows[0]["probes"], rows[0]["rounds"], rows[0]["missed"]])
    };
    assert_eq!(episode("fail"), json!([1.5, 10, 2, 5]));
    assert_eq!(episode("hide"), json!([1.5, 5, 2, 0]));
}

#[test]
fn replay_prints_each_combination_of_parameters_with_its_means() {
    let project = Project::with_worlds(&format!("{SMALL}v,r,,0,,none\nv,a,r,1,2.5,ok\n"));
    insta::assert_snapshot!(project.run(&["replay", "parallel-refine", "--param", "width=1,3", "--param", "max_depth=1..2"]), @r#"
    exit 0
    +-----------------+---------------------------+------+--------+--------+--------+
    | policy          | params                    | best | probes | rounds | missed |
    +-----------------+---------------------------+------+--------+--------+--------+
    | parallel_refine | {"max_depth":1,"width":1} | 1.5  | 1.0    | 1.0    | 0.0    |
    | parallel_refine | {"max_depth":2,"width":1} | 2.0  | 2.0    | 2.0    | 0.5    |
    | parallel_refine | {"max_depth":1,"width":3} | 1.7  | 3.0    | 1.0    | 1.0    |
    | parallel_refine | {"max_depth":2,"width":3} | 2.0  | 6.0    | 2.0    | 3.5    |
    +-----------------+---------------------------+------+--------+--------+--------+
    "#);
}

#[test]
fn the_table_function_gives_the_episodes_that_the_command_does() {
    let project = Project::with_worlds(SMALL);
    let command = project.rows(&[
        "replay",
        "halving",
        "--episodes",
        "--param",
        "keep=0.1,1",
        "--budget",
        "7",
        "--beyond",
        "hide",
    ]);
    let options = r#"{"params": {"keep": [0.1, 1]}, "budget": 7, "beyond": "hide"}"#;
    assert_eq!(project.sql(&format!("SELECT * FROM replay('t', 'halving', '{options}')")), command);
    assert_eq!(
        project
            .value("SELECT max(best) FROM replay('t', 'SELECT node FROM tree ORDER BY score DESC LIMIT 1')"),
        1.5
    );
    assert_eq!(project.value("SELECT count(*) FROM replay('t', 'halving')"), 1);
    project
        .run(&["sql", "SELECT * FROM replay('t', 'SELECT 9 AS node')"])
        .fails(1, &["node 9, which was never revealed"]);
    project.run(&["sql", "SELECT * FROM replay('t', 'worlds.csv')"]).fails(1, &["is not a shipped policy"]);
    project
        .run(&["sql", r#"SELECT * FROM replay('t', 'halving', '{"budgte": 1}')"#])
        .fails(1, &["unknown field `budgte`"]);
}

#[test]
fn a_policy_saved_on_windows_reads_like_a_clean_one() {
    let project = Project::with_worlds(SMALL);
    let clean = "-- param k int 2 in 1..3\nSELECT node FROM frontier WHERE children < $k AND depth < 2\n";
    project.write("a/p.sql", clean);
    project.write("b/p.sql", format!("\u{feff}{};\r\n\r\n", clean.to_uppercase().replace('\n', "\r\n")));
    assert_eq!(project.rows(&["replay", "b/p.sql"]), project.rows(&["replay", "a/p.sql"]));
}

#[test]
fn an_episode_with_no_rows_still_counts_zero() {
    let project = Project::with_worlds(&format!("{SMALL}v,r,,0,1,ok\nv,a,r,1,,failed\n"));
    project
        .write("p.sql", "SELECT 0 AS node, 1 + count(*) AS copies FROM tree WHERE depth > 0 AND score > 0");
    let rows = project.rows(&["replay", "p.sql", "--episodes", "--max-rounds", "2"]);
    assert_eq!(json!([rows[0]["probes"], rows[1]["probes"]]), json!([3, 2]));
}

#[test]
fn an_inner_limit_and_a_numbering_window_break_ties_by_their_columns_from_the_left() {
    let project = Project::with_worlds(SMALL);
    let turned = "(SELECT -node AS turned, node, depth FROM leaves)";
    assert_eq!(
        second_round(
            &project,
            &format!(
                "SELECT node FROM (SELECT * FROM {turned} ORDER BY depth LIMIT 4 OFFSET 0) WHERE node > 2 OR depth = 0"
            )
        ),
        [3, 4]
    );
    assert_eq!(
        second_round(
            &project,
            &format!("SELECT node FROM {turned} ORDER BY row_number() OVER (ORDER BY depth)")
        ),
        [4, 3, 2, 1]
    );
    assert_eq!(
        second_round(
            &project,
            &format!(
                "SELECT node FROM leaves WHERE depth = 0 OR node IN (SELECT node FROM (SELECT * FROM {turned} LIMIT 1))"
            )
        ),
        [4]
    );
}

#[test]
fn trace_shows_one_episode_round_by_round_and_explain_shows_the_operators_metrics() {
    let project = Project::with_worlds(&format!("{SMALL}v,r,,0,1,ok\n"));
    let trace = ["replay", "greedy", "--trace", "--workers", "2", "--budget", "4", "--format", "csv"];
    let output = project.run(&[&trace[..], &["--world", "w"]].concat()).success();
    let steps: Vec<_> = output.stdout.lines().skip(1).map(|line| line.split_once(",w,").unwrap().1).collect();
    assert_eq!(steps, ["1,1,0,1,0.5,false", "1,2,0,1,,false", "2,3,1,2,1.5,false", "2,4,1,2,,true"]);
    assert_eq!(project.run(&trace).success().stdout.matches(",v,").count(), 4);
    project.run(&[&trace[..], &["--world", "x"]].concat()).fails(1, &["no complete world `x`", "v, w"]);
    let explained = project
        .run(&["sql", "EXPLAIN ANALYZE SELECT max(best) FROM replay('t', 'parallel_refine')"])
        .success()
        .stdout;
    assert!(
        ["ReplayExec", "episodes=2", "probes=220", "rounds=22"]
            .iter()
            .all(|metric| explained.contains(metric)),
        "{explained}"
    );
}
