//! One module for each experiment.

pub mod ablation;
pub mod adaptation;
pub mod persistence;
pub mod recursion;

/// Runs an experiment on so many seeds, and gives its tables.
pub type Tables = fn(u64) -> String;

/// Each experiment's number, its name and its tables.
pub const ALL: &[(&str, &str, Tables)] = &[
    ("1", "Persistence", |seeds| persistence::compare(seeds).tests()),
    ("1b", "Adaptation", |seeds| adaptation::compare(seeds).tests()),
    ("2", "Ablation", ablation::tables),
    ("4", "Recursion", |seeds| recursion::compare(seeds).tests()),
];

/// For the experiments that have no days. It only sets how often old results are checked again.
const STEPS_A_DAY: usize = 24;
