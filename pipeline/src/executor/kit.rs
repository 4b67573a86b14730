//! All that a job needs of its task, so that it need share nothing with its driver but the store.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dreamlog_runner::{File, Known, Program, Secrets};
use dreamlog_schemas::{Digest, Error, Result};
use serde::{Deserialize, Serialize};

use super::Environment;
use super::luggage::{Luggage, place};
use crate::BUILD;
use crate::log::store::{CLUSTER_TOKEN, cloud_secrets};
use crate::settings::{ExecutorSettings, Given, LauncherSettings, Written};
use crate::{Log, Task};

const MANIFEST: &str = "kit.json";

/// Holds the `NAME=VALUE` entries of `sandbox.env`. A value may be a key, so it stays out of the store.
const ASSIGNMENTS: &str = "DREAMLOG_JOB_ENV";

#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    build: String,
    task: String,
    base: PathBuf,
    has_folder: bool,
    /// Whether its programs are those of a shipped task's own agent.
    pub built_in: bool,
    /// Whether the job must show that it is alive, since its launcher cannot be asked.
    pub pulses: bool,
    settings: Written,
    /// An announced task's is in no settings.
    data: serde_json::Map<String, serde_json::Value>,
    /// The tasks whose results it builds on, each with the paths of that result's files.
    known: Vec<(String, Vec<String>)>,
    /// The entries of `sandbox.env` that are only a name, and how many are not.
    variables: (Vec<String>, usize),
    luggage: Luggage,
}

/// A task, ready to be sent.
pub struct Kit {
    pub(crate) executor: ExecutorSettings,
    /// The hash of what in it bears on a score.
    pub(crate) scoring: Digest,
    pub(crate) secrets: Secrets,
    /// How many of its jobs may be under way, if there is a limit.
    pub(crate) slots: Option<u32>,
    manifest: Manifest,
    known: Arc<[Known]>,
    assignments: Vec<String>,
    stored: tokio::sync::OnceCell<Digest>,
}

impl Kit {
    /// `parts` are the hashes of the task's files that bear on a score.
    pub(crate) fn new(
        (task, executor): (&Task, &ExecutorSettings),
        (base, luggage): (&Path, Luggage),
        parts: BTreeMap<&String, &Digest>,
        (built_in, is_timed): (bool, bool),
        secrets: Secrets,
    ) -> Self {
        let (assignments, passed): (Vec<_>, Vec<_>) =
            task.settings.sandbox.grants.env.iter().cloned().partition(|entry| entry.contains('='));
        let mut settings = executor.scoring.clone();
        settings
            .retain(|key, _| !["task.description", "task.parallel", "sandbox.env"].contains(&key.as_str()));
        let manifest = Manifest {
            build: BUILD.into(),
            task: task.name.clone(),
            base: base.into(),
            has_folder: task.folder.is_some(),
            built_in,
            pulses: matches!(executor.launcher, LauncherSettings::Command(_)),
            settings,
            data: task.settings.data.clone(),
            known: task
                .known
                .results
                .iter()
                .map(|known| (known.task.clone(), known.program.files.keys().cloned().collect()))
                .collect(),
            variables: (passed, assignments.len()),
            luggage,
        };
        let known = task.known.digest(|_| true);
        let scoring = Digest::of(serde_json::json!((parts, &manifest.settings, built_in, known)).to_string());
        Self {
            executor: executor.clone(),
            scoring,
            secrets,
            // Timings take turns by locking files, which containers on one machine do not share.
            slots: task.settings.task.parallel.or((is_timed && manifest.pulses).then_some(1)),
            manifest,
            known: task.known.results.clone(),
            assignments,
            stored: Default::default(),
        }
    }

    pub(super) fn base(&self) -> &Path {
        &self.manifest.base
    }

    /// Puts it in the store, the first time.
    pub(crate) async fn store(&self, log: &Log) -> Result<Digest> {
        self.stored.get_or_try_init(async || log.put_program(&self.packed()?).await).await.cloned()
    }

    fn packed(&self) -> Result<Program> {
        let manifest = serde_json::to_vec(&self.manifest)
            .map_err(|cause| Error::failed(format!("the task cannot be sent to a job: {cause}")))?;
        let read = |(number, path): (usize, &PathBuf)| {
            let file = path.metadata().and_then(|about| {
                Ok(File { bytes: std::fs::read(path)?, executable: about.permissions().mode() & 0o100 != 0 })
            });
            let file =
                file.map_err(|cause| Error::failed(format!("{} cannot be read: {cause}", path.display())))?;
            self.expect_no_key(&path.display().to_string(), &file.bytes).map(|()| (number.to_string(), file))
        };
        self.expect_no_key("the section `task` or `sandbox`", &manifest)?;
        let manifest = Ok((MANIFEST.into(), File { bytes: manifest, executable: false }));
        let known = self.known.iter().flat_map(|known| known.program.files.values()).enumerate();
        let known = known.map(|(number, file)| Ok((known_file(number), file.clone())));
        let files = self.manifest.luggage.files.iter().enumerate().map(read).chain(known).chain([manifest]);
        Ok(Program { files: files.collect::<Result<_>>()? })
    }

