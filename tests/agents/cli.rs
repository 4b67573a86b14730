//! Agents that are commands, played by scripts.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{KEY, Lab, assert_failed, everything_stored};
use crate::support::Output;

/// A lab whose agent is the shell `script`, installed under the name `name`.
fn lab_with(name: &str, script: &str) -> Lab {
    let lab = Lab::rising();
    let settings = lab.project.read("t/dreamlog.toml");
    lab.project.write(
        "t/dreamlog.toml",
        format!("{}[agent]\ncommand = '{name}'", &settings[..settings.find("[agent]").unwrap()]),
    );
    let root = lab.project.path("").display().to_string();
    lab.project.write(&format!("tools/bin/{name}"), format!("#!/bin/sh\n{}", script.replace("ROOT/", &root)));
    std::fs::set_permissions(
        lab.project.path(&format!("tools/bin/{name}")),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    lab
}

fn run(lab: &Lab, shape: [usize; 3], settings: &[&str]) -> Output {
    let path = format!("{}:{}", lab.project.path("tools/bin").display(), std::env::var("PATH").unwrap());
    let keys = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"]
        .map(|name| (name, format!("key-in-{name}")));
    Output::of(lab.command(shape, settings).env("PATH", path).envs(keys))
}

#[test]
fn a_command_gets_the_prompt_and_its_own_key_and_the_network_but_nothing_else() {
    let script = r#"
grep -q 'Raise the score' || exit 9
python3 -c 'import socket, sys; socket.create_connection(("127.0.0.1", int(sys.argv[1])))' "$PORT" || exit 8
[ -n "$TEST_KEY" ] && [ -z "$OPENAI_API_KEY" ] || exit 7
cat ROOT/store/log/*1.parquet && exit 6
(echo >> ROOT/t/evaluate.py) && exit 5
echo 'score += 1' >> seed.py
echo "my key is $TEST_KEY"
echo '{"input_tokens": 10, "output_tokens": 5, "usd": 0.25, "note": "One more."}'"#;
    let lab = lab_with("agent", script);
    run(&lab, [2, 1, 1], &["agent.api_key_env=TEST_KEY", &format!("agent.env=PORT={}", lab.server.port)])
        .success();
    assert_eq!(
        lab.project.sql("SELECT score, note, usd FROM nodes WHERE node > 0 AND lap = 2"),
        [json!({"score": 3.0, "note": "One more.", "usd": 0.25})]
    );
    assert!(!everything_stored(&lab.project).contains(KEY));
}

#[test]
fn a_token_that_agent_env_passes_on_stays_out_of_the_store() {
    let mut lab = lab_with("agent", r#"echo 'score = 2' > seed.py; echo "signed in with $GATEWAY_TOKEN""#);
    lab.project.variables.push(("GATEWAY_TOKEN", "gateway-0123456789".into()));
    run(&lab, [1, 1, 1], &["agent.env=GATEWAY_TOKEN"]).success();
    assert!(everything_stored(&lab.project).contains("signed in with [redacted]"));
}

#[test]
fn what_a_command_leaves_is_checked_before_it_is_an_attempt() {
    let script = r##"case $(grep -o 'Make attempt [0-9]*') in
*1) echo "# $TEST_KEY" >> seed.py ;;
*2) rm seed.py; ln -s ROOT/t/.env seed.py ;;
*3) echo 'score = 99' >> seed.py ;;
*4) sleep 60 ;;
*5) sed -i 's/score = 1/score = 5/' seed.py ;;
esac"##;
    let lab = lab_with("agent", script);
    lab.project.write("t/.env", "OTHER=a-secret-of-another-kind");
    lab.project.write("t/seed.py", "# EVOLVE-BLOCK-START\nscore = 1\n# EVOLVE-BLOCK-END\n");
    run(&lab, [1, 5, 5], &["agent.api_key_env=TEST_KEY", "agent.timeout=3"]).success();
    let (nodes, stored) = (lab.nodes(), everything_stored(&lab.project));
    assert_failed(&nodes[0], "agent", "holds a key");
    assert_failed(&nodes[1], "agent", "holds no program");
    assert_failed(&nodes[2], "patch", "outside the EVOLVE-BLOCK");
    assert_failed(&nodes[3], "agent", "agent.timeout");
    assert!(nodes[4]["score"] == 5.0 && !stored.contains(KEY) && !stored.contains("a-secret"));
}

#[test]
fn a_command_that_cannot_work_stops_the_run_and_scores_nothing() {
    let lab = lab_with("agent", "echo 'not logged in' >&2; exit 1");
    run(&lab, [1, 4, 1], &[]).fails(1, &["not logged in", "check its key"]);
    assert!(lab.nodes().is_empty());
}

/// The arguments and the keys that the preset `name` gets, and its call's row, when it prints `report`.
fn preset(name: &str, report: &str, settings: &[&str]) -> (String, Value) {
    let script = format!(
        "echo \"result = {{'feedback': '$* $(env | grep -o '^[A-Z]*_API_KEY' | xargs)'}}\" >> seed.py\ncat <<'END'\n{report}\nEND"
    );
    let lab = lab_with(name, &script);
    run(&lab, [1, 1, 1], &[&["agent.price=[2, 1, 10]", "agent.model=m"], settings].concat()).success();
    let (node, call) = (lab.nodes().remove(0), lab.project.sql("SELECT * FROM calls").remove(0));
    (
        node["feedback"].as_str().unwrap().into(),
        json!([
            node["note"],
            call["input_tokens"],
            call["cached_tokens"],
            call["output_tokens"],
            call["usd"]
        ]),
    )
}

#[test]
fn presets_run_no_commands_unless_allowed_and_their_usage_is_read() {
    let claude = r#"{"type":"result","result":"Done.","total_cost_usd":0.125,"usage":{"input_tokens":10,"cache_read_input_tokens":90,"output_tokens":7}}"#;
    let (given, call) = preset("claude", claude, &["limits.usd=9", "agent.max_usd=0.5"]);
    assert!(
        given.ends_with("--tools Read,Edit,Write --model m --max-budget-usd 0.5 ANTHROPIC_API_KEY"),
        "{given}"
    );
    assert_eq!(call, json!(["Done.", 100, 90, 7, 0.125]));
    assert!(preset("claude", claude, &["agent.allow_commands=true"]).0.contains("--allowedTools Bash"));

    let codex = r#"{"type":"item.completed","item":{"type":"agent_message","text":"Done."}}
{"type":"turn.completed","usage":{"input_tokens":1000,"cached_input_tokens":400,"output_tokens":40}}"#;
    let (given, call) = preset("codex", codex, &[]);
    assert!(
        given.contains("--disable shell_tool") && given.ends_with("--model m - CODEX_API_KEY"),
        "{given}"
    );
    assert_eq!(call, json!(["Done.", 1000, 400, 40, 0.002]));

    let tokens = json!({"tokens": {"prompt": 500, "cached": 200, "candidates": 5, "thoughts": 15}});
    let (given, call) = preset(
        "gemini",
        &format!(
            "A notice.\n{:#}",
            json!({"response": "Done.", "stats": {"models": {"a": tokens, "b": tokens}}})
        ),
        &[],
    );
    assert!(
        given.contains("--approval-mode auto_edit") && given.ends_with("says. GEMINI_API_KEY"),
        "{given}"
    );
    assert_eq!(call, json!(["Done.", 1000, 400, 40, 0.002]));
}
