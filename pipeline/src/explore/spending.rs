//! Keeps a portfolio within its limits, by giving each lap's ledger only what is left of them.

use std::collections::HashMap;

use dreamlog_explorer::Portfolio;
use dreamlog_schemas::Result;
use serde::Deserialize;

use super::journal::Journal;
use crate::Log;
use crate::settings::{Caps, ExploreSettings};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct Totals {
    task: String,
    calls: u64,
    usd: f64,
}

pub(super) struct Spending {
    caps: Caps,
    most_laps: Option<u32>,
    /// Since the budget was opened.
    pub laps: u32,
    counted: Totals,
    /// All that each task has ever spent, which its ledger goes by.
    totals: HashMap<String, Totals>,
}

const TOTALS: &str = "SELECT task, sum(calls) AS calls, sum(usd) AS usd FROM spending";

impl Spending {
    pub async fn load(journal: &Journal, portfolio: &Portfolio, settings: &ExploreSettings) -> Result<Self> {
        let (catalog, start) = (journal.log.catalog(), journal.start);
        let totals: Vec<Totals> = catalog.records(&format!("{TOTALS} GROUP BY task"), &[]).await?;
        // A late reply's cost takes the place of what was charged for its loss.
        let since = format!(
            r#"SELECT task, count(*) FILTER (WHERE kind = 'call') AS calls,
                   sum(coalesce(usd, 0) - CASE kind WHEN 'reply' THEN coalesce(json_get_float(attrs, 'lost', 'usd'), 0) ELSE 0 END) AS usd
               FROM events WHERE kind IN ('call', 'reply') AND "commit" > {start} GROUP BY task"#
        );
        let mut counted = Totals::default();
        for spent in catalog.records::<Totals>(&since, &[]).await? {
            if portfolio.entry(&spent.task).is_some() {
                (counted.calls, counted.usd) = (counted.calls + spent.calls, counted.usd + spent.usd);
            }
        }
        let finished = format!(
            r#"SELECT task FROM events WHERE task = $1 AND kind = 'harvest' AND status = 'finished' AND "commit" > {start}"#
        );
        Ok(Self {
            caps: settings.caps,
            most_laps: settings.laps,
            laps: catalog.names(&finished, &[&journal.name]).await?.len() as u32,
            counted,
            totals: totals.into_iter().map(|totals| (totals.task.clone(), totals)).collect(),
        })
    }

    /// Takes in what `task` has spent since it was last asked. Returns the calls.
    pub async fn update(&mut self, log: &Log, task: &str) -> Result<u64> {
        let sql = format!("{TOTALS} WHERE task = $1 GROUP BY task");
        let now: Totals = log.catalog().records(&sql, &[task]).await?.pop().unwrap_or_default();
        let before = self.totals.insert(task.into(), now.clone()).unwrap_or_default();
        let calls = now.calls.saturating_sub(before.calls);
        (self.counted.calls, self.counted.usd) =
            (self.counted.calls + calls, self.counted.usd + now.usd - before.usd);
        Ok(calls)
    }

    pub fn counted(&self) -> (u32, u64, f64) {
        (self.laps, self.counted.calls, self.counted.usd)
    }

    /// The `own` caps of `task`, lowered to what the portfolio's leave it.
    pub fn caps_of(&self, task: &str, own: Caps) -> Caps {
        let spent = self.totals.get(task).cloned().unwrap_or_default();
        let calls =
            self.caps.calls.map(|cap| spent.calls + u64::from(cap).saturating_sub(self.counted.calls));
        let calls = calls.map(|calls| u32::try_from(calls).unwrap_or(u32::MAX));
        let usd = self.caps.usd.map(|cap| spent.usd + (cap - self.counted.usd).max(0.0));
        Caps {
            calls: own.calls.into_iter().chain(calls).min(),
            usd: own.usd.into_iter().chain(usd).reduce(f64::min),
            ..own
        }
    }

    /// Why no lap can begin.
    pub fn limit(&self) -> Option<String> {
        let laps = self.most_laps.filter(|most| self.laps >= *most);
        let laps =
            laps.map(|most| format!("the portfolio has had {} laps, and limits.laps is {most}", self.laps));
        let is_broke = self.caps.usd.is_some_and(|cap| cap > 0.0 && self.counted.usd >= cap);
        laps.or_else(|| self.out_of_calls()).or_else(|| self.out_of_money().filter(|_| is_broke))
    }

    /// The portfolio's limit on dollars, if that leaves `task` less than its `own` does.
    pub fn money_behind(&self, task: &str, own: Caps) -> Option<String> {
        self.out_of_money().filter(|_| own.usd != self.caps_of(task, own).usd)
    }

    pub fn out_of_calls(&self) -> Option<String> {
        let cap = self.caps.calls.filter(|cap| self.counted.calls >= u64::from(*cap))?;
        Some(format!("the portfolio has made {} calls, and limits.calls is {cap}", self.counted.calls))
    }

    fn out_of_money(&self) -> Option<String> {
        let (spent, cap) = (self.counted.usd, self.caps.usd?);
        Some(format!(
            "the portfolio has spent ${spent:.4}, and limits.usd = {cap} leaves too little for a call"
        ))
    }
}
