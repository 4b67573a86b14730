//! The lab of a real run: laps by the usual stages, and checks by each task's own evaluator.

use std::collections::HashSet;

use dreamlog_explorer::{Fact, Lab, Lap, Order, Portfolio, Reading, Stop, Variant};
use dreamlog_schemas::event::{Finding, Node, Ripeness};
use dreamlog_schemas::{Body, Error, Result, Seed};

use super::journal::Journal;
use super::known::{Held, digest, housed, knowing};
use super::reading::{attempts, reading};
use super::spending::Spending;
use super::{Exploration, Host, variants};
use crate::settings::Caps;
use crate::stages::{Bench, Halt};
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

pub(super) struct Workroom<'a, H> {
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
    pub has_worked: bool,
    pub has_failed: bool,
}

pub(super) fn explained(error: &Error) -> String {
    error.hint.as_ref().map_or(error.message.clone(), |hint| format!("{error}; {hint}"))
}

fn key_of(order: &Order) -> (String, Vec<u32>) {
    (order.task.subject.clone(), order.known.iter().map(|known| known.result).collect())
}

impl<'a, H: Host> Workroom<'a, H> {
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

    /// What a cap stops, which the ledger of `task` gave this `reason` for.
    fn capped(&self, task: &str, reason: String, own: Caps) -> Stop {
        let limit = self.spending.limit_behind(task, own).filter(|_| !reason.contains("limits.target"));
        limit.map_or(Stop::Aside(reason), Stop::Limit)
    }

    async fn run_lap(&mut self, order: &Order<'_>, step: u32) -> Result<Lap, Stop> {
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
            Ok(Ending::Capped(reason)) => Some(self.capped(task, reason, own_caps)),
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
        let bench = self.bench(order).await?;
        Ok(bench.once(&bench.problem.seed).await?.outcome.score())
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
        self.has_worked = true;
        Ok(reading(&evaluation.outcome, &evaluation.details))
    }
}

impl<H: Host> Lab for Workroom<'_, H> {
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
            Err(Halt::Capped(reason)) => Err(self.capped(&order.task.subject, reason, own_caps)),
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
                _ => {}
            }
            let minimize = matches!(fact, Fact::Finding(result) if self.minimizing.contains(&result.subject));
            self.run.host.tell(fact, minimize);
        }
        Ok(())
    }
}
