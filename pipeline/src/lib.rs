//! The part of dreamlog that acts and records: the log on an object store, the importers, and the stages.
//!
//! Data flows one way: a stage appends events to the [`Log`], and the next stage reads them back through
//! its views. Stages share nothing else, so any of them can run in a process of its own.

pub mod audit;
mod best;
mod clock;
pub mod cluster;
pub mod compare;
mod dreaming;
mod executor;
pub mod explore;
#[cfg(feature = "polars")]
mod frames;
pub mod import;
mod interrupt;
mod job;
mod learning;
mod log;
pub mod report;
mod settings;
mod setup;
mod stages;
mod state;
mod task;
mod text;

use dreamlog_statistics as statistics;
#[cfg(feature = "polars")]
pub use polars;

pub use best::{Best, Lineage};
pub use clock::{Clock, SystemClock};
pub use executor::Kit;
pub use interrupt::Interrupt;
pub use job::run_job;
pub use learning::Models;
pub use log::{Log, LogOptions, Store, StoreOptions, Warn};
pub use settings::{SETTINGS_FILE, Settings, Start};
pub use setup::{Fingerprint, Problem, Scoring, Setup, Shipped, Source};
pub use stages::{Driver, Ending, Progress, RunOptions, Until, choose, dream_again, find_policy};
pub use state::{Stage, TaskState};
pub use task::Task;
pub use text::read_text;

/// Names the source of this build. A driver's workers and jobs must have the same.
pub const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("DREAMLOG_SOURCE_HASH"));
