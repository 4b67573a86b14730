//! The command line.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint, value_parser};
use dreamlog_pipeline::Log;
use dreamlog_schemas::Digest;

use crate::commands::{
    AuditArgs, ClusterArgs, CompareArgs, ExploreArgs, ExportArgs, JobArgs, ModelArgs, ReportArgs, SqlArgs,
    WorkerArgs,
};
use crate::log_format::LogFormat;
use crate::output::Format;

/// Searches for better programs, and learns how to search.
#[derive(Parser)]
#[command(name = "dreamlog", version, after_help = "Try: dreamlog run --task circle-packing --laps 5")]
pub struct Cli {
    #[command(flatten)]
    pub common: Common,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// Where the log is kept: a folder, or an s3://, gs:// or az:// URL
    #[arg(
        long,
        global = true,
        env = "DREAMLOG_STORE",
        hide_env_values = true,
        default_value = "./store",
        value_name = "PATH|URL",
        value_hint = ValueHint::DirPath
    )]
    pub store: String,
    /// A task's name, or its folder [default: this folder, or the store's only task]
    #[arg(long, global = true, value_name = "NAME|FOLDER", value_hint = ValueHint::DirPath)]
    pub task: Option<String>,
    /// Override a setting of dreamlog.toml, such as deploy.budget=50
    #[arg(long, global = true, value_name = "SECTION.KEY=VALUE")]
    pub set: Vec<String>,
    /// How to print rows
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
    /// How to print progress and errors
    #[arg(long, global = true, env = "DREAMLOG_LOG_FORMAT", value_enum, default_value_t)]
    pub log_format: LogFormat,
    /// Read the store as it was just after this commit
    #[arg(long, global = true, value_name = "COMMIT", value_parser = value_parser!(u64).range(1..))]
    pub at: Option<u64>,
    #[command(flatten)]
    pub cluster: ClusterArgs,
    /// The log that the command writes to, which is closed after it.
    #[arg(skip)]
    pub written: OnceLock<Arc<Log>>,
    /// How many cores to use; results do not depend on it [default: all]
    #[arg(long, global = true, env = "DREAMLOG_THREADS", value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Common {
    pub fn threads(&self) -> usize {
        self.threads.map_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get), usize::from)
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a task folder that runs as it stands
    Init {
        #[arg(default_value = ".")]
        folder: PathBuf,
    },
    /// Run laps: deploy, learn if the task does, dream and select. The same command resumes
    Run {
        #[command(flatten)]
        goal: Goal,
        /// With --next: make one lap for this key, such as a date, however often the command is retried
        #[arg(long, conflicts_with = "laps", value_parser = parse_key)]
        key: Option<String>,
        #[command(flatten)]
        seed: RunSeed,
        #[command(flatten)]
        policy: GivenPolicy,
    },
    /// Spend one budget over a folder of tasks: choose each lap's task, validate results, and let them open more
    Explore(ExploreArgs),
    /// Run the current policy online, and record one more world
    Deploy {
        /// Begin one lap for this key, such as a date, however often the command is retried
        #[arg(long, value_parser = parse_key)]
        key: Option<String>,
        #[command(flatten)]
        seed: RunSeed,
        #[command(flatten)]
        policy: GivenPolicy,
    },
    /// Train the agent's model on its own attempts, try it, and deploy it unless it is worse
    Learn {
        /// Then run learn.distil, without waiting for gains to level off
        #[arg(long)]
        distil: bool,
        #[command(flatten)]
        seed: RunSeed,
    },
    /// Search for a better policy, on worlds resampled from the recorded ones
    Dream {
        #[command(flatten)]
        seed: RunSeed,
    },
    /// Make the dream's winner, or the incumbent, the next lap's policy
    Select {
        /// Keep the policy, with no dream
        #[arg(long)]
        fixed: bool,
        /// Accepted so that the three stages can share their flags; a selection draws nothing
        #[arg(long, value_name = "S", hide = true)]
        seed: Option<u64>,
    },
    /// Replay policies on each of a task's worlds
    Replay(ReplayArgs),
    /// Run dreaming beside fixed policies on the same seeds, and report the calls that it saves
    Compare(CompareArgs),
    /// Query the views, read-only. With no query, it prompts for them
    Sql(SqlArgs),
    /// Write the views as Parquet files, for DuckDB, Polars or pandas
    Export(ExportArgs),
    /// Add other tools' runs to a task, as worlds
    Import {
        /// A run of OpenEvolve, SkyDiscover, ShinkaEvolve, AIDE, GEPA or autoresearch; a CSV, Parquet or JSON Lines
        /// file of world,node,parent,step,score,status; or a folder of many
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Check every file, decision, selection and charge in the store, and print its head's hash
    Audit(AuditArgs),
    /// Write one page that shows a task's worlds, policies and costs, and needs no network
    Report(ReportArgs),
    /// Evaluate one program for a driver on another machine. A launcher runs this
    Job(JobArgs),
    /// Serve parts of queries, replays and dreams to commands that are given --cluster
    Worker(WorkerArgs),
    /// List the revisions of the agent's model, and save one's files or its dataset
    Model(ModelArgs),
    /// Show where each task stands
    Status,
    /// Show the best program's score as its run confirmed it, its lineage and its diff from the seed, and save it
    Best {
        /// Write the program to this file, or to this folder if it has many files
        #[arg(long, value_name = "PATH")]
        out: Option<PathBuf>,
    },
    /// Print the script that makes a shell complete dreamlog's commands and options
    #[command(after_help = "In ~/.bashrc: source <(dreamlog completions bash)")]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn writes(&self) -> bool {
        use Command::{Deploy, Dream, Explore, Import, Learn, Run, Select};
        matches!(
            self,
            Run { .. }
                | Explore(_)
                | Deploy { .. }
                | Learn { .. }
                | Dream { .. }
                | Select { .. }
                | Import { .. }
        )
    }
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Goal {
    /// Run until the task has N finished laps
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub laps: Option<u32>,
    /// Finish the open lap, or else run one new one
    #[arg(long)]
    next: bool,
}

