//! The `autocorrelation` task: a step function whose convolution with itself has the lowest peak.
//!
//! A program is the function's heights, as JSON. The agent is a numerical optimiser, not a language model.

mod fourier;
mod grid;
mod heights;
mod search;
mod sketch;
mod smooth;

use dreamlog_runner::{Evaluation, Puzzle};
use dreamlog_schemas::{Outcome, Seed};

use crate::heights::Heights;

const DESCRIPTION: &str = "\
Find the n heights f of a step function for which 2n * max|f*f| / sum(f)^2 is as small as it can be, where \
f*f is the full discrete convolution of f with itself. You choose n, from 1 to 65,536. Heights may be \
negative and must be finite, and |sum(f)| must be more than 1e-6 * sum(|f|). The program is Python, and \
prints only the heights: {\"heights\": [number, ...]}.";

/// The task. Each attempt hops between coarse functions, and refines one that is better.
pub struct Autocorrelation;

impl Puzzle for Autocorrelation {
    const FILE_NAME: &str = "heights.json";
    const MINIMIZE: bool = true;

    fn description(&self) -> String {
        DESCRIPTION.into()
    }

    /// A constant function, which scores 2.
    fn seed(&self) -> String {
        Heights::flat().to_json()
    }

    fn python_seed(&self) -> String {
        include_str!("../seed_heights.py").into()
    }

    fn improve(&self, parent: &str, _: Option<&str>, seed: Seed) -> String {
        let parent = Heights::from_json(parent).unwrap_or_else(|_| Heights::flat());
        search::improve(&parent, &mut seed.rng()).to_json()
    }

    fn check(&self, data: &str) -> Result<Evaluation, String> {
        Ok(Outcome::scored(Heights::from_json(data)?.score()).into())
    }
}
