//! Whole laps: deploy, dream and select.

use std::fmt::Write;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Output, Project, QUICK};

/// All that a seed decides: the trees with their programs, the candidates' values and the choices.
fn outcome(project: &Project) -> [Vec<Value>; 4] {
    [
        "SELECT world, node, parent, depth, round, status, score, blob FROM nodes ORDER BY world, node",
        "SELECT lap, policy, value, worlds FROM dreams ORDER BY lap, policy",
        "SELECT lap, world, policy, probes, rounds, best, next_policy, reason FROM laps ORDER BY lap",
        "SELECT policy, parent, author, sql FROM policies ORDER BY policy",
    ]
    .map(|query| project.sql(query))
}

fn after(args: &[&str]) -> Project {
    let project = Project::new();
    project.quick(args).success();
    project
}

#[test]
fn five_laps_run_with_no_key_and_no_server() {
    let project = Project::new();
    let output =
        project.run(&["run", "--task", "circle-packing", "--laps", "5", "--format", "json"]).success();
    let laps = output.rows();
    assert_eq!(laps.iter().map(|lap| &lap["lap"]).collect::<Vec<_>>(), [1, 2, 3, 4, 5]);
    assert_eq!(json!([laps[0]["calls"], laps[0]["rounds"]]), json!([110, 11]));
    for lap in &laps {
        assert!((2.6..2.635_984).contains(&lap["best"].as_f64().unwrap()), "{lap}");
        assert!(output.stderr.contains(lap["reason"].as_str().unwrap()), "{output}");
    }
    assert!(
        project.value("SELECT min(n) FROM (SELECT count(*) AS n FROM dreams GROUP BY lap)").as_u64().unwrap()
            > 150
    );
    assert_eq!(
        project.value("SELECT count(*) FROM dreams WHERE policy NOT IN (SELECT policy FROM policies)"),
        0
    );
    let handed_on =
        "SELECT count(*) FROM laps a JOIN laps b ON b.lap = a.lap + 1 AND b.policy = a.next_policy";
    assert_eq!(project.value(handed_on), 4);
}

