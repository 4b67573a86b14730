//! How dreamlog calls `dreamlog-kernel`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use dreamlog_runner::evaluators::{CommandEvaluator, Harness, Needs, Protocol, Recipe};
use dreamlog_runner::sandbox::{Profile, find_our_program};
use dreamlog_runner::{CommandLine, Evaluator};
use dreamlog_schemas::{Error, Result};
use serde::Deserialize;

const BINARY: &str = "dreamlog-kernel";

/// The seconds for which a candidate may hold a GPU, unless it is told otherwise.
pub const TIMEOUT: f64 = 30.0;

/// The evaluator times itself, since waiting for a GPU is no fault of a candidate's. This is only a last resort.
const LONGEST_JOB: f64 = 86_400.0;

/// The harness of a kernel task.
pub struct KernelHarness {
    /// A shipped task's name, or the absolute path of a task's file.
    pub task: String,
    /// A `NAME=VALUE` for each size that is to be changed.
    pub sizes: Vec<String>,
}

/// What `dreamlog-kernel gpus` prints.
#[derive(Deserialize)]
#[serde(untagged)]
enum Survey {
    Ready { libraries: Vec<PathBuf> },
    Lacking { error: String, hint: String },
}

impl Harness for KernelHarness {
    fn needs(&self, _: &Path) -> Result<Needs> {
        let binary = find_our_program(BINARY)?;
        let unusable = |cause: String| {
            Error::failed(format!("{} does not run: {cause}", binary.display())).hint("install it again")
        };
        // Outside the sandbox, where the driver can make its device files if this is its first use.
        let output = Command::new(&binary).arg("gpus").stdin(Stdio::null()).output();
        let output = output.map_err(|cause| unusable(cause.to_string()))?;
        let read = match serde_json::from_slice(&output.stdout) {
            Ok(Survey::Ready { libraries }) => libraries,
            Ok(Survey::Lacking { error, hint }) => return Err(Error::failed(error).hint(hint)),
            Err(_) => {
                return Err(unusable(format!(
                    "{} {}",
                    output.status,
                    String::from_utf8_lossy(&output.stderr).trim()
                )));
            }
        };
        let words = [binary.display().to_string(), "evaluate".into(), self.task.clone()];
        let sizes = self.sizes.iter().map(|size| format!("--size={size}"));
        Ok(Needs {
            command: CommandLine::of(words.into_iter().chain(sizes)),
            read,
            timeout: TIMEOUT,
            gpu: true,
        })
    }

    fn evaluator(&self, recipe: Recipe, mut profile: Profile, slots: usize) -> Result<Arc<dyn Evaluator>> {
        let timeout = profile.limits.seconds;
        profile.limits.seconds += LONGEST_JOB;
        let command =
            CommandLine::of(recipe.command.argv().into_iter().chain([format!("--timeout={timeout}")]));
        let recipe = Recipe { command, protocol: Protocol::Trusted, ..recipe };
        Ok(Arc::new(CommandEvaluator::new(recipe, profile, slots)?))
    }
}
