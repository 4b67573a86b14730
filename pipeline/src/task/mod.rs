//! A task: a name in the store, and the settings that it is run with.

mod knowledge;
mod peers;

use std::path::{Path, PathBuf};

use dreamlog_runner::agents::{Endpoint, Preset};
use dreamlog_runner::{File, Program};
use dreamlog_schemas::{Error, Result};

use self::knowledge::Knowledge;
use self::peers::Peer;
use crate::log::store::cloud_secrets;
use crate::settings::{ExploreSettings, Given};
use crate::{SETTINGS_FILE, Settings, read_text};

const LONGEST_NAME: usize = 200;

/// A task.
#[derive(Clone)]
pub struct Task {
    /// Its name in the store.
    pub name: String,
    /// The folder that defines it, as an absolute path.
    pub folder: Option<PathBuf>,
    /// Its settings.
    pub settings: Settings,
    /// What to tell the user of how another tool's folder was read.
    pub notes: Vec<String>,
    /// A key that such a folder's settings hold.
    pub(crate) written_key: Option<String>,
    /// A seed that is in no file.
    pub(crate) seed: Option<Program>,
    /// The results of other tasks that it builds on.
    pub(crate) known: Knowledge,
    /// Its settings as they were written.
    pub(crate) given: Given,
}

/// Whether the settings in `folder` have a section `explore`. They may be unrelated, so they are not parsed.
fn is_a_portfolio(folder: &Path) -> bool {
    let opens_it =
        |line: &str| ["[explore]", "explore."].iter().any(|start| line.trim_start().starts_with(start));
    let file = folder.join(SETTINGS_FILE);
    file.is_file() && read_text(&file, 1).is_ok_and(|text| text.lines().any(opens_it))
}

impl Task {
    /// A task that has no folder: a shipped one, or one that is known only by its history.
    pub fn named(name: &str, overrides: &[String]) -> Result<Self> {
        Self::new(name, Given::read(None, overrides)?)
    }

    /// Whether `folder` holds a task, of ours or of a tool that we know.
    pub fn is_in(folder: &Path) -> bool {
        folder.join(SETTINGS_FILE).is_file() || Peer::find(folder).is_some()
    }

    /// The task in `folder`, which is named after it. If that is in a portfolio, it has the portfolio's defaults.
    pub fn in_folder(folder: &Path, overrides: &[String]) -> Result<Self> {
        if is_a_portfolio(folder) {
            return Err(Error::usage(format!("{} is a portfolio, and not one task", folder.display()))
                .hint("give --task one of its tasks, or run them all with `dreamlog explore`"));
        }
        let parent = folder.canonicalize().ok().and_then(|folder| Some(folder.parent()?.to_owned()));
        let portfolio = parent.filter(|parent| is_a_portfolio(parent));
        let mut defaults = portfolio.as_deref().map(Given::in_folder).transpose()?.unwrap_or_default();
        defaults.split_off(&ExploreSettings::SECTIONS);
        Self::read(folder, Given::read(None, overrides)?, defaults)
    }

    /// The task in `folder`, whose own settings come between those that are `given` and the `defaults`.
    pub(crate) fn read(folder: &Path, mut given: Given, defaults: Given) -> Result<Self> {
        let Some(absolute) = folder.canonicalize().ok().filter(|folder| Self::is_in(folder)) else {
            let problem = format!(
                "{} has no {SETTINGS_FILE}, and is not an OpenEvolve, SkyDiscover or ShinkaEvolve task",
                folder.display()
            );
            return Err(Error::usage(problem)
                .hint(format!("check the path, or start a task with `dreamlog init {}`", folder.display())));
        };
        given.add_defaults(Given::in_folder(folder)?);
        given.add_defaults(defaults);
        let own = (given.has("task.evaluate") && !given.has("task.protocol")) || given.has("task.builtin");
        let reading = Peer::find(folder)
            .filter(|_| !own)
            .map(|peer| peer.read(&mut given))
            .transpose()?
            .unwrap_or_default();
        let task = Self::new(&absolute.file_name().unwrap_or_default().to_string_lossy(), given)?;
        Ok(Self { folder: Some(absolute), notes: reading.notes, written_key: reading.key, ..task })
    }

    /// This task, laid over the `settings` file of a shipped one, whose seed is a folder with one file.
    pub fn over(self, settings: &str, (file, text): (&str, &str)) -> Result<Self> {
        let (mut given, origin) = (self.given.clone(), "the shipped task's settings");
        let file = (file.into(), File { bytes: text.into(), executable: false });
        let seed = (!given.has("task.seed")).then(|| Program { files: [file].into() });
        given.add_defaults(Given::read(Some((origin, settings)), &[])?);
        given.add_default("task.seed", "attempt", origin);
        Ok(Self { settings: Settings::take(given)?, seed, ..self })
    }

    /// Whether its agent has a model whose revisions are logged.
    pub fn learns(&self) -> bool {
        self.settings.learn.is_set()
    }

    /// The name of its seed's file, if its settings give one.
    pub fn seed_name(&self) -> Option<String> {
        Some(self.settings.task.seed.as_ref()?.file_name()?.to_string_lossy().into())
    }

    /// Where its seed is, if that is in its folder.
    pub fn seed_path(&self) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(self.settings.task.seed.as_ref()?))
    }

    /// Whether a lower score is better, if its settings say.
    pub fn minimizes(&self) -> Option<bool> {
        self.settings.task.minimize
    }

    /// `task.data` as JSON, unless it is empty.
    pub(crate) fn data(&self) -> Option<String> {
        (!self.settings.data.is_empty()).then(|| serde_json::json!(self.settings.data).to_string())
    }

    /// The keys that the environment and its folder hold.
    pub(crate) fn keys(&self) -> impl Iterator<Item = String> {
        let variables = Endpoint::key_variables().chain(Preset::Codex.key_variables().iter().copied());
        let keys = variables.filter_map(|name| std::env::var(name).ok()).chain(cloud_secrets(""));
        keys.chain(self.settings.keys()).chain(peers::written_keys(self.folder.as_deref()))
    }

    pub(crate) fn new(name: &str, given: Given) -> Result<Self> {
        if name.trim().is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
            let hint = format!("use 1 to {LONGEST_NAME} bytes of printable text");
            return Err(Error::usage(format!("{name:?} cannot be a task's name")).hint(hint));
        }
        Ok(Self {
            name: name.into(),
            folder: None,
            settings: Settings::take(given.clone())?,
            seed: None,
            known: Knowledge::default(),
            given,
            notes: Vec::new(),
            written_key: None,
        })
    }
}
