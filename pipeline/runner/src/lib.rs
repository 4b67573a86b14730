//! One attempt: an agent makes a program from an earlier one, and an evaluator scores it in a sandbox.
//!
//! Nothing here knows of the log or of policies. The caller reserves money before a call, records what
//! happens between the steps, and decides whether to try again.

pub mod agents;
mod command_line;
pub mod evaluators;
pub mod judges;
mod lock;
mod program;
mod puzzle;
pub mod sandbox;
mod secrets;
mod section;
mod text;
mod thinking;
mod tool;

pub use async_trait::async_trait;

pub use crate::agents::{Agent, Known};
pub use crate::command_line::CommandLine;
pub use crate::evaluators::{Evaluation, Evaluator};
pub use crate::lock::lock_file;
pub use crate::program::{File, Program};
pub use crate::puzzle::{BuiltIn, Puzzle};
pub use crate::secrets::Secrets;
pub use crate::section::Section;
pub use crate::text::abridged;
pub use crate::thinking::Thinker;
pub use crate::tool::{Printed, Tool, ToolConfig};
