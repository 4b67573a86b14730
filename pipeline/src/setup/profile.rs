//! What each of a task's commands may touch.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dreamlog_runner::Section;
use dreamlog_runner::sandbox::{Access, Limits, Profile, TaskFiles, Toolchain, machine_memory};
use dreamlog_schemas::{Error, Result};

use super::Setup;
use crate::StoreOptions;
use crate::log::store::credential_files;
use crate::settings::Grants;

pub(super) const MB: u64 = 1 << 20;

/// For one evaluation.
const SECONDS: f64 = 300.0;

/// A job's share of half the machine's memory is raised to this, if the half is as much.
const LEAST_MEMORY: u64 = 4096 * MB;

/// How a command reaches its provider. A proxy's URL may hold a password, which it is trusted with.
const ROUTES: [&str; 12] = [
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "https_proxy",
    "http_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "OPENAI_BASE_URL",
    "ANTHROPIC_BASE_URL",
    "GOOGLE_GEMINI_BASE_URL",
];

/// A revision, as a command is given it.
#[derive(Clone, Copy)]
pub(crate) struct Fitting<'a> {
    pub folder: &'a Path,
    pub name: Option<&'a str>,
}

impl Fitting<'_> {
    pub(super) fn give_to(&self, profile: &mut Profile) {
        give_folder(profile, "DREAMLOG_MODEL", self.folder);
        profile.env.extend(self.name.map(|name| ("DREAMLOG_MODEL_NAME".into(), name.into())));
    }
}

pub(super) fn give_folder(profile: &mut Profile, variable: &str, folder: &Path) {
    profile.access.allow_reading([folder]);
    profile.env.insert(variable.into(), folder.display().to_string());
}

/// Gives a job the network, and tells it how to reach it.
pub(super) fn open_network(profile: &mut Profile) {
    profile.network = true;
    for (name, value) in ROUTES.into_iter().filter_map(|name| Some((name, std::env::var(name).ok()?))) {
        profile.access.allow_reading(name.contains("CERT").then_some(&value));
        profile.env.entry(name.into()).or_insert(value);
    }
}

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
            python: tools.python.clone(),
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
