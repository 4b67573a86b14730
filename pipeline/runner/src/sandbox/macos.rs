//! Confinement by `sandbox-exec`, on macOS. Any other system that is not Linux has none.

use std::fmt::Write;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::process::{Child, Command};

use super::Profile;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// The last rule that matches decides.
const BASE_RULES: &str = r#"(version 1)
(deny default)
(allow process-fork process-exec sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm)
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
"#;

const NETWORK_RULES: &str = r#"(allow network* system-socket)
(allow mach-lookup (global-name "com.apple.dnssd.service") (global-name "com.apple.trustd.agent")
    (global-name "com.apple.SystemConfiguration.configd"))
"#;

pub(super) fn check() -> Result<(), String> {
    Path::new(SANDBOX_EXEC).exists().then_some(()).ok_or_else(|| "it needs Linux or macOS".into())
}

/// The arguments of `sandbox-exec`, if jobs are confined.
pub(super) struct Confinement(Option<Vec<String>>);

impl Confinement {
    pub fn new(profile: &Profile, scratch: &Path) -> io::Result<Self> {
        let access = &profile.access;
        let read = access.read.iter().map(|path| ("allow file-read*", path.as_path()));
        let write = access.write.iter().map(|path| ("allow file-read* file-write*", path.as_path()));
        let hidden = access.hidden.iter().map(|path| ("deny file-read* file-write*", path.as_path()));
        let mut rules = format!("{BASE_RULES}{}", if profile.network { NETWORK_RULES } else { "" });
        let mut args = Vec::new();
        // Paths go in as parameters, so that none can be read as a rule.
        for (number, (rule, path)) in
            read.chain(write).chain(hidden).chain([("allow file-read* file-write*", scratch)]).enumerate()
        {
            writeln!(rules, r#"({rule} (subpath (param "PATH{number}")))"#).map_err(io::Error::other)?;
            args.push(format!("-DPATH{number}={}", path.display()));
        }
        args.extend(["-p".into(), rules, "--".into()]);
        Ok(Self(profile.confined.then_some(args)))
    }

    pub fn command(&self, program: &str) -> Command {
        let Some(args) = &self.0 else { return Command::new(program) };
        let mut command = Command::new(SANDBOX_EXEC);
        command.args(args).arg(program);
        command
    }

    pub fn spawn(&self, mut command: Command) -> io::Result<(Child, Watch)> {
        Ok((command.spawn()?, Watch))
    }
}

/// There is nothing to wait on here, so the warden looks at the job in short turns.
pub(super) struct Watch;

impl Watch {
    pub fn exit(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    pub fn requests(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    pub fn answer(&mut self, _: &Confinement) {}
}
