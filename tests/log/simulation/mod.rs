//! Real drivers and logs on a faulty store, in one thread and with no timers, so that a seed is a whole history.
//!
//! `DREAMLOG_TEST_SEEDS=17..18` repeats one.

mod faulty;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use dreamlog_pipeline::audit::Audit;
use dreamlog_pipeline::{Driver, Log, Problem, Progress, RunOptions, Store, Task, Until};
use dreamlog_runner::agents::{Answer, Order, Reply, Request};
use dreamlog_runner::{Agent, Evaluation, Evaluator, Program, async_trait};
use dreamlog_schemas::event::{self, Call, CallStatus, Usage};
use dreamlog_schemas::{Body, Event, Outcome, Result, Seed};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use object_store::memory::InMemory;

use self::faulty::{Fate, Faulty, Life, turns};
use super::hasty;

const LAPS: u32 = 2;
const ATTEMPTS: usize = 3;

/// A paid agent whose program depends on the attempt's seed alone, and an evaluator that reads it as a number.
#[derive(Default)]
struct Vendor {
    /// The attempt's seed, for each call.
    calls: Mutex<Vec<Seed>>,
}

#[async_trait]
impl Agent for Vendor {
    fn order(&self, _: &Request) -> Result<Order> {
        Ok(Order { model: "vendor".into(), most_usd: Some(1.0), ..Order::default() })
    }

    async fn call(&self, request: &Request, _: &Order) -> Reply {
        let serial = {
            let mut calls = self.calls.lock().unwrap();
            calls.push(request.seed);
            calls.len()
        };
        turns(request.seed.at(serial as u64).below(120)).await;
        let answer = Answer::Program(Program::single(request.seed.unit().to_string()));
        Reply {
            answer,
            text: None,
            note: Some(serial.to_string()),
            usage: Usage { usd: Some(0.25), ..Usage::default() },
        }
    }
}

#[async_trait]
impl Evaluator for Vendor {
    async fn evaluate(&self, program: &Program) -> Result<Evaluation> {
        turns(5).await;
        Ok(Outcome::scored(String::from_utf8_lossy(&program.sole().unwrap().bytes).parse().unwrap()).into())
    }
}

#[derive(Default)]
struct History {
    objects: Arc<InMemory>,
    vendor: Arc<Vendor>,
    dreams: bool,
    /// The notes whose appends succeeded.
    noted: Mutex<Vec<String>>,
    /// The laps that a driver said it had finished.
    finished: Arc<Mutex<Vec<u32>>>,
    errors: Mutex<Vec<String>>,
}

fn store(objects: impl object_store::ObjectStore) -> Store {
    Store::new(Arc::new(objects))
}

impl History {
    /// Runs `work` on a log of its own, until it ends or dies. Returns whether it succeeded.
    async fn process(
        &self,
        name: String,
        faulty: Faulty,
        work: impl AsyncFnOnce(Arc<Log>) -> Result<()>,
    ) -> bool {
        let lifetime = async {
            let log = Log::open(store(faulty.clone()), hasty(&name)).await?;
            let done = work(log.clone()).await;
            log.close().await;
            done
        };
        tokio::select! {
            biased;
            () = faulty.until(Life::Dead) => false,
            done = lifetime => done.map_err(|error| self.errors.lock().unwrap().push(error.message)).is_ok(),
        }
    }

    async fn drive(&self, log: Arc<Log>) -> Result<()> {
        let settings = [
            "deploy.workers=2".into(),
            format!("deploy.budget={ATTEMPTS}"),
            "deploy.start=seed".into(),
            "dream.candidates=0".into(),
        ];
        let (agent, evaluator, finished) = (self.vendor.clone(), self.vendor.clone(), self.finished.clone());
        let mut problem = Problem {
            seed: Program::single("0"),
            minimize: false,
            agent,
            evaluator,
            kit: None,
            known: [].into(),
            fingerprint: Arc::default(),
        };
        let progress = Arc::new(move |progress: Progress| {
            if let Progress::Selected { lap, .. } = progress {
                finished.lock().unwrap().push(lap);
            }
        });
        let options = RunOptions { fixed: !self.dreams, ..RunOptions::default() };
        Driver { log, task: Task::named("t", &settings)?, options, progress }
            .run(&mut problem, Until::Laps(LAPS))
            .await
            .map(drop)
    }

