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
    pub calls: Option<u32>,
    pub target: Option<f64>,
}

impl Caps {
    pub(super) fn take(given: &mut Given) -> Result<Self> {
        Ok(Self {
            usd: given.take_in("limits.usd", 0.0..=1e9)?,
            calls: given.take("limits.calls")?,
            target: given.take("limits.target")?,
        })
    }

    /// Fails if there is a dollar cap, and the calls of `section` have no `price`.
    pub fn expect_price(&self, section: Section, price: Option<Price>) -> Result<()> {
        if self.usd.is_none() || price.is_some() {
            return Ok(());
        }
        let problem = format!("limits.usd is set, but {section}.price is not, so the cap could not be kept");
        Err(Error::usage(problem).hint(price_example(section)))
    }
}
