//! The section `executor`.

use std::time::Duration;

use dreamlog_runner::CommandLine;
use dreamlog_schemas::{Error, Result};
use serde::Deserialize;

use super::given::Written;
use super::{Given, WEEK};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Local,
    Slurm,
    Command,
}

/// Slurm takes `2` as well as `a100:2`, and `30` as well as `0:30:00`.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a whole number or text, as sbatch takes it")]
enum Amount {
    Number(u32),
    Text(String),
}

/// With one of these, a job would not be one that `squeue` shows under its id.
const UNFOLLOWABLE: [&str; 7] = ["--array", "-a", "--clusters", "-M", "--wait", "-W", "--wrap"];

/// How evaluations are sent to other machines.
#[derive(Debug, Clone)]
pub(crate) struct ExecutorSettings {
    pub launcher: LauncherSettings,
    /// The `dreamlog` of those machines.
    pub program: Option<String>,
    pub retries: u32,
    pub patience: Duration,
    /// The sections `task` and `sandbox`, which a job reads as we did.
    pub scoring: Written,
    /// The section `store`, which it needs before it can read anything.
    pub store: Written,
}

#[derive(Debug, Clone)]
pub(crate) enum LauncherSettings {
    Slurm { options: Vec<String>, setup: String },
    Command(CommandLine),
}

impl ExecutorSettings {
    /// None if evaluations run here. It must come before the sections that it copies are taken.
    pub(super) fn take(given: &mut Given) -> Result<Option<Self>> {
        let (scoring, store) = (given.written(&["task.", "sandbox."]), given.written(&["store."]));
        let (kind, command) = (given.take("executor.kind")?, given.take("executor.command")?);
        let mut options = Vec::new();
        let named = [
            ("executor.partition", "partition"),
            ("executor.gpus", "gpus"),
            ("executor.cpus", "cpus-per-task"),
            ("executor.time", "time"),
        ];
        for (key, option) in named {
            options.extend(given.take(key)?.map(|amount| match amount {
                Amount::Number(number) => format!("--{option}={number}"),
                Amount::Text(text) => format!("--{option}={text}"),
            }));
        }
        let further = given.take::<CommandLine>("executor.options")?;
        options.extend(further.iter().flat_map(CommandLine::words).cloned());
        let setup: Option<String> = given.take("executor.setup")?;
        let program = given.take("executor.program")?;
        let retries = given.take_in("executor.retries", 0..=1_000)?.unwrap_or(10);
        let patience = given.take_in("executor.patience", 0.0..=WEEK)?.unwrap_or(1_800.0);

        let launcher = match (kind, command) {
            (None, None) if options.is_empty() && setup.is_none() => return Ok(None),
            (Some(Kind::Local), _) => return Ok(None),
            (None, None) => {
                return Err(Error::usage("[executor] has Slurm's settings, but no kind")
                    .hint(r#"set executor.kind = "slurm", or "local" to evaluate on this machine"#));
            }
            (Some(Kind::Slurm), _) => {
                expect_followable(&options)?;
                LauncherSettings::Slurm { options, setup: setup.unwrap_or_default() }
            }
            (_, Some(command)) => LauncherSettings::Command(command),
            (_, None) => {
                return Err(Error::usage(r#"executor.kind is "command", but executor.command is not set"#)
                    .hint(r#"give the words that come before the job's, such as "ssh gpu-box""#));
            }
        };
        let patience = Duration::from_secs_f64(patience);
        Ok(Some(Self { launcher, program, retries, patience, scoring, store }))
    }
}

fn expect_followable(options: &[String]) -> Result<()> {
    let is_given = |flag: &&str| {
        options.iter().any(|option| match flag.starts_with("--") {
            true => option.split('=').next() == Some(flag),
            false => option.starts_with(flag),
        })
    };
    match UNFOLLOWABLE.into_iter().find(is_given) {
        Some(flag) => Err(Error::usage(format!("executor.options cannot have {flag}"))
            .hint("each evaluation is one plain job; to use another cluster, export SLURM_CLUSTERS")),
        None => Ok(()),
    }
}
