//! The `circle-packing` task: circles in the unit square, with the largest sum of radii.
//!
//! A program is the packing itself, as JSON. The agent is a numerical optimiser, not a language model.

mod circles;
mod packing;
mod records;
mod relax;
mod search;

use std::ops::RangeInclusive;

use dreamlog_runner::agents::{Answer, Order, Reply, Request};
use dreamlog_runner::{Agent, Evaluation, Evaluator, Program, async_trait};
use dreamlog_schemas::event::Operator;
use dreamlog_schemas::{Outcome, Result};

use crate::circles::COUNTS;
pub use crate::circles::Circles;
use crate::packing::Packing;

fn packing_of(program: &Program, counts: RangeInclusive<usize>) -> Result<Packing, String> {
    Packing::from_json(program.sole().and_then(|file| file.text()).unwrap_or_default(), counts)
}

/// The built-in agent. Each attempt is a short walk of basin hopping, which in a `transfer` sets out from
/// a packing that another task has validated.
pub struct BasinHopper(pub Circles);

#[async_trait]
impl Agent for BasinHopper {
    fn is_free(&self) -> bool {
        true
    }

    fn operators(&self) -> Vec<Operator> {
        vec![Operator::Vary, Operator::Transfer]
    }

    fn order(&self, _: &Request) -> Result<Order> {
        Ok(Order { model: "built-in".into(), ..Order::default() })
    }

    async fn call(&self, request: &Request, _: &Order) -> Reply {
        let count = self.0.count();
        let parent = packing_of(&request.parent, count..=count).unwrap_or_else(|_| Packing::grid(count));
        let second = request.second.as_ref().and_then(|second| packing_of(second, COUNTS).ok());
        let neighbour = second.filter(|second| second.0.len() != count);
        let packing = search::improve(&parent, neighbour.as_ref(), &mut request.seed.rng());
        Answer::Program(Program::single(packing.to_json())).into()
    }
}

/// Checks a packing, and scores it by the sum of its radii.
pub struct Checker(pub Circles);

#[async_trait]
impl Evaluator for Checker {
    async fn evaluate(&self, program: &Program) -> Result<Evaluation> {
        let count = self.0.count();
        let sum = match packing_of(program, count..=count) {
            Ok(packing) => packing.sum_of_radii(),
            Err(fault) => return Ok(Outcome::failed("invalid", fault).into()),
        };
        let mut evaluation = Evaluation::from(Outcome::scored(sum));
        let opened = self.0.opened_by(sum);
        if !opened.is_empty() {
            evaluation.details.metrics.insert("opens".into(), opened.into());
        }
        Ok(evaluation)
    }
}
