//! What a driver and its warden say to each other, as lines of JSON.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Access;
use crate::Section;

/// The working folder, within the scratch folder.
pub(super) const WORK: &str = "work";

/// The folder of a profile's scripts, beside the scratch folder.
pub(super) const SCRIPTS: &str = "scripts";

/// What every job of a sandbox may do.
#[derive(Clone, Serialize, Deserialize)]
pub struct Profile {
    /// Where in the settings it can be widened.
    pub section: Section,
    /// If not, only the limits and the environment hold.
    pub confined: bool,
    /// What it may read and write beside its scratch folder.
    pub access: Access,
    /// Whether it may open network connections.
    pub network: bool,
    /// Whether it may do what CUDA's driver does as it starts: write in `/proc`, and make Unix sockets.
    pub gpu: bool,
    /// Its whole environment, but for `HOME` and `TMPDIR`.
    pub env: BTreeMap<String, String>,
    /// The Python that it runs, to be named when that lacks a module.
    pub python: Option<PathBuf>,
    /// Files that it can read in [`super::Slot::scripts`], by name.
    pub scripts: BTreeMap<String, String>,
    /// What it may use.
    pub limits: Limits,
}

/// What one job may use, with all that it starts.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    /// Wall-clock seconds.
    pub seconds: f64,
    /// Bytes of memory.
    pub memory: u64,
    /// Processes at one time.
    pub processes: u32,
    /// Bytes kept of each of standard output and standard error.
    pub output: usize,
    /// Bytes in one file.
    pub file_size: u64,
}

/// One thing to run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Job {
    /// How to start it.
    pub launch: Launch,
    /// Its arguments.
    pub args: Vec<String>,
}

/// How a job starts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Launch {
    /// As a new process.
    Program {
        /// A path, or a name on the profile's `PATH`.
        program: String,
        /// A file to be its standard input.
        stdin: Option<PathBuf>,
        /// More for its environment.
        env: BTreeMap<String, String>,
    },
    /// As a fork of a server that the slot keeps, started by these words. It reads a line of JSON with a
    /// job's `args` and `cwd` from the socket that is its standard input, and answers with the wait status.
    Fork(Vec<String>),
}

/// How a job ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// By itself, with this exit code.
    Exited(i32),
    /// By this signal.
    Signalled(i32),
    /// At the limit on time.
    Timeout,
    /// At the limit on memory.
    Memory,
    /// At the limit on processes.
    Processes,
}

/// A job that has ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finished {
    /// How.
    pub ending: Ending,
    /// The start and the end of its standard output.
    pub stdout: String,
    /// The start and the end of its standard error.
    pub stderr: String,
    /// How long it ran.
    pub seconds: f64,
}

pub(super) fn line(message: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
