//! `audit`.

use clap::{Args, value_parser};
use dreamlog_pipeline::audit::{Audit, Entry, Rescore};
use dreamlog_schemas::{Digest, Error, Result};

use super::rows::{print_columns, texts};
use crate::args::{Common, parse_digest};
use crate::{activity, shipped};

#[derive(Args)]
pub struct AuditArgs {
    /// The head's hash from an earlier audit; fail if the log has lost it
    #[arg(long, value_name = "HASH", value_parser = parse_digest)]
    expect: Option<Digest>,
    /// Evaluate N attempts again, the best first
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    rescore: Option<u32>,
    /// Dream only the latest N dreams again [default: all]
    #[arg(long, value_name = "N")]
    dreams: Option<usize>,
    /// Work out each world's best and the ledger again with Polars, in a build with the feature `polars`
    #[arg(long)]
    cross_check: bool,
}

pub async fn audit(common: &Common, args: AuditArgs) -> Result<()> {
    let task = match common.task.is_some() || args.rescore.is_some() {
        // A store that is too damaged to open is just what an audit is for.
        true => match (common.log_if_any().await.ok().flatten(), args.rescore) {
            (log, Some(_)) => Some(common.runnable_task(log.as_deref()).await?),
            (log, None) => Some(common.task(log.as_deref()).await?),
        },
        false => None,
    };
    let rescore = |(task, count)| Rescore::new(task, shipped::behind(task)?, count, common.threads());
    let rescore = task.as_ref().zip(args.rescore).map(rescore).transpose()?;

    let name = task.as_ref().map(|task| task.name.as_str());
    let mut audit = Audit::new(common.store()?, common.log_options());
    let progress = |text: &str| activity::show(text);
    (audit.expect, audit.task, audit.progress) =
        (args.expect, name.filter(|_| common.task.is_some()), &progress);
    audit.cross_check = args.cross_check;
    audit.dreams = args.dreams.unwrap_or(audit.dreams);
    audit.rescore = rescore;
    let report = audit.run().await?;
    let entries = report.entries();
    let column = |part: fn(&Entry) -> String| texts(entries.iter().map(part).map(Some));
    let columns = vec![
        ("check", column(|entry| entry.check.name())),
        ("result", column(|entry| entry.verdict.name())),
        ("subject", column(|entry| entry.subject.clone())),
        ("detail", column(|entry| entry.detail.clone())),
    ];
    let printed = print_columns(common, columns);
    match report.findings() {
        0 => printed,
        count => Err(Error::failed(format!("the audit found {count} {}", if count == 1 { "fault" } else { "faults" }))
            .hint("restore the named files from a copy of the store; `--at COMMIT` shows it as it was before a commit")),
    }
}
