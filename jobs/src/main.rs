//! The `dreamlog` command. It parses and prints; the other crates do the work.

mod activity;
mod args;
mod commands;
mod log_format;
mod messages;
mod output;
mod progress;
mod shipped;
mod signals;
mod workspace;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use dreamlog_schemas::{Error, ErrorKind};

use crate::args::Cli;
use crate::log_format::LogFormat;

/// Replay makes and frees a few arrays for every expression and round, which this does much faster.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Room for DataFusion to recurse over a long query.
const STACK_BYTES: usize = 16 << 20;

/// How long work that was interrupted, such as a slow policy, may hold up the exit.
const LAST_WAIT: Duration = Duration::from_millis(500);

fn main() -> ExitCode {
    dreamlog_runner::sandbox::serve_if_warden();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(wrong) if wrong.use_stderr() && asks_for_json() => {
            LogFormat::Json.choose();
            let text = wrong.to_string();
            let (problem, _) = text.trim_start_matches("error: ").split_once("\n\n").unwrap_or((&text, ""));
            return failure(
                &Error::usage(problem).hint("`dreamlog --help` lists the commands and their options"),
            );
        }
        Err(wrong) => wrong.exit(),
    };
    cli.common.log_format.choose();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(cli.common.threads()).thread_stack_size(STACK_BYTES).enable_all();
    let result = match runtime.build() {
        Ok(runtime) => {
            let result = runtime.block_on(commands::run(cli));
            activity::rest();
            runtime.shutdown_timeout(LAST_WAIT);
            result
        }
        Err(cause) => Err(Error::failed(format!("cannot start threads: {cause}")).hint("lower --threads")),
    };
    match result {
        Err(error) if error != output::reader_left() => failure(&error),
        _ => ExitCode::SUCCESS,
    }
}

fn failure(error: &Error) -> ExitCode {
    messages::report(error);
    ExitCode::from(if error.kind == ErrorKind::Usage { 2 } else { 1 })
}

/// For a command line that cannot be parsed.
fn asks_for_json() -> bool {
    let words: Vec<_> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    words.join("=").contains("--log-format=json")
        || std::env::var("DREAMLOG_LOG_FORMAT").is_ok_and(|format| format == "json")
}
