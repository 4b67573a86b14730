//! The `circle-packing` task: circles in the unit square, with the largest sum of radii.
//!
//! A program is the packing itself, as JSON. The agent is a numerical optimiser, not a language model.

mod circles;
mod packing;
mod records;
mod relax;
mod search;

pub use crate::circles::Circles;
