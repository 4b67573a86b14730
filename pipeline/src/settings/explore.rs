//! A portfolio's own settings, and what a task says of itself to one.

use dreamlog_schemas::event::{Charter, Rules};
use dreamlog_schemas::{Error, Result};
use serde_json::{Map, Value};

use super::{Caps, Given, WEEK};

const YEARS: f64 = 520.0 * WEEK;

/// It has to fit in a variable of the environment.
const DATA_BYTES: usize = 64 << 10;

/// The sections `explore` and `limits` of a portfolio.
#[derive(Debug, Clone)]
pub(crate) struct ExploreSettings {
    pub rules: Rules,
    /// Counted over all its tasks.
    pub caps: Caps,
    pub laps: Option<u32>,
    /// For each run.
    pub seconds: Option<f64>,
}

impl ExploreSettings {
    pub const SECTIONS: [&str; 2] = ["explore.", "limits."];

    pub fn take(mut given: Given) -> Result<Self> {
        let usual = Rules::default();
        let rules = Rules {
            chooser: given.take("explore.chooser")?.unwrap_or(usual.chooser),
            exploration: given.take_in("explore.exploration", 0.0..=1.0)?.unwrap_or(usual.exploration),
            learning_rate: given.take_in("explore.learning_rate", 0.0..=1.0)?.unwrap_or(usual.learning_rate),
            trigger: given.take_in("explore.trigger", 0.0..=1.0)?.unwrap_or(usual.trigger),
            solved: given.take("explore.solved")?.unwrap_or(usual.solved),
            reuse: given.take("explore.reuse")?.unwrap_or(usual.reuse),
            environmental: given.take("explore.environmental")?.unwrap_or(usual.environmental),
            temporal: given.take("explore.temporal")?.unwrap_or(usual.temporal),
            thinking: given.take("explore.thinking")?.unwrap_or(usual.thinking),
            confidence: given.take_in("explore.confidence", 0.5..=0.999_999)?.unwrap_or(usual.confidence),
            checks: given.take_in("explore.checks", 2..=1_000)?.unwrap_or(usual.checks),
            reliability: given.take_in("explore.reliability", 0.01..=0.995)?.unwrap_or(usual.reliability),
            recheck: given.take_in("explore.recheck", 0.0..=YEARS)?.unwrap_or(usual.recheck),
            patience: given.take_in("explore.patience", 0.0..=YEARS)?.unwrap_or(usual.patience),
            variants: given.take_in("explore.variants", 0..=32)?.unwrap_or(usual.variants),
            new_tasks: given.take_in("explore.new_tasks", 0..=100_000)?.unwrap_or(usual.new_tasks),
            ..usual
        };
        let (usd, calls) = (given.take_in("limits.usd", 0.0..=1e9)?, given.take("limits.calls")?);
        let (laps, seconds) = (given.take("limits.laps")?, given.take_in("limits.seconds", 0.0..=YEARS)?);
        given.expect_none_left()?;
        Ok(Self { rules, caps: Caps { usd, usd_per_lap: None, calls, target: None }, laps, seconds })
    }
}

/// All but the data, and whether the task minimises, which a shipped task may decide.
pub(super) fn take_charter(given: &mut Given) -> Result<Charter> {
    let usual = Charter::default();
    let mut requires: Vec<String> = given.take_list("task.requires")?;
    requires.sort();
    requires.dedup();
    let goal: Option<f64> = given.take("task.goal")?;
    if let Some(goal) = goal.filter(|goal| !goal.is_finite()) {
        return Err(Error::usage(format!("task.goal cannot be {goal}")).hint("give a score, or leave it out"));
    }
    Ok(Charter {
        category: given.take("task.category")?.unwrap_or(usual.category),
        source: given.take("task.source")?.unwrap_or(usual.source),
        boundary: given.take("task.boundary")?.unwrap_or(usual.boundary),
        salience: given.take_in("task.salience", 0.0..=1.0)?.unwrap_or(usual.salience),
        goal,
        requires,
        ..usual
    })
}

pub(super) fn take_data(given: &mut Given) -> Result<Map<String, Value>> {
    let data = given.take_data()?;
    match Value::from(data.clone()).to_string().len() {
        ..=DATA_BYTES => Ok(data),
        bytes => Err(Error::usage(format!("task.data has {bytes} bytes, and may have {DATA_BYTES}"))
            .hint("put the bulk in a file of the task's folder")),
    }
}
