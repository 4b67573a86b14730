//! Where the budget goes, and where it ends.

use super::Folio;

#[test]
fn the_limits_are_the_whole_portfolios_and_a_key_opens_a_new_budget() {
    let folio = Folio::of(&[("a", "goal = 13"), ("b", "goal = 99")]);
    let calls = |words: &str| {
        folio.run(&format!("{words} --set explore.chooser=round_robin")).success();
        folio.list("SELECT count(*) FROM calls")
    };
    assert_eq!([calls("--calls 5"), calls("--calls 5")], ["5", "5"]);
    assert_eq!(folio.list("SELECT status FROM choices ORDER BY step"), "finished, finished, paused");
    assert_eq!(folio.results(), "a validated", "the half lap's best is not lost");
    assert_eq!([calls("--calls 8"), calls("--laps 5")], ["8", "10"]);
    assert_eq!([calls("--calls 4 --key monday"), calls("--calls 4 --key monday")], ["14", "14"]);
    assert_eq!(calls("--laps 1 --key tuesday"), "16");
    assert_eq!(folio.chosen(), "a, b, a, b, b, b, b, b");
    folio.audit();
}

#[test]
fn a_task_at_a_limit_of_its_own_leaves_the_rest_to_the_others() {
    let folio = Folio::of(&[("a", "goal = 99\n[limits]\ncalls = 3"), ("b", "goal = 99")]);
    folio.run("--calls 9 --set explore.chooser=round_robin").success();
    assert_eq!(folio.list("SELECT count(*) FROM calls GROUP BY task ORDER BY task"), "3, 6");
}

#[test]
fn the_time_limit_stops_a_lap_that_the_next_run_goes_on_with() {
    let folio = Folio::of(&[("a", "goal = 12")]);
    let agent = folio.0.read("p/agent.sh");
    folio.0.write("p/agent.sh", "sleep 600");
    let output = folio.run("--set limits.seconds=1").success();
    assert!(output.stderr.contains("stopped: the run has taken limits.seconds = 1"), "{output}");
    folio.0.write("p/agent.sh", agent);
    folio.run("--hours 1").success();
    assert_eq!((folio.chosen(), folio.results()), ("a".into(), "a validated".into()));
}

#[test]
fn the_learned_priority_spends_where_it_pays() {
    let names: Vec<_> = (0..6).map(|number| format!("t{number}")).collect();
    let tasks = names
        .iter()
        .zip(0..)
        .map(|(name, at)| (name.as_str(), if at == 5 { "" } else { "category = 'stuck'" }));
    let folio = Folio::of(&tasks.collect::<Vec<_>>());
    names[..5].iter().for_each(|stuck| folio.evaluator(stuck, r#"echo '{"score": 7}'"#));
    folio.run("--laps 18 --set deploy.budget=1").success();
    let paid = folio.0.value("SELECT count(*) FROM choices WHERE task = 't5'").as_u64().unwrap();
    assert!(paid > 3, "round-robin gives it 3: {}", folio.chosen());
    let weight =
        "SELECT category_weight < 0 FROM priorities WHERE category = 'stuck' ORDER BY revision DESC LIMIT 1";
    assert_eq!(folio.list(weight), "true");
}
