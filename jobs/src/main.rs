//! The `dreamlog` command. It parses and prints; the other crates do the work.

mod args;
mod commands;
mod output;
mod progress;
mod shipped;
mod workspace;

use std::process::ExitCode;

use clap::Parser;
use dreamlog_schemas::{Error, ErrorKind};

use crate::args::Cli;

/// Replay makes and frees a few arrays for every expression and round, which this does much faster.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Room for DataFusion to recurse over a long query.
const STACK_BYTES: usize = 16 << 20;

fn main() -> ExitCode {
    dreamlog_runner::sandbox::serve_if_warden();
    let cli = Cli::parse();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(cli.common.threads()).thread_stack_size(STACK_BYTES).enable_all();
    let result = match runtime.build() {
        Ok(runtime) => runtime.block_on(commands::run(cli)),
        Err(cause) => Err(Error::failed(format!("cannot start threads: {cause}")).hint("lower --threads")),
    };
    match result {
        Err(error) if error != output::reader_left() => {
            output::report(&error);
            ExitCode::from(if error.kind == ErrorKind::Usage { 2 } else { 1 })
        }
        _ => ExitCode::SUCCESS,
    }
}
