//! Revisions, trials and laps.

use super::Range;

#[test]
fn each_lap_uses_the_last_revision_and_trials_stay_out_of_its_world() {
    let (range, distil) = (Range::new(), ["learn.distil=sh train.sh 0"]);
    range.run("run --laps 2", &distil).success();
    assert_eq!(
        range.list("SELECT concat_ws(' ', model, parent, role, lap, deployed, trials, note) FROM models ORDER BY model"),
        "model-0 start 0 true 0 from 3, model-1 model-0 learnt 1 true 12 from 3, \
         model-2 model-1 learnt 2 true 12 from 6, model-3 model-2 distilled 2 false 12 from 9"
    );
    let made = "SELECT concat_ws(' ', world, model, count(*)) FROM nodes WHERE node > 0 GROUP BY world, model ORDER BY world";
    assert_eq!(range.list(made), "lap-1 model-0 12, lap-2 model-1 12");
    assert_eq!(range.list("SELECT probes FROM worlds"), "12, 12");
    let calls = "SELECT concat_ws(' ', role, count(*)) FROM calls GROUP BY role ORDER BY role";
    assert_eq!(range.list(calls), "agent 24, trainer 4, trial 72");
    // An attempt is its seed and its outcome, so the pairs of two like revisions are alike, and no other two are.
    assert_eq!(range.list("SELECT count(DISTINCT blob) FROM trials WHERE model = 'model-3'"), "12");
    assert_eq!(range.list("SELECT count(*) FROM trials JOIN nodes USING (blob)"), "0");
    let gain = "SELECT wins > 0 AND losses = 0 AND round(12 * (success - parent_success)) = wins FROM models WHERE model = 'model-1'";
    assert_eq!(range.list(gain), "true");
    assert_eq!(range.0.rows(&["status"])[0]["model"], "model-2");

    let commits = range.0.commits();
    range.run("run --laps 2", &distil).success();
    assert!(range.run("learn --distil", &distil).success().stderr.contains("nothing to learn"));
    assert_eq!(range.0.commits(), commits);
    assert!(range.run("audit", &[]).success().stdout.contains("4 models"));
}

#[test]
fn a_worse_revision_is_refused_and_one_unlucky_pair_is_not_enough() {
    let range = Range::new();
    range.run("run --laps 1", &["learn.start=sh train.sh 7", "learn.command=sh train.sh -9"]).success();
    range.run("run --laps 2", &["learn.start=sh train.sh 7", "learn.command=sh train.sh -2"]).success();
    assert_eq!(range.list("SELECT model FROM laps ORDER BY lap"), "model-0, model-0");
    let outcomes =
        "SELECT concat_ws(' ', parent, deployed, wins, losses > 0) FROM models WHERE lap > 0 ORDER BY lap";
    assert_eq!(range.list(outcomes), "model-0 false 0 true, model-0 true 0 true");
}

#[test]
fn learning_stops_when_gains_level_off_unless_that_is_switched_off() {
    let range = Range::new();
    let flat =
        ["learn.command=sh train.sh 0", "learn.distil=sh train.sh 0", "learn.trials=5", "learn.patience=2"];
    for _ in 0..3 {
        range.run("run --next", &flat).success();
    }
    assert_eq!(
        range.list("SELECT concat(role, lap) FROM models ORDER BY model"),
        "start0, learnt1, learnt2, distilled2"
    );
    assert!(range.list("SELECT reason FROM lessons WHERE lap = 3").starts_with("gains have levelled off"));
    range.run("run --next", &[&flat[..], &["learn.patience=0"]].concat()).success();
    assert_eq!(range.list("SELECT role FROM models WHERE lap = 4"), "learnt");
}

#[test]
fn a_scheduler_runs_the_stages_apart_and_editing_the_trainer_is_no_new_version() {
    let range = Range::new();
    range.run("deploy", &[]).success();
    assert_eq!(range.0.rows(&["status"])[0]["next_stage"], "learn");
    range.run("select", &[]).success();
    range.0.write("t/train.sh", super::TRAIN.replace("0.5", "0.25"));
    range.run("learn", &[]).success();
    range.run("deploy", &[]).success();
    assert_eq!(
        range.list("SELECT DISTINCT concat(model, ' v', version) FROM nodes WHERE lap = 2 AND node > 0"),
        "model-1 v1"
    );
    assert_eq!(range.list("SELECT json_get_float(metrics, 'loss') FROM models WHERE lap = 1"), "0.25");
}

#[test]
fn weights_of_any_size_come_back_from_the_store_alone_and_share_their_parts() {
    let range = Range::new();
    let weights: Vec<u8> = (0..20u32 << 20).map(|at| (at >> 12) as u8 ^ (at >> 20) as u8).collect();
    range.0.write("given/.base/weights.bin", &weights);
    range.0.write("given/level", "5\n");
    range.0.write(
        "t/keep.sh",
        r#"ln -s "$DREAMLOG_MODEL/.base" "$DREAMLOG_OUTPUT"; echo 9 > "$DREAMLOG_OUTPUT/level""#,
    );
    let settings = ["learn.model=../given", "learn.command=sh keep.sh", "learn.trials=0"];
    range.run("learn", &settings).success();
    std::fs::remove_dir_all(range.0.path("given")).unwrap();
    range.run("run --laps 1", &settings).success();
    range.run("model --out saved", &[]).success();
    assert!(std::fs::read(range.0.path("saved/.base/weights.bin")).unwrap() == weights);
    assert_eq!(range.0.read("saved/level"), "9\n");
    range.run("model model-0 --out saved", &[]).fails(2, &["saved is not empty"]);

    let parts = "SELECT DISTINCT json_get_json(blob(blob), 'dreamlog_folder', '.base/weights.bin', 'parts') FROM models";
    let parts: Vec<String> = serde_json::from_str(range.0.value(parts).as_str().unwrap()).unwrap();
    assert_eq!(parts.len(), 3);
    std::fs::remove_file(range.0.path(&format!("store/blobs/{}.zst", parts[1]))).unwrap();
    assert!(range.run("audit", &[]).fails(1, &["1 fault"]).stdout.contains(&parts[1]));
}
