//! Gives a task the validated results of others.

use dreamlog_runner::Known;
use dreamlog_schemas::event::{Finding, Opening, Origin};
use dreamlog_schemas::{Body, Digest, Error, Result};
use serde::Deserialize;

use crate::{Log, Task, TaskState};

/// A row of the `repertoire` view.
#[derive(Deserialize)]
pub(super) struct Held {
    task: String,
    world: String,
    node: u32,
    blob: Digest,
    score: f64,
    minimize: bool,
}

pub(super) fn digest(result: &Finding) -> Result<Digest> {
    Digest::try_from(result.program.clone())
        .map_err(|_| Error::failed(format!("result {} names no program", result.result)))
}

impl Held {
    pub fn of(result: &Finding, minimize: bool) -> Result<Self> {
        let Finding { subject, world, node, score, .. } = result.clone();
        Ok(Self { task: subject, world, node, blob: digest(result)?, score: score.unwrap_or(0.0), minimize })
    }
}

/// `task`, with `results` as what it knows.
pub(super) async fn knowing(log: &Log, task: Task, results: Vec<Held>) -> Result<Task> {
    let mut known = Vec::new();
    for Held { task, world, node, blob, score, minimize } in results {
        let (program, score) = (log.program(&blob).await?, if minimize { -score } else { score });
        known.push(Known { task, world, node, score, program });
    }
    Ok(Task { known: known.into(), ..task })
}

/// The task of `opening`, which runs in the folder of `home`.
pub(super) fn housed(mut home: Task, opening: &Opening) -> Task {
    (home.settings.data, home.settings.charter) = (opening.charter.data.clone(), opening.charter.clone());
    Task { name: opening.subject.clone(), ..home }
}

/// `task` for a command other than `explore`: in its folder with its data if a portfolio has added it, and with
/// the results that it requires or was opened by. `complete` adds what a shipped task sets to that folder's settings.
pub async fn as_explored(
    log: Option<&Log>,
    task: Task,
    overrides: &[String],
    complete: impl Fn(Task) -> Result<Task>,
) -> Result<Task> {
    let added = match log.filter(|_| task.folder.is_none()) {
        Some(log) => added(log, &task.name).await?,
        None => None,
    };
    let is_added = added.is_some();
    let task = match added {
        Some((folder, opening)) => housed(complete(Task::in_folder(folder.as_ref(), overrides)?)?, &opening),
        None => task,
    };
    let (mut results, mut missing) = (Vec::new(), Vec::new());
    for required in &task.settings.charter.requires {
        let sql = "SELECT * FROM repertoire WHERE task = $1 ORDER BY validated DESC LIMIT 1";
        let held: Option<Held> = match log {
            Some(log) => log.catalog().records(sql, &[required]).await?.pop(),
            None => None,
        };
        missing.extend(held.is_none().then_some(required.as_str()));
        results.extend(held);
    }
    if !missing.is_empty() {
        let portfolio = task.folder.as_deref().and_then(|folder| folder.parent());
        let portfolio = portfolio.map_or("FOLDER".into(), |folder| folder.display().to_string());
        let problem = format!("task `{}` requires a validated result of {}", task.name, missing.join(", "));
        return Err(Error::failed(problem).hint(format!(
            "`dreamlog explore {portfolio}` finds and validates results; give it the same --store"
        )));
    }
    let Some(log) = log else { return Ok(task) };
    if is_added {
        let sql = "SELECT * FROM repertoire WHERE task IN (SELECT task FROM unlocks WHERE unlocked = $1) ORDER BY task";
        let openers: Vec<Held> = log.catalog().records(sql, &[&task.name]).await?;
        results.extend(
            openers.into_iter().filter(|opener| !task.settings.charter.requires.contains(&opener.task)),
        );
    }
    knowing(log, task, results).await
}

/// The folder and the opening of the task `name`, if it was announced or proposed.
async fn added(log: &Log, name: &str) -> Result<Option<(String, Opening)>> {
    let of_the_task = "kind = 'opening' AND json_get_str(attrs, 'subject') = $1";
    match log.catalog().events(of_the_task, &[name]).await?.pop().map(|event| event.body) {
        Some(Body::Opening(opening)) if opening.origin != Origin::Declared => {
            let home = TaskState::load(log.catalog(), &opening.home).await?.definition;
            Ok(home.and_then(|home| home.folder).map(|folder| (folder, *opening)))
        }
        _ => Ok(None),
    }
}
