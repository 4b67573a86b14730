//! Query results as Polars frames. Polars has an Arrow of its own, so they cross as an IPC stream.

use arrow::ipc::writer::StreamWriter;
use dreamlog_queries::query_error;
use dreamlog_queries::views::without_marks;
use dreamlog_schemas::{Error, Result};
use futures::TryStreamExt;
use polars::prelude::{DataFrame, IpcStreamReader, SerReader};

use crate::Log;

fn unfit(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("the rows do not fit a Polars frame: {cause}"))
        .hint("cast the column to a plainer type")
}

impl Log {
    /// The answer to `sql`.
    pub async fn frame(&self, sql: &str) -> Result<DataFrame> {
        let mut batches = self.catalog().stream_with(sql, &[]).await?;
        let mut writer =
            StreamWriter::try_new(Vec::new(), &without_marks(&batches.schema())).map_err(unfit)?;
        while let Some(batch) = batches.try_next().await.map_err(query_error)? {
            writer.write(&batch).map_err(unfit)?;
        }
        let stream = std::io::Cursor::new(writer.into_inner().map_err(unfit)?);
        // Polars panics at a type that it was built without.
        tokio::task::spawn_blocking(|| IpcStreamReader::new(stream).finish())
            .await
            .map_err(unfit)?
            .map_err(unfit)
    }
}
