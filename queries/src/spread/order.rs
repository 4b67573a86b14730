//! A task's leaf as it travels. It names what to read, and the worker reads that from its own store.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::physical_expr::PhysicalExpr;
use dreamlog_schemas::Result;
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};

use crate::crew::Plan;
use crate::event_table::{EventScan, ScanOrder};
use crate::replay::{ReplayExec, ReplayOrder};
use crate::{Grounds, Origin, Policy, Stretch};

/// What a worker has read of its store.
#[async_trait]
pub trait Depot: Send + Sync {
    /// The stretch that has this [`Stretch::address`].
    async fn stretch(&self, address: &str) -> Result<Arc<dyn Stretch>>;

    /// The worlds that `origin` names.
    async fn grounds(&self, origin: &Origin) -> Result<Arc<Grounds>>;

    /// As [`Policy::compile`].
    async fn policy(&self, name: &str, text: &str) -> Result<Arc<Policy>>;
}

/// Some episodes to replay, or some events to read.
#[derive(Debug, Serialize, Deserialize)]
pub struct Order(Kind);

#[derive(Debug, Serialize, Deserialize)]
enum Kind {
    Episodes(ReplayOrder),
    Events(ScanOrder),
}

impl Order {
    /// That of `leaf`, if it can travel, and a filter over all the columns of `events` that spares it some reading.
    pub fn of(leaf: &Plan) -> Option<(Self, Option<Arc<dyn PhysicalExpr>>)> {
        if let Some(replay) = leaf.downcast_ref::<ReplayExec>() {
            return Some((Self(Kind::Episodes(replay.order()?)), None));
        }
        let (order, filter) = leaf.downcast_ref::<EventScan>()?.order()?;
        Some((Self(Kind::Events(order)), filter))
    }

    /// Whether its filter is one that tightens while a query runs. No result depends on such a one.
    pub fn can_spare_its_filter(&self) -> bool {
        matches!(&self.0, Kind::Events(order) if order.tightens)
    }

    /// The leaf again, with the columns of `schema`.
    pub async fn leaf(
        &self,
        schema: SchemaRef,
        filter: Option<Arc<dyn PhysicalExpr>>,
        depot: &dyn Depot,
    ) -> Result<Plan> {
        Ok(match &self.0 {
            Kind::Episodes(order) => {
                let policies: Vec<_> =
                    order.policies.iter().map(|(name, text)| depot.policy(name, text)).collect();
                let (grounds, policies) =
                    (depot.grounds(&order.origin).await?, try_join_all(policies).await?);
                Arc::new(order.leaf(schema, &grounds, &policies))
            }
            Kind::Events(order) => {
                let stretches: Vec<_> = order.addresses().map(|address| depot.stretch(address)).collect();
                Arc::new(order.leaf(&schema, filter, try_join_all(stretches).await?)?)
            }
        })
    }
}
