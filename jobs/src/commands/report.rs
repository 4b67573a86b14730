//! `report`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use dreamlog_pipeline::report::{Options, Report};
use dreamlog_schemas::{Error, Result};

use super::reading::known_task;
use crate::args::Common;
use crate::output::{note, reader_left, warn};
use crate::shipped;

const FILE_NAME: &str = "report.html";

#[derive(Args)]
pub struct ReportArgs {
    /// The file to write, or a folder for it, or - for standard output
    #[arg(long, value_name = "PATH", default_value = FILE_NAME)]
    out: PathBuf,
    /// Open the page on this world, and put its diffs and pictures in first
    #[arg(long, value_name = "NAME")]
    world: Option<String>,
    /// Open it on this node of that world
    #[arg(long, value_name = "N", requires = "world")]
    node: Option<u32>,
    /// How many megabytes of diffs the page may hold; 0 leaves out every program
    #[arg(long, value_name = "MB", default_value_t = 8, value_parser = value_parser!(u32).range(..=400))]
    diff_mb: u32,
    /// How many megabytes of attempts' plan.png and execution.png it may hold [default: as --diff-mb]
    #[arg(long, value_name = "MB", value_parser = value_parser!(u32).range(..=400))]
    picture_mb: Option<u32>,
    /// Run a shipped task's best Python program in the sandbox, and draw what it prints
    #[arg(long)]
    run_best: bool,
}

pub async fn report(common: &Common, args: ReportArgs) -> Result<()> {
    let log = common.log().await?;
    let task = known_task(common, &log).await?;
    // A task that is known only by its history builds on none.
    let shipped = shipped::behind(&task).ok().flatten();
    let options = Options {
        world: args.world,
        node: args.node,
        diff_megabytes: args.diff_mb,
        picture_megabytes: args.picture_mb.unwrap_or(args.diff_mb),
        shipped,
        run_best: args.run_best,
    };
    let report = Report::gather(&log, &task, options).await?;
    report.troubles().iter().for_each(|trouble| warn(&Error::failed(trouble)));
    let page = report.html()?;
    if args.out == Path::new("-") {
        return std::io::stdout().write_all(page.as_bytes()).map_err(|cause| match cause.kind() {
            std::io::ErrorKind::BrokenPipe => reader_left(),
            _ => Error::failed(format!("cannot print the page: {cause}")),
        });
    }

    let path = if args.out.is_dir() { args.out.join(FILE_NAME) } else { args.out };
    std::fs::write(&path, &page).map_err(|cause| {
        Error::failed(format!("cannot write {}: {cause}", path.display()))
            .hint("give --out a file that you may write, in a folder that exists")
    })?;
    note(&format!("wrote {} ({:.1} MB); open it in a browser", path.display(), page.len() as f64 / 1e6));
    let (programs, held) = report.diff_counts();
    if held < programs && args.diff_mb > 0 {
        note(&format!(
            "it has the diffs of {held} of {programs} programs; --world NAME or --diff-mb brings in others"
        ));
    }
    if let (held, left_out @ 1..) = report.picture_counts() {
        note(&format!(
            "it has the pictures of {held} attempts, and no room for {left_out}; --world NAME --node N or --picture-mb brings in others"
        ));
    }
    Ok(())
}