    /// Appends to a task of its own, two at a time, and goes on after an error.
    async fn take_notes(&self, log: Arc<Log>, name: &str) -> Result<()> {
        let note = async |number| {
            let text = format!("{name} {number}");
            let body = Body::Task(event::Task { folder: Some(text.clone()), ..event::Task::default() });
            if log.append(vec![Event { task: name.into(), lap: None, version: 1, body }]).await.is_ok() {
                self.noted.lock().unwrap().push(text);
            }
        };
        futures::stream::iter(0..14).for_each_concurrent(2, note).await;
        Ok(())
    }

    /// Drivers take over from each other as they die or freeze, while two other writers work on.
    async fn live(&self, seed: Seed) {
        let connect = |seed: Seed, writes| {
            let fate = [Fate::DiesBefore, Fate::DiesAfter, Fate::Freezes, Fate::Freezes][seed.at(0).below(4)];
            Faulty::new(
                &self.objects,
                seed.at(1),
                [0.0, 0.1, 0.25][seed.at(2).below(3)],
                Some((seed.at(3).below(writes) as u64, fate)),
            )
        };
        let bystander = async |name: &'static str| {
            let faulty = connect(seed.named(name), 60);
            let waker = async {
                faulty.until(Life::Frozen).await;
                turns(400).await;
                faulty.set(Life::Running);
                std::future::pending().await
            };
            tokio::select! { biased; () = waker => {}, _ = self.process(name.into(), faulty.clone(), |log| self.take_notes(log, name)) => {} }
        };
        let drivers = async {
            let mut stale = FuturesUnordered::new();
            for number in 0..3 {
                let faulty = connect(seed.named("driver").at(number), 28);
                let mut driver =
                    Box::pin(self.process(format!("driver-{number}"), faulty.clone(), |log| self.drive(log)));
                let froze = loop {
                    tokio::select! {
                        biased;
                        _ = &mut driver => break false,
                        () = faulty.until(Life::Frozen) => break true,
                        Some(_) = stale.next() => {}
                    }
                };
                if froze {
                    stale.push(async move {
                        let wake = async {
                            turns(seed.named("wake").at(number).below(250)).await;
                            faulty.set(Life::Running);
                        };
                        futures::join!(driver, wake).0
                    });
                }
            }
            stale.count().await
        };
        futures::join!(bystander("a"), bystander("b"), drivers);
    }

    /// Finishes the work on a sound connection, and returns the log's events once they have been checked.
    async fn finish(&self) -> Vec<Event> {
        // Puts that were given up are still on their way.
        turns(300).await;
        assert!(
            self.process("last".into(), Faulty::new(&self.objects, Seed(0), 0.0, None), |log| self
                .drive(log))
                .await,
            "{:?}",
            self.errors
        );
        let report = Audit::new(store(self.objects.clone()), hasty("auditor")).run().await.unwrap();
        assert_eq!(report.findings(), 0, "{:#?}", report.entries());
        let log = Log::open(store(self.objects.clone()), hasty("reader")).await.unwrap();
        let events = log.catalog().events("true", &[]).await.unwrap();
        self.check(&events);
        events
    }

    fn check(&self, events: &[Event]) {
        let (mut notes, mut serials, mut answered) = (HashSet::new(), HashSet::new(), HashSet::new());
        let (mut seeds, mut intents, mut scores, mut laps) =
            (HashMap::new(), HashMap::<u64, usize>::new(), BTreeMap::new(), Vec::new());
        for Event { body, lap, .. } in events {
            match body {
                Body::Task(task) => {
                    assert!(task.folder.iter().all(|note| notes.insert(note)), "{task:?} is doubled")
                }
                Body::Pick(pick) => {
                    assert!(seeds.insert((*lap, pick.node), pick.seed).is_none(), "{pick:?} is doubled")
                }
                Body::Intent(intent) => {
                    assert!(
                        !answered.contains(&(*lap, intent.purpose.node)),
                        "{intent:?} repeats a logged call"
                    );
                    *intents.entry(seeds[&(*lap, intent.purpose.node)].0).or_default() += 1;
                }
                Body::Call(call) | Body::Reply(event::Reply { call, .. })
                    if call.status == CallStatus::Ok =>
                {
                    let Call { purpose, note, .. } = call;
                    answered.insert((*lap, purpose.node));
                    assert!(serials.insert(note), "{call:?} is doubled");
                }
                Body::Node(node) if node.node > 0 => {
                    assert!(scores.insert((*lap, node.node), node.outcome.score()).is_none())
                }
                Body::Selection(_) => laps.extend(*lap),
                _ => {}
            }
        }
        assert!(
            self.noted.lock().unwrap().iter().all(|note| notes.contains(note)),
            "an acknowledged note is lost"
        );
        assert_eq!(laps, Vec::from_iter(1..=LAPS));
        let mut finished = self.finished.lock().unwrap().clone();
        finished.sort_unstable();
        assert!(finished.is_sorted_by(|a, b| a < b), "laps {finished:?} were finished");
        assert_eq!(scores.len(), LAPS as usize * ATTEMPTS);
        assert!(scores.iter().all(|(attempt, score)| *score == Some(seeds[attempt].unit())));
        for seed in self.vendor.calls.lock().unwrap().iter() {
            let left = intents.entry(seed.0).or_default();
            *left = left.checked_sub(1).expect("a call was made with no intent");
        }
        let expected = ["a simulated outage", "which does not exist", "another process"];
        let errors = self.errors.lock().unwrap();
        assert!(errors.iter().all(|error| expected.iter().any(|part| error.contains(part))), "{errors:?}");
    }
}

