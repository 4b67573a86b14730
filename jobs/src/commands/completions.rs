//! `completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use dreamlog_schemas::Result;

use crate::args::Cli;
use crate::output::print_file;

pub fn completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "dreamlog", &mut script);
    print_file(&script)
}
