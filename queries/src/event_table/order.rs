//! Some rows of the stored stretches, as they travel to a worker.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::physical_expr::{DynamicFilterTracking, PhysicalExpr};
use datafusion::physical_expr_common::physical_expr::snapshot_physical_expr;
use dreamlog_schemas::{Result, rows};
use serde::{Deserialize, Serialize};

use super::Stretch;
use super::choice::Choice;
use super::scan::{EventScan, Share};
use crate::crew::Unit;
use crate::query_error;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ScanOrder {
    /// The address of a stretch, and rows of one of its groups.
    shares: Vec<(String, Vec<Range<usize>>)>,
    pub tightens: bool,
}

impl EventScan {
    /// Whether it has a filter that tightens while the query runs.
    pub fn tightens(&self) -> bool {
        self.choice()
            .narrowing()
            .is_some_and(|filter| DynamicFilterTracking::classify(&filter).contains_dynamic_filter())
    }

    pub fn units(&self, partition: usize) -> Vec<Unit> {
        let unit = |share: &Share| Unit { weight: share.len(), stays: share.stretch.address().is_none() };
        self.shares(partition).iter().map(unit).collect()
    }

    /// That of its first partition, with its filter as it is now. None if a worker could not read the rows.
    pub fn order(&self) -> Option<(ScanOrder, Option<Arc<dyn PhysicalExpr>>)> {
        let share = |share: &Share| Some((share.stretch.address()?, share.rows.clone()));
        let shares = self.shares(0).iter().map(share).collect::<Option<_>>()?;
        let filter = self.choice().narrowing().map(snapshot_physical_expr).transpose().ok()?;
        let filter = filter.map(Choice::over_all_columns).transpose().ok()?;
        Some((ScanOrder { shares, tightens: self.tightens() }, filter))
    }
}

impl ScanOrder {
    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        self.shares.iter().map(|(address, _)| address.as_str())
    }

    /// The scan again, of the `stretches` that have its [`Self::addresses`].
    pub fn leaf(
        &self,
        schema: &Schema,
        filter: Option<Arc<dyn PhysicalExpr>>,
        stretches: Vec<Arc<dyn Stretch>>,
    ) -> Result<EventScan> {
        let shares = stretches.into_iter().zip(&self.shares);
        let shares = shares.map(|(stretch, (_, rows))| Share { stretch, rows: rows.clone() }).collect();
        let scan = || {
            let columns = schema.fields().iter().map(|field| rows::schema().index_of(field.name()));
            let columns = columns.collect::<Result<Vec<_>, _>>()?;
            let mut choice = Choice::all(&columns);
            filter.map(|filter| choice.narrow_by(filter)).transpose()?;
            EventScan::of_shares(vec![shares], choice, columns)
        };
        scan().map_err(query_error)
    }
}
