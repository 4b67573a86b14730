//! `report`.

use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use dreamlog_pipeline::report::{Options, PortfolioReport, Report};
use dreamlog_pipeline::{Log, Task};
use dreamlog_schemas::{Error, Result, suggest};

use crate::args::Common;
use crate::messages::{note, warn};
use crate::output::print_file;
use crate::{activity, shipped};

const FILE_NAME: &str = "report.html";

#[derive(Args)]
pub struct ReportArgs {
    /// The file to write, or a folder for it, or - for standard output
    #[arg(long, value_name = "PATH", default_value = FILE_NAME)]
    out: PathBuf,
    /// Report on this portfolio [default: the store's only one, if no task is named]
    #[arg(long, value_name = "NAME|FOLDER", conflicts_with_all = ["world", "run_best"])]
    portfolio: Option<PathBuf>,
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
    activity::show("making the report");
    if let Some(name) = portfolio_meant(common, &args, &log).await? {
        let report = PortfolioReport::gather(&log, &name, args.diff_mb > 0).await?;
        return write(&report.html()?, report.troubles(), &args.out);
    }
    let task = common.logged_task(&log).await?;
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
    write(&report.html()?, report.troubles(), &args.out)?;
    if args.out == Path::new("-") {
        return Ok(());
    }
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

/// The portfolio that is named. If nothing is, that of this folder, or else the store's only one.
async fn portfolio_meant(common: &Common, args: &ReportArgs, log: &Log) -> Result<Option<String>> {
    match (&args.portfolio, common.task.is_some() || args.world.is_some() || args.run_best) {
        (Some(_), true) => return Err(Error::usage("give --portfolio or --task, not both")),
        (None, true) => return Ok(None),
        _ => {}
    }
    let names = PortfolioReport::names(log).await?;
    let given = args.portfolio.as_deref().unwrap_or(Path::new("."));
    let folder = given.canonicalize().unwrap_or_else(|_| given.into());
    let is_meant = |name: &&String| given == Path::new(name) || folder.ends_with(name);
    match (names.iter().find(is_meant), &args.portfolio, &names[..]) {
        (Some(name), ..) => Ok(Some(name.clone())),
        (None, Some(_), _) => Err(Error::failed(format!("the store has no portfolio `{}`", given.display()))
            .hint(match &names[..] {
                [] => "`dreamlog explore FOLDER` starts one".into(),
                _ => suggest(&given.to_string_lossy(), names.iter().map(String::as_str)),
            })),
        _ if names.is_empty() || Task::is_in(given) => Ok(None),
        (_, _, [only]) => Ok(Some(only.clone())),
        _ => Err(Error::usage("the store has several portfolios")
            .hint(format!("give --task, or --portfolio with one of {}", names.join(", ")))),
    }
}

fn write(page: &str, troubles: &[String], out: &Path) -> Result<()> {
    troubles.iter().for_each(|trouble| warn(&Error::failed(trouble)));
    if out == Path::new("-") {
        return print_file(page.as_bytes());
    }
    let path = if out.is_dir() { out.join(FILE_NAME) } else { out.into() };
    std::fs::write(&path, page).map_err(|cause| {
        Error::failed(format!("cannot write {}: {cause}", path.display()))
            .hint("give --out a file that you may write, in a folder that exists")
    })?;
    note(&format!("wrote {} ({:.1} MB); open it in a browser", path.display(), page.len() as f64 / 1e6));
    Ok(())
}
