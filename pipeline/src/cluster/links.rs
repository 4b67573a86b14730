//! The coordinator's connections. Each is made when it is needed, and broken off when its worker falls silent.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use datafusion::common::{DataFusionError, exec_datafusion_err};
use datafusion_distributed::grpc::{BoxCloneSyncChannel, create_worker_client};
use datafusion_distributed::{ChannelResolver, GetWorkerInfoRequest, WorkerChannel};
use dreamlog_schemas::{Error, Result};
use indexmap::IndexMap;
use tonic::Status;
use tonic::codegen::http::Request;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};
use tower::ServiceExt;
use url::Url;

use super::address::{shown, to_call};
use super::gate::Gate;
use super::{Cluster, root_cause};
use crate::read_text;

#[derive(Clone)]
pub(super) struct Links {
    channels: Arc<IndexMap<Url, BoxCloneSyncChannel>>,
    gate: Gate,
    patience: Duration,
}

/// Why a worker takes no part.
pub(super) enum Absence {
    /// It is set up wrongly, which no retry mends.
    Refused(Error),
    Lost(String),
}

/// What went wrong with a call.
pub(super) fn cause_of(error: &DataFusionError) -> String {
    match status_of(error) {
        Some(status) if std::error::Error::source(status).is_none() => status.message().into(),
        _ => root_cause(error),
    }
}

fn status_of(error: &DataFusionError) -> Option<&Status> {
    if let DataFusionError::External(cause) = error.find_root() { cause.downcast_ref() } else { None }
}

impl Links {
    pub fn new(cluster: &Cluster) -> Result<Self> {
        let (gate, patience) = (Gate(cluster.token.clone()), cluster.patience);
        let urls = cluster.urls.iter().filter(|text| !text.trim().is_empty());
        let urls = urls.map(|text| to_call(text, cluster.token.is_some())).collect::<Result<Vec<_>>>()?;
        if urls.is_empty() {
            return Err(Error::usage("the cluster has no workers").hint("give --cluster URL,URL"));
        }
        let tls = match &cluster.authority {
            Some(file) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read_text(file, 1)?)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        let link = |url: Url| {
            let unusable = |cause: tonic::transport::Error| {
                Error::usage(format!("cannot call {}: {}", shown(&url), root_cause(&cause)))
                    .hint("check the URL, and that --cluster-ca names a PEM file of certificates")
            };
            let mut endpoint = Endpoint::from_shared(url.to_string()).map_err(unusable)?;
            if url.scheme() == "https" {
                endpoint = endpoint.tls_config(tls.clone().timeout(patience)).map_err(unusable)?;
            }
            let endpoint = endpoint
                .connect_timeout(patience)
                .http2_keep_alive_interval(patience / 4)
                .keep_alive_timeout(patience);
            let gate = gate.clone();
            let channel =
                endpoint.connect_lazy().map_request(move |mut request: Request<tonic::body::Body>| {
                    gate.show(request.headers_mut());
                    request
                });
            Ok((url, BoxCloneSyncChannel::new(channel)))
        };
        Ok(Self { channels: Arc::new(urls.into_iter().map(link).collect::<Result<_>>()?), gate, patience })
    }

    pub fn urls(&self) -> impl Iterator<Item = &Url> {
        self.channels.keys()
    }

    /// How many cores the worker at `url` has.
    pub async fn ping(&self, url: &Url) -> Result<usize, Absence> {
        let call = async {
            self.get_worker_client_for_url(url).await?.get_worker_info(GetWorkerInfoRequest {}).await
        };
        match tokio::time::timeout(self.patience, call).await {
            Ok(Ok(info)) => {
                let cores = info.version.parse::<u16>().ok().filter(|cores| *cores > 0);
                cores.map(usize::from).ok_or_else(|| Absence::Lost("it is not a dreamlog worker".into()))
            }
            Ok(Err(error)) => {
                Err(match status_of(&error).and_then(|status| self.gate.refusal(shown(url), status)) {
                    Some(refusal) => Absence::Refused(refusal),
                    None => Absence::Lost(cause_of(&error)),
                })
            }
            Err(_) => Err(Absence::Lost(format!("it was silent for {} s", self.patience.as_secs_f64()))),
        }
    }
}

#[async_trait]
impl ChannelResolver for Links {
    async fn get_worker_client_for_url(&self, url: &Url) -> Result<Box<dyn WorkerChannel>, DataFusionError> {
        let channel =
            self.channels.get(url).ok_or_else(|| exec_datafusion_err!("{url} is not in the cluster"))?;
        Ok(create_worker_client(channel.clone()))
    }
}
