//! A command of the user's own that works on candidates' data: a trainer, or a judge.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dreamlog_schemas::{Error, Result};
use serde_json::{Map, Value};

use crate::evaluators::{Furniture, last_object};
use crate::sandbox::{Job, Launch, Profile, Sandbox, Slot, broken};
use crate::{CommandLine, Secrets};

/// A command in the sandbox, which finds the task's files in its working folder as an evaluator does.
pub struct Tool {
    argv: Vec<String>,
    furniture: Furniture,
    sandbox: Sandbox,
    secrets: Secrets,
}

/// Where a [`Tool`] comes from.
pub struct ToolConfig<'a> {
    /// The command, as its [`Toolchain`](crate::sandbox::Toolchain) has it.
    pub command: &'a CommandLine,
    /// The task's folder, as an absolute path.
    pub folder: &'a Path,
    /// What in that folder it must not find. None if the task has no folder of its own.
    pub private: Option<&'a [PathBuf]>,
    /// What to remove from its output.
    pub secrets: Secrets,
}

/// What a [`Tool`] that has ended well printed. No key is in it.
pub struct Printed {
    /// The start and the end of its standard output.
    pub stdout: String,
    /// Its last line, if that is a JSON object.
    pub report: Map<String, Value>,
}

impl Tool {
    /// At most `slots` of it run at one time.
    pub fn new(config: ToolConfig, profile: Profile, slots: usize) -> Result<Self> {
        let ToolConfig { command, folder, private, secrets } = config;
        let furniture = private.map(|private| Furniture::plan(folder, private, &[])).unwrap_or_default();
        Ok(Self { argv: command.argv(), furniture, sandbox: Sandbox::new(profile, slots)?.eager(), secrets })
    }

    /// Waits for a place to run it in.
    pub async fn slot(&self) -> Result<Slot<'_>> {
        self.sandbox.slot().await
    }

    /// Runs it with `args` after its own. The outer error is the sandbox's, and the inner one the command's.
    pub async fn run(
        &self,
        slot: &mut Slot<'_>,
        args: &[String],
        env: BTreeMap<String, String>,
    ) -> Result<Result<Printed>> {
        self.furniture.set_up_in(&slot.work()).map_err(broken)?;
        let launch = Launch::Program { program: self.argv[0].clone(), stdin: None, env };
        let job = Job { launch, args: [&self.argv[1..], args].concat() };
        let finished = slot.run_for_a_prompt(&job, &self.secrets).await?;
        Ok(match self.sandbox.failure(&finished) {
            Some((_, problem)) => Err(Error::failed(problem)),
            None => {
                let report = last_object(&finished.stdout).unwrap_or_default();
                Ok(Printed { stdout: finished.stdout, report })
            }
        })
    }

    /// Ends what it has started.
    pub async fn close(&self) {
        self.sandbox.close().await;
    }
}
