//! Cuts queries and replays into tasks for other machines.
//!
//! A plan is made as for one process. Only its leaves, and the steps just above them, go to the workers, and their
//! rows are taken back in the order in which one process would have made them. A task reads nothing but the store and
//! its answer counts only when it is whole, so a task can be done twice, and the result never shows who did it.

mod order;
mod remote;
mod rule;

pub use self::order::{Depot, Order};
pub(crate) use self::rule::Spread;
