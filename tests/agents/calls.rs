//! The two chat protocols, and servers that misbehave.

use std::sync::{Barrier, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{KEY, Lab, assert_failed, everything_stored};
use crate::support::server::{Response, Server};

pub const PRICE: &str = "agent.price={input = 2, cached_input = 0.5, output = 10}";

#[test]
fn a_chat_completion_is_sent_with_the_key_and_charged_by_its_usage() {
    let lab = Lab::rising();
    let output = lab.run([2, 3, 2], &[PRICE, "agent.temperature=0.5", "agent.max_tokens=700"]).success();
    let before_any_call = output.stderr.split("lap 1").next().unwrap();
    assert!(before_any_call.contains("this run can make at most 6 calls"), "{output}");
    let request = &lab.server.requests()[0];
    assert_eq!(
        (&*request.path, &request.headers["authorization"]),
        ("/v1/chat/completions", &format!("Bearer {KEY}"))
    );
    assert_eq!(
        json!([request.body["model"], request.body["max_tokens"], request.body["temperature"]]),
        json!(["m", 700, 0.5])
    );
    let calls = lab
        .project
        .sql("SELECT DISTINCT role, model, input_tokens, cached_tokens, output_tokens, usd FROM calls");
    let usd = (600.0 * 2.0 + 400.0 * 0.5 + 100.0 * 10.0) / 1e6;
    assert_eq!(
        calls,
        [
            json!({"role": "agent", "model": "m", "input_tokens": 1000, "cached_tokens": 400, "output_tokens": 100, "usd": usd})
        ]
    );
    assert!(
        everything_stored(&lab.project).contains("Make attempt 3")
            && !everything_stored(&lab.project).contains(KEY)
    );
}

#[test]
fn anthropics_messages_cache_the_unchanging_part() {
    let lab = Lab::new(|request| {
        let content = json!([{"type": "thinking", "thinking": "```\nno\n```"}, {"type": "text", "text": "```\nscore = 9\n```"}]);
        let usage = json!({"input_tokens": 100, "cache_creation_input_tokens": 200, "cache_read_input_tokens": 400, "output_tokens": 50});
        let stop_reason = if request.node() == 1 { "end_turn" } else { "max_tokens" };
        Response::Http(
            200,
            String::new(),
            json!({"content": content, "stop_reason": stop_reason, "usage": usage}),
        )
    });
    lab.run([1, 2, 1], &["agent.api=anthropic", PRICE]).success();
    let request = &lab.server.requests()[0];
    assert_eq!(
        [&*request.path, &request.headers["x-api-key"], &request.headers["anthropic-version"]],
        ["/v1/messages", KEY, "2023-06-01"]
    );
    assert_eq!(request.body["system"][0]["cache_control"], json!({"type": "ephemeral"}));
    assert_eq!(json!([lab.nodes()[0]["score"], lab.nodes()[1]["fail_class"]]), json!([9.0, "length"]));
    let usd = (100.0 * 2.0 + 200.0 * 2.5 + 400.0 * 0.5 + 50.0 * 10.0) / 1e6;
    assert_eq!(
        lab.project.sql("SELECT DISTINCT input_tokens, usd FROM calls"),
        [json!({"input_tokens": 700, "usd": usd})]
    );
}

#[test]
fn a_reply_that_is_cut_off_or_empty_is_charged_and_not_evaluated() {
    let lab = Lab::new(|request| match request.node() {
        1 => Response::completion("```\nscore = 9\n```".into(), "length"),
        _ => Response::completion(Value::Null, "stop"),
    });
    lab.run([1, 2, 2], &[PRICE, "agent.max_tokens=77"]).success();
    for node in lab.nodes() {
        assert_failed(&node, "length", "77 tokens (agent.max_tokens)");
        assert!(node["usd"].as_f64().unwrap() > 0.0 && node["blob"].is_null());
    }
}

#[test]
fn a_bad_key_stops_at_once_and_no_failed_attempt_enters_the_world() {
    let lab = Lab::new(|request| match request.headers["authorization"].ends_with(KEY) {
        true => Response::error(401, &format!("Incorrect API key provided: {KEY}")),
        false => Response::program("score = 2"),
    });
    let output = lab
        .run([3, 12, 4], &[])
        .fails(1, &["401", "Incorrect API key provided: [redacted]", "agent.api_key_env"]);
    assert!(lab.server.count() <= 4 && lab.nodes().is_empty());
    assert!(!output.stderr.contains(KEY) && !everything_stored(&lab.project).contains(KEY));
    crate::support::Output::of(lab.command([1, 12, 4], &[]).env("TEST_KEY", "the-right-key")).success();
    assert_eq!(lab.project.sql("SELECT probes, failed FROM worlds"), [json!({"probes": 12, "failed": 0})]);
}

#[test]
fn an_outage_is_waited_out_and_never_becomes_a_score() {
    static ARRIVALS: Mutex<Vec<Instant>> = Mutex::new(Vec::new());
    let lab = Lab::new(|request| {
        ARRIVALS.lock().unwrap().push(Instant::now());
        match request.index {
            0 => Response::Http(429, "retry-after: 2\r\n".into(), json!({"error": {"message": "slow down"}})),
            1 => Response::error(500, "oops"),
            2 => Response::Drop,
            _ => Response::program("score = 2"),
        }
    });
    assert!(lab.run([1, 1, 1], &[]).success().stderr.contains("slow down; trying again in 2."));
    let arrivals = ARRIVALS.lock().unwrap();
    assert!(arrivals[1] - arrivals[0] >= Duration::from_secs(2));
    assert_eq!(
        lab.project.column("SELECT status FROM calls ORDER BY time"),
        ["error", "error", "lost", "ok"]
    );
    assert_eq!(lab.project.column("SELECT score FROM nodes WHERE node > 0"), [2.0]);
}

#[test]
fn an_outage_that_outlasts_our_patience_pauses_the_lap() {
    let lab = Lab::new(|_| Response::error(503, "down"));
    lab.run([1, 2, 2], &["agent.patience=1"]).fails(1, &["503", "the same command then resumes"]);
    let slow = Server::start(|_| {
        std::thread::sleep(Duration::from_secs(5));
        Response::Drop
    });
    lab.run([1, 2, 2], &[&format!("agent.base_url={}", slow.url()), "agent.timeout=0.05"])
        .fails(1, &["raise agent.timeout"]);
    assert!(lab.nodes().is_empty());
    let back = Server::start(|_| Response::program("score = 2"));
    lab.run([1, 2, 2], &[&format!("agent.base_url={}", back.url())]).success();
    assert_eq!(lab.project.column("SELECT score FROM nodes WHERE node > 0"), [2.0, 2.0]);
}

#[test]
fn a_redirect_is_not_followed_with_the_key() {
    let other = Server::start(|_| Response::program("score = 2"));
    let location = format!("location: {}/messages\r\n", other.url());
    let lab = Lab::new(move |_| Response::Http(307, location.clone(), Value::Null));
    lab.run([1, 1, 1], &["agent.api=anthropic"]).fails(1, &["307", "agent.base_url"]);
    assert_eq!(other.count(), 0);
}

#[test]
fn unusable_replies_count_against_the_budget_and_a_run_of_them_stops() {
    let lab = Lab::new(|_| Response::text("I cannot help with that."));
    lab.run([1, 100, 4], &[]).fails(1, &["the last 12 replies gave no program"]);
    assert_eq!((lab.server.count(), lab.nodes().len()), (12, 12));
}

#[test]
fn all_workers_calls_are_in_flight_at_once_on_one_core() {
    let all_here = Barrier::new(10);
    let lab = Lab::new(move |_| {
        all_here.wait();
        Response::program("score = 2")
    });
    crate::support::Output::of(lab.command([1, 10, 10], &["agent.timeout=30"]).args(["--threads", "1"]))
        .success();
    assert_eq!(lab.server.count(), 10);
}

#[test]
fn one_prompt_that_is_refused_fails_its_attempt_and_all_of_them_stop_the_run() {
    let lab = Lab::new(|request| {
        if request.node() == 2 { Response::error(400, "flagged") } else { Response::program("score = 2") }
    });
    lab.run([1, 3, 1], &[]).success();
    assert_failed(&lab.nodes()[1], "refused", "flagged");
    let lab = Lab::new(|_| Response::error(400, "no such model"));
    lab.run([1, 3, 1], &[]).fails(1, &["no such model"]);
    assert!(lab.nodes().is_empty());
}

#[test]
fn dropped_connections_that_use_up_a_cap_are_a_failure() {
    Lab::new(|_| Response::Drop)
        .run([1, 1, 1], &[PRICE, "limits.usd=0.2"])
        .fails(1, &["limits.usd is 0.2", "dropped the connection"]);
}
