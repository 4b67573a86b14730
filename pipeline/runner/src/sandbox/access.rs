//! What a job may read and write.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::Secrets;

const SYSTEM: [&str; 17] = [
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/usr",
    "/opt",
    "/nix/store",
    "/snap",
    "/proc",
    "/sys",
    "/home/linuxbrew",
    "/run/systemd/resolve",
    "/System",
    "/Library",
    "/Applications/Xcode.app",
    "/private/var/db/timezone",
];

/// The starts of the names in `/etc` that programs need. The rest may hold keys.
const IN_ETC: [&str; 33] = [
    "ld.so",
    "alternatives",
    "passwd",
    "group",
    "nsswitch.conf",
    "hosts",
    "host.conf",
    "hostname",
    "resolv.conf",
    "gai.conf",
    "services",
    "protocols",
    "localtime",
    "timezone",
    "locale",
    "os-release",
    "lsb-release",
    "debian_version",
    "mime.types",
    "fonts",
    "ca-certificates",
    "crypto-policies",
    "python",
    "java",
    "perl",
    "R",
    "julia",
    "matplotlibrc",
    "OpenCL",
    "openmpi",
    "vulkan",
    "texmf",
    "terminfo",
];
const CERTIFICATES: [&str; 5] = [
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
];

/// The starts of the names in `/dev` that may be written. Python's locks between processes live in `shm`.
const IN_DEV: [&str; 10] =
    ["null", "zero", "full", "random", "urandom", "shm", "nvidia", "dxg", "dri", "kfd"];

/// A file larger than this is data, and is not searched for keys. Nor is any past the total.
const SEARCHED_BYTES: u64 = 16 << 20;
const SEARCHED_IN_ALL: u64 = 256 << 20;

/// Tools' caches and other tools' runs. They are large, may hold anything, and are no job's business.
const LEFTOVERS: [&str; 3] = ["__pycache__", "openevolve_output", "skydiscover_output"];

/// Paths that a job may use, each with all that is beneath it. All are absolute and have no links.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Access {
    pub(super) read: BTreeSet<PathBuf>,
    pub(super) write: BTreeSet<PathBuf>,
    /// Never allowed, even beneath a path that is.
    pub(super) hidden: BTreeSet<PathBuf>,
}

fn named_like<'a>(folder: &str, starts: &'a [&str]) -> impl Iterator<Item = PathBuf> + 'a {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| starts.iter().any(|start| entry.file_name().to_string_lossy().starts_with(start)))
        .map(|entry| entry.path())
}

/// Those of `paths` that exist, without links.
fn real(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> impl Iterator<Item = PathBuf> {
    paths
        .into_iter()
        .filter_map(|path| path.as_ref().canonicalize().ok())
        .filter(|path| path.to_str().is_some())
}

impl Access {
    /// The system's programs, libraries and harmless devices.
    pub fn system() -> Self {
        let read = real(SYSTEM.into_iter().chain(CERTIFICATES)).chain(real(named_like("/etc", &IN_ETC)));
        Self {
            read: read.collect(),
            write: real(named_like("/dev", &IN_DEV)).collect(),
            hidden: BTreeSet::new(),
        }
    }

    /// Lets a job read and run `paths`.
    pub fn allow_reading(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        self.read.extend(real(paths));
    }

    /// Lets a job do anything in `paths`.
    pub fn allow_writing(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        self.write.extend(real(paths));
    }

    /// Keeps a job out of `paths`, whatever else it is allowed.
    pub fn hide(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        self.hidden.extend(real(paths));
    }

    /// Hides the `.env` files of `folder` and of the folders above it, where tools look for theirs.
    pub fn hide_env_files(&mut self, folder: &Path) {
        let entries =
            folder.ancestors().flat_map(|folder| std::fs::read_dir(folder).into_iter().flatten().flatten());
        self.hide(
            entries
                .filter(|entry| is_env_file(&entry.file_name().to_string_lossy()))
                .map(|entry| entry.path())
                .filter(|path| path.is_file()),
        );
    }
}

fn is_env_file(name: &str) -> bool {
    name.starts_with(".env") || name.ends_with(".env")
}

/// A look through a folder that jobs may read, for what they must not.
#[derive(Debug, Default)]
pub struct TaskFiles {
    /// Hidden files and folders, `.env` files, stores, leftovers, and files that hold a key.
    pub private: Vec<PathBuf>,
    /// What its links lead to.
    pub linked: Vec<PathBuf>,
    /// Its other files, in order. Those of installed packages are left out.
    pub files: Vec<PathBuf>,
    /// The folders of those packages.
    pub packages: Vec<PathBuf>,
    /// Its other folders.
    pub folders: Vec<PathBuf>,
}

impl TaskFiles {
    /// Looks through `folder`, which is absolute.
    pub fn survey(folder: &Path, secrets: &Secrets) -> Self {
        let (mut survey, mut searched) = (Self::default(), 0);
        let mut entries =
            WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            let Ok(entry) = entry else { continue };
            let (path, name, is_folder) =
                (entry.path(), entry.file_name().to_string_lossy(), entry.file_type().is_dir());
            let holds = |part| is_folder && path.join(part).exists();
            let packages = holds("pyvenv.cfg") || holds("conda-meta") || name == "node_modules";
            let mut holds_a_key = || {
                let length = entry.metadata().ok().filter(std::fs::Metadata::is_file).map(|file| file.len());
                let length = length.filter(|length| {
                    *length <= SEARCHED_BYTES && searched < SEARCHED_IN_ALL && !secrets.is_empty()
                });
                searched += length.unwrap_or(0);
                length.is_some() && std::fs::read(path).is_ok_and(|bytes| secrets.are_in(&bytes))
            };
            let private = name.starts_with('.')
                || is_env_file(&name)
                || (holds("log") && holds("blobs"))
                || LEFTOVERS.contains(&&*name)
                || holds_a_key();
            if private && !packages {
                survey.private.push(path.into());
            } else if entry.path_is_symlink() {
                survey.linked.push(path.into());
            }
            if is_folder && (private || packages) {
                survey.packages.extend(packages.then(|| path.into()));
                entries.skip_current_dir();
            } else if is_folder {
                survey.folders.push(path.into());
            } else if entry.file_type().is_file() && !private {
                survey.files.push(path.into());
            }
        }
        survey
    }
}
