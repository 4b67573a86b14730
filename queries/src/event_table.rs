//! The `events` table: stretches of the log, each sorted into runs and described by their tallies.
//!
//! A *run* is the events of a stretch that agree on `kind`, `task`, `version`, `lap` and `world`, in the order of
//! the log. Its *tally* is one row with that key and a few totals. A filter on the key is answered by the tallies,
//! so a query reads only the runs that it needs, and a view that needs only totals reads none.

mod choice;
mod order;
mod scan;
mod sorted;
mod tally;

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use dreamlog_schemas::rows;

use self::choice::Choice;
pub(crate) use self::order::ScanOrder;
pub(crate) use self::scan::EventScan;
pub use self::sorted::{Sorted, merged_order};
pub use self::tally::Tallies;
use crate::errors::{carry, query_error};

/// Rows that are decoded as they are asked for.
pub type Batches = Box<dyn Iterator<Item = dreamlog_schemas::Result<RecordBatch>> + Send>;

/// The events of consecutive commits, sorted into runs.
#[async_trait]
pub trait Stretch: std::fmt::Debug + Send + Sync {
    /// A column of its [`Tallies`], which have a row for each run.
    fn tally_column(&self, column: usize) -> dreamlog_schemas::Result<ArrayRef>;

    /// Where each group of rows ends. A group is the most that should be read at once.
    fn group_ends(&self) -> &[usize];

    /// What another process finds it by, if it is in the store.
    fn address(&self) -> Option<String> {
        None
    }

    /// The `columns` of `rows`. Both ascend, and at least one of each is asked for.
    async fn read(&self, rows: &[Range<usize>], columns: &[usize]) -> dreamlog_schemas::Result<Batches>;
}

impl dyn Stretch {
    /// The columns of its tallies that have these `names`, of which there is at least one.
    pub fn tallies(&self, names: &[impl AsRef<str>]) -> dreamlog_schemas::Result<RecordBatch> {
        let schema = Tallies::schema();
        let read = || {
            let places =
                names.iter().map(|name| schema.index_of(name.as_ref())).collect::<Result<Vec<_>, _>>()?;
            let columns =
                places.iter().map(|&place| self.tally_column(place).map_err(carry)).collect::<Result<_>>()?;
            Ok(RecordBatch::try_new(schema.project(&places)?.into(), columns)?)
        };
        read().map_err(query_error)
    }
}

/// Verified events. A query sees those that were here when it began.
#[derive(Debug, Default)]
pub struct EventTable(Mutex<Contents>);

#[derive(Debug, Default)]
struct Contents {
    stretches: Vec<Arc<dyn Stretch>>,
    /// The rows of commits, which are sorted when a query first needs them.
    unsorted: Vec<RecordBatch>,
    changes: u64,
}

impl EventTable {
    /// Adds one commit's rows.
    pub fn extend(&self, commit: impl IntoIterator<Item = RecordBatch>) {
        let mut contents = self.contents();
        contents.unsorted.extend(commit);
        contents.changes += 1;
    }

    /// Holds `stretches` and the rows of `commits` from now on, and nothing else.
    pub fn replace(&self, stretches: Vec<Arc<dyn Stretch>>, commits: Vec<RecordBatch>) {
        let mut contents = self.contents();
        *contents = Contents { stretches, unsorted: commits, changes: contents.changes + 1 };
    }

    /// Rises whenever a query might see other rows.
    pub(crate) fn changes(&self) -> u64 {
        self.contents().changes
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn stretches(&self) -> Result<Vec<Arc<dyn Stretch>>> {
        let mut contents = self.contents();
        if !contents.unsorted.is_empty() {
            let sorted = Sorted::new(&contents.unsorted).map_err(carry)?;
            contents.stretches.push(Arc::new(sorted));
            contents.unsorted.clear();
        }
        Ok(contents.stretches.clone())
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

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(filters.iter().copied().map(choice::support).collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns = projection.cloned().unwrap_or_else(|| (0..rows::schema().fields().len()).collect());
        let choice = Choice::new(session, filters, &columns)?;
        Ok(Arc::new(EventScan::new(
            self.stretches()?,
            choice,
            columns,
            session.config().target_partitions(),
        )?))
    }
}

/// The table function `tallies()`, which is for the views. A run has a row in each stretch that it reaches into.
#[derive(Debug, Clone)]
pub(crate) struct TallyTable(pub Arc<EventTable>);

impl TallyTable {
    pub const NAME: &str = "tallies";
}

impl TableFunctionImpl for TallyTable {
    fn call_with_args(&self, _: TableFunctionArgs) -> Result<Arc<dyn TableProvider>> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl TableProvider for TallyTable {
    fn schema(&self) -> SchemaRef {
        Tallies::schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let exact_or_none = |filter: &&Expr| match choice::support(filter) {
            TableProviderFilterPushDown::Inexact => TableProviderFilterPushDown::Unsupported,
            other => other,
        };
        Ok(filters.iter().map(exact_or_none).collect())
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns = projection.cloned().unwrap_or_else(|| (0..self.schema().fields().len()).collect());
        let (choice, schema) =
            (Choice::new(session, filters, &[])?, Arc::new(self.schema().project(&columns)?));
        // The length of runs is read in any case, so that a scan of no columns still has rows.
        let names: Vec<_> =
            schema.fields().iter().map(|field| field.name().as_str()).chain(["events"]).collect();
        let chosen = |stretch: &Arc<dyn Stretch>| {
            let tallies =
                stretch.tallies(&names).map_err(carry)?.project(&Vec::from_iter(0..columns.len()))?;
            Ok(arrow::compute::filter_record_batch(&tallies, &choice.runs(&**stretch)?)?)
        };
        let batches = self.0.stretches()?.iter().map(chosen).collect::<Result<Vec<_>>>()?;
        let whole = arrow::compute::concat_batches(&schema, &batches)?;
        Ok(MemorySourceConfig::try_new_exec(&[vec![whole]], schema, None)?)
    }
}
