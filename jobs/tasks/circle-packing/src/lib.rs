//! The `circle-packing` task: 26 circles in the unit square, with the largest sum of radii.
//!
//! A program is the packing itself, as JSON. The agent is a numerical optimiser, not a language model.

mod lbfgs;
mod packing;
mod relax;
mod search;

use std::sync::Arc;

use dreamlog_runner::{Agent, Evaluator, Problem, Reply, Request, async_trait};
use dreamlog_schemas::{Outcome, Result};

use crate::packing::Packing;

/// The task, with its built-in agent.
pub fn problem() -> Problem {
    Problem {
        seed: Packing::grid().to_json(),
        file_name: "packing.json".into(),
        minimize: false,
        agent: Arc::new(BasinHopper),
        evaluator: Arc::new(Checker),
    }
}

struct BasinHopper;

#[async_trait]
impl Agent for BasinHopper {
    fn model(&self) -> &str {
        "built-in"
    }

    async fn attempt(&self, request: Request) -> Result<Reply> {
        let parent = Packing::from_json(&request.parent).unwrap_or_else(|_| Packing::grid());
        let program = search::hop(&parent, &mut request.seed.rng()).to_json();
        Ok(Reply { program, usage: Default::default() })
    }
}

struct Checker;

#[async_trait]
impl Evaluator for Checker {
    async fn evaluate(&self, program: &str) -> Result<Outcome> {
        Ok(match Packing::from_json(program) {
            Ok(packing) => Outcome::scored(packing.sum_of_radii()),
            Err(fault) => Outcome::failed("invalid", fault),
        })
    }
}
