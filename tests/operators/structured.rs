//! The operators as transformations of JSON.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::filters;
use crate::support::Project;

const RUN: [&str; 6] = ["run", "--task", "t", "--fixed", "--seed", "3"];

#[test]
fn each_operator_does_what_its_name_says_and_no_program_is_evaluated_twice() {
    let project = filters();
    let evaluator = project.read("t/evaluate.py");
    project.write("seen/plans", "");
    let signing =
        format!("\nprint(json.dumps(plan), file=open('{}', 'a'))\n", project.path("seen/plans").display());
    project.write("t/evaluate.py", evaluator + &signing);
    project.run(&[&RUN[..], &["--laps", "3", "--set", "sandbox.write=../seen"]].concat()).success();

    let family = "SELECT n.operator, blob(n.blob) AS child, blob(p.blob) AS parent, blob(s.blob) AS second FROM nodes n
        JOIN nodes p ON p.world = n.world AND p.node = n.parent
        LEFT JOIN nodes s ON s.world = n.second_world AND s.node = n.second_node WHERE n.blob <> p.blob";
    let mut used = BTreeSet::new();
    for row in project.sql(family) {
        let [child, parent, second]: [Value; 3] = ["child", "parent", "second"]
            .map(|who| serde_json::from_str(row[who].as_str().unwrap_or("null")).unwrap());
        let changed: Vec<_> = ["steps", "kernel", "width", "limit"]
            .into_iter()
            .filter(|field| child[field] != parent[field])
            .collect();
        let [steps, before] = [&child, &parent].map(|plan| plan["steps"].as_array().unwrap().clone());
        let holds = match row["operator"].as_str().unwrap() {
            "vary" => changed.len() == 1,
            "substitute" => changed == ["kernel"] || (changed == ["steps"] && steps.len() == before.len()),
            "permute" => {
                changed == ["steps"]
                    && steps.len() == before.len()
                    && steps.iter().all(|step| before.contains(step))
            }
            "rescale" => changed.iter().all(|field| ["width", "limit"].contains(field)),
            "decompose" if before.len() > 1 => before.starts_with(&steps) || before.ends_with(&steps),
            "combine" | "transfer" => {
                !second.is_null() && changed.iter().all(|field| child[field] == second[field])
            }
            _ => changed.iter().all(|field| {
                child[field] == json!({"steps": ["smooth"], "kernel": "box", "width": 3, "limit": 4.0})[field]
                    || *field == "limit"
            }),
        };
        assert!(holds, "{row:#}");
        used.insert(row["operator"].to_string());
    }
    assert_eq!(used.len(), 7, "{used:?}");

    let improving = "WITH RECURSIVE line AS (SELECT world, node, score, score AS last, false AS rose FROM nodes WHERE node = 0
        UNION ALL SELECT n.world, n.node, n.score, coalesce(n.score, l.last), n.score > l.last FROM nodes n JOIN line l ON n.world = l.world AND n.parent = l.node)
        SELECT count(*) FROM line WHERE rose";
    assert_eq!(project.value("SELECT sum(improved) FROM yields"), project.value(improving));

    let count = |rows: &str| project.value(&format!("SELECT count(*) FROM {rows}")).as_u64().unwrap();
    assert!(count("nodes WHERE fail_class = 'duplicate'") > 0);
    assert_eq!(
        count("nodes WHERE node > 0 AND status = 'ok'"),
        count("(SELECT DISTINCT blob FROM nodes WHERE node > 0 AND status = 'ok')")
    );
    assert_eq!(
        project.read("seen/plans").lines().count() as u64,
        count("nodes WHERE status = 'ok'") + count("measurements")
    );
    assert_eq!(
        project.value("SELECT max(score) > max(score) FILTER (WHERE lap = 1 AND node = 0) FROM nodes"),
        true
    );
    project.run(&["audit"]).success();
}

#[test]
fn a_run_is_the_same_on_any_number_of_threads_and_from_any_commit() {
    let trees = "SELECT lap, node, parent, operator, second_node, fail_class, score, blob FROM nodes ORDER BY lap, node";
    let small = ["--laps", "2", "--set", "deploy.budget=18", "--set", "deploy.workers=6", "--threads"];
    let run = |project: &Project, threads| project.run(&[&RUN[..], &small, &[threads]].concat()).success();
    let (whole, broken) = (filters(), filters());
    run(&whole, "1");
    run(&broken, "4");
    for share in [0.85, 0.6, 0.3] {
        assert_eq!(broken.sql(trees), whole.sql(trees));
        broken.cut_log((broken.commits() as f64 * share) as usize);
        run(&broken, "4");
    }
    assert_eq!(broken.sql(trees), whole.sql(trees));
}

