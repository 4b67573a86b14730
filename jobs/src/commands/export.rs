//! `export`.

use std::fs::File;
use std::path::{Path, PathBuf};

use clap::Args;
use dreamlog_pipeline::Log;
use dreamlog_queries::{query_error, views};
use dreamlog_schemas::{Error, Result, suggest};
use futures::TryStreamExt;

use crate::activity;
use crate::args::Common;
use crate::messages::note;
use crate::output::parquet_writer;

/// The text of the programs, which can be far larger than all the views.
const PROGRAMS: &str = "programs";

/// The views whose rows are of a whole portfolio, and have no `task`.
const OF_PORTFOLIOS: [&str; 3] = ["scope", "diversity", "growth"];

/// A row group is held in memory until it ends.
const GROUP_BYTES: usize = 64 << 20;

#[derive(Args)]
pub struct ExportArgs {
    /// The views to write, or `programs` for the programs' text [default: all views]
    #[arg(value_name = "VIEW")]
    views: Vec<String>,
    /// The folder to write VIEW.parquet in
    #[arg(long, value_name = "FOLDER", default_value = "export")]
    out: PathBuf,
}

pub async fn export(common: &Common, ExportArgs { views: named, out }: ExportArgs) -> Result<()> {
    let known = || views::all().map(|view| view.name);
    if let Some(name) = named.iter().find(|name| *name != PROGRAMS && !known().any(|known| known == *name)) {
        let hint = match name.contains(['/', '.']) || Path::new(name).is_dir() {
            true => format!("to write there, give --out {name}"),
            false => suggest(name, known().chain([PROGRAMS])),
        };
        return Err(Error::usage(format!("there is no view `{name}`")).hint(hint));
    }
    let log = common.log().await?;
    let task = match common.task {
        Some(_) => Some(common.logged_task(&log).await?.name),
        None => None,
    };
    let store = log.store().folder().and_then(|store| store.canonicalize().ok());
    if store
        .zip(out.ancestors().find_map(|folder| folder.canonicalize().ok()))
        .is_some_and(|(store, out)| out.starts_with(store))
    {
        return Err(
            Error::usage(format!("{} is in the store", out.display())).hint("give --out a folder of its own")
        );
    }
    std::fs::create_dir_all(&out).map_err(|cause| unwritable(&out, cause))?;
    let condition = if task.is_some() { "task = $1" } else { "true" };
    for name in if named.is_empty() { known().map(String::from).collect() } else { named } {
        let sql = match name.as_str() {
            PROGRAMS => format!(
                r#"SELECT blob, blob(blob) AS text FROM (
                    SELECT blob, min("commit") AS first, min(seq) AS place FROM nodes
                    WHERE {condition} AND blob IS NOT NULL GROUP BY blob ORDER BY first, place LIMIT {})"#,
                i64::MAX
            ),
            view if task.is_some() && OF_PORTFOLIOS.contains(&view) => format!(
                "SELECT * FROM {view} WHERE portfolio IN (SELECT portfolio FROM opportunities WHERE task = $1)"
            ),
            view => format!("SELECT * FROM {view} WHERE {condition}"),
        };
        activity::show(format!("writing {name}"));
        let path = out.join(&name).with_extension("parquet");
        // A reader never meets half a file, and a failure leaves the last export whole.
        let draft = out.join(format!(".{name}.{}", std::process::id()));
        let written = write(&log, &sql, task.as_deref().as_slice(), &draft).await;
        let placed = written.and_then(|rows| {
            std::fs::rename(&draft, &path).map(|()| rows).map_err(|cause| unwritable(&path, cause))
        });
        std::fs::remove_file(&draft).ok();
        let rows = placed?;
        note(&format!("wrote {}: {rows} {}", path.display(), if rows == 1 { "row" } else { "rows" }));
    }
    Ok(())
}

async fn write(log: &Log, sql: &str, values: &[&str], path: &Path) -> Result<i64> {
    let mut batches = log.catalog().stream(sql, values).await?;
    let file = File::create(path).map_err(|cause| unwritable(path, cause))?;
    let mut writer = parquet_writer(file, views::without_marks(&batches.schema()))
        .map_err(|cause| unwritable(path, cause))?;
    while let Some(batch) = batches.try_next().await.map_err(query_error)? {
        let written = writer.write(&batch);
        written
            .and_then(|()| if writer.memory_size() > GROUP_BYTES { writer.flush() } else { Ok(()) })
            .map_err(|cause| unwritable(path, cause))?;
    }
    Ok(writer.close().map_err(|cause| unwritable(path, cause))?.file_metadata().num_rows())
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("cannot write {}: {cause}", path.display()))
        .hint("give --out a folder that you can write to, on a disk with room")
}
