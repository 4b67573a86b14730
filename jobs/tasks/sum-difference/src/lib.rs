//! The `sum-difference` task: a set of integers whose sums outgrow its differences by the most.
//!
//! A program is the set itself, as JSON. The agent is a numerical optimiser, not a language model.

mod anneal;
mod ends;
mod pattern;
mod period;
mod search;
mod set;

use dreamlog_runner::{Evaluation, Puzzle};
use dreamlog_schemas::{Outcome, Seed};

use crate::set::Set;

const DESCRIPTION: &str = "\
Find a set A of 2 to 512 distinct integers, each within ±1,000,000, for which \
ln(|A+A| / |A|) / ln(|A-A| / |A|) is as large as it can be. A+A is the set of all a + b, and A-A that of all \
a - b, for a and b in A, which may be equal. The program is Python, and prints only the set: \
{\"set\": [integer, ...]}.";

/// The task. Each attempt anneals the pattern that a set repeats, and then its ends.
pub struct SumDifference;

impl Puzzle for SumDifference {
    const FILE_NAME: &str = "set.json";

    fn description(&self) -> String {
        DESCRIPTION.into()
    }

    /// Eight integers with 26 sums and 25 differences.
    fn seed(&self) -> String {
        Set::seed().to_json()
    }

    fn python_seed(&self) -> String {
        include_str!("../seed_set.py").into()
    }

    fn improve(&self, parent: &str, _: Option<&str>, seed: Seed) -> String {
        let parent = Set::from_json(parent).unwrap_or_else(|_| Set::seed());
        search::improve(&parent, &mut seed.rng()).to_json()
    }

    fn check(&self, data: &str) -> Result<Evaluation, String> {
        Ok(Outcome::scored(Set::from_json(data)?.score()).into())
    }
}
