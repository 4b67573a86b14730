//! The simulator. Its state is private to this module: the rest of the crate gets frames and text.

pub mod demonstrations;
pub mod elsewhere;
mod paint;
pub mod scene;
mod table;
pub mod verdict;
