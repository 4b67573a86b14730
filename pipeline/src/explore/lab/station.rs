//! Keeps one task at a time ready to run, and evaluates its results and its seed.

use dreamlog_explorer::{Order, Reading};
use dreamlog_schemas::Result;
use dreamlog_schemas::event::Finding;

use super::LiveLab;
use crate::explore::Host;
use crate::explore::known::{Held, digest, housed, knowing};
use crate::explore::reading::reading;
use crate::settings::Caps;
use crate::stages::{Bench, expect_a_score};
use crate::{Driver, Setup, Task};

/// The task that was last worked on, which is most likely the next to be checked.
pub(super) struct Station {
    /// Its name, and the results that it was given.
    key: (String, Vec<u32>),
    pub driver: Driver,
    pub setup: Setup,
    /// Its caps, before the portfolio's lowered them.
    pub own_caps: Caps,
    bench: Option<Bench>,
}

fn key_of(order: &Order) -> (String, Vec<u32>) {
    (order.task.subject.clone(), order.known.iter().map(|known| known.result).collect())
}

impl<H: Host> LiveLab<'_, H> {
    pub async fn close(&mut self) {
        if let Some(station) = self.station.take() {
            station.setup.close().await;
        }
    }

    /// The task of `order`, with what the portfolio's limits leave it, and its own caps.
    pub(super) fn task(&self, order: &Order) -> Result<(Task, Caps)> {
        let mut task = housed(self.run.folder.task(&order.task.home)?, order.task);
        let own = task.settings.caps;
        task.settings.caps = self.spending.caps_of(&task.name, own);
        Ok((task, own))
    }

    pub(super) async fn station(&mut self, order: &Order<'_>) -> Result<&mut Station> {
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

    async fn bench(&mut self, order: &Order<'_>) -> Result<Bench> {
        let station = self.station(order).await?;
        let bench = match station.bench.take() {
            Some(bench) => bench,
            None => station.driver.bench_between_laps(&mut station.setup).await?,
        };
        Ok(station.bench.insert(bench).clone())
    }

    pub(super) async fn evaluate(&mut self, order: &Order<'_>, result: &Finding) -> Result<Reading> {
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
    pub(super) async fn score_of_the_seed(&mut self, order: &Order<'_>) -> Result<Option<f64>> {
        if self.station(order).await?.driver.task.settings.task.rollouts {
            return Ok(None);
        }
        let bench = self.bench(order).await?;
        let outcome = bench.once(&bench.problem.seed).await?.outcome;
        expect_a_score(&outcome, "the seed").map(|()| outcome.score())
    }
}
