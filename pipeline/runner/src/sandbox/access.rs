//! What a job may read and write.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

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

pub(super) fn is_env_file(name: &str) -> bool {
    name.starts_with(".env") || name.ends_with(".env")
}
