//! What may bear on a task's scores, and its hashes.

use std::collections::{BTreeMap, BTreeSet};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use dreamlog_runner::sandbox::{TaskFiles, is_python};
use dreamlog_runner::{CommandLine, Program};
use dreamlog_schemas::Digest;

use super::Setup;
use crate::SETTINGS_FILE;
use crate::log::program_digest;
use crate::settings::ProtocolName;

/// Past this much of one entry of the folder, a file counts by its length alone.
const HASHED_BYTES: u64 = 64 << 20;

/// What may bear on a task's scores.
#[derive(Debug, Clone, Default)]
pub struct Fingerprint {
    /// A hash for each part, by its name.
    pub parts: BTreeMap<String, Digest>,
    /// The parts whose edit is always a new version: the seed, the evaluator and the code beside it.
    pub decisive: BTreeSet<String>,
    /// The evaluator's files, each with its length and its time when it was hashed.
    stamps: Vec<(PathBuf, Option<(u64, SystemTime)>)>,
}

fn stamp(file: &Path) -> Option<(u64, SystemTime)> {
    file.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok()
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

impl Fingerprint {
    /// A file of the evaluator that has been written since.
    pub(crate) fn edited_file(&self) -> Option<&Path> {
        self.stamps.iter().find(|(file, then)| stamp(file) != *then).map(|(file, _)| file.as_path())
    }

    /// Whether a part of this name is most likely a note, a log or a saved result.
    pub(crate) fn is_incidental(part: &str) -> bool {
        [".md", ".log", ".html", "nohup.out", "~"].iter().any(|ending| part.ends_with(ending))
            || part.split('.').next() == Some("best")
    }
}

impl Setup {
    /// The files that the evaluator's command names, but for its interpreter, and the one that a harness is given.
    fn named_files(&self) -> Vec<PathBuf> {
        let words = self
            .task
            .settings
            .task
            .evaluate
            .iter()
            .flat_map(|command| &command.words()[usize::from(is_python(&command.words()[0]))..]);
        let given = self.task.settings.file.as_deref().filter(|_| self.harness().is_some());
        words
            .map(Path::new)
            .chain(given)
            .map(|path| self.base.join(path))
            .filter(|path| path.is_file())
            .collect()
    }

    /// The entry of the task's folder that `file` is, or is in.
    pub(super) fn entry_of(&self, file: &Path) -> PathBuf {
        self.base.join(
            file.strip_prefix(&self.base).ok().and_then(|inside| inside.iter().next()).unwrap_or_default(),
        )
    }

    pub(super) fn fingerprint(&self, files: &TaskFiles, seed: &Program, minimize: bool) -> Fingerprint {
        let (own, named) = (&self.task.settings.task, self.named_files());
        let mut entries = BTreeMap::<PathBuf, Vec<&PathBuf>>::new();
        for file in &files.files {
            entries.entry(self.entry_of(file)).or_default().push(file);
        }
        entries.retain(|entry, _| !self.has_no_bearing(entry));
        entries.extend(named.iter().map(|file| (file.clone(), vec![file])));
        let label = |path: &Path| path.strip_prefix(&self.base).unwrap_or(path).display().to_string();
        let like_the_evaluator = |entry: &Path| {
            named.iter().any(|file| file.extension().is_some_and(|kind| Some(kind) == entry.extension()))
        };
        let is_code = |entry: &&PathBuf| {
            named.contains(entry) || (like_the_evaluator(entry) && !Fingerprint::is_incidental(&label(entry)))
        };
        let stamps: Vec<_> = entries.keys().filter(is_code).map(|file| (file.clone(), stamp(file))).collect();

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
        let scoring = (
            &self.task.settings.builtin,
            own.evaluate.as_ref().map(CommandLine::words),
            &own.metric,
            &own.cascade,
            minimize,
        );
        let always = [
            ("the seed", program_digest(seed)),
            ("the settings that decide a score", Digest::of(serde_json::json!(scoring).to_string())),
        ];
        let sizes = self.harness().map(|_| ("task.sizes", Digest::of(self.task.settings.sizes.join(" "))));
        let data = self.task.data().map(|data| ("task.data", Digest::of(data)));
        let required = self.task.known.digest(|task| self.task.settings.charter.requires.contains(task));
        let always: Vec<_> = always
            .into_iter()
            .chain(sizes)
            .chain(data)
            .map(|(part, digest)| (part.to_owned(), digest))
            .collect();
        let decisive = stamps
            .iter()
            .map(|(file, _)| label(file))
            .chain(always.iter().map(|(part, _)| part.clone()))
            .collect();
        let parts = entries
            .into_iter()
            .map(|(entry, files)| (label(&entry), hash(files)))
            .chain(always)
            .chain(required.map(|required| ("the results that it requires".into(), required)))
            .collect();
        Fingerprint { parts, decisive, stamps }
    }

    /// Whether `entry` of the task's folder is ours or the agent's, or is the seed, which is a part of its own.
    fn has_no_bearing(&self, entry: &Path) -> bool {
        let (name, settings) = (name_of(entry), &self.task.settings);
        let agents = settings
            .agent
            .command
            .iter()
            .chain(settings.learning_commands())
            .flat_map(|command| command.words())
            .map(PathBuf::from)
            .chain(settings.agent.prompt.clone())
            .chain(settings.agent.space.clone())
            .chain(settings.learning_paths());
        let written = settings.sandbox.grants.write.iter().chain(&settings.task.seed).cloned();
        let is_policy = |text: String| {
            ["from frontier", "from tree"].iter().any(|clause| text.to_lowercase().contains(clause))
        };
        name == SETTINGS_FILE
            || (name.starts_with("config")
                && name.ends_with("ml")
                && settings.task.protocol != ProtocolName::Dreamlog)
            || settings.task.ignore.contains(&name)
            || agents.chain(written).any(|path| self.base.join(path) == entry)
            || (name.ends_with(".sql") && std::fs::read_to_string(entry).is_ok_and(is_policy))
            || is_our_output(entry)
    }
}

/// Whether the shell has sent our standard output or error to `path`.
pub(super) fn is_our_output(path: &Path) -> bool {
    let identity = |metadata: std::fs::Metadata| (metadata.dev(), metadata.ino());
    let ours =
        [std::io::stdout().as_fd().try_clone_to_owned(), std::io::stderr().as_fd().try_clone_to_owned()];
    let mut ours =
        ours.into_iter().flatten().filter_map(|fd| std::fs::File::from(fd).metadata().ok()).map(identity);
    path.metadata().map(identity).is_ok_and(|file| ours.any(|ours| ours == file))
}
