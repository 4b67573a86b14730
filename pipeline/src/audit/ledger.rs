//! Follows each paid call from its intent to its attempt, and adds up what was spent.

use std::collections::{BTreeMap, HashMap};

use dreamlog_queries::Catalog;
use dreamlog_schemas::event::{Call, CallStatus, Intent, Purpose, Reply, Verdict};
use dreamlog_schemas::{Body, Digest, Event, Result};
use serde::Deserialize;

use super::report::{Check, Report, counted};

/// Sums in different orders differ by less than this share.
const ROUNDING: f64 = 1e-9;

/// A task, a world and a node.
type Attempt = (String, String, u32);

#[derive(Default)]
struct Account {
    /// The reservation of the intent that no call has ended.
    open: Option<Option<f64>>,
    /// The programs of its replies. An unusable one has none.
    replies: Vec<Option<Digest>>,
    usd: f64,
    has_late_reply: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Totals {
    task: String,
    calls: u64,
    usd: f64,
    #[serde(skip)]
    lost: u64,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// Those of the attempts that have no outcome yet.
    accounts: HashMap<Attempt, Account>,
    /// The charge of each lost call that no reply has replaced, by its commit and its place there.
    lost: HashMap<(u64, u64), (Attempt, Option<f64>)>,
    totals: BTreeMap<String, Totals>,
}

pub(super) fn differ(a: f64, b: f64) -> bool {
    (a - b).abs() > ROUNDING * a.abs().max(b.abs()).max(1.0)
}

fn attempt(event: &Event, purpose: &Purpose) -> Attempt {
    (event.task.clone(), purpose.world.clone(), purpose.node)
}

impl Ledger {
    /// Takes in the event at `place`, and says what is wrong with it.
    pub fn follow(&mut self, place: (u64, u64), event: &Event) -> Result<(), String> {
        let judged;
        let (purpose, followed) = match &event.body {
            Body::Intent(intent) => {
                ((&intent.purpose.world, intent.purpose.node), self.announce(event, intent))
            }
            Body::Call(call) => ((&call.purpose.world, call.purpose.node), self.end(place, event, call)),
            Body::Reply(reply) => {
                ((&reply.call.purpose.world, reply.call.purpose.node), self.replace(event, reply))
            }
            Body::Node(node) if node.node > 0 && event.lap.is_some() => {
                ((&node.world, node.node), self.close(event, (&node.world, node.node), &node.blob, node.usd))
            }
            Body::Trial(trial) => {
                let attempt = (&trial.world, trial.node);
                (attempt, self.close(event, attempt, &trial.blob, None))
            }
            Body::Verdict(verdict) => {
                judged = Verdict::calls_world(&verdict.judge, &verdict.world);
                let answer = verdict.success.map(|success| Digest::of(Verdict::answer(success)));
                let closed = self.close(event, (&judged, verdict.node), &answer, None);
                (
                    (&judged, verdict.node),
                    closed.map_err(|_| "has a verdict that its judge's calls do not give"),
                )
            }
            Body::World(ended) if event.lap.is_some() => {
                let of_the_world = |(task, world, _): &&Attempt| *task == event.task && *world == ended.world;
                let Some((.., node)) = self.accounts.keys().filter(of_the_world).min() else { return Ok(()) };
                ((&ended.world, *node), Err("was called for, but has no outcome in the complete world"))
            }
            _ => return Ok(()),
        };
        followed.map_err(|problem| {
            format!("attempt {} of {} in task `{}` {problem}", purpose.1, purpose.0, event.task)
        })
    }

    fn announce(&mut self, event: &Event, intent: &Intent) -> Result<(), &'static str> {
        let account = self.accounts.entry(attempt(event, &intent.purpose)).or_default();
        match account.open.replace(intent.reserved_usd) {
            Some(_) => Err("is called again before its last call was charged"),
            None if !account.replies.is_empty() => Err("is called again though its reply was logged"),
            None => Ok(()),
        }
    }

