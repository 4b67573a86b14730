//! A folder whose subfolders are tasks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dreamlog_explorer::{Explorer, Portfolio};
use dreamlog_runner::Secrets;
use dreamlog_schemas::event::{Charter, Rules};
use dreamlog_schemas::{Error, Result};

use super::{Host, no_limit};
use crate::settings::{AgentKind, ExploreSettings, Given, Operators};
use crate::{SETTINGS_FILE, Start, Task};

/// A portfolio, as its folder declares it.
pub struct PortfolioFolder {
    /// The folder's name.
    pub name: String,
    pub(super) path: PathBuf,
    pub(super) settings: ExploreSettings,
    /// By the names of their folders. One that cannot be read does not stop the others.
    tasks: BTreeMap<String, Result<Task>>,
}

impl PortfolioFolder {
    /// Reads `folder`. Those of `overrides` that are not the portfolio's own go to every task.
    pub fn read(folder: &Path, overrides: &[String], host: &impl Host) -> Result<Self> {
        let unreadable = |cause| {
            Error::usage(format!("{} cannot be read: {cause}", folder.display()))
                .hint("name a folder whose subfolders are tasks")
        };
        let (mut defaults, mut overrides) = (Given::in_folder(folder)?, Given::read(None, overrides)?);
        let mut own = overrides.split_off(&ExploreSettings::SECTIONS);
        own.add_defaults(defaults.split_off(&ExploreSettings::SECTIONS));
        let settings = ExploreSettings::take(own)?;

        let mut tasks = BTreeMap::new();
        for entry in std::fs::read_dir(folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !name.starts_with('.') && Task::is_in(&entry.path()) {
                let task = Task::read(&entry.path(), overrides.clone(), defaults.clone());
                tasks.insert(name.clone(), task.and_then(|task| enrolled(Task { name, ..task }, host)));
            }
        }
        if tasks.values().all(Result::is_err) {
            let hint = match Task::is_in(folder) {
                true => format!(
                    "give each a {SETTINGS_FILE}, if only an empty one; for one task, use `dreamlog run`"
                ),
                false => format!("start one with `dreamlog init {}`", folder.join("NAME").display()),
            };
            let none = Error::usage(format!("no subfolder of {} is a task", folder.display())).hint(hint);
            return Err(tasks.into_values().find_map(Result::err).unwrap_or(none));
        }
        let path = folder.canonicalize().map_err(unreadable)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        let portfolio = Self { name, path, settings, tasks };
        // Before there is a store, so that a wrong command leaves none behind.
        Explorer::default().begin(Rules::default(), portfolio.charters(&Portfolio::default()))?;
        let ExploreSettings { caps, laps, seconds, .. } = &portfolio.settings;
        match caps.calls.or(*laps).is_some() || caps.usd.or(*seconds).is_some() {
            true => Ok(portfolio),
            false => Err(no_limit()),
        }
    }

    /// A task that cannot be read keeps the charter that is `logged`.
    pub(super) fn charters(&self, logged: &Portfolio) -> Vec<(String, Charter)> {
        let charter = |(name, task): (&String, &Result<Task>)| {
            let charter = match task {
                Ok(task) => Charter { data: task.settings.data.clone(), ..task.settings.charter.clone() },
                Err(_) => {
                    let mut old =
                        logged.entry(name).map(|entry| entry.task.charter.clone()).unwrap_or_default();
                    old.requires.retain(|required| self.tasks.contains_key(required));
                    old
                }
            };
            (name.clone(), charter)
        };
        self.tasks.iter().map(charter).collect()
    }

    pub(super) fn unreadable(&self) -> impl Iterator<Item = (&String, &Error)> {
        self.tasks.iter().filter_map(|(name, task)| Some((name, task.as_ref().err()?)))
    }

    /// About what a call of the task in the folder `name` may cost, its prompt aside.
    pub(super) fn dearness(&self, name: &str) -> f64 {
        let Some(Ok(task)) = self.tasks.get(name) else { return f64::INFINITY };
        let agent = &task.settings.agent;
        match (agent.kind(), agent.price) {
            (AgentKind::Builtin, _) => 0.0,
            (AgentKind::Llm, Some(price)) => price.output * f64::from(agent.max_tokens) / 1e6,
            _ => agent.max_usd.unwrap_or(f64::MAX),
        }
    }

    pub(super) fn task(&self, name: &str) -> Result<Task> {
        self.tasks
            .get(name)
            .cloned()
            .unwrap_or_else(|| Err(Error::failed(format!("there is no folder `{name}`"))))
    }
}

/// `task`, as a portfolio runs it.
fn enrolled(task: Task, host: &impl Host) -> Result<Task> {
    let mut task = host.completed(task)?;
    task.settings.charter.minimize = task.minimizes().map_or_else(|| host.minimizes(&task), Ok)?;
    // Its laps are to add up, whoever makes the attempts.
    task.settings.start.get_or_insert(Start::Best);
    if !task.settings.task.rollouts {
        task.settings.operators.get_or_insert(Operators::All);
    }
    match task.data().is_some_and(|data| Secrets::new(task.keys()).are_in(data.as_bytes())) {
        true => Err(Error::usage("task.data holds a key")
            .hint("remove it: the data is logged, and shown to the model")),
        false => Ok(task),
    }
}
