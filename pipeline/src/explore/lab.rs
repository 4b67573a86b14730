//! The lab of a real run: laps by the usual stages, and checks by each task's own evaluator.

use std::collections::HashSet;

use dreamlog_explorer::{Entry, Fact, Lab, Lap, Order, Portfolio, Reading, Stop, Variant};
use dreamlog_schemas::event::{Finding, Node, Ripeness};
use dreamlog_schemas::{Body, Error, Result, Seed};

use super::journal::Journal;
use super::known::{Held, digest, housed, knowing};
use super::reading::{attempts, reading};
use super::spending::Spending;
use super::{Exploration, Host, variants};
use crate::settings::Caps;
use crate::stages::{Bench, Halt, expect_a_score};
use crate::{Driver, Ending, Interrupt, Setup, Task, Until};

/// If this many tasks in a row fail with their calls unanswered, the fault is not theirs.
const UNANSWERED_TASKS: u32 = 3;

/// The task that was last worked on, which is most likely the next to be checked.
struct Station {
    /// Its name, and the results that it was given.
    key: (String, Vec<u32>),
    driver: Driver,
    setup: Setup,
    /// Its caps, before the portfolio's lowered them.
    own_caps: Caps,
    bench: Option<Bench>,
}

pub(super) struct LiveLab<'a, H> {
    run: &'a Exploration<'a, H>,
    seed: Seed,
    journal: Journal,
    pub spending: Spending,
    /// The commit of the latest choice. What its task has logged since is its harvest.
    chosen_at: u64,
    /// The store's tasks, as the run began.
    taken: HashSet<String>,
    minimizing: HashSet<String>,
    station: Option<Station>,
    unanswered: u32,
    /// The least `dearness` that the dollars have proved too few for, and that in words.
    too_dear: Option<(f64, String)>,
    pub has_worked: bool,
    pub has_failed: bool,
}

pub(super) fn explained(error: &Error) -> String {
    error.hint.as_ref().map_or(error.message.clone(), |hint| format!("{error}; {hint}"))
}

fn key_of(order: &Order) -> (String, Vec<u32>) {
    (order.task.subject.clone(), order.known.iter().map(|known| known.result).collect())
}

impl<'a, H: Host> LiveLab<'a, H> {
    pub async fn new(
        run: &'a Exploration<'a, H>,
        seed: Seed,
        journal: Journal,
        spending: Spending,
        portfolio: &Portfolio,
    ) -> Result<Self> {
        let minimizing = portfolio.entries().iter().filter(|entry| entry.task.charter.minimize);
        Ok(Self {
            chosen_at: journal.commit("max", "kind = 'choice'", &[]).await?.unwrap_or(0),
            taken: run.log.catalog().tasks().await?.into_iter().collect(),
            minimizing: minimizing.map(|entry| entry.task.subject.clone()).collect(),
            run,
            seed,
            journal,
            spending,
            station: None,
            unanswered: 0,
            too_dear: None,
            has_worked: false,
            has_failed: false,
        })
    }

    pub async fn close(&mut self) {
        if let Some(station) = self.station.take() {
            station.setup.close().await;
        }
    }

    /// The task of `order`, with what the portfolio's limits leave it, and its own caps.
    fn task(&self, order: &Order) -> Result<(Task, Caps)> {
        let mut task = housed(self.run.folder.task(&order.task.home)?, order.task);
        let own = task.settings.caps;
        task.settings.caps = self.spending.caps_of(&task.name, own);
        Ok((task, own))
    }

    async fn station(&mut self, order: &Order<'_>) -> Result<&mut Station> {
        if let Some(station) = self.station.take_if(|station| station.key == key_of(order)) {
            return Ok(self.station.insert(station));
        }
        self.close().await;
        let ((task, own_caps), log) = (self.task(order)?, &self.run.log);
        let held = |known: &&Finding| Held::of(known, self.minimizing.contains(&known.subject));
        let task = knowing(log, task, order.known.iter().map(held).collect::<Result<_>>()?).await?;
        let (mut driver, setup) = self.run.host.equip(log, task).await?;
        driver.options.seed = Some(self.seed.named("task").named(&order.task.subject));
        driver.options.interrupt = self.run.interrupt.clone();
        Ok(self.station.insert(Station { key: key_of(order), driver, setup, own_caps, bench: None }))
    }