    fn expect_no_key(&self, place: &str, content: &[u8]) -> Result<()> {
        match self.secrets.are_in(content) {
            true => Err(Error::usage(format!("{place} holds a key, and jobs get it through the store"))
                .hint("take the key out, and pass it with sandbox.env if the evaluator needs it")),
            false => Ok(()),
        }
    }

    /// The command of a job, but for the kit, the program and the name.
    pub(crate) fn words(&self, log: &Log) -> Vec<String> {
        let program = self.executor.program.as_deref().unwrap_or("dreamlog");
        let settings =
            self.executor.store.iter().map(|(key, readings)| format!("--set={key}={}", readings[0]));
        [program.into(), "job".into(), format!("--store={}", log.store().location())]
            .into_iter()
            .chain(settings)
            .collect()
    }

    /// Ours, with no secret but the store's, and with this program as the first `dreamlog` on the `PATH`.
    pub(super) fn environment(&self) -> Environment {
        let token = cloud_secrets(CLUSTER_TOKEN);
        let for_stores = Secrets::new(cloud_secrets("").into_iter().filter(|secret| !token.contains(secret)));
        let is_given = |(name, value): &(OsString, OsString)| {
            let value = value.as_encoded_bytes();
            !self.secrets.are_in(value)
                || for_stores.are_in(value)
                || self.manifest.variables.0.iter().any(|passed| name == passed.as_str())
        };
        let assignments = (ASSIGNMENTS.into(), serde_json::json!(self.assignments).to_string().into());
        let path = path_with_us().map(|path| ("PATH".into(), path));
        std::env::vars_os().filter(is_given).chain([assignments]).chain(path).collect()
    }
}

/// What a kit calls the file of this number among those of the known results.
fn known_file(number: usize) -> String {
    format!("known-{number}")
}

/// None if the `PATH` leads to this program as it is.
fn path_with_us() -> Option<OsString> {
    let (own, path) = (std::env::current_exe().ok()?, std::env::var_os("PATH").unwrap_or_default());
    let found = std::env::split_paths(&path).find_map(|folder| folder.join("dreamlog").canonicalize().ok());
    let folders = own.parent().map(PathBuf::from).into_iter().chain(std::env::split_paths(&path));
    std::env::join_paths(folders).ok().filter(|_| found.as_ref() != Some(&own))
}

impl Manifest {
    /// That of the stored `kit`.
    pub fn of(kit: &Program) -> Result<Self> {
        let text = kit.files.get(MANIFEST).map_or(&[][..], |file| &file.bytes);
        let manifest: serde_json::Value = serde_json::from_slice(text).unwrap_or_default();
        let hint = "install the driver's build there, or name it with executor.program";
        match manifest["build"].as_str() {
            Some(BUILD) => serde_json::from_value(manifest).map_err(|cause| {
                Error::failed(format!("this build cannot read the job: {cause}")).hint(hint)
            }),
            Some(other) => {
                Err(Error::failed(format!("its dreamlog is {BUILD}, and the driver's {other}")).hint(hint))
            }
            None => Err(Error::usage("that blob is not a task's kit")
                .hint("`dreamlog run` gives jobs their arguments")),
        }
    }

    /// Lays `kit` out in `scratch`. Returns the task, and the folder where its relative paths start.
    pub fn unpack(self, mut kit: Program, scratch: &Path) -> Result<(Task, PathBuf)> {
        self.luggage.lay_out(&mut kit, scratch, &self.base)?;
        let (passed, assigned) = self.variables;
        let assignments = std::env::var(ASSIGNMENTS).ok().and_then(|list| serde_json::from_str(&list).ok());
        let assignments: Vec<String> = assignments.unwrap_or_default();
        if assignments.len() != assigned {
            return Err(Error::failed(format!(
                "sandbox.env sets values, which did not arrive in {ASSIGNMENTS}"
            ))
            .hint("have the launcher pass that variable on"));
        }
        let (base, mut given) = (place(scratch, &self.base), Given::from(self.settings));
        given.add_default("sandbox.env", [passed, assignments].concat(), ASSIGNMENTS);
        let mut task = Task::new(&self.task, given)?;
        let mut files = (0..).map_while(|number| kit.files.remove(&known_file(number)));
        // An evaluator is given only their files.
        let known = |(task, paths): (String, Vec<String>)| {
            let program = Program { files: paths.into_iter().zip(&mut files).collect() };
            Known { task, world: String::new(), node: 0, score: 0.0, program }
        };
        task.known = self.known.into_iter().map(known).collect::<Vec<_>>().into();
        task.settings.data = self.data;
        self.luggage.grant(&mut task.settings.sandbox.grants);
        task.folder = self.has_folder.then(|| base.clone());
        Ok((task, base))
    }
}
