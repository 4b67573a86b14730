//! The explorer in a scripted lab.

use dreamlog_schemas::Seed;
use dreamlog_schemas::event::{Access, Charter, Chooser, Finding, Merit, Rules, Solved, Validity};
use serde_json::json;

use crate::{Announcement, Attempt, Explorer, Fact, Lab, Lap, Order, Reading, Stop, Turn, Variant, at_once};

const DAY: f64 = 86_400.0;

/// `read` gives the reading of a task's attempt at a time.
struct Script<F> {
    now: f64,
    read: F,
    variants: Vec<Announcement>,
    facts: Vec<Fact>,
}

impl<F: Fn(&str, u32, f64) -> Reading> Lab for Script<F> {
    fn now(&self) -> f64 {
        self.now
    }

    async fn lap(&mut self, order: Order<'_>, step: u32) -> Result<Lap, Stop> {
        match order.task.subject.as_str() {
            "broken" => Err(Stop::Aside("it is broken".into())),
            task => Ok(Lap::of(Attempt::numbered(step, (self.read)(task, step, self.now)))),
        }
    }

    async fn check(&mut self, order: Order<'_>, result: &Finding) -> Result<Reading, Stop> {
        Ok((self.read)(&order.task.subject, result.node, self.now))
    }

    async fn propose(&mut self, _: Order<'_>, _: &Finding, _: u32) -> Result<Option<Vec<Variant>>, Stop> {
        Ok(Some(self.variants.iter().cloned().map(Ok).collect()))
    }

    async fn record(&mut self, facts: Vec<Fact>) -> dreamlog_schemas::Result<()> {
        self.facts.extend(facts);
        Ok(())
    }
}

fn script<F: Fn(&str, u32, f64) -> Reading>(read: F) -> Script<F> {
    Script { now: 0.0, read, variants: Vec::new(), facts: Vec::new() }
}

fn task(name: &str, requires: &[&str]) -> (String, Charter) {
    let requires = requires.iter().map(|name| name.to_string()).collect();
    (name.into(), Charter { goal: Some(2.0), requires, ..Charter::default() })
}

fn begun(rules: Rules, tasks: Vec<(String, Charter)>) -> Explorer {
    let mut explorer = Explorer::default();
    explorer.begin(rules, tasks).unwrap();
    explorer
}

fn thrifty() -> Rules {
    Rules { solved: Solved::Never, ..Rules::default() }
}

/// The tasks that are chosen, until none can be.
fn steps(explorer: &mut Explorer, lab: &mut impl Lab, most: usize) -> Vec<String> {
    let step = |_| match at_once(explorer.step(lab)).unwrap() {
        Turn::Lap(task) => Some(task),
        Turn::Idle => None,
    };
    (0..most).map_while(step).collect()
}

fn statuses(explorer: &Explorer) -> Vec<Validity> {
    explorer.portfolio().results().map(|result| result.status).collect()
}

#[test]
fn an_invalidated_result_takes_its_dependants_with_it_until_it_is_replaced() {
    let mut explorer = begun(thrifty(), vec![task("a", &[]), task("b", &["a"]), task("c", &["b"])]);
    let mut lab = script(|_, node, now| Reading::scored(if node == 1 && now > 0.0 { 1.5 } else { 3.0 }));
    assert_eq!(steps(&mut explorer, &mut lab, 9), ["a", "b", "c"]);
    lab.now = DAY;
    at_once(explorer.tend(&mut lab)).unwrap();
    assert_eq!(statuses(&explorer), [Validity::Invalidated, Validity::Tentative, Validity::Tentative]);
    assert_eq!((explorer.portfolio().scope(), explorer.portfolio().case(1).credit), (1, 0.0));
    assert_eq!(steps(&mut explorer, &mut lab, 9), ["a"]);
    assert_eq!((explorer.portfolio().repertoire().count(), explorer.portfolio().depth()), (3, 2));
}

#[test]
fn a_result_is_revised_when_its_score_moves_or_a_better_one_comes() {
    let mut explorer = begun(Rules::default(), vec![task("a", &[])]);
    let mut lab = script(|_, node, now| Reading::scored(3.0 + f64::from(node) - now / DAY));
    steps(&mut explorer, &mut lab, 2);
    assert_eq!(statuses(&explorer), [Validity::Revised, Validity::Validated]);
    lab.now = DAY;
    at_once(explorer.tend(&mut lab)).unwrap();
    let held = explorer.portfolio().held("a").unwrap();
    assert_eq!((held.result, held.status, held.score), (2, Validity::Revised, Some(4.0)));
}