#[derive(Args)]
pub struct RunSeed {
    /// The same seed gives the same trees and policies [default: the task's last seed, or 0]
    #[arg(long, value_name = "S")]
    pub seed: Option<u64>,
}

#[derive(Args, Default)]
pub struct GivenPolicy {
    /// Start from this policy: a .sql file, a shipped policy's name or a revision's id
    #[arg(long, value_name = "FILE|NAME", value_hint = ValueHint::FilePath)]
    pub policy: Option<String>,
    /// Never change the policy
    #[arg(long)]
    pub fixed: bool,
}

#[derive(Args)]
pub struct ReplayArgs {
    /// .sql files, shipped policies' names or revisions' ids
    #[arg(required = true, value_name = "FILE|NAME", value_hint = ValueHint::FilePath)]
    pub policies: Vec<String>,
    /// Values to try for a parameter, such as width=5,10 or width=1..20; every combination is replayed
    #[arg(long, value_name = "NAME=V,V…", value_parser = parse_param)]
    pub param: Vec<(String, Vec<String>)>,
    /// Attempts a round [default: the setting, or the last lap's, or 10]
    #[arg(long, value_name = "W")]
    pub workers: Option<u32>,
    /// Attempts an episode [default: the setting, or the last lap's, or 110]
    #[arg(long, value_name = "B")]
    pub budget: Option<u32>,
    /// Rounds an episode [default: the setting, or the last lap's, or 3 × ⌈B / W⌉]
    #[arg(long, value_name = "R")]
    pub max_rounds: Option<u32>,
    /// What an attempt gives where history has no record of it
    #[arg(long, value_enum, default_value_t)]
    pub beyond: Beyond,
    /// Draw other `noise` and other borrowed outcomes than the worlds' own
    #[arg(long, value_name = "S")]
    pub seed: Option<u64>,
    /// One row for each episode, in place of each candidate's means
    #[arg(long)]
    pub episodes: bool,
    /// Only this world
    #[arg(long, value_name = "NAME")]
    pub world: Option<String>,
    /// Show an episode round by round, in the latest world or --world; with --episodes, in every world
    #[arg(long)]
    pub trace: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Beyond {
    /// It is charged, and fails
    #[default]
    Fail,
    /// The policy is not offered it
    Hide,
    /// It is charged, and its outcome is drawn from the most similar nodes
    Borrow,
}

/// An empty key is most likely a variable that was not set, and would make one lap ever.
pub fn parse_key(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|key| !key.is_empty()).ok_or("it is empty")
}

pub fn parse_digest(text: &str) -> Result<Digest, String> {
    text.trim().to_lowercase().try_into()
}

fn parse_param(text: &str) -> Result<(String, Vec<String>), &'static str> {
    let (name, values) = text.split_once('=').ok_or("write NAME=VALUE, or NAME=VALUE,VALUE…")?;
    Ok((name.trim().trim_start_matches('$').into(), values.split(',').map(String::from).collect()))
}
