//! The policy writer. The model is a scripted server, and all else is real.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{chains, number, with_settings};
use crate::agents::{KEY, Lab, everything_stored};
use crate::support::server::{Request, Response, Server};
use crate::support::{Output, Project};

/// Goes on only with the branches whose first score is low, as no shipped policy would.
const CONTRARY: &str = "-- param share float 0.2 in 0..1
SELECT node FROM frontier WHERE CASE WHEN depth = 0 THEN children < 30 WHEN depth = 1 THEN peer_rank > $share ELSE true END
ORDER BY depth > 0, depth DESC, score";

fn revision(request: &Request) -> Option<usize> {
    request.prompt().rsplit_once("Write revision ")?.1.split(':').next()?.parse().ok()
}

fn sql(text: &str) -> Response {
    Response::text(&format!("An idea.\n```sql\n{text}\n```"))
}

/// Worlds in which slow starters end best.
fn slow_starters() -> Project {
    let score = |_, luck: f64, depth| {
        if depth < 12 { (1.0 - luck) * depth as f64 / 12.0 } else { 1.0 + 9.0 * luck.powi(8) }
    };
    Project::with_worlds(&chains([4, 30, 12], score))
}

fn dream(project: &Project, server: &Server, settings: &[&str]) -> Output {
    let url = format!("agent.base_url={}", server.url());
    let usual =
        ["agent.model=m", &url, "agent.api_key_env=TEST_KEY", "dream.candidates=60", "agent.price=[1, 1, 1]"];
    Output::of(project.command(&with_settings(&["dream"], &[&usual, settings].concat())).env("TEST_KEY", KEY))
}

#[test]
fn each_revision_hears_how_the_last_one_did_and_a_good_one_is_tuned_and_selected() {
    let server = Server::start(|request| match revision(request) {
        Some(1) => sql("SELECT node FROM frontier ORDER BY pathbest"),
        Some(2) => sql("SELECT node + 1000 AS node FROM frontier"),
        Some(3) => sql(CONTRARY),
        _ => Response::text("I have no more ideas."),
    });
    let project = slow_starters();
    dream(&project, &server, &["dream.writer=llm"]).success();
    let prompts: Vec<_> = server.requests().iter().map(Request::prompt).collect();
    assert_eq!(prompts.len(), 4);
    assert!(prompts[0].contains("The leader") && prompts[0].contains("round 1: 0>1="), "{}", prompts[0]);
    assert!(
        prompts[1].contains("no column `pathbest`") && prompts[1].contains("did you mean `path_best`"),
        "{}",
        prompts[1]
    );
    assert!(prompts[2].contains("never revealed"), "{}", prompts[2]);
    assert!(
        prompts[3].contains(r#"As written (written_4_3 {"share":0.2})"#) && prompts[3].contains(CONTRARY),
        "{}",
        prompts[3]
    );

    project.run(&["select"]).success();
    let chosen =
        project.sql("SELECT * FROM policies WHERE policy = (SELECT policy FROM selections)").remove(0);
    assert!(
        chosen["family"] == "written_4_3" && !chosen["sql"].as_str().unwrap().contains("float 0.2 in"),
        "{chosen}"
    );
    assert_eq!(
        project.column("SELECT family FROM policies WHERE author = 'writer' ORDER BY family"),
        ["written_4_2", "written_4_3"]
    );
    let ledger =
        project.sql("SELECT count(*) AS calls, sum(usd) AS usd FROM calls WHERE role = 'writer'").remove(0);
    assert!(ledger["calls"] == 4 && (number(&ledger, "usd") - 4.0 * 0.0011).abs() < 1e-12, "{ledger}");
    assert!(!everything_stored(&project).contains(KEY));
}

#[test]
fn a_dream_that_is_cut_short_repeats_no_answered_call() {
    let down = Arc::new(AtomicBool::new(true));
    let is_down = down.clone();
    let server = Server::start(move |request| match revision(request) {
        Some(3) if is_down.load(Ordering::Relaxed) => Response::error(401, "bad key"),
        _ => sql(CONTRARY),
    });
    let project = slow_starters();
    dream(&project, &server, &["dream.writer=llm"]).fails(1, &["the policy writer", "401"]);
    down.store(false, Ordering::Relaxed);
    dream(&project, &server, &["dream.writer=llm"]).success();
    assert_eq!(Vec::from_iter(server.requests().iter().filter_map(revision)), [1, 2, 3, 3, 4]);
}

#[test]
fn a_dream_of_imports_alone_makes_no_call_unless_it_is_told_to() {
    let (project, server) = (slow_starters(), Server::start(|_| sql(CONTRARY)));
    dream(&project, &server, &[]).success();
    assert_eq!(server.count(), 0);
}

#[test]
fn the_writer_is_on_by_default_with_a_model_and_stops_at_the_caps() {
    let lab = Lab::new(|request| match revision(request) {
        Some(_) => sql("SELECT node FROM frontier"),
        None => Response::program(&format!("score = {}", request.node())),
    });
    let run = |laps, settings: &[&str]| {
        let args =
            with_settings(&["run", "--task", "t", "--laps", laps, "--set", "deploy.budget=3"], settings);
        Output::of(lab.project.command(&args).env("TEST_KEY", KEY)).success()
    };
    assert!(run("1", &[]).stderr.contains("at most 7 calls"));
    assert!(run("2", &["limits.calls=12"]).stderr.contains("written policy 3 not asked for"));
    run("3", &["dream.writer=none"]);
    let writer_calls = "SELECT count(*) FILTER (WHERE role = 'writer') FROM calls GROUP BY lap ORDER BY lap";
    assert_eq!(lab.project.column(writer_calls), [4, 2, 0]);
    assert_eq!(lab.server.count(), 15);
}

#[test]
fn a_command_writes_the_policy_file_when_it_is_asked_to() {
    let project = slow_starters();
    project.write("write.py", format!("import sys\nassert 'policy.sql' in sys.stdin.read()\nopen('policy.sql', 'w').write('''{CONTRARY}''')\n"));
    let settings =
        ["agent.command=python3 write.py", "dream.writer=llm", "dream.revisions=1", "dream.candidates=20"];
    project.run(&with_settings(&["dream"], &settings)).success();
    assert_eq!(project.value("SELECT sql FROM policies WHERE author = 'writer'"), format!("{CONTRARY}\n"));
    project.run(&with_settings(&["dream"], &["dream.writer=llm"])).fails(2, &["no model", "agent.model"]);
}
