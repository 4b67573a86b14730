//! Results over time.

use super::Folio;

/// `$count` is how often this program has been evaluated.
const COUNTING: &str = r#"echo >> "$outside/$name$n"; count=$(wc -l < "$outside/$name$n")"#;

#[test]
fn luck_is_not_validated_and_noise_and_successes_take_more_evidence() {
    let folio = Folio::of(&[
        ("lucky", "goal = 50"),
        ("noisy", "goal = 90\nminimize = true"),
        ("sure", "goal = 1"),
        ("unsure", "goal = 1"),
    ]);
    let scores = [
        ("lucky", "n == 11 && count == 1 ? 99 : count % 3"),
        ("noisy", "n == 10 ? 100 : 85 + count % 5"),
        ("sure", "n > 10"),
        ("unsure", "n > 10 && count % 2"),
    ];
    for (task, score) in scores {
        folio.evaluator(task, &format!("name={task}; {COUNTING}\necho \"{{\\\"score\\\": $(({score}))}}\""));
    }
    folio.run("--laps 4 --set explore.chooser=round_robin --set deploy.budget=1").success();
    assert_eq!(folio.results(), "lucky invalidated, noisy validated, sure validated, unsure invalidated");
    assert_eq!(folio.list("SELECT evaluations FROM results ORDER BY result"), "3, 6, 24, 24");
    assert_eq!(folio.list("SELECT round(score) FROM repertoire ORDER BY task"), "-87.0, 1.0");
    folio.audit();
}

#[test]
fn a_recheck_revises_a_result_or_invalidates_it_and_its_dependants_wait() {
    let folio = Folio::of(&[("a", "goal = 12"), ("b", "goal = 12\nrequires = 'a'")]);
    folio.evaluator("a", r#"read drift < "$outside/drift"; echo "{\"score\": $((n + drift))}""#);
    let night = |drift: &str, words: &str| {
        folio.0.write("outside/drift", format!("{drift}\n"));
        folio.run(&format!("{words} --set explore.recheck=0")).success();
        folio.results()
    };
    assert_eq!(night("0", "--laps 2"), "a validated, b validated");
    assert_eq!(night("-1", "--laps 2 --set explore.temporal=false"), "a validated, b validated");
    assert_eq!(night("5", "--laps 2"), "a revised, b validated");
    assert_eq!(night("-1", "--laps 2"), "a invalidated, b tentative");
    assert_eq!(folio.list("SELECT status FROM opportunities ORDER BY task"), "reachable, locked");
    assert_eq!(folio.list("SELECT sum(reward) FROM priorities WHERE result = 1"), "0.0");
    assert_eq!(night("-1", "--laps 9"), "a invalidated, b validated, a validated");
    assert_eq!(folio.chosen(), "a, b, a");
    folio.audit();
}

#[test]
fn a_late_outcome_is_credited_to_the_attempt_and_the_choice_that_caused_it() {
    let folio = Folio::of(&[("slow", "goal = 50"), ("vain", "goal = 500")]);
    folio.evaluator(
        "slow",
        r#"if [ $n = 10 ] || [ -e "$outside/arrived" ]; then echo "{\"score\": $((n == 11 ? 70 : n))}"
           else echo "{\"score\": $n, \"pending\": true, \"retry_after\": 0}"; fi"#,
    );
    let night = || folio.run("--laps 3 --set explore.chooser=round_robin").success();
    night();
    assert_eq!(
        (folio.chosen(), folio.results()),
        ("slow, vain, vain".into(), "slow tentative, slow tentative".into())
    );
    folio.0.write("outside/arrived", "");
    night();
    assert_eq!(folio.list("SELECT world || ' ' || node || ' ' || score FROM repertoire"), "lap-1 1 70.0");
    assert_eq!(folio.list("SELECT DISTINCT step FROM priorities WHERE reason IN ('late', 'validated')"), "1");
    assert_eq!(folio.list("SELECT score FROM choices WHERE step = 1"), "70.0");
    folio.audit();
}

#[test]
fn with_time_to_spare_a_run_waits_for_an_outcome() {
    let folio = Folio::of(&[("slow", "goal = 11")]);
    let answer = r#"[ $n != 10 ] && [ $count -lt 6 ] && echo '{"pending": true, "retry_after": 0.05}' || echo "{\"score\": $n}""#;
    folio.evaluator("slow", &format!("{COUNTING}\n{answer}"));
    let output = folio.run("--hours 1 --set deploy.budget=1").success();
    assert!(output.stderr.contains("no task is left"), "{output}");
    assert_eq!(folio.results(), "slow validated");
}

#[test]
fn with_no_goal_a_result_has_to_beat_the_seed_and_a_better_one_takes_its_place() {
    let folio = Folio::of(&[("flat", ""), ("rising", "")]);
    folio.evaluator("flat", r#"echo '{"score": 7}'"#);
    folio.run("--laps 4 --set explore.chooser=round_robin").success();
    assert_eq!(folio.results(), "rising revised, rising validated");
    assert_eq!(folio.list("SELECT sum(added) || ' ' || sum(lost) FROM growth WHERE period = 'day'"), "1 0");
}

#[test]
fn a_seed_that_was_unlucky_once_makes_no_result_and_a_raised_goal_needs_new_evidence() {
    let folio = Folio::of(&[("equal", ""), ("raised", "goal = 105")]);
    for task in ["equal", "raised"] {
        let score = "n == 10 && count == 1 ? 90 : 110 + count % 2 * 2";
        folio.evaluator(task, &format!("name={task}; {COUNTING}\necho \"{{\\\"score\\\": $(({score}))}}\""));
    }
    let night = |words: &str| {
        folio
            .run(&format!("--laps 2 --set explore.chooser=round_robin --set deploy.budget=1 {words}"))
            .success();
        folio.list("SELECT task FROM repertoire")
    };
    assert_eq!([night(""), night("--set task.goal=111")], ["raised", ""]);
    folio.audit();
}
