//! `job`: one evaluation, on a machine of a cluster.

use clap::Args;
use dreamlog_pipeline::{Log, Store, StoreOptions, run_job};
use dreamlog_schemas::{Digest, Result};

use crate::args::{Common, parse_digest};
use crate::shipped;
use crate::signals::interrupt_on_signals;

#[derive(Args)]
pub struct JobArgs {
    /// The hash of the task's files and settings
    #[arg(value_parser = parse_digest)]
    kit: Digest,
    /// The hash of the program to evaluate
    #[arg(value_parser = parse_digest)]
    program: Digest,
    /// The job's name, under which its result is left in the store
    #[arg(value_parser = parse_name)]
    name: String,
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    is_plain.then(|| text.into()).ok_or("it has only letters, digits and `-`")
}

pub async fn job(common: &Common, JobArgs { kit, program, name }: JobArgs) -> Result<()> {
    // Wherever a launcher starts us, the settings of that folder are not this job's.
    let store = Store::at(&common.store, &StoreOptions::of(&common.set)?)?;
    if common.store.contains("://") {
        store.make()?;
    }
    let log = Log::for_a_job(store, common.log_options())?;
    run_job(&log, (&kit, &program, &name), shipped::behind, &interrupt_on_signals()?).await
}
