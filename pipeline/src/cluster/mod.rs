//! Queries, replays and dreams on many machines, by datafusion-distributed.
//!
//! The process that is asked is the *coordinator*. It sends tasks to the [`Worker`]s as one stage, and they read the
//! store themselves. A worker never calls another, so one that is lost takes only its own tasks with it.

mod address;
mod codec;
mod coordinator;
mod depot;
mod gate;
mod links;
mod stage;
mod task;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use dreamlog_queries::Crew;
use dreamlog_schemas::Result;

use self::coordinator::Coordinator;
pub use self::gate::Token;
pub use self::worker::{Tls, Worker, WorkerOptions};
use crate::{Log, LogOptions, Store, Warn};

/// The workers to use, and how to reach them.
#[derive(Clone)]
pub struct Cluster {
    /// Each `https://HOST:PORT`, or on this machine `http://127.0.0.1:PORT`.
    pub urls: Vec<String>,
    /// What the workers ask for.
    pub token: Option<Token>,
    /// A PEM file of the certificates to trust, in place of the system's.
    pub authority: Option<PathBuf>,
    /// How long a worker may be silent before its tasks go to the others.
    pub patience: Duration,
    /// Who is told of a worker that is lost.
    pub warn: Warn,
}

impl Cluster {
    /// The workers at `urls`, with the token of the environment.
    pub fn new(urls: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let (urls, token) = (urls.into_iter().map(Into::into).collect(), Token::from_environment()?);
        Ok(Self { urls, token, authority: None, patience: Duration::from_secs(10), warn: Arc::new(|_| {}) })
    }
}

impl Log {
    /// As [`Self::open`]. The workers of `cluster` then run its replays and its users' queries.
    pub async fn open_on(cluster: Option<&Cluster>, store: Store, options: LogOptions) -> Result<Arc<Self>> {
        let log = Self::open(store, options).await?;
        if let Some(cluster) = cluster {
            let coordinator = Coordinator::new(cluster, log.last_commit_later())?;
            // A cluster that is set up wrongly shows now, and not after a lap has been paid for.
            coordinator.cores().await?;
            log.catalog().set_crew(Arc::new(coordinator));
        }
        Ok(log)
    }
}

/// The innermost cause of `error`, which is the one that says what happened.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
