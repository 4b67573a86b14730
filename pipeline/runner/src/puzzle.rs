//! A shipped task whose programs are data, such as a packing. A numerical optimiser makes them, and a checker
//! scores them in this process.

use async_trait::async_trait;
use dreamlog_schemas::event::Operator;
use dreamlog_schemas::{Outcome, Result, Seed};

use crate::agents::{Answer, Order, Reply, Request};
use crate::{Agent, Evaluation, Evaluator, Program};

/// A task whose programs are data, as text.
pub trait Puzzle: Send + Sync + 'static {
    /// The name to save one under.
    const FILE_NAME: &str;
    /// Whether a lower score is better.
    const MINIMIZE: bool = false;
    /// Those that [`Self::improve`] knows.
    const OPERATORS: &[Operator] = &[Operator::Vary];

    /// The task, for a model that writes a Python program to print the data.
    fn description(&self) -> String;

    /// The data that a search starts from.
    fn seed(&self) -> String;

    /// The Python program that a model starts from.
    fn python_seed(&self) -> String;

    /// One attempt from `parent`, or from the seed if that is not valid. `second` is the other program of a transfer.
    fn improve(&self, parent: &str, second: Option<&str>, seed: Seed) -> String;

    /// The score of `data`, or what is wrong with it.
    fn check(&self, data: &str) -> Result<Evaluation, String>;
}

/// The agent and the evaluator of a [`Puzzle`].
pub struct BuiltIn<P>(pub P);

fn text_of(program: &Program) -> &str {
    program.sole().and_then(|file| file.text()).unwrap_or_default()
}

#[async_trait]
impl<P: Puzzle> Agent for BuiltIn<P> {
    fn is_free(&self) -> bool {
        true
    }

    fn operators(&self) -> Vec<Operator> {
        P::OPERATORS.into()
    }

    fn order(&self, _: &Request) -> Result<Order> {
        Ok(Order { model: "built-in".into(), ..Order::default() })
    }

    async fn call(&self, request: &Request, _: &Order) -> Reply {
        let data =
            self.0.improve(text_of(&request.parent), request.second.as_ref().map(text_of), request.seed);
        Answer::Program(Program::single(data)).into()
    }
}

#[async_trait]
impl<P: Puzzle> Evaluator for BuiltIn<P> {
    async fn evaluate(&self, program: &Program) -> Result<Evaluation> {
        Ok(self.0.check(text_of(program)).unwrap_or_else(|fault| Outcome::failed("invalid", fault).into()))
    }
}
