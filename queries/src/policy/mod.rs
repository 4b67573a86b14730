//! Compiles a policy: one SQL `SELECT` over `tree` and `frontier` that returns the nodes to extend.
//!
//! The same tables must always give the same nodes, or a replay would say nothing of a live run. So the
//! compiler refuses what is volatile, plans its own arithmetic, and breaks every tie.

mod aggregates;
mod ast;
mod candidate;
mod header;
mod inputs;
pub mod library;
mod names;
mod planner;
mod rewrite;
mod shorthand;
mod syntax;
mod windows;

use std::ops::ControlFlow;
use std::sync::Arc;

pub use candidate::Candidate;
use datafusion::sql::sqlparser::tokenizer::Span;
use dreamlog_schemas::{Error, Result};
pub use header::Param;

use self::syntax::Source;
use crate::engine::Answer;

/// A compiled policy. A [`Candidate`] gives its parameters values.
#[derive(Debug)]
pub struct Policy {
    name: String,
    text: String,
    params: Vec<Param>,
    pub(crate) answer: Answer,
    select_line: usize,
}

impl Policy {
    /// Compiles `text`. An error names the policy and the line.
    pub fn compile(name: &str, text: &str) -> Result<Arc<Self>> {
        // One policy has one text, and so one id, whichever editor saved it.
        let text = text
            .trim_end()
            .split('\n')
            .flat_map(|line| [line.trim_end_matches('\r'), "\n"])
            .collect::<String>();
        let located = |Fault { line, error }| error.at(format_args!("policy {name}, line {line}"));
        let params = header::parse(&text).map_err(located)?;
        let source = Source::parse(&text, &params).map_err(located)?;
        let answer = planner::plan(&source, &params)
            .and_then(rewrite::for_episodes)
            .and_then(|shape| Answer::lower(&shape))
            .map_err(|error| located(source.locate(error)))?;
        Ok(Arc::new(Self { name: name.into(), select_line: source.select_line, text, params, answer }))
    }

    /// The name that its candidates share.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The parameters that its header declares.
    pub fn params(&self) -> &[Param] {
        &self.params
    }

    /// Blames the query for an error that came up while it ran.
    pub(crate) fn blame(&self, error: Error) -> Error {
        error.at(format_args!("policy {}, line {}", self.name, self.select_line))
    }
}

/// An error on a line of a policy.
#[derive(Debug)]
struct Fault {
    line: usize,
    error: Error,
}

impl Fault {
    fn new(line: usize, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { line, error: Error::failed(message).hint(hint) }
    }
}

/// Ends a visit of the syntax tree with a fault at `place`.
fn refuse<T>(place: Span, problem: impl Into<String>, hint: impl Into<String>) -> ControlFlow<Fault, T> {
    ControlFlow::Break(Fault::new((place.start.line as usize).max(1), problem, hint))
}
