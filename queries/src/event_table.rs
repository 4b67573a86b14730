//! The `events` table: the commits that this process has read or written.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use dreamlog_schemas::rows;

/// Most commits hold a few rows, and a query pays by the batch.
const MERGED_ROWS: usize = 4096;

/// Verified events, in the order of the log. A query sees those that were here when it began.
#[derive(Debug, Default)]
pub struct EventTable(Mutex<Vec<RecordBatch>>);

impl EventTable {
    /// Adds one commit's rows.
    pub fn extend(&self, commit: impl IntoIterator<Item = RecordBatch>) {
        self.batches().extend(commit);
    }

    fn batches(&self) -> MutexGuard<'_, Vec<RecordBatch>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn merged(&self) -> Result<Vec<RecordBatch>> {
        let mut batches = self.batches();
        let (mut merged, mut first, mut rows) = (Vec::new(), 0, 0);
        for (index, batch) in batches.iter().enumerate() {
            rows += batch.num_rows();
            if batches.get(index + 1).is_none_or(|next| rows + next.num_rows() > MERGED_ROWS) {
                merged.push(concat_batches(&rows::schema(), &batches[first..=index])?);
                (first, rows) = (index + 1, 0);
            }
        }
        batches.clone_from(&merged);
        Ok(merged)
    }
}

#[async_trait]
impl TableProvider for EventTable {
    fn schema(&self) -> SchemaRef {
        rows::schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(MemorySourceConfig::try_new_exec(&[self.merged()?], rows::schema(), projection.cloned())?)
    }
}
