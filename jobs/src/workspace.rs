//! Finds what the command line names: the store and the task.

use std::path::Path;
use std::sync::Arc;

use dreamlog_pipeline::explore::as_explored;
use dreamlog_pipeline::{Log, LogOptions, Store, StoreOptions, Task, TaskState};
use dreamlog_schemas::{Error, Result};

use crate::args::Common;
use crate::messages::{note, warn};
use crate::shipped;

impl Common {
    /// The log, which must exist.
    pub async fn log(&self) -> Result<Arc<Log>> {
        self.log_if_any().await?.ok_or_else(|| {
            let above = Path::new("..").join(&self.store);
            let hint = match above.join("log").is_dir() {
                true => format!(
                    "the folder above has one: give --store {}",
                    above.display().to_string().replace("/./", "/")
                ),
                false => {
                    "check --store, or make one with `dreamlog run --task circle-packing --laps 1`".into()
                }
            };
            Error::failed(format!("there is no store at {}", self.store)).hint(hint)
        })
    }

    pub async fn log_if_any(&self) -> Result<Option<Arc<Log>>> {
        let log = self.open(self.store()?).await?;
        Ok((log.head() > 0 || log.store().is_made()?).then_some(log))
    }

    /// The log for a command that writes: `opened` if there is one, or else a new one.
    pub async fn log_to_write(&self, opened: Option<Arc<Log>>) -> Result<Arc<Log>> {
        let log = match opened {
            Some(log) => log,
            None => self.open(self.store()?).await?,
        };
        log.store().make()?;
        // A forgotten --store would otherwise go unseen, and its spending caps start afresh.
        if log.head() == 0 {
            note(&format!("starting a new store at {}", self.store));
        }
        Ok(self.written.get_or_init(|| log).clone())
    }

    /// The store's settings are needed before its tasks are known, so they are not looked for through it.
    pub fn store(&self) -> Result<Store> {
        let folder = self.task.as_deref().map(Path::new).filter(|folder| Task::is_in(folder));
        Store::at(&self.store, &StoreOptions::read(folder.unwrap_or(Path::new(".")), &self.set)?)
    }

    pub fn log_options(&self) -> LogOptions {
        let usual = dreamlog::log_options(self.threads());
        LogOptions { at: self.at, warn: Arc::new(warn), ..usual }
    }

    pub async fn open(&self, store: Store) -> Result<Arc<Log>> {
        Log::open_on(self.cluster.workers()?.as_ref(), store, self.log_options()).await
    }

    /// The task that `--task` names; without it, this folder's, or else the only one in `log`.
    pub async fn task(&self, log: Option<&Log>) -> Result<Task> {
        shipped::completed(self.task_as_written(log).await?)
    }

    /// As [`Self::task`], for a command that works on history. If this folder's task has none, it is the store's only one.
    pub async fn logged_task(&self, log: &Log) -> Result<Task> {
        let (task, logged) = (self.task(Some(log)).await?, log.catalog().tasks().await?);
        match &logged[..] {
            [only] if self.task.is_none() && *only != task.name => {
                note(&format!("the store has no task `{}`, so this is of its only one, `{only}`", task.name));
                shipped::completed(self.task_named(Some(log), only).await?)
            }
            _ => log.catalog().expect_task(&task.name).await.map(|()| task),
        }
    }

    /// As [`Self::task`], for a command that evaluates: with all that a portfolio would give it.
    pub async fn runnable_task(&self, log: Option<&Log>) -> Result<Task> {
        let task = as_explored(log, self.task(log).await?, &self.set, shipped::completed).await?;
        let is_defined = task.folder.is_some() || task.settings.builtin.is_some();
        let name = &task.name;
        let Some(log) = log.filter(|_| !is_defined && !shipped::names().any(|shipped| shipped == name))
        else {
            return Ok(task);
        };
        let problem = match TaskState::load(log.catalog(), name).await?.definition.map(|logged| logged.folder)
        {
            Some(Some(folder)) => format!("task `{name}` was in {folder}, and is not there now"),
            Some(None) => format!("the store has the history of task `{name}`, but no evaluator for it"),
            None => return Ok(task),
        };
        let hint =
            format!("a store holds no evaluator: give --task the path of a task's folder named `{name}`");
        Err(Error::usage(problem).hint(hint))
    }

    async fn task_as_written(&self, log: Option<&Log>) -> Result<Task> {
        let name = match &self.task {
            Some(name) => name.clone(),
            None if Task::is_in(Path::new(".")) => ".".into(),
            None => only_task(log).await?,
        };
        let path = Path::new(&name);
        if Task::is_in(path) || name.contains(std::path::is_separator) || name.starts_with('.') {
            return Task::in_folder(path, &self.set);
        }
        self.task_named(log, &name).await
    }

    /// From the folder that the log names, if that is still there.
    async fn task_named(&self, log: Option<&Log>, name: &str) -> Result<Task> {
        let logged = match log {
            Some(log) => TaskState::load(log.catalog(), name).await?.definition.and_then(|task| task.folder),
            None => None,
        };
        match logged.as_deref().map(Path::new).filter(|folder| folder.ends_with(name) && Task::is_in(folder))
        {
            Some(folder) => Task::in_folder(folder, &self.set),
            None => Task::named(name, &self.set),
        }
    }
}

async fn only_task(log: Option<&Log>) -> Result<String> {
    let tasks = match log {
        Some(log) => log.catalog().tasks().await?,
        None => Vec::new(),
    };
    let choices = match &tasks[..] {
        [only] => return Ok(only.clone()),
        [] => format!(
            "a folder, a name of your own to import into, or {}",
            shipped::names().collect::<Vec<_>>().join(", ")
        ),
        several => format!("one of {}", several.join(", ")),
    };
    Err(Error::usage("no task was named").hint(format!("give --task {choices}")))
}
