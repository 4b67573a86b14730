//! Runs a compiled policy on a block of episodes at once.
//!
//! A table holds the rows of every episode in the block, each episode's together. So an expression is
//! evaluated once for all of them, and no operator needs a hash or a global sort to keep them apart.
//! `plan` turns DataFusion's logical plan into such operators, and `kernels` has their inner loops.

mod answer;
mod block;
mod derived;
mod episode;
mod facts;
pub(crate) mod functions;
mod kernels;
mod plan;
mod rows;
mod tables;
mod thresholds;
mod value;

pub(crate) use answer::{Answer, Picks, Shape};
pub(crate) use episode::{Episode, Node, Revealed, Source};
pub(crate) use facts::{Fact, Facts};
use kernels::{Operation, UNARY};
pub(crate) use tables::Table;
pub(crate) use thresholds::Threshold;
pub use value::Value;
