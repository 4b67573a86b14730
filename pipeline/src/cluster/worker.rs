//! The server. It reads the one store that it was started on, writes nothing to it, and calls no one else.

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use datafusion::common::exec_err;
use datafusion::prelude::SessionConfig;
use datafusion_distributed::{
    DistributedExt, WorkerPlanRewriteEvent, WorkerPlanRewriteEventResponse, WorkerQueryContext,
};
use dreamlog_queries::query_error;
use dreamlog_schemas::{Error, Result};
use tokio::sync::oneshot;
use tonic::service::interceptor::InterceptedService;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Identity, Server, ServerTlsConfig};

use super::depot::Stock;
use super::gate::Gate;
use super::task::Task;
use super::{Token, address, codec, root_cause};
use crate::log::store::SEGMENTS;
use crate::{LogOptions, Store, read_text};

const MOST_TASK_BYTES: usize = 64 << 20;

/// The tasks of a coordinator that is silent for twice this long are stopped.
const PATIENCE: Duration = Duration::from_secs(30);

/// Room for DataFusion to recurse over a long expression.
const STACK_BYTES: usize = 16 << 20;

/// A worker's PEM files.
#[derive(Debug, Clone)]
pub struct Tls {
    /// Its certificate, and any that vouch for it.
    pub certificate: PathBuf,
    /// That certificate's private key.
    pub key: PathBuf,
}

/// Where a worker listens, and for whom.
#[derive(Clone)]
pub struct WorkerOptions {
    /// `IP:PORT`. Any but a loopback address needs a token and TLS.
    pub listen: String,
    /// What callers must show.
    pub token: Option<Token>,
    /// Without it, calls are plain text.
    pub tls: Option<Tls>,
}

/// A worker that has its address, and is ready to serve.
pub struct Worker {
    listener: TcpListener,
    url: String,
    server: Server,
    gate: Gate,
    tasks: datafusion_distributed::Worker,
}

fn only_tasks(
    event: WorkerPlanRewriteEvent<'_>,
) -> datafusion::common::Result<WorkerPlanRewriteEventResponse> {
    match event.plan.is::<Task>() {
        true => Ok(WorkerPlanRewriteEventResponse::new(event.plan)),
        false => exec_err!("{}", codec::NOT_A_TASK),
    }
}

fn with_tls(server: Server, Tls { certificate, key }: &Tls) -> Result<Server> {
    let identity = Identity::from_pem(read_text(certificate, 1)?, read_text(key, 1)?);
    server.tls_config(ServerTlsConfig::new().identity(identity).timeout(PATIENCE)).map_err(|cause| {
        let files = format!("{} and {}", certificate.display(), key.display());
        Error::usage(format!("{files} are not a certificate and its key: {}", root_cause(&cause)))
            .hint("give two PEM files, the key with no passphrase")
    })
}

impl Worker {
    /// A worker on `store`, whose tasks run on this runtime with `log.threads` cores.
    pub async fn bind(store: Store, log: LogOptions, options: WorkerOptions) -> Result<Self> {
        let address = address::to_listen_on(&options.listen, options.token.is_some(), options.tls.is_some())?;
        let server = Server::builder()
            .http2_keepalive_interval(Some(PATIENCE))
            .http2_keepalive_timeout(Some(PATIENCE));
        let (server, scheme) = match &options.tls {
            Some(tls) => (with_tls(server, tls)?, "https"),
            None => (server, "http"),
        };
        // Wrong credentials show now, and not at the first task.
        store.list(SEGMENTS).await?;

        let cores = log.threads.to_string();
        let config = SessionConfig::new().with_extension(Arc::new(Stock::new(store, log)));
        let session = codec::session(config.with_distributed_worker_plan_rewrite_handler(only_tasks));
        let session = session.map_err(query_error)?;
        // The session that the caller's headers ask for is passed over.
        let same_session = move |_: WorkerQueryContext| std::future::ready(Ok(session.clone()));
        // The gate has checked the build, so the version is free to say how many cores there are.
        let tasks = datafusion_distributed::Worker::from_session_builder(same_session).with_version(cores);

        let listen = || -> std::io::Result<(SocketAddr, _)> {
            let listener = TcpListener::bind(address)?;
            listener.set_nonblocking(true)?;
            Ok((listener.local_addr()?, listener))
        };
        let (address, listener) = listen().map_err(|cause| {
            Error::failed(format!("cannot listen on {address}: {cause}"))
                .hint("give --listen another address or port")
        })?;
        Ok(Self { listener, url: format!("{scheme}://{address}"), server, gate: Gate(options.token), tasks })
    }

    /// Where it listens.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Serves until it is dropped. Calls have a thread of their own, so that a busy worker is not taken for a dead one.
    pub async fn serve(self) -> Result<()> {
        type Failure = Box<dyn std::error::Error + Send + Sync>;
        let Self { listener, mut server, gate, tasks, .. } = self;
        let (mut ended, ending) = oneshot::channel::<Result<(), Failure>>();
        let serve = async move {
            let calls =
                TcpIncoming::from(tokio::net::TcpListener::from_std(listener)?).with_nodelay(Some(true));
            let service = tasks.into_worker_server().max_decoding_message_size(MOST_TASK_BYTES);
            Ok(server.add_service(InterceptedService::new(service, gate)).serve_with_incoming(calls).await?)
        };
        let on_its_thread = move || {
            let outcome = tokio::runtime::Builder::new_current_thread().enable_all().build().map(|runtime| {
                runtime.block_on(async {
                    tokio::select! {
                        outcome = serve => outcome,
                        () = ended.closed() => Ok(()),
                    }
                })
            });
            ended.send(outcome.unwrap_or_else(|cause| Err(cause.into()))).ok();
        };
        let outcome = async {
            std::thread::Builder::new().name("calls".into()).stack_size(STACK_BYTES).spawn(on_its_thread)?;
            ending.await?
        };
        outcome
            .await
            .map_err(|cause: Failure| Error::failed(format!("the worker stopped: {}", root_cause(&*cause))))
    }
}