fn in_one_thread<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(work)
}

fn simulate(seed: u64) -> (Vec<Event>, Vec<String>) {
    struct Blame(u64);
    impl Drop for Blame {
        fn drop(&mut self) {
            std::thread::panicking().then(|| eprintln!("in seed {}", self.0));
        }
    }
    let (_blame, history) = (Blame(seed), History { dreams: seed.is_multiple_of(25), ..History::default() });
    in_one_thread(
        history
            .live(Seed(seed))
            .then(|()| history.finish())
            .map(|events| (events, history.errors.lock().unwrap().clone())),
    )
}

#[test]
fn a_thousand_histories_lose_nothing_repeat_no_logged_call_and_pass_the_audit() {
    let (mut met, seeds) = (BTreeMap::<&str, usize>::new(), crate::support::seeds(1000));
    for (events, errors) in seeds.clone().map(simulate) {
        let has = |wanted: fn(&Body) -> bool| events.iter().any(|event| wanted(&event.body));
        let troubles = [
            ("a lost call", has(|body| matches!(body, Body::Call(call) if call.status == CallStatus::Lost))),
            ("a late reply", has(|body| matches!(body, Body::Reply(_)))),
            ("a fenced driver", errors.iter().any(|error| error.contains("taken over"))),
            ("a failed driver", errors.iter().any(|error| error.contains("outage"))),
        ];
        troubles
            .into_iter()
            .for_each(|(trouble, was_met)| *met.entry(trouble).or_default() += usize::from(was_met));
    }
    println!("histories with {met:?}");
    assert!(met.values().all(|count| *count >= seeds.clone().count() / 50), "{met:?}");
}

#[test]
fn a_seed_gives_the_same_history_again() {
    (1..6).for_each(|seed| assert_eq!(simulate(seed), simulate(seed)));
}

#[test]
fn a_crash_just_before_or_after_each_write_loses_nothing() {
    let writes_until = |fate| {
        let history = History::default();
        let faulty = Faulty::new(&history.objects, Seed(0), 0.0, fate);
        in_one_thread(async {
            assert_eq!(
                history.process("first".into(), faulty.clone(), |log| history.drive(log)).await,
                fate.is_none()
            );
            history.finish().await;
        });
        faulty.writes()
    };
    let writes = writes_until(None);
    assert!(writes > 30, "{writes} writes");
    for write in 0..writes {
        for fate in [Fate::DiesBefore, Fate::DiesAfter] {
            writes_until(Some((write, fate)));
        }
    }
}
