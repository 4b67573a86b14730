//! What the page holds, against what the other commands say.

use serde_json::{Value, json};

use super::stores::{HOSTILE, PRIVATE, dreamt_runs, hostile_lab, wasteful_runs, with_programs};
use super::{Page, items, number};
use crate::agents::{KEY, Lab};
use crate::support::Project;
use crate::support::server::Response;

#[test]
fn the_rematch_is_what_replay_gives_on_each_run() {
    let project = dreamt_runs();
    let rematch = &Page::of(&project, &[]).facts()["rematch"];
    assert_eq!((items(&rematch["runs"]).len(), &rematch["seeds"]), (6, &json!(8)));
    let bests = &rematch["runs"][2]["bests"];
    assert_eq!(bests[0], project.value("SELECT max(score) FROM nodes WHERE world = 'run-2' AND node <= 30"));
    for (player, policy) in items(&rematch["policies"]).iter().enumerate() {
        let best = |seed: u32| {
            let options =
                json!({"beyond": "borrow", "world": "run-2", "budget": 30, "workers": 5, "seed": seed});
            let query = format!("SELECT best FROM replay('t', '{}', '{options}')", policy.as_str().unwrap());
            number(&project.value(&query))
        };
        assert!(((0..8).map(best).sum::<f64>() / 8.0 - number(&bests[player + 1])).abs() < 1e-9);
    }
}

#[test]
fn a_dream_reads_the_same_before_and_after_its_selection_and_at_an_earlier_commit() {
    let project = dreamt_runs();
    let (before, commit) = (Page::of(&project, &[]), project.commits().to_string());
    project.run(&["select"]).success();
    let after = Page::of(&project, &[]).facts();
    assert_eq!(before.facts()["verdict"], after["verdict"]);
    assert_eq!(after["verdict"]["choice"]["policy"], project.value("SELECT policy FROM selections"));
    let causes = [before.facts(), after].map(|facts| facts["revisions"]["shown"][0]["cause"].clone());
    assert_eq!(causes, ["pending", "selected"]);
    assert!(Page::of(&project, &["--at", &commit, "--threads", "1"]).0 == before.0);
    assert_eq!(Page::of(&project, &["--at", "1"]).facts()["verdict"], Value::Null);
}

#[test]
fn a_run_that_has_grown_is_drawn_whole_and_its_dream_is_marked_as_stale() {
    let project = dreamt_runs();
    let before = Page::of(&project, &[]).facts();
    project.write("worlds.csv", project.read("worlds.csv") + "run-0,late,n3,81,99,ok\n");
    project.run(&["import", "worlds.csv", "--task", "t"]).success();
    let after = Page::of(&project, &[]).facts();
    assert_eq!((items(&after["worlds"]).len(), &after["worlds"][0]["scores"][81]), (6, &json!(99.0)));
    assert_eq!([&before, &after].map(|facts| &facts["verdict"]["is_stale"]), [false, true]);
    assert!(before["rematch"] == after["rematch"] && before["duels"] == after["duels"]);
}

#[test]
fn each_change_of_policy_has_its_diff_its_forecast_and_its_lap() {
    let project = Project::new();
    project.write("idle.sql", "SELECT node FROM frontier WHERE round = 1");
    project.quick(&["run", "--laps", "1", "--policy", "idle.sql"]).success();
    project.quick(&["run", "--laps", "2"]).success();
    project.quick(&["run", "--laps", "3", "--policy", "beam", "--fixed"]).success();
    let (facts, laps) = (Page::of(&project, &[]).facts(), project.sql("SELECT * FROM laps ORDER BY lap"));
    for lap in &laps {
        let revision =
            items(&facts["revisions"]["shown"]).iter().find(|own| own["world"] == lap["world"]).unwrap();
        assert_eq!((&revision["to"], &revision["forecast"]["best"]), (&lap["policy"], &lap["forecast"]));
        let kept =
            revision["diff"].as_str().unwrap().lines().filter_map(|line| line.strip_prefix(['+', ' ']));
        let sql = project
            .value(&format!("SELECT sql FROM policies WHERE policy = '{}'", lap["policy"].as_str().unwrap()));
        assert_eq!(kept.map(|line| format!("{line}\n")).collect::<String>(), sql);
    }
    assert!(laps[1]["forecast"].is_number());
    assert_eq!(items(&facts["best"]["construction"]["circles"]).len(), 26);
}

#[test]
fn nothing_private_reaches_the_page_and_no_text_can_end_its_element() {
    let lab = hostile_lab();
    assert!(lab.project.value("SELECT private FROM nodes WHERE node = 1").to_string().contains(PRIVATE));
    let page = Page::of(&lab.project, &[]);
    for secret in [PRIVATE, KEY, lab.project.path("t").to_str().unwrap(), "<!--", "<img src=x"] {
        assert!(!page.0.contains(secret), "{secret}");
    }
    assert_eq!(page.block("remarks-0")[2]["error"], HOSTILE);
    let head = lab.project.rows(&["audit"]).pop().unwrap()["detail"].as_str().unwrap().to_owned();
    assert!(head.starts_with(page.facts()["hash"].as_str().unwrap()) && !page.0.contains(&head));
    assert!(!Page::of(&lab.project, &["--diff-mb", "0"]).0.contains("score = "));
}

