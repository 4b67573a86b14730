//! One module for each experiment.

pub mod ablation;
pub mod adaptation;
pub mod persistence;
pub mod recursion;
pub mod thinking;

use dreamlog_schemas::Result;

/// Runs an experiment on so many seeds, and gives its tables.
pub type Tables = fn(u64) -> Result<String>;

/// Each experiment's number, its name and its tables.
pub const ALL: &[(&str, &str, Tables)] = &[
    ("1", "Persistence", |seeds| Ok(persistence::compare(seeds).tests())),
    ("1b", "Adaptation", |seeds| Ok(adaptation::compare(seeds).tests())),
    ("2", "Ablation", |seeds| Ok(ablation::tables(seeds))),
    ("3", "Thinking", |seeds| Ok(thinking::compare(seeds)?.tests())),
    ("4", "Recursion", |seeds| Ok(recursion::compare(seeds).tests())),
];

/// For the experiments that have no days. It only sets how often old results are checked again.
const STEPS_A_DAY: usize = 24;
