//! `import`.

use std::path::{Path, PathBuf};

use dreamlog_pipeline::Task;
use dreamlog_pipeline::import::{Found, Import, Tool};
use dreamlog_schemas::Result;
use serde_json::json;

use super::rows::{counts, floats, print_columns, texts};
use crate::activity;
use crate::args::Common;
use crate::messages::{note, note_with};
use crate::output::Format;

/// A table for people shows no more runs than this.
const MOST_SHOWN: usize = 20;

pub async fn import(common: &Common, paths: &[PathBuf]) -> Result<()> {
    let log = common.log_if_any().await?;
    let task = common.task(log.as_deref()).await?;
    let mut imports = Vec::new();
    for path in paths {
        activity::show(format!("reading {}", path.display()));
        imports.push(Import::read(path, &task, common.threads()).await?);
    }
    let log = common.log_to_write(log).await?;
    activity::show("writing to the store");
    let (mut runs, mut omissions) = (Vec::new(), Vec::new());
    for import in imports {
        let summary = import.record(&log, &task).await?;
        runs.extend(summary.runs);
        omissions.extend(summary.omissions.lines());
    }

    let total = |part: fn(&Found) -> usize| runs.iter().map(part).sum::<usize>();
    let (added, changed) = (total(|run| run.added), total(|run| usize::from(run.added > 0)));
    let (known, worlds) = (total(|run| run.nodes) - added, if changed == 1 { "world" } else { "worlds" });
    let known = if known > 0 { format!("; {known} were already there") } else { String::new() };
    let text = format!("imported {changed} {worlds} into `{}`: {added} new nodes{known}", task.name);
    note_with(&text, json!({"event": "imported", "task": task.name, "worlds": changed, "nodes": added}));
    omissions.iter().for_each(|line| note(&format!("  {line}")));
    if runs.iter().any(|run| run.tool != Tool::Table) {
        note("  left out, prompts, replies and logs: they stay in the source");
    }
    let shown = if common.format == Format::Table { MOST_SHOWN.min(runs.len()) } else { runs.len() };
    print(common, &runs[..shown])?;
    if shown < runs.len() {
        note(&format!("and {} more, which `--format csv` lists", runs.len() - shown));
    }
    note(&next_steps(&paths[0], &task));
    Ok(())
}

fn next_steps(path: &Path, task: &Task) -> String {
    let whole = path.canonicalize().unwrap_or_default();
    let folder = whole.ancestors().take(4).find(|folder| Task::is_in(folder));
    let others = folder.filter(|folder| task.folder.is_none() && !folder.ends_with(&task.name));
    let carry_on = others
        .map(|folder| format!(". For `run` to carry on from it, import with --task {}", folder.display()));
    format!("next: `dreamlog dream`, then `dreamlog report`{}", carry_on.unwrap_or_default())
}

fn print(common: &Common, runs: &[Found]) -> Result<()> {
    let count = |part: fn(&Found) -> usize| counts(runs.iter().map(|run| part(run) as i64));
    let columns = vec![
        ("world", texts(runs.iter().map(|run| Some(&run.world)))),
        ("source", texts(runs.iter().map(|run| Some(run.tool.name())))),
        ("nodes", count(|run| run.nodes)),
        ("new", count(|run| run.added)),
        ("failed", count(|run| run.failed)),
        ("programs", count(|run| run.programs)),
        ("best", floats(runs.iter().map(|run| run.best))),
    ];
    print_columns(common, columns)
}
