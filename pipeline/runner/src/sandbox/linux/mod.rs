//! Confinement on Linux: Landlock for files and signals, seccomp for what Landlock leaves open, and no
//! capabilities, so that it holds for root too.
#![expect(unsafe_code, reason = "these system calls have no safe wrappers")]

mod chmod;
mod files;
mod syscalls;

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use landlock::{RulesetCreated, RulesetStatus};
use rustix::process::{Pid, PidfdFlags};
use seccompiler::BpfProgram;

use super::Profile;

/// The version of Landlock that the kernel has. It is below 1 if there is none.
fn landlock_version() -> i64 {
    const ASK_FOR_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads no memory.
    unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_FOR_VERSION)
    }
}

pub(super) fn check() -> Result<(), String> {
    let problem =
        "it needs Landlock, which Linux has from 5.13 unless it is switched off or a container hides it";
    (landlock_version() >= 1).then_some(()).ok_or_else(|| problem.into())
}

pub(super) struct Confinement {
    rules: Option<(RulesetCreated, BpfProgram)>,
    /// Where a job may change a file's mode.
    own_folders: Vec<PathBuf>,
}

impl Confinement {
    /// Also makes this process the heir of its jobs' orphans.
    pub fn new(profile: &Profile, scratch: &Path) -> io::Result<Self> {
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        // Neither is needed: one names the process, and the other has the kernel kill a job first when memory runs out.
        std::fs::write("/proc/self/comm", super::warden::NAME).ok();
        std::fs::write("/proc/self/oom_score_adj", "1000").ok();
        let rules = || -> Result<_, Box<dyn std::error::Error>> {
            Ok((files::rules(profile, scratch)?, syscalls::filter(profile, landlock_version())?))
        };
        let rules =
            profile.confined.then(rules).transpose().map_err(|cause| io::Error::other(cause.to_string()))?;
        let written = profile.access.write.iter().filter(|path| !path.starts_with("/dev")).cloned();
        Ok(Self { rules, own_folders: written.chain([scratch.into()]).collect() })
    }

    pub fn command(&self, program: &str) -> Command {
        Command::new(program)
    }

    pub fn spawn(&self, mut command: Command) -> io::Result<(Child, Watch)> {
        let (child, requests) = match &self.rules {
            None => (command.spawn()?, None),
            // All three bind one thread and what it starts, so a thread takes them on, starts the job and ends.
            Some((files, syscalls)) => std::thread::scope(|scope| {
                let spawner = scope.spawn(|| {
                    drop_capabilities()?;
                    if files.try_clone()?.restrict_self().map_err(io::Error::other)?.ruleset
                        == RulesetStatus::NotEnforced
                    {
                        return Err(io::Error::other("Landlock is not enforced"));
                    }
                    let requests = syscalls::install(syscalls)?;
                    Ok((command.spawn()?, Some(requests)))
                });
                spawner.join().unwrap_or_else(|_| Err(io::Error::other("the spawning thread panicked")))
            })?,
        };
        let exit = rustix::process::pidfd_open(Pid::from_child(&child), PidfdFlags::empty()).ok();
        Ok((child, Watch { exit, requests }))
    }
}

/// Root keeps only the right to pass over files' owners, which Landlock still bounds.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    const DAC_OVERRIDE: u32 = 1 << 1;
    // The version and the thread; then effective, permitted and inheritable sets, in two halves.
    let (mut header, mut sets) = ([VERSION_3, 0], [[0u32; 3]; 2]);
    // SAFETY: both arrays have the layout that version 3 of these calls reads and writes.
    let failed = unsafe {
        libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()) != 0 || {
            sets = [sets[0].map(|set| set & DAC_OVERRIDE), [0; 3]];
            libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()) != 0
        }
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// What a warden waits on while a job runs.
pub(super) struct Watch {
    exit: Option<OwnedFd>,
    requests: Option<OwnedFd>,
}

impl Watch {
    /// Is ready once the first process has ended.
    pub fn exit(&self) -> Option<BorrowedFd<'_>> {
        self.exit.as_ref().map(AsFd::as_fd)
    }

    /// Is ready when a process waits for [`Self::answer`].
    pub fn requests(&self) -> Option<BorrowedFd<'_>> {
        self.requests.as_ref().map(AsFd::as_fd)
    }

    pub fn answer(&mut self, confinement: &Confinement) {
        // Once it has hung up it is always ready, and the warden would spin until the job's exit is reported.
        self.requests.take_if(|requests| !chmod::answer(requests.as_fd(), &confinement.own_folders));
    }
}