#[test]
fn an_attempt_after_an_unusable_reply_is_compared_with_the_program_that_it_started_from() {
    let lab = Lab::new(|request| match request.node() {
        1 => Response::program("score = 2"),
        2 => Response::text("No idea."),
        _ => Response::program("score = 3"),
    });
    lab.project.write("chain.sql", "SELECT node FROM frontier ORDER BY depth DESC");
    lab.command([1, 3, 1], &[]).args(["--policy", "chain.sql"]).output().unwrap();
    let page = Page::of(&lab.project, &[]);
    let nodes = page.block("remarks-0");
    assert_eq!(nodes[2]["diff"], Value::Null);
    let diff = &page.block("diffs")[number(&nodes[3]["diff"]) as usize];
    assert!(diff.as_str().unwrap().ends_with("-score = 2\n+score = 3"), "{diff}");
}

#[test]
fn diffs_keep_to_their_budget_and_begin_with_the_ways_to_the_bests_or_the_named_world() {
    let project = with_programs(3, 400);
    let held = |page: &Page, world: usize| -> Vec<bool> {
        items(&page.block(&format!("remarks-{world}"))).iter().map(|node| node["diff"].is_number()).collect()
    };
    project.run(&["report", "--diff-mb", "1"]).fails(0, &["of 1200 programs", "--world NAME"]);
    let page = Page(project.read("report.html"));
    for (place, world) in items(&page.facts()["worlds"]).iter().enumerate() {
        let best = project.value(&format!("SELECT node FROM bests WHERE world = 'w{place}'")).as_u64();
        let held = held(&page, place);
        assert!(
            std::iter::successors(best, |&node| world["parents"][node as usize].as_u64())
                .all(|node| held[node as usize])
        );
    }
    assert!((400..=500).contains(&items(&page.block("diffs")).len()) && held(&page, 0).contains(&false));
    assert!(!held(&Page::of(&project, &["--diff-mb", "1", "--world", "w0"]), 0).contains(&false));
}

#[test]
fn a_lost_program_costs_only_its_diffs() {
    let project = with_programs(1, 5);
    let blob = project.value("SELECT blob FROM bests");
    std::fs::remove_file(project.path(&format!("store/blobs/{}.zst", blob.as_str().unwrap()))).unwrap();
    project
        .run(&["report"])
        .fails(0, &["warning: a program could not be read", "is missing", "dreamlog audit"]);
    let nodes = Page(project.read("report.html")).block("remarks-0");
    assert_eq!(nodes[number(&project.value("SELECT node FROM bests")) as usize]["diff"], "unreadable");
    assert!(items(&nodes).iter().any(|node| node["diff"].is_number()));
}

#[test]
fn a_python_program_is_run_for_its_picture_only_on_request() {
    let project = Project::new();
    let agent = "agent.command=sed -i s/{0,/{-40,/ program.py";
    let shape = ["--set", agent, "--set", "deploy.budget=1"];
    project
        .run(&[&["run", "--task", "sum-difference", "--fixed", "--laps", "1"], &shape[..]].concat())
        .success();
    let best = &Page::of(&project, &[]).facts()["best"];
    assert_eq!((&best["construction"], &best["prints_one"]), (&Value::Null, &json!(true)));
    let best = &Page::of(&project, &["--run-best"]).facts()["best"];
    assert_eq!(best["construction"], json!({"set": [0, 2, 3, 4, 7, 11, 12, 14]}));
}

#[test]
fn a_wrong_path_or_name_is_explained() {
    Project::new().run(&["report"]).fails(1, &["there is no store at ./store"]);
    let project = wasteful_runs();
    project
        .run(&["report", "--out", "no/such/r.html"])
        .fails(1, &["cannot write no/such/r.html", "a folder that exists"]);
    project.run(&["report", "--world", "rum-3"]).fails(1, &["no world `rum-3`", "did you mean `run-3`?"]);
    project.run(&["report", "--task", "u"]).fails(1, &["no task `u`"]);
    assert!(!project.path("report.html").exists());
    project.write("pages/other", "");
    project.run(&["report", "--out", "pages"]).fails(0, &["wrote pages/report.html"]);
    assert!(project.run(&["report", "--out", "-"]).success().stdout == project.read("pages/report.html"));
}

mod with_minio {
    use super::*;
    use crate::support::cloud::{Cloud, S3_SECRET, s3_variables};

    #[test]
    #[ignore = "needs MinIO"]
    fn a_bucket_gives_the_diffs_that_a_folder_does_and_its_address_stays_out() {
        let (minio, local, mut remote) = (Cloud::minio(), Project::new(), Project::new());
        remote.variables = s3_variables(minio.port);
        let [local, remote] = [local, remote].map(|project| {
            project.quick(&["run", "--laps", "1"]).success();
            Page::of(&project, &[])
        });
        assert!(items(&remote.block("diffs")).len() > 4 && remote.block("diffs") == local.block("diffs"));
        assert!(!remote.0.contains(S3_SECRET) && !remote.0.contains("team/store"));
    }
}