    fn end(&mut self, place: (u64, u64), event: &Event, call: &Call) -> Result<(), &'static str> {
        let (attempt, usd) = (attempt(event, &call.purpose), call.usage.usd);
        let totals = self.totals.entry(event.task.clone()).or_default();
        (totals.calls, totals.usd) = (totals.calls + 1, totals.usd + usd.unwrap_or(0.0));
        if call.status == CallStatus::Lost {
            totals.lost += 1;
            self.lost.insert(place, (attempt.clone(), usd));
        }
        let account = self.accounts.entry(attempt).or_default();
        account.usd += usd.unwrap_or(0.0);
        account.replies.extend(call.is_answered().then(|| call.blob.clone()));
        match account.open.take() {
            _ if usd < Some(0.0) && usd.is_some() => Err("has a call that cost less than nothing"),
            None if usd > Some(0.0) => Err("has a paid call with no intent"),
            Some(reserved) if call.status == CallStatus::Lost && usd != reserved => {
                Err("has a lost call that is not charged its reservation")
            }
            _ => Ok(()),
        }
    }

    fn replace(&mut self, event: &Event, Reply { call, lost }: &Reply) -> Result<(), &'static str> {
        let (attempt, totals) =
            (attempt(event, &call.purpose), self.totals.entry(event.task.clone()).or_default());
        totals.usd += call.usage.usd.unwrap_or(0.0) - lost.usd.unwrap_or(0.0);
        if let Some(account) = self.accounts.get_mut(&attempt) {
            account.has_late_reply = true;
            account.replies.extend(call.is_answered().then(|| call.blob.clone()));
        }
        if self.lost.remove(&(lost.commit, lost.seq)) != Some((attempt, lost.usd)) {
            return Err("has a late reply that stands for no lost call");
        }
        totals.lost -= 1;
        Ok(())
    }

    fn close(
        &mut self,
        event: &Event,
        (world, node): (&String, u32),
        blob: &Option<Digest>,
        own_usd: Option<f64>,
    ) -> Result<(), &'static str> {
        let account = self.accounts.remove(&(event.task.clone(), world.clone(), node)).unwrap_or_default();
        match account {
            Account { open: Some(_), .. } => Err("has a call that was never charged"),
            Account { replies, .. } if !replies.contains(blob) => Err("has a program that no reply gave"),
            // Its driver may or may not have seen that reply.
            Account { has_late_reply: true, .. } => Ok(()),
            Account { usd, .. } if own_usd.is_some_and(|own| differ(own, usd)) => {
                Err("does not cost what its calls did")
            }
            _ => Ok(()),
        }
    }

    /// Reports each task's totals, which must be those that `status` and the caps go by.
    pub async fn finish(&self, catalog: &Catalog, head: u64, report: &mut Report) -> Result<()> {
        let sql = "SELECT task, sum(calls) AS calls, sum(usd) AS usd FROM spending GROUP BY task";
        let shown: Vec<Totals> = catalog.records(sql, &[]).await?;
        for (task, Totals { calls, usd, lost, .. }) in &self.totals {
            let open = self
                .accounts
                .iter()
                .filter(|(attempt, account)| attempt.0 == *task && account.open.is_some())
                .count();
            let open = if open > 0 {
                format!("; {open} more in flight, or not yet written off")
            } else {
                String::new()
            };
            let sum = format!("{} for ${usd:.4}, of which {lost} lost{open}", counted(*calls, "call"));
            match shown
                .iter()
                .any(|shown| shown.task == *task && shown.calls == *calls && !differ(shown.usd, *usd))
            {
                true => report.pass(Check::Ledger, format_args!("task {task}"), sum),
                false => report.fail_at(
                    Check::Ledger,
                    head,
                    format_args!("the views do not give task `{task}` its {sum}"),
                ),
            }
        }
        if self.totals.is_empty() {
            report.pass(Check::Ledger, "0 calls", "nothing was spent");
        }
        Ok(())
    }
}
