//! A task: a name in the store, and the settings that it is run with.

use std::path::{Path, PathBuf};

use dreamlog_schemas::{Error, Result};

use crate::{Settings, read_text};

/// The file that makes a folder a task.
pub const SETTINGS_FILE: &str = "dreamlog.toml";

const LONGEST_NAME: usize = 200;

/// A task.
#[derive(Debug, Clone)]
pub struct Task {
    /// Its name in the store.
    pub name: String,
    /// The folder that defines it, as an absolute path.
    pub folder: Option<PathBuf>,
    /// Its settings.
    pub settings: Settings,
}

impl Task {
    /// A task that has no folder: a shipped one, or one that is known only by its history.
    pub fn named(name: &str, overrides: &[String]) -> Result<Self> {
        Self::new(name, None, Settings::read(None, overrides)?)
    }

    /// The task in `folder`, which is named after it.
    pub fn in_folder(folder: &Path, overrides: &[String]) -> Result<Self> {
        let file = folder.join(SETTINGS_FILE);
        let Some(absolute) = folder.canonicalize().ok().filter(|_| file.is_file()) else {
            let hint = format!("check the path, or start a task with `dreamlog init {}`", folder.display());
            return Err(Error::usage(format!("there is no {}", file.display())).hint(hint));
        };
        let settings = Settings::read(Some((&file.display().to_string(), &read_text(&file, 1)?)), overrides)?;
        Self::new(
            &absolute.file_name().unwrap_or_default().to_string_lossy(),
            Some(absolute.clone()),
            settings,
        )
    }

    fn new(name: &str, folder: Option<PathBuf>, settings: Settings) -> Result<Self> {
        if name.trim().is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
            let hint = format!("use 1 to {LONGEST_NAME} bytes of printable text");
            return Err(Error::usage(format!("{name:?} cannot be a task's name")).hint(hint));
        }
        Ok(Self { name: name.into(), folder, settings })
    }
}
