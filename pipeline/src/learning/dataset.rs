//! A dataset: the rows of a query as Parquet, each row's attempt, and its conversation as a line of JSON.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use arrow::array::{Array, AsArray, BooleanArray, RecordBatch, StringArray};
use arrow::compute::{cast, filter_record_batch};
use arrow::datatypes::{DataType, Field, Schema, UInt32Type};
use dreamlog_queries::{Catalog, RowStream, query_error, views};
use dreamlog_schemas::event::{Call, Example, Filter, Reply};
use dreamlog_schemas::{Body, Digest, Error, ErrorKind, Result};
use futures::{StreamExt, TryStreamExt};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};

use super::{Experience, unwritable};
use crate::Log;

/// Every attempt of the laps that has a score. It leaves out `private`.
pub(crate) const DEFAULT_QUERY: &str = "SELECT lap, world, node, parent, model, score, metrics, note, blob FROM nodes \
WHERE task = $task AND version = $version AND lap IS NOT NULL AND node > 0 AND status = 'ok' ORDER BY lap, world, node";

const EXAMPLES_IN_FLIGHT: usize = 8;

/// What goes into a dataset.
pub(crate) struct Selection<'a> {
    pub task: &'a str,
    pub version: u32,
    pub lap: u32,
    pub query: &'a str,
    pub filter: Filter,
    pub min_score: Option<f64>,
}

fn path_of(example: &Example) -> Option<String> {
    example.blob.as_ref().map(|_| format!("attempts/{:06}", example.place))
}

fn wrong_query(problem: impl std::fmt::Display) -> Error {
    Error::usage(format!("learn.query {problem}"))
        .hint("start from: SELECT world, node FROM nodes WHERE task = $task")
}

impl Selection<'_> {
    /// The query's rows. It fails at once if they could not name attempts.
    pub async fn rows(&self, catalog: &Catalog) -> Result<RowStream> {
        let values = [
            ("task", format!("'{}'", self.task)),
            ("version", self.version.to_string()),
            ("lap", self.lap.to_string()),
        ];
        let rows = catalog.stream_with(self.query, &values.map(|(name, value)| (name.into(), value))).await;
        let rows = rows.map_err(|error| match error.kind {
            // The catalog's own hints are for the command line.
            ErrorKind::Usage => error.at("learn.query").hint("it can use $task, $version and $lap"),
            ErrorKind::Failed => error.at("learn.query"),
        })?;
        // Every task has a world `lap-1`, so another task's rows would be taken for ours.
        let is_scoped = self.query.contains("$task") || rows.schema().index_of("task").is_ok();
        if !is_scoped && catalog.tasks().await?.iter().any(|task| task != self.task) {
            return Err(wrong_query("does not use $task, though the store has other tasks"));
        }
        match ["world", "node"].into_iter().find(|name| rows.schema().index_of(name).is_err()) {
            Some(name) => Err(wrong_query(format_args!("returns no `{name}` column"))),
            None => Ok(rows),
        }
    }

    /// Writes `dataset.parquet` in `folder`, and gives its rows as the examples of `model`.
    pub async fn write_table(
        &self,
        catalog: &Catalog,
        experience: &Experience,
        model: &str,
        folder: &Path,
    ) -> Result<Vec<Example>> {
        let (mut rows, path) = (self.rows(catalog).await?, folder.join("dataset.parquet"));
        let given = views::without_marks(&rows.schema());
        let own: Vec<_> = (0..given.fields().len()).filter(|&at| given.field(at).name() != "path").collect();
        let fields =
            own.iter().map(|&at| given.field(at).clone()).chain([Field::new("path", DataType::Utf8, true)]);
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let properties = WriterProperties::builder().set_compression(Compression::ZSTD(Default::default()));
        let file = File::create(&path).map_err(|cause| unwritable(&path, cause))?;
        let mut writer = ArrowWriter::try_new(file, schema.clone(), Some(properties.build()))
            .map_err(|cause| wrong_query(format_args!("has a column that Parquet cannot hold: {cause}")))?;
        let mut examples = Vec::new();
        while let Some(batch) = rows.try_next().await.map_err(|cause| query_error(cause).at("learn.query"))? {
            let before = examples.len();
            let kept = self.keep(&batch, experience, model, &mut examples)?;
            let paths: StringArray = examples[before..].iter().map(path_of).collect();
            let write = || -> Result<(), Box<dyn std::error::Error>> {
                let mut columns = filter_record_batch(&batch, &kept)?.project(&own)?.columns().to_vec();
                columns.push(Arc::new(paths));
                Ok(writer.write(&RecordBatch::try_new(schema.clone(), columns)?)?)
            };
            write().map_err(|cause| unwritable(&path, cause))?;
        }
        writer.close().map_err(|cause| unwritable(&path, cause))?;
        Ok(examples)
    }

    /// Adds the rows of `batch` that pass the filter to `examples`, and says which they are.
    fn keep(
        &self,
        batch: &RecordBatch,
        experience: &Experience,
        model: &str,
        examples: &mut Vec<Example>,
    ) -> Result<BooleanArray> {
        let column = |name: &str, kind| cast(&batch[name], kind).map_err(wrong_query);
        let (worlds, nodes) = (column("world", &DataType::Utf8)?, column("node", &DataType::UInt32)?);
        let tasks = batch.column_by_name("task").map(|_| column("task", &DataType::Utf8)).transpose()?;
        if let Some(other) =
            tasks.iter().flat_map(|tasks| tasks.as_string::<i32>()).flatten().find(|task| *task != self.task)
        {
            return Err(wrong_query(format_args!("returns rows of the task `{other}`")));
        }
        let mut kept = Vec::with_capacity(nodes.len());
        for (world, node) in worlds.as_string::<i32>().iter().zip(nodes.as_primitive::<UInt32Type>()) {
            let attempt =
                world.zip(node).and_then(|(world, node)| experience.find(world, node)).ok_or_else(|| {
                    let (world, node) =
                        (world.unwrap_or("NULL"), node.map_or("NULL".into(), |node| node.to_string()));
                    wrong_query(format_args!(
                        "returns node {node} of the world {world}, which is not in `nodes`"
                    ))
                })?;
            let passes = attempt.passes(self.filter, self.min_score);
            kept.push(passes);
            if passes {
                let (world, node, blob) = (attempt.world.clone(), attempt.node, attempt.blob.clone());
                examples.push(Example {
                    model: model.into(),
                    place: examples.len() as u32,
                    world,
                    node,
                    blob,
                });
            }
        }
        Ok(kept.into())
    }
}

