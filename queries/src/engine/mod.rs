//! Runs a compiled policy on a block of episodes at once.
//!
//! A table holds the rows of every episode in the block, each episode's together, so that expressions
//! are evaluated once for all of them and no operator needs a hash or a global sort to keep them apart.

mod answer;
mod arrange;
mod episode;
mod facts;
mod formulas;
mod live;
mod lower;
mod operators;
mod order;
mod rows;
mod tables;

pub(crate) use answer::{Answer, Picks, Shape};
pub(crate) use episode::{Episode, Node, Revealed};
pub(crate) use facts::{Fact, Facts};
pub use live::LiveEpisode;
pub(crate) use tables::Table;
