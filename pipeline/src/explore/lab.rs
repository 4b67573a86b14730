//! The lab of a real run: laps by the usual stages, and checks by each task's own evaluator.

mod lap;
mod station;

use std::collections::HashSet;

use dreamlog_explorer::{Fact, Lab, Lap, Order, Portfolio, Reading, Stop, Variant};
use dreamlog_schemas::event::{Finding, Ripeness};
use dreamlog_schemas::{Error, Result, Seed};

use self::station::Station;
use super::journal::Journal;
use super::spending::Spending;
use super::{Exploration, Host, variants};
use crate::settings::Caps;
use crate::stages::Halt;
use crate::{Interrupt, Task};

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

    /// What a task's `error` stops.
    fn stop(&mut self, error: Error) -> Stop {
        if self.run.interrupt.is_triggered() {
            return Stop::Failed(Interrupt::error());
        }
        self.has_failed = true;
        Stop::Aside(explained(&error))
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
            Err(Halt::Capped(cap)) => Err(self.capped(&order, cap, own_caps)),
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
