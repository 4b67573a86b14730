//! Tests that drive the real `dreamlog` binary, a module for each topic.
//!
//! A test that needs more than the binary is ignored by default, and lives in a module named after its
//! need, such as `with_data`. `tests/run` provides those needs and includes the tests.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod agents;
mod analysis;
mod cluster;
mod commands;
mod cups;
mod dreaming;
mod executors;
mod explore;
mod fuzz;
mod import;
mod laps;
mod learning;
mod log;
mod manual;
mod newcomers;
mod operators;
mod portfolio;
mod replay;
mod report;
mod simulators;
mod support;
mod timed;
