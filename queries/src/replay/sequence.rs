//! A replay's chunks in their order, from this machine's cores or from the workers'.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::execution::TaskContext;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use dreamlog_schemas::Result;
use futures::StreamExt;
use futures::stream::BoxStream;

use super::exec::dealt;
use super::output::Labels;
use super::{Detail, Replay, ReplayExec};
use crate::crew::{Crew, Plan, in_order};
use crate::errors::query_error;

/// How many chunks a partition may be ahead of the slowest.
const CHUNKS_AHEAD: usize = 16;

/// A worker's core gets this many chunks at once, from all over a wave, so that the cores end together.
const CHUNKS_A_TASK: usize = 16;

/// About the most rows of a wave, since they wait in memory for their turn.
const WAVE_ROWS: usize = 1 << 21;

type Batches = BoxStream<'static, Result<RecordBatch>>;

impl Replay {
    /// A batch for each chunk.
    pub(super) async fn batches(self: &Arc<Self>, detail: Detail, schema: SchemaRef) -> Result<Batches> {
        match self.worlds.forest.origin.as_ref().filter(|_| self.worlds.recipe.is_some()) {
            Some((crew, _)) => Ok(self.clone().on_workers(crew.clone(), crew.cores().await?, detail, schema)),
            None => here(&ReplayExec::new(self.clone(), detail, schema)),
        }
    }

    fn on_workers(
        self: Arc<Self>,
        crew: Arc<dyn Crew>,
        cores: usize,
        detail: Detail,
        schema: SchemaRef,
    ) -> Batches {
        let (chunks, labels) = (self.chunks(cores * CHUNKS_A_TASK), Arc::new(Labels::new(&self, &schema)));
        let rows_an_episode = if detail == Detail::Attempts { self.limits.budget as usize } else { 1 };
        let rows = chunks.first().map_or(1, |chunk| chunk.len() * rows_an_episode);
        // Rounding to whole candidates makes up to twice the chunks that were asked for.
        let size = (WAVE_ROWS / rows).clamp(1, 2 * cores * CHUNKS_A_TASK);
        let waves: Vec<_> = chunks.chunks(size).map(|wave| dealt(wave, cores)).collect();
        in_order(waves.into_iter().enumerate().map(move |(turn, hands)| {
            let task = |hand| {
                let part =
                    ReplayExec::of_chunks(self.clone(), detail, schema.clone(), labels.clone(), vec![hand]);
                Arc::new(part) as Plan
            };
            let (crew, tasks) = (crew.clone(), hands.into_iter().map(task).collect());
            async move {
                let answers = crew.run(tasks, turn * size).await?;
                let mut answers: Vec<_> = answers.into_iter().map(Vec::into_iter).collect();
                Ok((0..answers.len()).cycle().map_while(|turn| answers[turn].next()).collect())
            }
        }))
    }
}

fn here(exec: &ReplayExec) -> Result<Batches> {
    let context = Arc::new(TaskContext::default());
    let spawn = |partition| {
        let mut builder = RecordBatchReceiverStream::builder(exec.schema(), CHUNKS_AHEAD);
        let (sender, mut batches) =
            (builder.tx(), exec.execute(partition, context.clone()).map_err(query_error)?);
        builder.spawn(async move {
            while let Some(batch) = batches.next().await
                && sender.send(batch).await.is_ok()
            {}
            Ok(())
        });
        Ok(builder.build())
    };
    let partitions = (0..exec.partitions()).map(spawn).collect::<Result<Vec<_>>>()?;
    let in_turn = futures::stream::unfold((partitions, 0), |(mut partitions, turn)| async move {
        let (batch, next) = (partitions[turn].next().await?, (turn + 1) % partitions.len());
        Some((batch.map_err(query_error), (partitions, next)))
    });
    Ok(in_turn.boxed())
}
