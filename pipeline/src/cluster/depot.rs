//! What a worker keeps of its store from one task to the next. All of it is named by hashes, so none goes stale.

use std::hash::Hash;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::common::exec_datafusion_err;
use datafusion::execution::TaskContext;
use dreamlog_queries::spread::Depot;
use dreamlog_queries::{Grounds, Head, Origin, Policy, Stretch};
use dreamlog_schemas::{Error, Result};
use moka::future::Cache;
use moka::policy::EvictionPolicy;
use tokio::runtime::Handle;

use crate::log::elsewhere::{self, other_store};
use crate::{Log, LogOptions, Store};

pub(super) struct Stock {
    /// Where tasks run.
    pub cores: Handle,
    store: Store,
    options: LogOptions,
    heads: Cache<Head, ()>,
    stretches: Cache<String, Arc<dyn Stretch>>,
    grounds: Cache<Origin, Arc<Grounds>>,
    policies: Cache<(String, String), Arc<Policy>>,
}

fn latest<K: Hash + Eq + Send + Sync + 'static, V: Clone + Send + Sync + 'static>(count: u64) -> Cache<K, V> {
    Cache::builder().max_capacity(count).eviction_policy(EvictionPolicy::lru()).build()
}

impl Stock {
    pub fn new(store: Store, options: LogOptions) -> Self {
        let (heads, stretches, grounds, policies) = (latest(256), latest(256), latest(4), latest(256));
        Self { cores: Handle::current(), store, options, heads, stretches, grounds, policies }
    }

    /// That of the worker that runs in `context`.
    pub fn of(context: &TaskContext) -> datafusion::common::Result<Arc<Self>> {
        context
            .session_config()
            .get_extension()
            .ok_or_else(|| exec_datafusion_err!("only a worker runs tasks"))
    }

    /// Whether the store has `head`. Only a yes is remembered, since a copy may catch up.
    pub async fn has(&self, head: &Head) -> Result<bool> {
        let has = self.heads.get(head).await.is_some() || elsewhere::has_commit(&self.store, head).await?;
        if has {
            self.heads.insert(head.clone(), ()).await;
        }
        Ok(has)
    }
}

#[async_trait]
impl Depot for Stock {
    async fn stretch(&self, address: &str) -> Result<Arc<dyn Stretch>> {
        let open = elsewhere::stretch(&self.store, &self.options.warn, address);
        self.stretches.try_get_with_by_ref(address, open).await.map_err(Arc::unwrap_or_clone)
    }

    async fn grounds(&self, origin: &Origin) -> Result<Arc<Grounds>> {
        let load = async {
            if !self.has(&origin.head).await? {
                return Err(other_store());
            }
            let options = LogOptions { at: Some(origin.head.commit), ..self.options.clone() };
            let log = Log::open(self.store.clone(), options).await?;
            if log.last_commit() != origin.head {
                return Err(other_store());
            }
            Ok::<_, Error>(Arc::new(Grounds::load(log.catalog(), origin).await?))
        };
        self.grounds.try_get_with_by_ref(origin, Box::pin(load)).await.map_err(Arc::unwrap_or_clone)
    }

    async fn policy(&self, name: &str, text: &str) -> Result<Arc<Policy>> {
        let compile = async { Policy::compile(name, text) };
        self.policies.try_get_with((name.into(), text.into()), compile).await.map_err(Arc::unwrap_or_clone)
    }
}
