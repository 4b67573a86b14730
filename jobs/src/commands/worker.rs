//! `worker`, and the options that send work to workers.

use clap::Args;
use dreamlog_schemas::{Error, Result};

use crate::args::Common;

#[derive(Args)]
pub struct ClusterArgs {}

#[derive(Args)]
pub struct WorkerArgs {}

pub async fn worker(_: &Common, _: WorkerArgs) -> Result<()> {
    Err(Error::usage("this build has no worker"))
}
