//! The experiments of "From Minimal Innate Skills to Open-Ended Competence", on simulators of our own.
//!
//! [`simulator`] has the worlds, and `lab` lets the explorer of `dreamlog explore` loose in one. Each module of
//! [`experiments`] runs its methods and fills a [`Comparison`]. `docs/benchmarks.md` has the results.

mod comparison;
pub mod experiments;
mod lab;
pub mod simulator;

pub use self::comparison::Comparison;
