//! `worker`, and the options that send work to workers.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, value_parser};
use dreamlog_pipeline::BUILD;
use dreamlog_pipeline::cluster::{Cluster, Tls, Token, Worker, WorkerOptions};
use dreamlog_schemas::{Error, Result};
use serde_json::json;

use crate::args::Common;
use crate::messages;
use crate::messages::note_with;
use crate::signals::interrupt_on_signals;

#[derive(Args)]
pub struct ClusterArgs {
    /// Split sql, replay and dream among these workers. Their token is read from DREAMLOG_CLUSTER_TOKEN
    #[arg(long, global = true, value_name = "URL,URL…", value_delimiter = ',')]
    cluster: Vec<String>,
    /// Trust the workers' certificates by this PEM file [default: the system's authorities]
    #[arg(long, global = true, env = "DREAMLOG_CLUSTER_CA", value_name = "FILE")]
    cluster_ca: Option<PathBuf>,
    /// How long a worker may be silent before the others do its share [default: 10]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=3600))]
    cluster_patience: Option<u64>,
}

impl ClusterArgs {
    /// The workers, if any are named.
    pub fn workers(&self) -> Result<Option<Cluster>> {
        if self.cluster.is_empty() {
            return Ok(None);
        }
        let usual = Cluster::new(&self.cluster)?;
        let patience = self.cluster_patience.map_or(usual.patience, Duration::from_secs);
        Ok(Some(Cluster {
            authority: self.cluster_ca.clone(),
            patience,
            warn: Arc::new(messages::warn),
            ..usual
        }))
    }
}

#[derive(Args)]
#[command(
    after_help = "The token is read from DREAMLOG_CLUSTER_TOKEN, or the file in DREAMLOG_CLUSTER_TOKEN_FILE."
)]
pub struct WorkerArgs {
    /// IP:PORT, where port 0 is any free one. Any but a loopback address needs a token and TLS
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7811")]
    listen: String,
    /// This worker's certificate, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// That certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

pub async fn worker(common: &Common, WorkerArgs { listen, tls_cert, tls_key }: WorkerArgs) -> Result<()> {
    if common.at.is_some() || !common.cluster.cluster.is_empty() {
        return Err(Error::usage("a worker takes neither --at nor --cluster")
            .hint("give those to the command that uses it"));
    }
    let tls = tls_cert.zip(tls_key).map(|(certificate, key)| Tls { certificate, key });
    let options = WorkerOptions { listen, token: Token::from_environment()?, tls };
    let store = common.store()?;
    let worker = Worker::bind(store.clone(), common.log_options(), options).await?;
    let (interrupt, url, threads) = (interrupt_on_signals()?, worker.url(), common.threads());
    note_with(
        &format!("serving {store} at {url} (threads {threads}, build {BUILD})"),
        json!({"event": "serving", "url": url, "threads": threads, "build": BUILD}),
    );
    // A worker has nothing to finish, so a signal is its usual end.
    interrupt.guard(worker.serve()).await.unwrap_or(Ok(()))
}
