//! Runs what we do not trust: with a scratch folder, a clean environment, limits, and access to nothing
//! but what a [`Profile`] lists.
//!
//! Each slot has a *warden*: this same binary as a small process of its own. It confines and watches one
//! job at a time, and ends all that the job started when the job ends or when its driver dies.

mod access;
mod capture;
mod denials;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(not(target_os = "linux"))]
mod macos;
mod processes;
mod protocol;
mod survey;
mod toolchain;
mod warden;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use dreamlog_schemas::{Error, Result};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::{Semaphore, SemaphorePermit};

pub use self::access::Access;
#[cfg(target_os = "linux")]
use self::linux as system;
#[cfg(not(target_os = "linux"))]
use self::macos as system;
pub use self::processes::machine_memory;
pub use self::protocol::{Ending, Finished, Job, Launch, Limits, Profile};
pub use self::survey::TaskFiles;
pub use self::toolchain::{Toolchain, find_our_program, is_python};
pub use self::warden::serve_if_warden;
use crate::{Secrets, Section};

const WAIT_FOR_A_WARDEN: Duration = Duration::from_millis(150);

/// A number of slots that share a profile. Their wardens start when they are first needed.
pub struct Sandbox {
    profile: Profile,
    free: Semaphore,
    idle: Mutex<Vec<Warden>>,
    /// A permit for each slot that has been given back, with its warden unless that was lost.
    returned: Semaphore,
    started: AtomicBool,
    /// How long a job waits for a busy warden before it starts another.
    patience: Duration,
}

struct Warden {
    process: Child,
    orders: ChildStdin,
    reports: BufReader<ChildStdout>,
    /// The warden removes it when it ends.
    scratch: PathBuf,
}

/// A slot with an empty scratch folder. Dropping it in the middle of a job ends the job.
pub struct Slot<'a> {
    sandbox: &'a Sandbox,
    warden: Option<Warden>,
    scratch: PathBuf,
    _permit: SemaphorePermit<'a>,
}

impl Sandbox {
    /// Fails if `profile` asks for confinement that this system cannot give.
    pub fn new(profile: Profile, slots: usize) -> Result<Self> {
        if profile.confined {
            system::check().map_err(|problem| {
                Error::failed(format!("there is no sandbox here: {problem}"))
                    .hint(r#"set sandbox.kind = "none" to run candidates with all of your own rights"#)
            })?;
        }
        Ok(Self {
            profile,
            free: Semaphore::new(slots),
            idle: Mutex::default(),
            returned: Semaphore::new(0),
            started: false.into(),
            patience: WAIT_FOR_A_WARDEN,
        })
    }

    /// For jobs that share no interpreter, so that waiting for a busy warden would save nothing.
    #[must_use]
    pub fn eager(self) -> Self {
        Self { patience: Duration::ZERO, ..self }
    }

    /// Waits for a free slot.
    pub async fn slot(&self) -> Result<Slot<'_>> {
        let permit = self.free.acquire().await.map_err(broken)?;
        // Starting a warden and its interpreter costs more than a short job, so a busy one gets a moment to finish.
        let patience =
            if self.started.swap(true, Ordering::Relaxed) { self.patience } else { Duration::ZERO };
        let idle = tokio::time::timeout(patience, self.returned.acquire()).await.ok().and_then(|returned| {
            returned.ok()?.forget();
            self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop()
        });
        let warden = match idle.filter(|warden| reset(&warden.scratch).is_ok()) {
            Some(warden) => warden,
            None => Warden::start(&self.profile).await.map_err(broken)?,
        };
        Ok(Slot { sandbox: self, scratch: warden.scratch.clone(), warden: Some(warden), _permit: permit })
    }

    /// Ends the idle wardens, and waits until they have cleaned up.
    pub async fn close(&self) {
        let wardens = std::mem::take(&mut *self.idle.lock().unwrap_or_else(PoisonError::into_inner));
        let processes: Vec<_> = wardens.into_iter().map(|warden| warden.process).collect();
        for mut process in processes {
            process.wait().await.ok();
        }
    }

    /// The class and the explanation of a job that did not end well.
    pub fn failure(&self, finished: &Finished) -> Option<(&'static str, String)> {
        denials::failure(finished, &self.profile)
    }

