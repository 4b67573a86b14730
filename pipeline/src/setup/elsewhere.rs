//! The set-up of a task that is evaluated on other machines: what the driver sends, and what a job makes of it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use dreamlog_runner::sandbox::TaskFiles;
use dreamlog_runner::{Evaluation, Evaluator, Program, async_trait};
use dreamlog_schemas::Result;

use super::agent::AgentPlan;
use super::fingerprint::is_our_output;
use super::{Fingerprint, Setup, Shipped};
use crate::executor::{Kit, Luggage};
use crate::{SETTINGS_FILE, Task};

/// The most of a task's folder that travels with a job.
const MOST_BYTES: u64 = 512 << 20;
const MOST_FILES: usize = 10_000;

impl Setup {
    /// The evaluator of `task` on this machine, for the programs of the `built_in` agent or else of any other.
    /// No agent is set up, so no key is needed.
    pub(crate) fn evaluator_alone(
        task: &Task,
        shipped: Option<Shipped>,
        built_in: bool,
        store: Option<&Path>,
    ) -> Result<Arc<dyn Evaluator>> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let setup = Self::with_plan(|_, _| Ok(AgentPlan::Absent { built_in }), task, shipped, threads)?
            .with_tools()?;
        setup.evaluator(&setup.files(), store)
    }

    /// None if evaluations run here.
    pub(super) fn kit(&self, files: &TaskFiles, fingerprint: &Fingerprint) -> Result<Option<Arc<Kit>>> {
        let Some(executor) = &self.task.settings.executor else { return Ok(None) };
        self.expect_key_withheld(&self.task.settings.sandbox.grants.variables().collect())?;
        let parts = fingerprint.parts.iter().filter(|(part, _)| !Fingerprint::is_incidental(part)).collect();
        let (place, sort) =
            ((&*self.base, self.luggage(files)), (self.agent.is_built_in(), self.harness().is_some()));
        Ok(Some(Kit::new((&self.task, executor), place, parts, sort, self.secrets.clone()).into()))
    }

    /// For commands that log nothing, and so cannot have jobs.
    pub(super) fn evaluator_if_needed(&self, store: Option<&Path>) -> Arc<dyn Evaluator> {
        let (task, shipped, built_in) = (self.task.clone(), self.shipped.clone(), self.agent.is_built_in());
        let store = store.map(PathBuf::from);
        let make = move || Self::evaluator_alone(&task, shipped.clone(), built_in, store.as_deref());
        Arc::new(Deferred { make: Box::new(make), made: OnceLock::new() })
    }

    /// What the sandbox would let an evaluator read here. The largest entries of the folder give way first.
    fn luggage(&self, files: &TaskFiles) -> Luggage {
        let settings = &self.task.settings;
        let relative = |paths: &[PathBuf]| -> Vec<_> {
            let paths = paths.iter().filter(|path| path.is_relative() && !path.starts_with("~"));
            paths.map(|path| without_dots(&self.base.join(path))).collect()
        };
        let (read, written) =
            (relative(&settings.sandbox.grants.read), relative(&settings.sandbox.grants.write));
        let travels = |file: &&PathBuf| {
            **file != self.base.join(SETTINGS_FILE)
                && !written.iter().any(|folder| file.starts_with(folder))
                && !is_our_output(file)
        };
        let mut entries = BTreeMap::<_, (u64, Vec<_>)>::new();
        for file in files.files.iter().filter(travels) {
            let (bytes, files) = entries.entry(self.entry_of(file)).or_default();
            *bytes += file.metadata().map_or(0, |file| file.len());
            files.push(file.clone());
        }
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by_key(|(_, (bytes, _))| *bytes);
        let (mut luggage, mut total) = (Luggage::default(), 0);
        for (entry, (bytes, files)) in entries {
            if total + bytes > MOST_BYTES || luggage.files.len() + files.len() > MOST_FILES {
                luggage.needed.push(entry);
            } else {
                total += bytes;
                luggage.files.extend(files);
            }
        }
        let named = settings.task.evaluate.iter().flat_map(|command| command.words()).map(PathBuf::from);
        let named = relative(&named.chain(settings.file.clone()).collect::<Vec<_>>());
        let is_outside =
            |file: &PathBuf| !self.task.folder.as_ref().is_some_and(|folder| file.starts_with(folder));
        luggage.files.extend(named.into_iter().filter(|file| file.is_file() && is_outside(file)));
        let stays =
            |path: &&PathBuf| luggage.needed.iter().chain(&written).any(|entry| path.starts_with(entry));
        luggage.folders = files.folders.iter().filter(|folder| !stays(folder)).cloned().collect();
        luggage.folders.extend(written.iter().filter(|path| path.is_dir()).cloned());
        // Part of it may have travelled, so its absence would not show.
        luggage.needed.extend(read.iter().filter(|path| is_outside(path)).cloned());
        Luggage { linked: files.packages.clone(), private: files.private.clone(), read, written, ..luggage }
    }
}

/// `path`, which starts from a folder that has no links.
fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
        plain
    })
}

/// An evaluator that is made when it is first used, since a driver's machine may lack its tools or its GPU.
struct Deferred {
    make: Box<dyn Fn() -> Result<Arc<dyn Evaluator>> + Send + Sync>,
    made: OnceLock<Result<Arc<dyn Evaluator>>>,
}

#[async_trait]
impl Evaluator for Deferred {
    async fn evaluate(&self, program: &Program) -> Result<Evaluation> {
        self.made.get_or_init(&self.make).clone()?.evaluate(program).await
    }

    async fn close(&self) {
        if let Some(Ok(evaluator)) = self.made.get() {
            evaluator.close().await;
        }
    }
}