#[test]
fn a_late_outcome_is_credited_to_the_choice_that_caused_it() {
    let read = |task: &str, _, now| match task {
        "slow" if now < DAY => Reading::pending(DAY),
        "slow" => Reading::scored(3.0),
        _ => Reading::scored(0.0),
    };
    for temporal in [true, false] {
        let rules = Rules { temporal, chooser: Chooser::RoundRobin, ..thrifty() };
        let (mut explorer, mut lab) =
            (begun(rules, vec![task("slow", &[]), task("vain", &[])]), script(read));
        assert_eq!(steps(&mut explorer, &mut lab, 3)[2], if temporal { "vain" } else { "slow" });
        lab.now = DAY;
        at_once(explorer.tend(&mut lab)).unwrap();
        let credits = lab.facts.iter().filter_map(|fact| match fact {
            Fact::Priority(revision) if revision.reward > 0.0 => Some((revision.step, revision.reason)),
            _ => None,
        });
        let expected = if temporal { vec![(1, Merit::Late), (1, Merit::Validated)] } else { Vec::new() };
        assert_eq!(credits.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn new_tasks_are_bounded_data_and_twins_are_dropped() {
    let opens =
        json!([{"name": "b", "data": {"n": 2}}, {"name": "../b"}, {"name": "c", "evaluate": "sh"}, 7]);
    let mut lab = script(|_, _, _| Reading { opens: Some(opens.clone()), ..Reading::scored(3.0) });
    let variant = |(name, n)| serde_json::from_value(json!({"name": name, "data": {"n": n}})).unwrap();
    lab.variants = [("twin", 2.0), ("new", 3.0), ("again", 3.0), ("excess", 4.0)].map(variant).into();
    let mut explorer = begun(Rules { new_tasks: 2, ..thrifty() }, vec![task("a", &[])]);
    let mut chosen = steps(&mut explorer, &mut lab, 9);
    chosen.sort();
    assert_eq!(chosen, ["a", "b", "new"]);

    let mut explorer =
        begun(Rules { environmental: false, thinking: false, ..thrifty() }, vec![task("a", &[])]);
    assert_eq!(steps(&mut explorer, &mut lab, 9), ["a"]);
}

#[test]
fn the_priority_follows_a_change_in_what_is_useful() {
    let tasks = (0..2000).map(|number| {
        let (name, charter) = task(&format!("{}{number}", ["x", "y"][number % 2]), &[]);
        (name.clone(), Charter { source: name[..1].into(), ..charter })
    });
    let mut explorer = begun(Rules { variants: 0, temporal: false, ..thrifty() }, tasks.collect());
    let mut lab = script(|task: &str, _, now| Reading {
        worth: Some(f64::from(task.starts_with('y') == (now == 0.0))),
        ..Reading::scored(3.0)
    });
    for useful in ['y', 'x'] {
        steps(&mut explorer, &mut lab, 100);
        let chosen = steps(&mut explorer, &mut lab, 100);
        assert!(
            (80..99).contains(&chosen.iter().filter(|task| task.starts_with(useful)).count()),
            "{chosen:?}"
        );
        lab.now += 1.0;
    }
}

#[test]
fn it_resumes_from_its_facts_and_a_broken_task_is_tried_once_a_run() {
    let tasks = || vec![task("a", &[]), task("broken", &[]), task("b", &["a"]), task("c", &[])];
    let read = |_: &str, node: u32, _| Reading::scored(2.2 * Seed(node.into()).at(0).unit());
    let (mut whole, mut lab) = (begun(Rules::default(), tasks()), script(read));
    assert_eq!(steps(&mut whole, &mut lab, 20).iter().filter(|task| *task == "broken").count(), 1);
    let mut resumed = Explorer::resume(lab.facts).unwrap();
    assert_eq!(steps(&mut resumed, &mut script(read), 20), steps(&mut whole, &mut script(read), 20));
    resumed.begin(Rules::default(), tasks()).unwrap();
    assert_eq!(resumed.portfolio().entry("broken").unwrap().access, Access::Reachable);
}

#[test]
fn a_cycle_and_an_unknown_name_are_errors() {
    let error = |tasks| Explorer::default().begin(Rules::default(), tasks).unwrap_err().message;
    assert_eq!(
        error(vec![task("top", &["a"]), task("a", &["b"]), task("b", &["a"])]),
        "tasks require each other: a requires b requires a"
    );
    assert_eq!(error(vec![task("a", &["z"])]), "task `a` requires `z`, which is not in the portfolio");
}

#[test]
fn a_review_accepts_the_facts_and_finds_a_choice_or_a_check_that_was_changed() {
    let mut explorer = begun(Rules::default(), vec![task("a", &[]), task("b", &[])]);
    let mut lab = script(|_, node, _| Reading::scored(f64::from(node)));
    steps(&mut explorer, &mut lab, 6);
    let disputes = |change: fn(&mut Fact)| {
        let mut portfolio = crate::Portfolio::default();
        let review = |mut fact| {
            change(&mut fact);
            (portfolio.dispute(&fact), portfolio.apply(&fact)).0
        };
        lab.facts.iter().cloned().filter_map(review).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(disputes(|_| {}), "");
    let choose_a = |fact: &mut Fact| {
        if let Fact::Choice(choice) = fact {
            choice.subject = "a".into();
        }
    };
    assert!(disputes(choose_a).contains("is of `a`, but the rules choose `b`"));
    let fail = |fact: &mut Fact| {
        if let Fact::Check(check) = fact {
            check.score = None;
        }
    };
    assert!(disputes(fail).contains("result 1 is validated, but"));
}

#[test]
fn a_late_outcome_survives_one_failure_and_an_added_task_follows_its_homes_direction() {
    let mut lab = script(|_, _, now| match now as u32 {
        0 => Reading::pending(1.0),
        1 => Reading::default(),
        _ => Reading { opens: Some(json!([{"name": "b"}])), ..Reading::scored(3.0) },
    });
    let mut explorer = begun(thrifty(), vec![task("a", &[])]);
    steps(&mut explorer, &mut lab, 1);
    for (now, status) in [(1.0, Validity::Tentative), (2.0, Validity::Validated)] {
        lab.now = now;
        at_once(explorer.tend(&mut lab)).unwrap();
        assert_eq!(statuses(&explorer), [status]);
    }
    explorer.begin(thrifty(), vec![("a".into(), Charter { minimize: true, ..task("a", &[]).1 })]).unwrap();
    assert!(explorer.portfolio().entry("b").unwrap().task.charter.minimize);
}
