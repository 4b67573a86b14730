//! Judges that are commands, and judges behind the two wires.

use serde_json::json;

use super::Range;
use crate::agents::{KEY, everything_stored};
use crate::support::server::{Response, Server};

/// Always right about a failure, and wrong about a success whose seed is odd.
const STRICT: &str = r#"read hit < "$1/hit.txt"; read seed < "$1/seed.txt"
case $hit$seed in 1*[02468]) echo '{"success": true, "reason": "clean"}';; *) echo '{"success": false}';; esac
"#;

#[test]
fn a_command_judges_each_attempt_once_and_its_verdicts_choose_the_examples() {
    let (range, settings) = (Range::new(), ["judge.command=sh judge.sh", "learn.trials=0"]);
    range.0.write("t/judge.sh", STRICT);
    range.run("run --laps 2", &settings).success();
    assert_eq!(range.list("SELECT count(*) FROM calls WHERE role = 'judge'"), "24");
    let kept = "SELECT concat(world, node) FROM examples WHERE model = 'model-2' ORDER BY 1";
    assert_eq!(
        range.list(kept),
        range.list("SELECT concat(world, node) FROM verdicts WHERE success ORDER BY 1")
    );
    let [row] = &range.0.sql("SELECT * FROM agreement")[..] else { panic!("not one judge") };
    let [found, missed] = ["true_yes", "false_no"].map(|name| row[name].as_f64().unwrap());
    assert!(found > 0.0 && missed > 0.0 && row["false_yes"] == 0, "{row}");
    assert_eq!(range.0.value("SELECT sum(score) FROM nodes"), found + missed);
    assert_eq!(row["agreement"], (24.0 - missed) / 24.0);

    range.0.write("t/judge.sh", r#"echo '{"success": true}'"#);
    range.run("run --laps 3", &settings).success();
    assert_eq!(range.list("SELECT examples FROM models WHERE lap = 3"), "36");
    assert!(range.run("audit", &[]).success().stdout.contains("60 verdicts"));
}

#[test]
fn a_vision_model_sees_the_named_files_over_either_wire_and_is_retried_and_charged() {
    const PNG: &str = "iVBORw0KGgoA";
    let server = Server::start(|request| {
        let parts = &request.body["messages"][0]["content"];
        let said = if parts[0]["text"].as_str().unwrap().contains('1') { "Yes." } else { "No, it missed." };
        match request.path.as_str() {
            _ if request.index == 1 => Response::error(503, "busy"),
            "/v1/messages" => {
                let usage = json!({"input_tokens": 1000, "output_tokens": 100});
                Response::Http(
                    200,
                    String::new(),
                    json!({"content": [{"type": "text", "text": said}], "usage": usage}),
                )
            }
            _ => Response::text(said),
        }
    });
    for (api, image) in [
        (
            "openai",
            json!({"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{PNG}")}}),
        ),
        (
            "anthropic",
            json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}),
        ),
    ] {
        let (mut range, url, api) =
            (Range::new(), format!("judge.base_url={}", server.url()), format!("judge.api={api}"));
        range.0.variables.push(("JUDGES", KEY.into()));
        let show = r#"judge.show=["hit.txt", "outcome.png"]"#;
        let own = ["judge.model=eye", "judge.api_key_env=JUDGES", "judge.price=[1, 1, 10]", "learn.trials=0"];
        range.run("run --laps 1", &[&own[..], &[&url, &api, show]].concat()).success();
        let request = server.requests().pop().unwrap();
        let parts = request.body["messages"][0]["content"].as_array().unwrap();
        assert_eq!((parts.len(), &parts[1]), (3, &image));
        assert!(parts[2]["text"].as_str().unwrap().starts_with("Hit it."));
        assert!(
            request.headers.values().any(|value| value.contains(KEY))
                && !everything_stored(&range.0).contains(KEY)
        );
        assert_eq!(
            range.list("SELECT concat_ws(' ', model, verdicts, agreement) FROM agreement"),
            "eye 12 1.0"
        );
        assert_eq!(range.list("SELECT round(sum(usd), 6) FROM calls WHERE role = 'judge'"), "0.024");
        range.run("audit", &[]).success();
    }
    assert_eq!(server.count(), 25);
}