#[test]
fn a_laps_policy_replayed_on_its_own_world_makes_the_decisions_that_it_made_online() {
    let project = Project::new();
    project.write("noisy.sql", "-- param c float 0.1 in 0..1\nSELECT node, 1 + node % 2 AS copies FROM tree ORDER BY score + $c * noise DESC");
    project.quick(&["run", "--laps", "4", "--seed", "5", "--policy", "noisy.sql"]).success();
    project.quick(&["run", "--next", "--policy", "halving"]).success();
    let laps = project.sql("SELECT world, policy FROM laps");
    assert_eq!(laps.len(), 5);
    for lap in laps {
        let (world, policy) = (lap["world"].as_str().unwrap(), lap["policy"].as_str().unwrap());
        let steps = |from: &str| {
            project.sql(&format!("SELECT round, node, parent, score FROM {from} WHERE world = '{world}' AND node > 0 ORDER BY node"))
        };
        let online = steps("nodes");
        assert!(online.len() > 3);
        assert_eq!(steps(&format!(r#"replay('circle-packing', '{policy}', '{{"trace": true}}')"#)), online);
    }
}

#[test]
fn one_seed_gives_the_same_trees_and_policies_on_any_number_of_threads() {
    let run = |seed, threads| outcome(&after(&["run", "--laps", "3", "--seed", seed, "--threads", threads]));
    let expected = run("9", "1");
    assert_eq!(run("9", "2"), expected);
    assert_eq!(run("9", "7"), expected);
    assert_ne!(run("10", "2")[0], expected[0]);
}

#[test]
fn run_equals_the_three_stages_as_separate_processes_and_a_finished_stage_does_nothing() {
    let project = Project::new();
    for lap in 0..3 {
        for stage in ["deploy", "dream", "select"] {
            let seed: &[&str] = if lap == 0 && stage == "deploy" { &["--seed", "4"] } else { &[] };
            project.quick(&[&[stage], seed].concat()).success();
            let commits = project.commits();
            assert!(project.quick(&[stage]).success().stderr.contains("nothing to"));
            assert_eq!(project.commits(), commits);
        }
    }
    assert_eq!(outcome(&project), outcome(&after(&["run", "--laps", "3", "--seed", "4"])));
}

#[test]
fn kill_9_at_any_point_then_the_same_command_ends_with_the_same_trees() {
    let args = [&["run", "--task", "circle-packing", "--laps", "3", "--seed", "2"], &QUICK[..]].concat();
    let (project, mut kills) = (Project::new(), 0);
    loop {
        let (mut child, goal) = (project.command(&args).spawn().unwrap(), project.commits() + 1 + kills % 5);
        while project.commits() < goal && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        child.kill().unwrap();
        match Output::from(child.wait_with_output().unwrap()) {
            Output { code: -1, .. } => kills += 1,
            finished => break drop(finished.success()),
        }
    }
    assert!(kills >= 5, "only {kills} kills");
    assert_eq!(outcome(&project), outcome(&after(&["run", "--laps", "3", "--seed", "2"])));
    assert_eq!(
        project.value("SELECT count(*) FROM calls WHERE status = 'ok'"),
        project.value("SELECT sum(probes) FROM laps")
    );
}

/// A crash leaves some first part of the log, so this tries every state that one can leave.
#[test]
fn a_run_resumes_from_every_commit() {
    let args = [
        "run",
        "--task",
        "circle-packing",
        "--laps",
        "2",
        "--set",
        "deploy.workers=3",
        "--set",
        "deploy.budget=7",
        "--set",
        "dream.candidates=8",
    ];
    let project = Project::new();
    project.run(&args).success();
    let expected = outcome(&project);
    for kept in (0..project.commits()).rev() {
        project.cut_log(kept);
        project.run(&args).success();
        assert_eq!(outcome(&project), expected, "resumed after commit {kept}");
        assert_eq!(project.value("SELECT max(n) FROM (SELECT count(*) AS n FROM calls WHERE status = 'ok' GROUP BY world, node)"), 1);
    }
}

#[test]
fn a_fixed_run_never_changes_its_policy_and_next_runs_one_lap() {
    let project = after(&["run", "--laps", "2", "--fixed", "--policy", "halving"]);
    project.quick(&["deploy"]).success();
    project.quick(&["run", "--next", "--fixed"]).success();
    assert_eq!(project.column("SELECT lap FROM laps ORDER BY lap"), [1, 2, 3]);
    assert_eq!(project.column("SELECT family FROM policies"), ["halving"]);
    assert_eq!(project.value("SELECT count(*) FROM dreams"), 0);
}

#[test]
fn resuming_with_the_same_policy_file_keeps_what_the_dreams_found() {
    let run = |project: &Project, laps| {
        project.write("lazy.sql", "SELECT node FROM frontier WHERE probes < 3 LIMIT 3");
        project.quick(&["run", "--laps", laps, "--policy", "lazy.sql"]).success();
    };
    let (resumed, straight) = (Project::new(), Project::new());
    run(&resumed, "1");
    run(&resumed, "2");
    run(&straight, "2");
    assert_eq!(outcome(&resumed), outcome(&straight));
    assert_eq!(resumed.column("SELECT policy LIKE 'lazy-%' FROM laps ORDER BY lap"), [true, false]);
}

#[test]
fn a_policy_that_fails_online_ends_its_world_and_is_replaced() {
    let project = Project::new();
    project.write("first.sql", "SELECT 7 AS node");
    project.quick(&["run", "--laps", "1", "--policy", "first.sql"]).fails(1, &["never revealed"]);
    assert_eq!(project.commits(), 0);
    project.write("third.sql", "SELECT CASE WHEN round < 3 THEN node ELSE 99 END AS node FROM tree");
    project.quick(&["run", "--laps", "2", "--policy", "third.sql"]).fails(1, &["in round 3"]);
    let laps =
        project.quick(&["run", "--laps", "2", "--policy", "third.sql", "--format", "json"]).success().rows();
    assert!(laps[0]["reason"].as_str().unwrap().starts_with("switched: the incumbent failed"), "{laps:?}");
    assert_eq!(laps.len(), 2);
}

#[test]
fn starting_from_the_best_makes_laps_compound() {
    let project = after(&["run", "--laps", "2", "--fixed", "--set", "deploy.start=best"]);
    assert_eq!(
        project.value("SELECT score FROM nodes WHERE lap = 2 AND node = 0"),
        project.value("SELECT best FROM laps WHERE lap = 1")
    );
}

#[test]
fn a_stage_out_of_turn_names_the_one_to_run() {
    let project = after(&["deploy"]);
    project.quick(&["select"]).fails(1, &["lap 1 has not finished its dream stage", "dreamlog dream"]);
    assert_eq!(project.rows(&["status"])[0]["next_stage"], "dream");
    assert_eq!(project.value("SELECT count(*) FROM laps"), 0);
}

#[test]
fn the_log_says_which_dreamlog_drove_the_task() {
    let claims = "SELECT json_get_str(attrs, 'dreamlog') FROM events WHERE kind = 'claim'";
    assert_eq!(after(&["deploy"]).column(claims), [env!("CARGO_PKG_VERSION")]);
}

#[test]
fn under_a_fixed_policy_the_next_stage_is_a_lap_until_there_is_a_new_world() {
    let project = after(&["run", "--laps", "1", "--fixed"]);
    assert_eq!(project.rows(&["status"])[0]["next_stage"], "deploy");
    project.quick(&["deploy"]).success();
    assert_eq!(project.rows(&["status"])[0]["next_stage"], "dream");
}

/// The attempts by depth of the policy that a dream selects, on 40 chains whose scores are `score(chain, depth)`.
fn dreamt_depths(score: fn(u32, u32) -> f64) -> Vec<Value> {
    let mut csv = String::from("world,node,parent,step,score,status\nw,r,,0,0,ok\n");
    for (chain, depth) in (0..40).flat_map(|chain| (1..=30).map(move |depth| (chain, depth))) {
        let parent = if depth == 1 { "r".into() } else { format!("{chain}.{}", depth - 1) };
        writeln!(csv, "w,{chain}.{depth},{parent},{},{},ok", chain * 30 + depth, score(chain, depth))
            .unwrap();
    }
    let project = Project::with_worlds(&csv);
    project.run(&["dream"]).success();
    assert!(project.run(&["select"]).success().stderr.contains("switched"));
    let policy = project.value("SELECT policy FROM selections");
    let replay = format!(r#"replay('t', '{}', '{{"trace": true}}')"#, policy.as_str().unwrap());
    project.column(&format!("SELECT count(*) FROM {replay} GROUP BY depth ORDER BY depth"))
}

#[test]
fn a_dream_goes_wide_where_first_attempts_decide_and_deep_where_branches_keep_rising() {
    let wide = dreamt_depths(|chain, _| f64::from(chain * 17 % 40));
    assert!(wide[0].as_u64().unwrap() > 60, "{wide:?}");
    let deep = dreamt_depths(|chain, depth| f64::from(depth) + f64::from(chain * 17 % 40) / 40.0);
    assert!(deep.len() >= 30, "{deep:?}");
}

#[test]
fn a_policy_that_picks_nothing_is_not_deployed() {
    let project = Project::new();
    project.write("none.sql", "SELECT node FROM frontier WHERE score > 5");
    project
        .run(&["run", "--task", "circle-packing", "--laps", "1", "--policy", "none.sql"])
        .fails(1, &["picks nothing"]);
}
