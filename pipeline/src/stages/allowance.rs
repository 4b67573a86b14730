//! Keeps a lap's attempts within `limits.usd_per_lap`.
//!
//! The ledger refuses a call after its pick is logged, which leaves the lap open. This drops picks before they are
//! logged, so every round is finished, and the lap ends as it does when its budget is spent.

use dreamlog_schemas::event::Pick;
use dreamlog_schemas::{Error, Result};
use serde::Deserialize;

use super::attempt::Attempter;
use super::ledger::ROUNDING_USD;
use super::record::Record;
use super::{Progress, Recorder};

#[derive(Deserialize)]
struct Spent {
    usd: Option<f64>,
}

impl Attempter {
    /// The first of `picks`, as many as could each cost their most and leave the lap within `cap`.
    pub async fn affordable(&self, mut picks: Vec<Pick>, cap: f64, record: &mut Record) -> Result<Vec<Pick>> {
        let Recorder { log, task, lap, .. } = &self.caller.recorder;
        let sql = format!("SELECT sum(usd) AS usd FROM calls WHERE task = $1 AND lap = {lap} AND role = $2");
        let spent: Option<Spent> = log.catalog().records(&sql, &[task, self.caller.role]).await?.pop();
        let spent = spent.and_then(|spent| spent.usd).unwrap_or(0.0);
        let (mut most, mut count) = (spent, 0);
        for pick in &picks {
            let request = self.request(&self.brief(pick, record)?).await?;
            most += self.caller.agent.order(&request)?.most_usd.unwrap_or(0.0);
            if most > cap + ROUNDING_USD {
                break;
            }
            count += 1;
        }
        if count == 0 && !picks.is_empty() {
            if spent == 0.0 {
                let problem = format!("a call may cost ${most:.4}, and limits.usd_per_lap is {cap}");
                return Err(
                    Error::failed(problem).hint("raise it, or lower agent.max_tokens or agent.max_usd")
                );
            }
            (self.caller.progress)(Progress::Spent { lap: *lap, usd: spent, usd_per_lap: cap });
        }
        picks.truncate(count);
        Ok(picks)
    }
}
