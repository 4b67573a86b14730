//! The section `limits`.

use dreamlog_runner::Section;
use dreamlog_runner::agents::Price;
use dreamlog_schemas::{Error, Result};

use super::Given;
use super::agent::price_example;

/// When a task's runs stop, counted over all of them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Caps {
    pub usd: Option<f64>,
    /// Unlike the others, this ends a lap and not the run, and counts only that lap's attempts.
    pub usd_per_lap: Option<f64>,
    pub calls: Option<u32>,
    pub target: Option<f64>,
}

impl Caps {
    pub(super) fn take(given: &mut Given) -> Result<Self> {
        Ok(Self {
            usd: given.take_in("limits.usd", 0.0..=1e9)?,
            usd_per_lap: given.take_in("limits.usd_per_lap", 0.0..=1e9)?,
            calls: given.take("limits.calls")?,
            target: given.take("limits.target")?,
        })
    }

    /// The lowest cap that an attempt is under.
    pub fn least_usd(&self) -> Option<f64> {
        self.usd.into_iter().chain(self.usd_per_lap).reduce(f64::min)
    }

    /// Fails if there is a dollar cap, and the calls of `section` have no `price`.
    pub fn expect_price(&self, section: Section, price: Option<Price>) -> Result<()> {
        let cap = match (price, self.usd) {
            (None, Some(_)) => "limits.usd",
            (None, None) if section == Section::Agent && self.usd_per_lap.is_some() => "limits.usd_per_lap",
            _ => return Ok(()),
        };
        let problem = format!("{cap} is set, but {section}.price is not, so the cap could not be kept");
        Err(Error::usage(problem).hint(price_example(section)))
    }
}
