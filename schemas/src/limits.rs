//! What an episode may spend.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const MOST_WORKERS: u32 = 100_000;
const MOST_ATTEMPTS: u32 = 10_000_000;

/// What an episode may spend, online and in replay alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Attempts a round.
    pub workers: u32,
    /// Attempts in all.
    pub budget: u32,
    /// Rounds in all.
    pub max_rounds: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self::new(10, 110)
    }
}

impl Limits {
    /// Limits that allow three times the rounds that full rounds would need.
    fn new(workers: u32, budget: u32) -> Self {
        Self { workers, budget, max_rounds: 3 * budget.div_ceil(workers) }
    }
}

/// The limits that a user named.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LimitOverrides {
    /// See [`Limits::workers`].
    pub workers: Option<u32>,
    /// See [`Limits::budget`].
    pub budget: Option<u32>,
    /// See [`Limits::max_rounds`].
    pub max_rounds: Option<u32>,
}

impl LimitOverrides {
    /// These limits, with `other`'s where none is named.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self {
            workers: self.workers.or(other.workers),
            budget: self.budget.or(other.budget),
            max_rounds: self.max_rounds.or(other.max_rounds),
        }
    }

    /// Lays these over `base`. `max_rounds` follows a change of the other two unless it is named.
    pub fn over(self, base: Limits) -> Result<Limits> {
        let checked = |name: &str, value: u32, most: u32| match value {
            1.. if value <= most => Ok(value),
            _ => Err(Error::usage(format!("{name} cannot be {value}")).hint(format!("give 1 to {most}"))),
        };
        let workers = checked("workers", self.workers.unwrap_or(base.workers), MOST_WORKERS)?;
        let budget = checked("budget", self.budget.unwrap_or(base.budget), MOST_ATTEMPTS)?;
        let same_shape = (workers, budget) == (base.workers, base.budget);
        let implied = if same_shape { base } else { Limits::new(workers, budget) };
        let max_rounds = checked("max_rounds", self.max_rounds.unwrap_or(implied.max_rounds), u32::MAX)?;
        Ok(Limits { workers, budget, max_rounds })
    }
}
