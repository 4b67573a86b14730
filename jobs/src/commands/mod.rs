//! One function for each command.

mod audit;
mod best;
mod compare;
mod completions;
mod explore;
mod export;
mod import;
mod init;
mod job;
mod model;
mod prompt;
mod replay;
mod report;
mod rows;
mod sql;
mod stages;
mod status;
mod worker;

use dreamlog_pipeline::{Stage, Until};
use dreamlog_schemas::{Error, Result};

pub use self::audit::AuditArgs;
pub use self::compare::CompareArgs;
pub use self::explore::ExploreArgs;
pub use self::export::ExportArgs;
pub use self::job::JobArgs;
pub use self::model::ModelArgs;
pub use self::report::ReportArgs;
pub use self::sql::SqlArgs;
pub use self::worker::{ClusterArgs, WorkerArgs};
use crate::activity;
use crate::args::{Cli, Command, Common, GivenPolicy};
use crate::signals::interrupt_on_signals;

pub async fn run(Cli { common, command }: Cli) -> Result<()> {
    common.format.check()?;
    if command.writes() && common.at.is_some() {
        return Err(Error::usage("--at is only for commands that read")
            .hint("leave it out: the past cannot be written to"));
    }
    // These two serve others, and have their own ways to say so.
    if !matches!(command, Command::Worker(_) | Command::Job(_)) {
        activity::show("working");
    }
    dispatch(&common, command).await?;
    if let Some(log) = common.written.get() {
        activity::show("tidying the store");
        // The work is done, so a signal only cuts the tidying short.
        interrupt_on_signals()?.guard(log.close()).await.ok();
    }
    Ok(())
}

async fn dispatch(common: &Common, command: Command) -> Result<()> {
    match command {
        Command::Init { folder } => init::init(&folder),
        Command::Run { goal, key, seed, policy } => {
            stages::run(common, goal.laps.map_or(Until::Next, Until::Laps), seed.seed, &policy, key).await
        }
        Command::Explore(args) => explore::explore(common, args).await,
        Command::Deploy { key, seed, policy } => stages::deploy(common, seed.seed, &policy, key).await,
        Command::Learn { distil, seed } => stages::learn(common, seed.seed, distil).await,
        Command::Dream { seed } => {
            stages::one(common, Stage::Dream, seed.seed, &GivenPolicy::default()).await
        }
        Command::Select { fixed, seed } => {
            stages::one(common, Stage::Select, seed, &GivenPolicy { policy: None, fixed }).await
        }
        Command::Replay(args) => replay::replay(common, args).await,
        Command::Compare(args) => compare::compare(common, args).await,
        Command::Sql(args) => sql::sql(common, args).await,
        Command::Export(args) => export::export(common, args).await,
        Command::Import { paths } => import::import(common, &paths).await,
        Command::Audit(args) => audit::audit(common, args).await,
        Command::Report(args) => report::report(common, args).await,
        Command::Job(args) => job::job(common, args).await,
        Command::Worker(args) => worker::worker(common, args).await,
        Command::Model(args) => model::model(common, args).await,
        Command::Status => status::status(common).await,
        Command::Best { out } => best::best(common, out.as_deref()).await,
        Command::Completions { shell } => completions::completions(shell),
    }
}
