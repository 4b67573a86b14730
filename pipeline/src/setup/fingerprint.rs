//! Which of a task's files decide a score, and their hashes.

use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dreamlog_runner::sandbox::TaskFiles;
use dreamlog_schemas::Digest;

use super::Setup;
use crate::SETTINGS_FILE;

/// Past this much of one entry of the folder, a file counts by its length alone.
const HASHED_BYTES: u64 = 64 << 20;

const OUTPUT_FOLDERS: [&str; 7] =
    ["__pycache__", "target", "openevolve_output", "skydiscover_output", "outputs", "logs", "results"];

/// Notes, logs, reports and editors' copies.
const UNSCORED_ENDINGS: [&str; 6] = [".md", ".log", ".out", ".html", "~", ".swp"];

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

pub(super) fn is_output_folder(name: &str) -> bool {
    OUTPUT_FOLDERS.contains(&name) || name.starts_with("results_")
}

impl Setup {
    /// Whether `entry` of the task's folder is where earlier runs wrote. A job may make its own of that name.
    pub(super) fn is_output(&self, entry: &Path) -> bool {
        is_output_folder(&name_of(entry))
            && entry.is_dir()
            && !self.named_files().iter().any(|named| named.starts_with(entry))
    }

    /// The files and folders that the evaluator's command names.
    pub(super) fn named_files(&self) -> Vec<PathBuf> {
        let words = self.task.settings.task.evaluate.iter().flat_map(|command| command.words());
        words.map(|word| self.base.join(word)).filter(|path| path.is_file()).collect()
    }

    /// A hash for each entry of the task's folder that may bear on a score.
    pub(super) fn fingerprint(&self, files: &TaskFiles) -> BTreeMap<String, Digest> {
        let interpreter = self
            .command
            .iter()
            .filter(|(_, tools)| tools.python.is_some())
            .map(|(command, _)| self.base.join(&command.words()[0]));
        let interpreter: Vec<_> = interpreter.collect();
        let named: Vec<_> =
            self.named_files().into_iter().filter(|file| !interpreter.contains(file)).collect();
        let mut entries = BTreeMap::<PathBuf, Vec<&PathBuf>>::new();
        for file in &files.files {
            let top = file.strip_prefix(&self.base).ok().and_then(|inside| inside.iter().next());
            entries.entry(self.base.join(top.unwrap_or_default())).or_default().push(file);
        }
        entries.retain(|entry, _| !self.has_no_bearing(entry));
        entries.extend(named.iter().map(|file| (file.clone(), vec![file])));
        let label = |path: &Path| path.strip_prefix(&self.base).unwrap_or(path).display().to_string();
        let hash = |files: Vec<&PathBuf>| {
            let mut room = HASHED_BYTES;
            let line = |file: &PathBuf| {
                let length = file.metadata().map_or(0, |metadata| metadata.len());
                let content = room
                    .checked_sub(length)
                    .inspect(|left| room = *left)
                    .and_then(|_| std::fs::read(file).ok());
                format!("{} {length} {}\n", label(file), Digest::of(content.unwrap_or_default()))
            };
            Digest::of(files.into_iter().map(line).collect::<String>())
        };
        entries.into_iter().map(|(entry, files)| (label(&entry), hash(files))).collect()
    }

    fn has_no_bearing(&self, entry: &Path) -> bool {
        let (name, settings) = (name_of(entry), &self.task.settings);
        let agents = settings
            .agent
            .command
            .iter()
            .flat_map(|command| command.words())
            .map(PathBuf::from)
            .chain(settings.agent.prompt.clone());
        let written = settings.sandbox.grants.write.iter().chain(&settings.task.seed).cloned();
        let is_policy = || {
            name.ends_with(".sql")
                && std::fs::read_to_string(entry).is_ok_and(|text| {
                    text.to_lowercase().contains("from frontier") || text.to_lowercase().contains("from tree")
                })
        };
        name == SETTINGS_FILE
            || (name.starts_with("config")
                && name.ends_with("ml")
                && settings.task.protocol != crate::settings::ProtocolName::Dreamlog)
            || name.split(['.', '_']).next() == Some("best")
            || UNSCORED_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || settings.task.ignore.contains(&name)
            || agents.chain(written).any(|path| self.base.join(path) == entry)
            || is_policy()
            || is_our_output(entry)
    }
}

/// Whether the shell has sent our standard output or error to `path`.
fn is_our_output(path: &Path) -> bool {
    let identity = |metadata: std::fs::Metadata| (metadata.dev(), metadata.ino());
    let ours =
        [std::io::stdout().as_fd().try_clone_to_owned(), std::io::stderr().as_fd().try_clone_to_owned()];
    let mut ours =
        ours.into_iter().flatten().filter_map(|fd| std::fs::File::from(fd).metadata().ok()).map(identity);
    path.metadata().map(identity).is_ok_and(|file| ours.any(|ours| ours == file))
}
