//! One task of the family, with as many circles as `task.data` says.

use std::ops::RangeInclusive;

use dreamlog_runner::evaluators::report::OPENS;
use dreamlog_runner::{Evaluation, Puzzle};
use dreamlog_schemas::event::Operator;
use dreamlog_schemas::{Error, Outcome, Result, Seed};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::packing::Packing;
use crate::{records, search};

/// How many circles a task may have.
pub(crate) const COUNTS: RangeInclusive<usize> = 1..=100;
const USUAL: usize = 26;

/// The task of packing some number of circles.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Circles {
    n: usize,
    /// A packing that matches its record opens the tasks with up to so many circles more or fewer.
    neighbours: u8,
}

impl Default for Circles {
    fn default() -> Self {
        Self { n: USUAL, neighbours: 0 }
    }
}

impl Circles {
    /// The task that `data` describes.
    pub fn of(data: &Map<String, Value>) -> Result<Self> {
        let refused = |cause: String| {
            Error::usage(format!("task.data does not suit circle-packing: {cause}"))
                .hint("give the number of circles, as in task.data = { n = 12 }")
        };
        let circles = Self::deserialize(data).map_err(|cause| refused(cause.to_string()))?;
        if !COUNTS.contains(&circles.n) {
            return Err(refused(format!(
                "n is {}, not from {} to {}",
                circles.n,
                COUNTS.start(),
                COUNTS.end()
            )));
        }
        Ok(circles)
    }

    /// The tasks that a packing with this `sum` of radii announces.
    fn opened_by(self, sum: f64) -> Vec<Value> {
        let matches = records::goal(self.n).is_some_and(|goal| sum >= goal);
        let near = |n: &usize| matches && (1..=self.neighbours.into()).contains(&n.abs_diff(self.n));
        let task = |n| json!({"name": format!("circles-{n:02}"), "goal": records::goal(n), "data": {"n": n, "neighbours": self.neighbours}});
        records::COUNTS.filter(near).map(task).collect()
    }
}

impl Puzzle for Circles {
    const FILE_NAME: &str = "packing.json";
    const OPERATORS: &[Operator] = &[Operator::Vary, Operator::Transfer];

    fn description(&self) -> String {
        format!(
            "Place {} circles in the unit square so that the sum of their radii is as large as it can be. No two \
             may overlap and none may leave the square, to within 1e-12. The program is Python, and prints only \
             the packing: {{\"circles\": [[x, y, radius], ...]}}.",
            self.n
        )
    }

    /// A square grid, with any circles that are left over in its gaps.
    fn seed(&self) -> String {
        Packing::grid(self.n).to_json()
    }

    fn python_seed(&self) -> String {
        match self.n {
            USUAL => include_str!("../seed_packing.py").into(),
            n => include_str!("../seed_any.py").replace("COUNT = 26", &format!("COUNT = {n}")),
        }
    }

    /// A transfer sets out from a packing that another task has validated.
    fn improve(&self, parent: &str, second: Option<&str>, seed: Seed) -> String {
        let parent = Packing::from_json(parent, self.n..=self.n).unwrap_or_else(|_| Packing::grid(self.n));
        let second = second.and_then(|second| Packing::from_json(second, COUNTS).ok());
        let neighbour = second.filter(|second| second.0.len() != self.n);
        search::improve(&parent, neighbour.as_ref(), &mut seed.rng()).to_json()
    }

    fn check(&self, data: &str) -> Result<Evaluation, String> {
        let sum = Packing::from_json(data, self.n..=self.n)?.sum_of_radii();
        let (mut evaluation, opened) = (Evaluation::from(Outcome::scored(sum)), self.opened_by(sum));
        if !opened.is_empty() {
            evaluation.details.metrics.insert(OPENS.into(), opened.into());
        }
        Ok(evaluation)
    }
}
