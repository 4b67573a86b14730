//! An agent behind a chat API, whose revisions are names.

use serde_json::{Value, json};

use super::list;
use crate::agents::{KEY, Lab};
use crate::support::server::Response;

const TUNE: &str = r#"cp "$DREAMLOG_DATASET/chat.jsonl" "$DREAMLOG_OUTPUT"
echo "{\"name\": \"$DREAMLOG_MODEL_NAME+\", \"usd\": 2}"
"#;

/// Each `+` in the model's name is worth 100, and only its even attempts are worth anything.
fn lab() -> Lab {
    let lab = Lab::new(|request| {
        let score =
            (request.node() + 1) % 2 * (100 * request.body["model"].as_str().unwrap().len() + request.node());
        Response::program(&format!("score = {score}\nresult = dict(private=dict(answer='hidden' + '-42'))"))
    });
    lab.project.write("t/tune.sh", TUNE);
    lab
}

#[test]
fn a_revisions_name_is_the_model_that_is_called_and_its_chats_are_those_that_were_sent() {
    let lab = lab();
    lab.run([2, 4, 4], &["learn.command=sh tune.sh", "learn.trials=6"]).success();
    let called = "SELECT concat_ws(' ', lap, role, model, count(*)) FROM calls WHERE role <> 'trainer' GROUP BY lap, role, model ORDER BY lap, role, model";
    assert_eq!(
        list(&lab.project, called),
        "1 agent m 4, 1 trial m 6, 1 trial m+ 6, 2 agent m+ 4, 2 trial m+ 6, 2 trial m++ 6"
    );
    assert_eq!(list(&lab.project, "SELECT usd FROM laps"), "2.0, 2.0");
    // The old model cannot beat its own best by much, and the new one does each time that it tries.
    let rates =
        "SELECT concat_ws(' ', name, examples, success, round(parent_success, 2)) FROM models WHERE lap = 1";
    assert_eq!(list(&lab.project, rates), "m+ 2 0.5 0.17");

    lab.project.run(&["model", "--out", "saved"]).success();
    let (text, sent) = (lab.project.read("saved/chat.jsonl"), lab.server.requests());
    assert!(text.lines().count() == 4 && !text.contains("hidden-42") && !text.contains(KEY));
    for line in text.lines() {
        let mut messages =
            serde_json::from_str::<Value>(line).unwrap()["messages"].as_array().unwrap().clone();
        let reply = messages.pop().unwrap();
        assert!(reply["role"] == "assistant" && !reply["content"].as_str().unwrap().contains("score = 0"));
        assert!(sent.iter().any(|request| request.body["messages"] == json!(messages)));
    }

    lab.project.run(&["model", "model-1", "--out", "t/back"]).success();
    lab.run([3, 1, 1], &["learn.model=back"]).success();
    assert_eq!(list(&lab.project, "SELECT model FROM calls WHERE lap = 3"), "m+");
    lab.project.run(&["audit"]).success();
}

#[test]
fn a_revision_with_no_name_is_kept_but_not_deployed() {
    let lab = lab();
    lab.project.write("t/tune.sh", TUNE.lines().next().unwrap());
    let output = lab.run([1, 2, 2], &["learn.command=sh tune.sh"]).success();
    assert!(output.stderr.contains("model-1 is not deployed: its trainer printed no new `name`"), "{output}");
    assert_eq!(lab.server.count(), 2);
}
