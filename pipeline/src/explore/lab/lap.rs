//! Runs the lap of a chosen task, and decides what a cap or a failure there stops.

use dreamlog_explorer::{Entry, Lap, Order, Stop};
use dreamlog_schemas::event::Node;
use dreamlog_schemas::{Body, Result};

use super::LiveLab;
use crate::Until;
use crate::explore::Host;
use crate::explore::reading::attempts;
use crate::settings::Caps;
use crate::stages::{Cap, Halt};

/// If this many tasks in a row fail with their calls unanswered, the fault is not theirs.
const UNANSWERED_TASKS: u32 = 3;

impl<H: Host> LiveLab<'_, H> {
    pub(super) async fn run_lap(&mut self, order: &Order<'_>, step: u32) -> Result<Lap, Stop> {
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
        let ending = station.driver.run_stages(&mut station.setup, Until::Next).await;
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
        let has_failed = matches!(ending, Err(Halt::Failed(_)));
        self.has_worked |= made > 0 || !has_failed;
        self.unanswered = if made > 0 { 0 } else { self.unanswered + u32::from(calls > 0 && has_failed) };
        let cut = match ending {
            Ok(()) => None,
            Err(Halt::Capped(cap)) => Some(self.capped(order, cap, own_caps)),
            Err(Halt::Failed(error)) if self.run.interrupt.is_triggered() => return Err(error.into()),
            Err(Halt::Failed(error)) if self.unanswered >= UNANSWERED_TASKS => {
                return Ok(Lap {
                    version,
                    cut: Some(error.at("three tasks in a row got no reply").into()),
                    ..Lap::default()
                });
            }
            Err(Halt::Failed(error)) => Some(self.stop(error)),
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

    /// What the `cap` of a task's ledger stops. What is too little for one task's call may pay for another's.
    pub(super) fn capped(&mut self, order: &Order, cap: Cap, own: Caps) -> Stop {
        let money = self.spending.money_behind(&order.task.subject, own);
        let (next, limit) = match (cap, self.spending.out_of_calls(), money) {
            (Cap::Calls { .. } | Cap::Usd { .. }, Some(limit), _) => return Stop::Limit(limit),
            (Cap::Usd { next, .. }, _, Some(limit)) => (next, limit),
            _ => return Stop::Aside(cap.to_string()),
        };
        let folder = self.run.folder;
        let (dearness, (.., spent)) = (folder.dearness(&order.task.home), self.spending.counted());
        let is_cheaper = |entry: &Entry| {
            order.portfolio.is_available(entry) && folder.dearness(&entry.task.home) < dearness
        };
        let refusal = format!("{limit}: a call may cost ${next:.4}");
        if order.portfolio.entries().iter().any(is_cheaper) {
            self.too_dear = Some((dearness, limit));
        } else if spent > 0.0 {
            return Stop::Limit(refusal);
        }
        Stop::Aside(refusal)
    }
}