/// Writes `attempts/` and `chat.jsonl` in `folder`, for `examples` of `task`.
pub(crate) async fn furnish(log: &Log, task: &str, examples: &[Example], folder: &Path) -> Result<()> {
    let (attempts, chat) = (folder.join("attempts"), folder.join("chat.jsonl"));
    std::fs::create_dir_all(&attempts).map_err(|cause| unwritable(&attempts, cause))?;
    let mut lines = BufWriter::new(File::create(&chat).map_err(|cause| unwritable(&chat, cause))?);
    let answered = "task = $1 AND kind IN ('call', 'reply') AND json_get_str(attrs, 'role') = 'agent'
                    AND json_get_str(attrs, 'reply') IS NOT NULL AND json_get_str(attrs, 'prompt') IS NOT NULL";
    let mut calls = HashMap::new();
    for event in log.catalog().events(answered, &[task]).await? {
        if let Body::Call(call) | Body::Reply(Reply { call, .. }) = event.body
            && call.is_answered()
        {
            calls.insert((call.purpose.world.clone(), call.purpose.node, call.blob.clone()), call);
        }
    }
    let calls = &calls;
    let write = |at: usize| async move {
        let example = &examples[at];
        if let Some((blob, path)) = example.blob.as_ref().zip(path_of(example)) {
            let (program, path) = (log.program(blob).await?, folder.join(path));
            program.write(&path).map_err(|cause| unwritable(&path, cause))?;
        }
        match calls.get(&(example.world.clone(), example.node, example.blob.clone())) {
            Some(call) => conversation(log, call).await.map(Some),
            None => Ok(None),
        }
    };
    let mut written = futures::stream::iter(0..examples.len()).map(write).buffered(EXAMPLES_IN_FLIGHT);
    while let Some(conversation) = written.try_next().await? {
        conversation
            .map_or(Ok(()), |line| writeln!(lines, "{line}"))
            .map_err(|cause| unwritable(&chat, cause))?;
        tokio::task::yield_now().await;
    }
    lines.flush().map_err(|cause| unwritable(&chat, cause))
}

/// Exactly what was sent and what came back, so it has no key and no private metric.
async fn conversation(log: &Log, Call { purpose, reply, .. }: &Call) -> Result<Value> {
    let mut messages = Vec::new();
    let turns: [(_, &Option<Digest>); 3] =
        [("system", &purpose.system), ("user", &purpose.prompt), ("assistant", reply)];
    for (role, text) in turns {
        if let Some(text) = text {
            messages
                .push(json!({ "role": role, "content": String::from_utf8_lossy(&log.blob(text).await?) }));
        }
    }
    Ok(json!({ "messages": messages }))
}
