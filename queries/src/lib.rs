//! Everything that is computed from the log: its views, the policy compiler and replay.
//!
//! Nothing here writes. [`Catalog`] answers SQL over events, [`Policy`] compiles a policy once, and the
//! same compiled form steps a [`LiveEpisode`] online or thousands of episodes in a [`Replay`].

mod answers;
mod blobs;
mod catalog;
mod crew;
mod engine;
mod errors;
mod event_table;
mod history;
mod live;
mod params;
mod policy;
mod replay;
pub mod script;
pub mod spread;
pub mod views;

pub use blobs::BlobSource;
pub use catalog::Catalog;
pub use crew::{Crew, Head, Plan};
pub use datafusion::execution::SendableRecordBatchStream as RowStream;
pub use engine::Value;
pub use errors::query_error;
pub use event_table::{Batches, EventTable, Sorted, Stretch, Tallies, merged_order};
pub use history::{Beyond, Forest, Grounds, Origin, Outlook, Pool, Worlds};
pub use live::LiveEpisode;
pub use policy::{Candidate, Param, Policy, library};
pub use replay::{Detail, Failures, Objective, Replay, ReplayOptions, Tally, Which};