    /// What a task's `error` stops.
    fn stop(&mut self, error: Error) -> Stop {
        if self.run.interrupt.is_triggered() {
            return Stop::Failed(Interrupt::error());
        }
        self.has_failed = true;
        Stop::Aside(explained(&error))
    }

    /// What a cap stops, which the ledger of the task gave this `reason` for. What is too little for one task's
    /// call may pay for another's.
    fn capped(&mut self, order: &Order, reason: String, own: Caps) -> Stop {
        if reason.contains("limits.target") {
            return Stop::Aside(reason);
        } else if let Some(limit) = self.spending.out_of_calls() {
            return Stop::Limit(limit);
        }
        let Some(limit) = self.spending.money_behind(&order.task.subject, own) else {
            return Stop::Aside(reason);
        };
        let (folder, cost) = (self.run.folder, reason.split(", ").find(|part| part.contains("may cost")));
        let (dearness, (.., spent)) = (folder.dearness(&order.task.home), self.spending.counted());
        let is_cheaper = |entry: &Entry| {
            order.portfolio.is_available(entry) && folder.dearness(&entry.task.home) < dearness
        };
        let refusal = cost.map_or(limit.clone(), |cost| format!("{limit}: {cost}"));
        if order.portfolio.entries().iter().any(is_cheaper) {
            self.too_dear = Some((dearness, limit));
        } else if spent > 0.0 {
            return Stop::Limit(refusal);
        }
        Stop::Aside(refusal)
    }

    async fn run_lap(&mut self, order: &Order<'_>, step: u32) -> Result<Lap, Stop> {
        let dearness = self.run.folder.dearness(&order.task.home);
        if let Some((_, limit)) = self.too_dear.as_ref().filter(|(least, _)| dearness >= *least) {
            return Err(Stop::Aside(limit.clone()));
        }
        // What the limits leave it has changed.
        self.close().await;
        let (log, task, key) =
            (&self.run.log, order.task.subject.as_str(), format!("{}{step}", self.journal.name));
        let station = self.station(order).await?;
        station.driver.options.key = Some(key);
        let ending = station.driver.run(&mut station.setup, Until::Next).await;
        let (own_caps, version) = (station.own_caps, station.driver.state().await?.version);
        let calls = self.spending.update(log, task).await?;

        let since = format!(
            r#"task = $1 AND kind = 'node' AND version = {version} AND "commit" > {}"#,
            self.chosen_at
        );
        let events = log.catalog().events(&since, &[task]).await?;
        let as_node = |body| if let Body::Node(node) = body { Some(node) } else { None };
        let nodes: Vec<_> = events.into_iter().filter_map(|event| as_node(event.body)).collect();
        let made = nodes.iter().filter(|node| node.node > 0).count() as u64;
        self.has_worked |= made > 0 || ending.is_ok();
        self.unanswered =
            if made > 0 { 0 } else { self.unanswered + u32::from(calls > 0 && ending.is_err()) };
        let cut = match ending {
            Ok(Ending::Done | Ending::NothingToDo) => None,
            Ok(Ending::Capped(reason)) => Some(self.capped(order, reason, own_caps)),
            Err(error) if self.run.interrupt.is_triggered() => return Err(error.into()),
            Err(error) if self.unanswered >= UNANSWERED_TASKS => {
                return Ok(Lap {
                    version,
                    cut: Some(error.at("three tasks in a row got no reply").into()),
                    ..Lap::default()
                });
            }
            Err(error) => Some(self.stop(error)),
        };
        let entry = order.portfolio.entry(task).filter(|entry| entry.version == version);
        let baseline = match entry.and_then(|entry| entry.baseline) {
            None if !nodes.is_empty() => self.baseline(order, &nodes).await?,
            baseline => baseline,
        };
        Ok(Lap { attempts: attempts(nodes), baseline, version, calls: made, cut })
    }

    /// What the seed scores. That of rollouts is a placeholder, which counts as 0.
    async fn baseline(&mut self, order: &Order<'_>, nodes: &[Node]) -> Result<Option<f64>> {
        if let Some(root) = nodes.iter().find(|node| node.node == 0 && node.origin.is_none()) {
            return Ok(root.outcome.score().or((!order.task.charter.minimize).then_some(0.0)));
        }
        self.score_of_the_seed(order).await
    }

