//! A program: one file, or a folder of them.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use dreamlog_schemas::{Error, Result};
use walkdir::WalkDir;

const MOST_BYTES: u64 = 16 << 20;
const MOST_FILES: usize = 2_000;

/// Made by tools, and no part of a program.
const LITTER: [&str; 3] = ["__pycache__", "node_modules", "target"];

/// One of a program's files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    /// Its content.
    pub bytes: Vec<u8>,
    /// Whether it may be run.
    pub executable: bool,
}

impl File {
    /// Its content, if that is text.
    pub fn text(&self) -> Option<&str> {
        std::str::from_utf8(&self.bytes).ok().filter(|text| !text.contains('\0'))
    }
}

/// A program's files, by their paths within it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Program {
    /// A program of one file has it under [`Program::SOLE`], because its name is the task's to give.
    pub files: BTreeMap<String, File>,
}

impl Program {
    /// The path of a program's only file.
    pub const SOLE: &str = "";

    /// A program of one file.
    pub fn single(content: impl Into<Vec<u8>>) -> Self {
        Self { files: [(Self::SOLE.into(), File { bytes: content.into(), executable: true })].into() }
    }

    /// Its file, unless it is a folder.
    pub fn sole(&self) -> Option<&File> {
        self.files.get(Self::SOLE)
    }

    /// Whether `path` may name a file of a folder: it stays inside, and is not hidden.
    pub fn can_hold(path: &str) -> bool {
        let plain = |part| matches!(part, Component::Normal(name) if !is_left_out(&name.to_string_lossy()));
        !path.is_empty()
            && path.len() < 250
            && !path.contains(char::is_control)
            && Path::new(path).components().all(plain)
    }

    /// Reads the file or the folder at `path`. Links, hidden files and tools' caches are left out of a folder.
    pub fn read(path: &Path) -> Result<Self> {
        let unreadable =
            |cause: std::io::Error| Error::failed(format!("{} cannot be read: {cause}", path.display()));
        let too_large = || {
            let problem =
                format!("{} has more than {} MiB or {MOST_FILES} files", path.display(), MOST_BYTES >> 20);
            Error::failed(problem).hint("keep data beside the evaluator, and only code in the program")
        };
        let (mut program, mut room) = (Self::default(), MOST_BYTES);
        let entries = WalkDir::new(path).follow_root_links(false).into_iter();
        for entry in entries
            .filter_entry(|entry| entry.depth() == 0 || !is_left_out(&entry.file_name().to_string_lossy()))
        {
            let entry = entry.map_err(|cause| unreadable(cause.into()))?;
            let name = entry.path().strip_prefix(path).ok().and_then(Path::to_str);
            let Some(name) =
                name.filter(|name| entry.file_type().is_file() && (name.is_empty() || Self::can_hold(name)))
            else {
                continue;
            };
            let (file, mut bytes) = (std::fs::File::open(entry.path()).map_err(unreadable)?, Vec::new());
            let executable =
                name.is_empty() || file.metadata().map_err(unreadable)?.permissions().mode() & 0o100 != 0;
            let length = file.take(room + 1).read_to_end(&mut bytes).map_err(unreadable)?;
            room = room
                .checked_sub(length as u64)
                .filter(|_| program.files.len() < MOST_FILES)
                .ok_or_else(too_large)?;
            program.files.insert(name.into(), File { bytes, executable });
        }
        match program.files.is_empty() {
            true => Err(Error::failed(format!("{} holds no program", path.display()))),
            false => Ok(program),
        }
    }

    /// Writes it as the file or the folder `path`, whose parent exists.
    pub fn write(&self, path: &Path) -> std::io::Result<()> {
        for (name, file) in &self.files {
            let target = if name == Self::SOLE { PathBuf::from(path) } else { path.join(name) };
            if name != Self::SOLE {
                std::fs::create_dir_all(target.parent().unwrap_or(path))?;
            }
            std::fs::write(&target, &file.bytes)?;
            if file.executable && (name != Self::SOLE || file.bytes.starts_with(b"#!")) {
                std::fs::set_permissions(&target, std::fs::Permissions::from_mode(0o755))?;
            }
        }
        Ok(())
    }

    /// A unified diff from `old` to this program. A sole file is called `name`.
    pub fn diff_from(&self, old: &Self, name: &str) -> String {
        let paths: std::collections::BTreeSet<_> = old.files.keys().chain(self.files.keys()).collect();
        let file_diff = |path: &String| {
            let label = if path == Self::SOLE { name } else { path };
            let [Some(before), Some(after)] =
                [old, self].map(|program| program.files.get(path).map_or(Some(""), File::text))
            else {
                return format!("{label} changed, and is not text\n");
            };
            let diff = similar::TextDiff::configure()
                .timeout(std::time::Duration::from_secs(1))
                .diff_lines(before, after);
            diff.unified_diff()
                .context_radius(2)
                .header(&format!("a/{label}"), &format!("b/{label}"))
                .to_string()
        };
        paths
            .into_iter()
            .filter(|path| old.files.get(*path) != self.files.get(*path))
            .map(file_diff)
            .collect()
    }
}

fn is_left_out(name: &str) -> bool {
    name.starts_with('.') || LITTER.contains(&name)
}
