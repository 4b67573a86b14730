//! Importing again.

use serde_json::json;

use super::{checkpoint, program, shape, with};
use crate::support::Project;

#[test]
fn a_run_that_grew_moved_and_lost_its_old_checkpoints_adds_only_what_is_new() {
    let project = Project::new();
    let (second, third) = (program("p1", Some("p0"), 2.0), program("p2", Some("p0"), 0.5));
    checkpoint(&project, "out", 1, &[program("p0", None, 1.0), second.clone(), third.clone()]);
    project.run(&["import", "out", "--task", "t"]).success();
    project.run(&["dream", "--set", "dream.candidates=24"]).success();

    checkpoint(
        &project,
        "moved",
        2,
        &[second, third, program("p3", Some("p1"), 3.0), program("p4", Some("p0"), 4.0)],
    );
    let run = project.rows(&["import", "moved"]).remove(0);
    assert_eq!(json!([run["world"], run["nodes"], run["new"]]), json!(["out", 4, 2]));
    let expected = json!([
        ["p0", null, 1.0],
        ["p1", "p0", 2.0],
        ["p2", "p0", 0.5],
        ["p3", "p1", 3.0],
        ["p4", "p0", 4.0]
    ]);
    assert_eq!(json!(shape(&project)), expected);

    let commits = project.commits();
    assert!(project.run(&["import", "."]).success().stderr.contains("imported 0 worlds"));
    assert_eq!(project.commits(), commits);
    let episodes = project.rows(&["replay", "best_of_n", "--episodes"]);
    assert_eq!(json!([episodes.len(), episodes[0]["best"]]), json!([1, 4.0]));
    assert_eq!(project.rows(&["status"])[0]["next_stage"], "dream");
    // The first dream is dreamt again on the world as it was.
    project.run(&["dream", "--set", "dream.candidates=24"]).success();
    assert!(project.run(&["audit"]).success().stdout.contains("2 dreams"));
}

#[test]
fn other_runs_in_a_folder_of_the_same_name_are_other_worlds() {
    let project = Project::new();
    // One shares only the seed with the first, and one has its ids with other scores.
    for (run, child, score) in [("a", "p1", 2.0), ("b", "p2", 2.0), ("c", "p1", 3.0), ("d", "p1", 2.0)] {
        let folder = format!("{run}/out");
        checkpoint(&project, &folder, 1, &[program("p0", None, 1.0), program(child, Some("p0"), score)]);
        project.run(&["import", &folder, "--task", "t"]).success();
    }
    assert_eq!(project.column("SELECT world FROM worlds ORDER BY world"), ["out", "out.2", "out.3"]);
    let at_once = project.rows(&["import", ".", "--task", "u"]);
    assert_eq!(
        json!(at_once.iter().map(|run| &run["world"]).collect::<Vec<_>>()),
        json!(["a/out", "b/out", "c/out", "a/out"])
    );
}

#[test]
fn a_table_may_grow_or_be_cut_but_not_change() {
    let first = "world,node,parent,step,score,status\nw,r,,0,1,ok\nw,a,r,1,2,ok\n";
    let project = Project::with_worlds(first);
    project.write("more.csv", format!("{first}w,b,a,2,3,ok\nw,s,,3,,none\n"));
    for file in ["more.csv", "more.csv", "worlds.csv"] {
        project.run(&["import", file]).success();
    }
    assert_eq!(
        json!(shape(&project)),
        json!([["r", null, 1.0], ["a", "r", 2.0], ["b", "a", 3.0], ["s", "r", null]])
    );
    for (changed, difference) in [
        (format!("{}v,r,,0,1,ok\n", first.replace("1,2,ok", "1,5,ok")), "node `a` on line 3"),
        (format!("{first}w,b,r,2,3,ok\n"), "node `b` on line 4"),
        ("world,node,parent,step,score,status\nw,x,,0,7,ok\n".into(), "no node in common"),
    ] {
        project.write("changed.csv", changed);
        project.run(&["import", "changed.csv"]).fails(1, &["a different world named `w`", difference]);
    }
    project.write("programs.csv", first.replace("status", "status,program").replace("ok", "ok,code"));
    assert!(project.run(&["import", "programs.csv"]).success().stderr.contains("imported with none: 2"));
    assert_eq!(project.commits(), 2);
}

#[test]
fn runs_whose_metrics_suggest_different_problems_are_named() {
    let project = Project::new();
    for (number, (run, metrics)) in [
        ("all/a", json!({"combined_score": 3, "radii": 1})),
        ("all/b", json!({"combined_score": 2, "radii": 1, "time": 1})),
        ("all/c", json!({"combined_score": 1, "distance": 1})),
        ("later", json!({"combined_score": 1, "speed": 1})),
    ]
    .into_iter()
    .enumerate()
    {
        checkpoint(&project, run, 1, &[with(program(&format!("p{number}"), None, 0.0), "metrics", metrics)]);
    }
    for (path, unlike) in [("all", "c"), ("later", "later")] {
        let told = project.run(&["import", path, "--task", "t"]).success().stderr;
        assert!(told.contains(&format!("the metrics of `{unlike}` are not those of `a`")), "{told}");
    }
}

#[test]
fn a_run_of_failures_alone_is_known_again() {
    let project = Project::new();
    project.write("run/results.tsv", "commit\tval_bpb\tstatus\na\t0\tcrash\nb\t0\tcrash\n");
    for _ in 0..2 {
        project.run(&["import", "run", "--task", "t"]).success();
    }
    assert_eq!(project.column("SELECT world FROM worlds"), ["run"]);
}