#[test]
fn the_operator_that_pays_comes_to_be_used_most_and_a_new_task_hears_of_it() {
    let project = Project::new();
    for task in ["t", "u"] {
        project.write(&format!("{task}/seed.json"), r#"{"colour": 0, "size": 0.5, "order": [1, 2, 3, 4]}"#);
        let space = json!({"colour": (0..9999).collect::<Vec<_>>(), "size": {"min": 0.0, "max": 1.0}, "order": {"items": [1, 2, 3, 4]}});
        project.write(&format!("{task}/space.json"), space.to_string());
        project.write(
            &format!("{task}/e.py"),
            "import json, sys\nprint(json.dumps({'score': json.load(open(sys.argv[1]))['colour']}))",
        );
        let settings = "[task]\nseed = 'seed.json'\nevaluate = 'python3 e.py'\n[agent]\nspace = 'space.json'\n[deploy]\nbudget = 100\nworkers = 5\noperators = ['permute', 'rescale', 'substitute']";
        project.write(&format!("{task}/dreamlog.toml"), settings);
    }
    project.write("any.sql", "SELECT node FROM frontier ORDER BY depth = 0");
    project.run(&[&RUN[..], &["--laps", "1", "--policy", "any.sql"]].concat()).success();
    project
        .run(&[
            "run",
            "--task",
            "u",
            "--fixed",
            "--laps",
            "1",
            "--set",
            "deploy.budget=10",
            "--set",
            "deploy.workers=10",
        ])
        .success();
    let share = |task| {
        project
            .value(&format!(
                "SELECT avg(CAST(operator = 'substitute' AS INT)) FROM nodes WHERE task = '{task}'"
            ))
            .as_f64()
            .unwrap()
    };
    assert!(share("t") > 0.7 && share("u") > 0.6, "{} {}", share("t"), share("u"));
    assert_eq!(
        project.column("SELECT operator FROM yields WHERE task = 't' AND improved > 0"),
        ["substitute"]
    );
}

#[test]
fn a_wrong_space_or_operator_is_named() {
    let project = filters();
    let refused = |setting: &str, code, parts: &[&str]| {
        drop(project.run(&[&RUN[..], &["--laps", "1", "--set", setting]].concat()).fails(code, parts))
    };
    refused("deploy.operators=vary,combin", 2, &["no operator `combin`", "did you mean `combine`"]);
    for (space, problem) in [
        ("[1]", "not a JSON object"),
        (r#"{"width": {"min": 1}}"#, "`width` of agent.space needs just one of"),
        (r#"{"width": [5, 7]}"#, "the seed has no `width`, or one that"),
    ] {
        project.write("t/other.json", space);
        refused("agent.space=other.json", 2, &[problem]);
    }
    project
        .quick(&["run", "--laps", "1", "--set", "deploy.operators=permute"])
        .fails(1, &["`permute`, which this agent does not have"]);
    assert_eq!(project.commits(), 0);
}

#[test]
fn a_method_is_transferred_to_another_context_and_one_that_timed_out_is_tried_again_with_more_time() {
    let project = Project::new();
    project.write("t/seed.json", r#"{"on": "wood", "force": 2}"#);
    project
        .write("t/space.json", r#"{"on": {"choices": ["wood", "ice"], "context": true}, "force": [1, 2]}"#);
    project.write("t/e.sh", r#"grep -q ice "$1" && sleep 3; echo '{"score": 1}'"#);
    let settings = "[task]\nseed = 'seed.json'\nevaluate = 'sh e.sh'\n[agent]\nspace = 'space.json'\n[deploy]\nbudget = 2\noperators = 'transfer'";
    project.write("t/dreamlog.toml", settings);
    for (laps, timeout) in [("1", "task.timeout=2"), ("2", "task.timeout=30")] {
        project.run(&[&RUN[..], &["--laps", laps, "--set", timeout]].concat()).success();
    }
    let outcomes =
        project.column("SELECT coalesce(fail_class, 'ok') FROM nodes WHERE node > 0 ORDER BY lap, node");
    assert_eq!(outcomes, ["timeout", "duplicate", "ok", "duplicate"]);
    assert_eq!(project.column("SELECT DISTINCT note FROM nodes WHERE node > 0"), [r#"on = "ice""#]);
}
