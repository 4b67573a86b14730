//! What a task's evaluator and its agent's command may touch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dreamlog_runner::Section;
use dreamlog_runner::sandbox::{Access, Limits, Profile, TaskFiles, Toolchain, machine_memory};
use dreamlog_schemas::{Error, Result};

use super::Setup;
use super::learning::give_folder;
use crate::StoreOptions;
use crate::log::store::credential_files;
use crate::settings::Grants;

pub(super) const MB: u64 = 1 << 20;

/// For one evaluation.
const SECONDS: f64 = 300.0;

/// A job's share of half the machine's memory is raised to this, if the half is as much.
const LEAST_MEMORY: u64 = 4096 * MB;

impl Setup {
    /// Those of the task's folder, if it has one.
    pub(super) fn files(&self) -> TaskFiles {
        self.task.folder.as_ref().map(|folder| self.survey(folder)).unwrap_or_default()
    }

    pub(super) fn survey(&self, folder: &Path) -> TaskFiles {
        // What is hidden cannot bear on a score, and these change from run to run.
        let hidden: Vec<_> = credential_files()
            .chain(StoreOptions::default().cache)
            .filter_map(|path| path.canonicalize().ok())
            .collect();
        let mut survey = TaskFiles::survey(folder, &self.secrets);
        survey.files.retain(|file| !hidden.iter().any(|path| file.starts_with(path)));
        survey
    }

    pub(super) fn evaluator_profile(
        &self,
        tools: &Toolchain,
        files: &TaskFiles,
        store: Option<&Path>,
        slots: usize,
    ) -> Result<Profile> {
        let settings = &self.task.settings;
        let mut profile =
            self.profile(tools, files, store, (Section::Sandbox, &settings.sandbox.grants), slots)?;
        self.expect_key_withheld(&profile.env)?;
        let needs = self.needs.as_ref();
        profile.access.allow_reading(needs.iter().flat_map(|needs| &needs.read));
        if let Some(folder) = self.task.known.folder()? {
            give_folder(&mut profile, "DREAMLOG_KNOWN", &folder);
        }
        profile.network = settings.sandbox.network;
        profile.gpu = settings.sandbox.gpu.unwrap_or(needs.is_some_and(|needs| needs.gpu));
        profile.limits.seconds =
            settings.task.timeout.unwrap_or(needs.map_or(SECONDS, |needs| needs.timeout));
        Ok(profile)
    }

    /// Fails if candidates that were given `env` would have the agent's key.
    pub(super) fn expect_key_withheld(&self, env: &BTreeMap<String, String>) -> Result<()> {
        let key = self.agent.key().filter(|key| self.secrets.are_in(key.as_bytes()));
        match env.iter().find(|(_, value)| Some(*value) == key) {
            Some((name, _)) => {
                Err(Error::usage(format!("sandbox.env would give candidates the agent's key, as {name}"))
                    .hint("if the evaluator calls a model, give it a key of its own under another name"))
            }
            None => Ok(()),
        }
    }

    /// All that every kind of job shares. `section` is that of their `grants`.
    pub(super) fn profile(
        &self,
        tools: &Toolchain,
        files: &TaskFiles,
        store: Option<&Path>,
        (section, grants): (Section, &Grants),
        slots: usize,
    ) -> Result<Profile> {
        let (read, write) =
            (self.granted(&grants.read, section, "read")?, self.granted(&grants.write, section, "write")?);
        let named =
            tools.command.words().iter().map(|word| self.base.join(word)).filter(|path| path.is_file());
        let mut access = Access::system();
        access.allow_reading(
            tools.installed.iter().chain(&self.task.folder).chain(&files.linked).cloned().chain(named),
        );
        access.allow_reading(tools.sources.iter().chain(&read));
        access.allow_writing(&write);
        let sources = tools.sources.iter().filter(|source| !source.starts_with(&self.base));
        let private =
            sources.flat_map(|source| self.survey(source).private).chain(files.private.iter().cloned());
        let private = private.chain(credential_files()).chain(grants.private.iter().cloned());
        // A path that the user lists by its own name is theirs to give.
        access.hide(
            private
                .filter(|path| !read.iter().chain(&write).any(|granted| granted.starts_with(path)))
                .chain(store.map(PathBuf::from))
                .chain(StoreOptions::default().cache),
        );
        for folder in read.iter().chain(&write).chain([&self.base]).cloned().chain(std::env::current_dir()) {
            access.hide_env_files(&folder);
        }

        let mut env = tools.env.clone();
        env.insert("DREAMLOG_TASK".into(), self.base.display().to_string());
        env.extend(self.task.data().map(|data| ("DREAMLOG_DATA".into(), data)));
        env.extend(grants.variables());

        let sandbox = &self.task.settings.sandbox;
        let half = machine_memory().map_or(LEAST_MEMORY, |memory| memory / 2);
        let limits = Limits {
            seconds: 0.0,
            memory: sandbox
                .memory_mb
                .map_or((half / slots as u64).max(LEAST_MEMORY).min(half), |mb| u64::from(mb) * MB),
            processes: sandbox.processes,
            output: (u64::from(sandbox.output_mb) * MB) as usize,
            file_size: u64::from(sandbox.file_mb) * MB,
        };
        Ok(Profile {
            section,
            confined: sandbox.confined,
            access,
            network: false,
            gpu: false,
            env,
            scripts: Default::default(),
            limits,
        })
    }

    fn granted(&self, paths: &[PathBuf], section: Section, key: &str) -> Result<Vec<PathBuf>> {
        let resolve = |path: &PathBuf| {
            let in_home =
                path.strip_prefix("~").ok().zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
            Some(in_home.unwrap_or_else(|| self.base.join(path))).filter(|path| path.exists()).ok_or_else(
                || {
                    Error::usage(format!("{section}.{key} lists {}, which does not exist", path.display()))
                        .hint("make it, or take it off the list")
                },
            )
        };
        paths.iter().map(resolve).collect()
    }
}
