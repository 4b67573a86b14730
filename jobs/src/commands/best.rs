//! `best`.

use std::path::{Path, PathBuf};

use dreamlog_pipeline::{Best, Lineage, Task, TaskState};
use dreamlog_runner::Program;
use dreamlog_schemas::{Error, Result};

use super::rows::{counts, floats, print_columns, print_query, texts};
use crate::args::Common;
use crate::messages::note;
use crate::output::{Format, print_text};
use crate::shipped;

pub async fn best(common: &Common, out: Option<&Path>) -> Result<()> {
    let log = common.log().await?;
    let task = common.logged_task(&log).await?;
    let state = TaskState::load(log.catalog(), &task.name).await?;
    let best = Best::all(log.catalog(), &task.name)
        .await?
        .into_iter()
        .find(|best| out.is_none() || best.blob.is_some());
    let best = best.ok_or_else(|| {
        Error::failed(format!("task `{}` has no scored program", task.name))
            .hint("run a lap; some imports hold only scores")
    })?;
    let Lineage(steps) = Lineage::of(log.catalog(), &task.name, &best).await?;
    match steps.last() {
        _ if best.measurements > 0 => {}
        Some(step) if step.round.is_none() => note("this score was imported, and has not been measured here"),
        _ => {
            note("this score has not been measured again, and may be lucky: resume the run to finish its lap")
        }
    }
    let mut diff = None;
    if let Some(blob) = &best.blob {
        let program = log.program(blob).await?;
        let name = file_name(&task, &program);
        // A task that was only imported has no seed but its run's.
        let seed = state.definition.as_ref().and_then(|task| task.blob.as_ref());
        if let Some(seed) = seed.or_else(|| steps.iter().find_map(|step| step.blob.as_ref())) {
            diff = Some(program.diff_from(&log.program(seed).await?, &name));
        }
        // The task of the working folder may be another.
        let seeds = [task.seed_path(), common.task(Some(&log)).await?.seed_path()];
        out.map(|out| save(&program, out, &name, &seeds)).transpose()?;
    }

    let mut summary = vec![
        ("task", texts([Some(&task.name)])),
        ("score", floats([Some(state.shown(best.score))])),
        ("spread", floats([best.spread])),
        ("measurements", counts([best.measurements])),
        ("world", texts([Some(&best.world)])),
        ("node", counts([best.node])),
    ];
    if common.format != Format::Table {
        let lineage =
            steps.iter().map(|step| format!("{}/{}", step.world, step.node)).collect::<Vec<_>>().join(" ");
        summary.extend([
            ("blob", texts([best.blob.map(|blob| blob.to_string())])),
            ("lineage", texts([Some(lineage)])),
            ("diff", texts([diff])),
        ]);
        return print_columns(common, summary);
    }
    print_columns(common, summary)?;
    if steps.last().is_some_and(|step| step.round.is_some()) {
        print_text("\nMade in:")?;
        let (sql, node) = (include_str!("../../tables/origin.sql"), best.node.to_string());
        print_query(common, &log, sql, &[&task.name, &best.world, &node]).await?;
    }
    print_text("\nLineage, with each score as it was first measured:")?;
    let lineage = vec![
        ("world", texts(steps.iter().map(|step| Some(&step.world)))),
        ("node", counts(steps.iter().map(|step| step.node))),
        ("score", floats(steps.iter().map(|step| step.outcome.score().map(|score| state.shown(score))))),
        (
            "note",
            texts(steps.iter().map(|step| {
                step.outcome
                    .fail_class()
                    .or(step.note.as_deref())
                    .map(|note| note.chars().take(90).collect::<String>())
            })),
        ),
    ];
    print_columns(common, lineage)?;
    diff.filter(|diff| !diff.is_empty())
        .map_or(Ok(()), |diff| print_text(&format!("\nDiff from the seed:\n{}", diff.trim_end())))
}

fn file_name(task: &Task, program: &Program) -> String {
    let is_data = program.sole().is_some_and(|file| file.bytes.starts_with(b"{"));
    let shipped = shipped::behind(task).ok().flatten().map(|shipped| shipped.seed_for(is_data).0);
    task.seed_name().or(shipped.map(String::from)).unwrap_or("program".into())
}

/// A sole file goes into `out` if that is a folder.
fn save(program: &Program, out: &Path, name: &str, seeds: &[Option<PathBuf>]) -> Result<()> {
    let path = if program.sole().is_some() && out.is_dir() { out.join(name) } else { out.into() };
    let mut seeds = seeds.iter().filter_map(|seed| seed.as_ref()?.canonicalize().ok());
    if path.canonicalize().is_ok_and(|path| seeds.any(|seed| seed == path)) {
        return Err(Error::usage(format!("{} is the task's seed", path.display()))
            .hint("give --out another path; to make the best the seed, copy it over afterwards"));
    }
    program.write(&path).map_err(|cause| {
        Error::failed(format!("cannot write {}: {cause}", path.display()))
            .hint("give --out a path in a folder that exists")
    })?;
    note(&format!("wrote {}", path.display()));
    Ok(())
}
