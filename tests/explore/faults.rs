//! Broken tasks, and crashes.

use super::Folio;
use crate::agents::wait_until;

#[test]
fn a_broken_task_is_set_aside_and_tried_again_by_the_next_run() {
    let folio = Folio::of(&[
        ("crashing", "goal = 12"),
        ("fine", "goal = 12"),
        ("misspelt", "gaol = 12"),
        ("needy", "goal = 12\nrequires = 'misspelt'"),
    ]);
    let evaluator = folio.0.read("p/crashing/evaluate.sh");
    folio.0.write("p/crashing/evaluate.sh", "exit 3");
    let warnings = ["crashing is set aside for this run: the seed fails", "did you mean `task.goal`?"];
    folio.run("--laps 9").fails(0, &warnings);
    assert_eq!(
        folio.list("SELECT status FROM opportunities ORDER BY task"),
        "aside, reachable, aside, locked"
    );
    assert_eq!(folio.results(), "fine validated");
    folio.run("--laps 9").fails(1, &["every task that was tried has failed"]);

    folio.0.write("p/crashing/evaluate.sh", evaluator);
    folio.0.write("p/misspelt/dreamlog.toml", "task.goal = 12");
    std::fs::remove_dir_all(folio.0.path("p/fine")).unwrap();
    folio.run("--laps 9").success();
    assert_eq!(folio.list("SELECT tasks || ' ' || validated FROM scope"), "3 3");
    assert_eq!(folio.list("SELECT count(*) FROM repertoire UNION ALL SELECT max(size) FROM growth"), "3, 3");
    folio.audit();
}

fn story(folio: &Folio) -> String {
    folio.list(
        "SELECT concat_ws(' ', step, task, priority, score, credit) AS line FROM choices
         UNION ALL SELECT concat_ws(' ', result, task, world, node, status, evaluations) FROM results
         UNION ALL SELECT concat_ws(' ', task, world, node, score) FROM nodes ORDER BY line",
    )
}

#[test]
fn a_crash_after_any_commit_changes_no_choice_and_no_result() {
    let folio = Folio::of(&[("a", "goal = 11"), ("b", "goal = 99\nrequires = 'a'")]);
    let run = || folio.run("--laps 2 --seed 5 --set deploy.budget=1").success();
    run();
    let whole = story(&folio);
    for kept in (1..folio.0.commits()).rev() {
        folio.0.cut_log(kept);
        run();
        assert_eq!(story(&folio), whole, "after commit {kept}");
    }
    folio.audit();
}

#[test]
fn a_run_that_is_killed_loses_only_its_call_in_flight() {
    let folio = Folio::of(&[("a", "goal = 99"), ("b", "goal = 99")]);
    folio.0.write("outside/.keep", "");
    let (agent, outside) = (folio.0.read("p/agent.sh"), folio.0.path("outside").display().to_string());
    let stalls = format!(
        "{agent}[ $n = 13 ] && [ ! -e {outside}/stalled ] && touch {outside}/stalled && sleep 600; true"
    );
    folio.0.write("p/agent.sh", stalls);
    let words = format!("--calls 9 --set explore.chooser=round_robin --set agent.write={outside}");
    let mut first = folio.command(&words).spawn().unwrap();
    wait_until("the agent stalls", || folio.0.path("outside/stalled").exists());
    first.kill().and_then(|()| first.wait()).unwrap();
    folio.run(&words).success();
    assert_eq!(folio.list("SELECT count(*) FROM calls GROUP BY status ORDER BY status"), "1, 8");
    assert_eq!(folio.chosen(), "a, b, a, b");
    folio.audit();
}

#[test]
fn an_evaluator_that_is_down_costs_no_result_and_another_folder_of_the_name_gets_none() {
    let folio = Folio::of(&[("a", "goal = 12")]);
    folio.evaluator("a", r#"[ -e "$outside/down" ] && exit 3; echo "{\"score\": $n}""#);
    folio.run("--laps 1 --set explore.recheck=0").success();
    folio.0.write("outside/down", "");
    folio.run("--laps 1").fails(1, &["a is set aside for this run: the seed fails"]);
    assert_eq!(folio.results(), "a validated");
    folio.0.write("other/p/a/dreamlog.toml", "");
    folio.0.run(&["explore", "other/p", "--laps", "1"]).fails(2, &["portfolio `p` is a different one"]);
}
