//! Runs the lap of a chosen task, and decides what a cap or a failure there stops.

use dreamlog_explorer::{Entry, Lap, Order, Stop};
use dreamlog_schemas::event::Node;
use dreamlog_schemas::{Body, Result};

use super::LiveLab;
use crate::explore::Host;
use crate::explore::reading::attempts;
use crate::settings::Caps;
use crate::{Ending, Until};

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

    /// What a cap stops, which the ledger of the task gave this `reason` for. What is too little for one task's
    /// call may pay for another's.
    pub(super) fn capped(&mut self, order: &Order, reason: String, own: Caps) -> Stop {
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
}
