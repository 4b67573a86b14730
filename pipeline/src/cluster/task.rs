//! What a worker is asked, and how it answers.
//!
//! The answer is one row, with all the task's batches inside. So a task has either come back whole or not at all,
//! and its batches end where they did, which the last digits of a sum depend on.

use std::fmt;
use std::sync::{Arc, LazyLock};

use arrow::array::{
    Array, ArrayRef, AsArray, LargeBinaryArray, RecordBatch, RecordBatchOptions, StringArray, UInt64Array,
};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt64Type};
use arrow::ipc::CompressionType;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::{IpcWriteOptions, StreamWriter};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::placeholder_row::PlaceholderRowExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};
use dreamlog_queries::{Head, Plan, query_error};
use futures::TryStreamExt;
use tokio::task::JoinSet;

use super::depot::Stock;

static ANSWER: LazyLock<Arc<PlanProperties>> = LazyLock::new(|| {
    let columns = [("task", DataType::UInt64), ("batches", DataType::LargeBinary), ("error", DataType::Utf8)];
    let schema = Schema::new(columns.map(|(name, kind)| Field::new(name, kind, true)).to_vec());
    let (columns, partitions) =
        (EquivalenceProperties::new(schema.into()), Partitioning::UnknownPartitioning(1));
    Arc::new(PlanProperties::new(columns, partitions, EmissionType::Final, Boundedness::Bounded))
});

#[derive(Debug, Clone)]
pub(super) enum Work {
    /// To give a row if its store has this commit, and else none.
    Check(Head),
    Run(Plan),
}

#[derive(Debug)]
pub(super) struct Task {
    /// Its place in its stage.
    pub number: u64,
    pub work: Work,
}

/// A task's batches, or why the worker has none.
pub(super) type Answer = Result<Vec<RecordBatch>, String>;

/// The number of the task that `row` answers, and the answer.
pub(super) fn read_answer(row: &RecordBatch) -> Result<(usize, Answer)> {
    let number = row.column(0).as_primitive::<UInt64Type>().value(0) as usize;
    let (batches, error) = (row.column(1).as_binary::<i64>(), row.column(2).as_string::<i32>());
    let answer = match error.is_valid(0) {
        true => Err(error.value(0).into()),
        false => Ok(StreamReader::try_new(batches.value(0), None)?.collect::<Result<_, _>>()?),
    };
    Ok((number, answer))
}

/// `batch` without the text of rows that it no longer has.
fn trimmed(batch: RecordBatch) -> Result<RecordBatch> {
    let trim = |column: &ArrayRef| -> ArrayRef {
        let held =
            |texts: &arrow::array::StringViewArray| texts.data_buffers().iter().map(|it| it.len()).sum();
        match column.as_string_view_opt().filter(|texts| texts.total_buffer_bytes_used() < held(texts)) {
            Some(texts) => Arc::new(texts.gc()),
            None => column.clone(),
        }
    };
    rebuilt(&batch, batch.schema(), batch.columns().iter().map(trim).collect())
}

/// The rows of `batch` in other `columns`, of which there may be none.
pub(super) fn rebuilt(batch: &RecordBatch, schema: SchemaRef, columns: Vec<ArrayRef>) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(schema, columns, &options)?)
}

async fn packed(plan: Plan, context: Arc<TaskContext>) -> Result<Vec<u8>> {
    let options = IpcWriteOptions::default().try_with_compression(Some(CompressionType::LZ4_FRAME))?;
    let mut writer = StreamWriter::try_new_with_options(Vec::new(), &plan.schema(), options)?;
    let mut batches = plan.execute(0, context)?;
    while let Some(batch) = batches.try_next().await? {
        writer.write(&trimmed(batch)?)?;
    }
    Ok(writer.into_inner()?)
}

impl DisplayAs for Task {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Task: number={}", self.number)
    }
}

impl ExecutionPlan for Task {
    fn name(&self) -> &str {
        "Task"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &ANSWER
    }

    /// None, so that only our codec gets to read its work.
    fn children(&self) -> Vec<&Plan> {
        Vec::new()
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Plan>) -> Result<Plan> {
        Ok(self)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn execute(&self, _: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (stock, work, mut running) = (Stock::of(&context)?, self.work.clone(), JoinSet::new());
        let (cores, number, schema): (_, _, SchemaRef) = (stock.cores.clone(), self.number, self.schema());
        let done = async move {
            let plan: Plan = match work {
                Work::Check(head) if stock.has(&head).await? => {
                    Arc::new(PlaceholderRowExec::new(Schema::empty().into()))
                }
                Work::Check(_) => Arc::new(EmptyExec::new(Schema::empty().into())),
                Work::Run(plan) => plan,
            };
            packed(plan, context).await.map_err(query_error)
        };
        // Dropping the set stops the work.
        running.spawn_on(done, &cores);
        let answer = async move {
            let (bytes, error) = match running.join_next().await {
                Some(Ok(Ok(bytes))) => (bytes, None),
                Some(Ok(Err(error))) => (Vec::new(), Some(error.message)),
                _ => (Vec::new(), Some("its task crashed".into())),
            };
            let columns: Vec<ArrayRef> = vec![
                Arc::new(UInt64Array::from(vec![number])),
                Arc::new(LargeBinaryArray::from_iter_values([bytes])),
                Arc::new(StringArray::from(vec![error])),
            ];
            RecordBatch::try_new(schema, columns).map_err(DataFusionError::from)
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), futures::stream::once(answer))))
    }
}