#[test]
fn a_judge_that_cannot_answer_stops_the_run_and_trains_nothing() {
    let (range, server) = (Range::new(), Server::start(|_| Response::text("A table with cups.")));
    let url = format!("judge.base_url={}", server.url());
    range
        .run("run --laps 1", &["judge.model=eye", &url, "judge.show=outcom.png"])
        .fails(1, &["`outcom.png` of judge.show is not among"]);
    assert_eq!(server.count(), 0);
    range
        .run("run --laps 1", &["judge.model=eye", &url])
        .fails(1, &["neither yes nor no: A table with cups."]);
    range
        .run("run --laps 1", &["judge.model=eye", &url])
        .fails(1, &["neither yes nor no: A table with cups."]);
    range
        .run("run --laps 1", &["judge.command=false"])
        .fails(1, &["judge.command failed: it exited with code 1"]);
    assert_eq!(range.list("SELECT count(*) FROM lessons"), "0");
}

#[test]
fn a_judge_that_goes_down_midway_loses_no_verdict_and_one_odd_attempt_stops_nothing() {
    let range = Range::new();
    let [seen, mended, odd] = ["seen", "mended", "odd"].map(|name| range.0.path(&format!("service/{name}")));
    range.0.write("service/seen", "");
    // It is down from its third call, and never takes the attempt that it was then shown.
    let script = format!(
        r#"echo >> {seen:?}; calls=$(wc -l < {seen:?})
[ $calls = 3 ] && cp "$1/seed.txt" {odd:?}
cmp -s "$1/seed.txt" {odd:?} && exit 1
[ $calls -lt 3 ] || [ -e {mended:?} ] || exit 1
echo '{{"success": true}}'"#
    );
    range.0.write("t/judge.sh", script);
    let settings = [
        "judge.command=sh judge.sh",
        "judge.write=../service",
        "learn.command=",
        "deploy.budget=5",
        "deploy.workers=1",
    ];
    let verdicts = || range.list("SELECT success FROM verdicts ORDER BY node");
    range.run("run --laps 1", &settings).fails(1, &["judge.command failed"]);
    assert_eq!(verdicts(), "true, true");
    range.0.write("service/mended", "");
    range.run("run --laps 1", &settings).success();
    assert_eq!(verdicts(), "true, true, null, true, true");
    range.run("audit", &[]).success();
}

#[test]
fn a_refused_judge_is_told_of_its_own_settings_and_its_server_is_quoted_as_it_spoke() {
    let (range, server) = (Range::new(), Server::start(|_| Response::error(403, "unknown user agent.")));
    let url = format!("judge.base_url={}", server.url());
    range.run("run --laps 1", &["judge.model=eye", &url]).fails(1, &["user agent.", "judge.api_key_env"]);
}

#[test]
fn every_command_finds_the_files_beside_its_tasks_folder() {
    let range = Range::new();
    range.0.write("judge.sh", r#"echo '{"success": true}'"#);
    for name in ["rollout.sh", "evaluate.sh", "train.sh"] {
        std::fs::rename(range.0.path(&format!("t/{name}")), range.0.path(name)).unwrap();
    }
    let settings = [
        "agent.command=sh ../rollout.sh",
        "task.evaluate=sh ./../evaluate.sh",
        "learn.start=sh ../train.sh 0",
        "learn.command=sh ../train.sh 3",
        "judge.command=sh ../judge.sh",
        "learn.trials=0",
    ];
    range.run("run --laps 1", &settings).success();
    assert_eq!(range.list("SELECT examples FROM models WHERE examples > 0"), "12");
}
