//! The tasks that are built into the binary.

use dreamlog_pipeline::{SETTINGS_FILE, Task, read_text};
use dreamlog_runner::Problem;
use dreamlog_schemas::{Error, Result, suggest};

type Make = fn() -> Problem;

const TASKS: [(&str, Make); 1] = [("circle-packing", dreamlog_circle_packing::problem)];

const MOST_SEED_MIB: u64 = 16;

pub fn names() -> impl Iterator<Item = &'static str> {
    TASKS.iter().map(|(name, _)| *name)
}

/// What `task` searches for, and with which agent.
pub fn problem(task: &Task) -> Result<Problem> {
    let name = task.settings.builtin.as_ref().unwrap_or(&task.name);
    let Some((_, make)) = TASKS.iter().find(|(known, _)| known == name) else {
        return Err(match (&task.settings.builtin, &task.folder) {
            (None, Some(_)) => Error::usage(format!("{SETTINGS_FILE} of `{name}` does not say what to run"))
                .hint(format!(
                    "set task.builtin to a shipped task: {}",
                    names().collect::<Vec<_>>().join(", ")
                )),
            _ => Error::usage(format!(
                "`{name}` is neither a shipped task nor a folder with a {SETTINGS_FILE}"
            ))
            .hint(suggest(name, names())),
        });
    };
    let mut problem = make();
    if let Some(seed) = &task.settings.seed {
        problem.seed = read_text(&task.folder.clone().unwrap_or_default().join(seed), MOST_SEED_MIB)?;
    }
    Ok(problem)
}