    async fn bench(&mut self, order: &Order<'_>) -> Result<Bench> {
        let station = self.station(order).await?;
        let bench = match station.bench.take() {
            Some(bench) => bench,
            None => station.driver.bench_between_laps(&mut station.setup).await?,
        };
        Ok(station.bench.insert(bench).clone())
    }

    async fn evaluate(&mut self, order: &Order<'_>, result: &Finding) -> Result<Reading> {
        let program = self.run.log.program(&digest(result)?).await?;
        let evaluation = self.bench(order).await?.once(&program).await?;
        let reading = reading(&evaluation.outcome, &evaluation.details);
        // An evaluator that is broken is no evidence against a result.
        if reading.score.or(reading.pending).is_none() {
            self.score_of_the_seed(order).await?;
        }
        self.has_worked = true;
        Ok(reading)
    }

    /// Fails if the seed does. That of rollouts is a placeholder, and has none.
    async fn score_of_the_seed(&mut self, order: &Order<'_>) -> Result<Option<f64>> {
        if self.station(order).await?.driver.task.settings.task.rollouts {
            return Ok(None);
        }
        let bench = self.bench(order).await?;
        let outcome = bench.once(&bench.problem.seed).await?.outcome;
        expect_a_score(&outcome, "the seed").map(|()| outcome.score())
    }
}

impl<H: Host> Lab for LiveLab<'_, H> {
    fn now(&self) -> f64 {
        self.run.log.clock().now().as_secs_f64()
    }

    async fn lap(&mut self, order: Order<'_>, step: u32) -> Result<Lap, Stop> {
        match self.run_lap(&order, step).await {
            Err(Stop::Failed(error)) => Err(self.stop(error)),
            lap => lap,
        }
    }

    async fn check(&mut self, order: Order<'_>, result: &Finding) -> Result<Reading, Stop> {
        self.evaluate(&order, result).await.map_err(|error| self.stop(error))
    }

    async fn control(&mut self, order: Order<'_>) -> Result<Option<f64>, Stop> {
        self.score_of_the_seed(&order).await.map_err(|error| self.stop(error))
    }

    async fn propose(
        &mut self,
        order: Order<'_>,
        result: &Finding,
        count: u32,
    ) -> Result<Option<Vec<Variant>>, Stop> {
        let can_be_varied = |(task, _): (Task, Caps)| task.settings.names_a_model();
        if order.task.charter.data.is_empty() || !self.task(&order).is_ok_and(can_be_varied) {
            return Ok(None);
        }
        if let Some(reason) = self.spending.limit() {
            return Err(Stop::Limit(reason));
        }
        self.close().await;
        let question = variants::question(&order, result.score.unwrap_or(0.0), count);
        let station = match self.station(&order).await {
            Ok(station) => station,
            Err(error) => return Err(self.stop(error)),
        };
        let (own_caps, answer) =
            (station.own_caps, station.driver.ask_for_variants(&station.setup, question).await);
        self.spending.update(&self.run.log, &order.task.subject).await?;
        match answer {
            Ok(answer) => Ok(Some(variants::read(answer, order.task, count))),
            Err(Halt::Capped(reason)) => Err(self.capped(&order, reason, own_caps)),
            Err(Halt::Failed(error)) => Err(self.stop(error)),
        }
    }

    fn is_taken(&self, name: &str) -> bool {
        self.taken.contains(name) || self.run.host.ships(name)
    }

    async fn record(&mut self, facts: Vec<Fact>) -> Result<()> {
        self.journal.append(facts.iter().cloned()).await?;
        for fact in &facts {
            match fact {
                Fact::Choice(_) => self.chosen_at = self.run.log.head(),
                Fact::Harvest(harvest) => {
                    self.spending.laps += u32::from(harvest.status == Ripeness::Finished)
                }
                Fact::Opening(task) if task.charter.minimize => {
                    self.minimizing.extend([task.subject.clone()])
                }
                Fact::Opening(task) => _ = self.minimizing.remove(&task.subject),
                _ => {}
            }
            let minimize = matches!(fact, Fact::Finding(result) if self.minimizing.contains(&result.subject));
            self.run.host.tell(fact, minimize);
        }
        Ok(())
    }
}