    /// `error`, followed by the setting to change if it looks like the sandbox's doing.
    pub(crate) fn explained(&self, error: String) -> String {
        denials::explained(error, &self.profile)
    }
}

impl Warden {
    async fn start(profile: &Profile) -> std::io::Result<Self> {
        // The link still leads to this binary after an upgrade has replaced the file.
        let binary =
            if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let mut command = tokio::process::Command::new(binary);
        command
            .arg0(warden::NAME)
            .arg(warden::FLAG)
            .env_clear()
            .envs(std::env::var_os("TMPDIR").map(|folder| ("TMPDIR", folder)));
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (Some(orders), Some(reports)) = (process.stdin.take(), process.stdout.take()) else {
            return Err(std::io::Error::other("the warden has no pipes"));
        };
        let mut warden = Self { process, orders, reports: BufReader::new(reports), scratch: PathBuf::new() };
        warden.scratch = warden.ask(profile).await?;
        reset(&warden.scratch)?;
        Ok(warden)
    }

    async fn ask<T: serde::de::DeserializeOwned>(
        &mut self,
        order: &impl serde::Serialize,
    ) -> std::io::Result<T> {
        self.orders.write_all(&protocol::line(order)?).await?;
        let mut report = String::new();
        if self.reports.read_line(&mut report).await? == 0 {
            return Err(std::io::Error::other("its warden was killed"));
        }
        serde_json::from_str::<Result<T, String>>(&report)?.map_err(std::io::Error::other)
    }
}

/// A temporary folder that is removed even if this process is killed, because a warden holds it.
pub struct Scratch(Warden);

impl Scratch {
    /// An empty one.
    pub async fn new() -> Result<Self> {
        let profile = Profile {
            section: Section::Sandbox,
            confined: false,
            access: Access::default(),
            network: false,
            gpu: false,
            env: Default::default(),
            python: None,
            scripts: Default::default(),
            limits: Limits { seconds: 0.0, memory: 0, processes: 0, output: 0, file_size: 0 },
        };
        Warden::start(&profile).await.map(Self).map_err(broken)
    }

    /// Where it is.
    pub fn path(&self) -> PathBuf {
        self.0.scratch.join(protocol::WORK)
    }
}

/// Leaves nothing of the last job for the next to find.
fn reset(scratch: &Path) -> std::io::Result<()> {
    for entry in std::fs::read_dir(scratch)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            std::fs::remove_dir_all(entry.path())
        } else {
            std::fs::remove_file(entry.path())
        }?;
    }
    std::fs::create_dir(scratch.join(protocol::WORK))
}

impl Slot<'_> {
    /// The folder that a job may write in. It is also its home and its folder for temporary files.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// The job's working folder, within [`Self::scratch`].
    pub fn work(&self) -> PathBuf {
        self.scratch.join(protocol::WORK)
    }

    /// The folder that has the profile's scripts.
    pub fn scripts(&self) -> PathBuf {
        self.scratch.with_file_name(protocol::SCRIPTS)
    }

    /// Runs `job` to its end. Nothing that it started is alive when this returns.
    pub async fn run(&mut self, job: &Job) -> Result<Finished> {
        let mut warden = self.warden.take().ok_or_else(|| broken("the slot is spent"))?;
        let finished = warden.ask(job).await.map_err(broken)?;
        self.warden = Some(warden);
        Ok(finished)
    }

    /// As [`Self::run`], with output that a model may be shown.
    pub async fn run_for_a_prompt(&mut self, job: &Job, secrets: &Secrets) -> Result<Finished> {
        let mut finished = self.run(job).await?;
        // A scratch folder's name differs from run to run, and would only distract a model.
        let folders = [self.scratch(), &self.scripts()].map(|folder| format!("{}/", folder.display()));
        for output in [&mut finished.stdout, &mut finished.stderr] {
            *output = folders.iter().fold(secrets.redact(output), |text, folder| text.replace(folder, ""));
        }
        Ok(finished)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.sandbox.idle.lock().unwrap_or_else(PoisonError::into_inner).extend(self.warden.take());
        self.sandbox.returned.add_permits(1);
    }
}

/// The error for a slot that cannot be used, which is no fault of a candidate's.
pub fn broken(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("the sandbox cannot run: {cause}"))
        .hint("mend that, then run the same command again")
}
