//! Portfolios whose agent is a model, which is a scripted server.

use serde_json::json;

use super::Folio;
use crate::support::server::{Request, Response, Server};

/// A call costs $0.0001, since only its 100 tokens of output have a price, and twice that is set aside for it.
fn with_model(
    tasks: &[(&str, &str)],
    script: impl Fn(&Request) -> Response + Send + Sync + 'static,
) -> (Folio, Server) {
    let (folio, server) = (Folio::of(tasks), Server::start(script));
    let model = format!(
        "model = 'm'\nbase_url = '{}'\napi_key_env = ''\nmax_tokens = 200\nprice = {{ input = 0, output = 1 }}",
        server.url()
    );
    let settings = folio.0.read("p/dreamlog.toml").replace("command = 'sh ../agent.sh'", &model);
    folio.0.write("p/dreamlog.toml", settings.replace("budget = 2", "budget = 1"));
    (folio, server)
}

#[test]
fn a_models_variants_are_paid_for_once_and_are_hypotheses_until_validated() {
    let proposals = json!([
        {"data": {"size": 2}, "goal": 40},
        {"data": {"size": 2.0}},
        {"data": {"size": 3}, "goal": 1000},
        {"data": {"size": "; rm -rf ."}},
        {"data": {"size": 4}, "evaluate": "true"},
    ]);
    let (folio, server) = with_model(&[("a", "goal = 20\ndata.size = 1")], move |request| {
        Response::program(&if request.prompt().contains("Propose 5") {
            proposals.to_string()
        } else {
            "20".into()
        })
    });
    folio.evaluator("a", r#"size=${DREAMLOG_DATA#*:}; echo "{\"score\": $((n * ${size%\}}))}""#);
    let night = |words: &str| {
        folio
            .run(&format!("{words} --set explore.variants=5 --set explore.chooser=round_robin --format json"))
            .success()
    };
    night("--laps 9 --set explore.thinking=false");
    assert_eq!(server.count(), 1);

    let rows = night("--laps 3").rows();
    let mut statuses: Vec<_> = rows.iter().map(|row| format!("{} {}", row["goal"], row["status"])).collect();
    statuses.sort();
    assert_eq!(statuses, [r#"1000.0 "hypothesis""#, r#"20.0 "validated""#, r#"40.0 "validated""#]);
    assert_eq!(folio.list("SELECT boundary FROM repertoire ORDER BY depth"), "direct, thinking");
    assert_eq!(folio.list("SELECT count(*) FROM refusals WHERE task = 'a'"), "3");
    assert_eq!(folio.list("SELECT usd FROM calls WHERE role = 'variants' AND task = 'a'"), "0.0001");
    let prompts: Vec<_> = server.requests().iter().map(Request::prompt).collect();
    assert!(prompts[1].contains("Count.") && prompts[1].contains(r#"{"data":{"size":1},"goal":20.0}"#));
    assert!(prompts[2].contains(r#"{"size":2}"#), "{}", prompts[2]);

    let thought =
        folio.0.value(r#"SELECT min("commit") FROM events WHERE kind = 'thought'"#).as_u64().unwrap();
    let asked = server.count();
    folio.0.cut_log(thought as usize - 1);
    night("--laps 1");
    night("--laps 2");
    assert_eq!(folio.list("SELECT count(*) FROM opportunities"), "3");
    assert_eq!(server.count(), asked + 1, "only the lap is made again");
    folio.audit();
}

#[test]
fn the_dollar_limit_holds_over_all_tasks() {
    let (folio, server) =
        with_model(&[("a", "goal = 99\n[limits]\ncalls = 50\ntarget = 99"), ("b", "goal = 99")], |_| {
            Response::program("20")
        });
    for _ in 0..2 {
        folio
            .run("--usd 0.0005 --set explore.chooser=round_robin")
            .fails(0, &["limits.usd = 0.0005 leaves too little"]);
        assert_eq!(server.count(), 4);
    }
    assert_eq!(folio.list("SELECT aside FROM scope"), "0", "no limit of a task's own was reached");
}

#[test]
fn a_key_that_is_refused_ends_the_night_before_it_has_used_up_the_calls() {
    let tasks = ["a", "b", "c", "d", "e"].map(|name| (name, ""));
    let (folio, server) = with_model(&tasks, |_| Response::error(401, "wrong key"));
    folio.run("--calls 100").fails(1, &["three tasks in a row got no reply", "401"]);
    assert_eq!(server.count(), 3);
}

#[test]
fn a_task_that_is_too_dear_leaves_the_dollars_to_the_others() {
    let dear = "goal = 99\n[agent]\nprice = { input = 0, output = 1000 }";
    let (folio, _server) = with_model(&[("a", dear), ("b", "goal = 99")], |_| Response::program("20"));
    folio
        .run("--usd 0.0004 --set explore.chooser=round_robin")
        .fails(0, &["a is set aside", "a call may cost $0.2000"]);
    assert_eq!(folio.list("SELECT task FROM calls"), "b, b, b");
}
