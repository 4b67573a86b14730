//! Jobs through any launcher that takes a command as its last arguments.
//!
//! Such a launcher cannot be asked about a job, and may or may not wait for it. So a job shows in the store that it is
//! alive, and a launcher is left running when its driver ends.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use dreamlog_runner::CommandLine;
use dreamlog_schemas::event::Job;
use dreamlog_schemas::{Error, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Child;
use tokio::time::{Instant, sleep, timeout};

use super::{End, Environment, LONG_WAIT, Launcher, Refusal, host_name, interval};
use crate::Log;

/// How often a job shows that it is alive, and after how long a silence it is taken for lost.
pub(crate) const PULSE: Duration = Duration::from_secs(2);
const SILENCE: Duration = Duration::from_secs(30);

/// The same, once its launcher has failed. That may be only a dropped connection.
const SHORT_SILENCE: Duration = Duration::from_secs(6);

const LEAST_INTERVAL: Duration = Duration::from_millis(100);
const LAST_WORDS: u64 = 600;

pub(super) struct Wrapper {
    line: CommandLine,
    folder: PathBuf,
    log: Arc<Log>,
    environment: Environment,
    patience: Duration,
    /// The launchers that we have started, each with its output. A pipe would break when we end.
    started: Mutex<HashMap<String, (Child, File)>>,
}

impl Wrapper {
    pub fn new(
        line: CommandLine,
        folder: PathBuf,
        log: Arc<Log>,
        environment: Environment,
        patience: Duration,
    ) -> Self {
        Self { line, folder, log, environment, patience, started: Mutex::default() }
    }

    fn start(&self, name: &str, words: &[String]) -> io::Result<(Child, File)> {
        let (argv, output) = (self.line.argv(), tempfile::tempfile()?);
        let program = if argv[0].contains('/') { self.folder.join(&argv[0]) } else { (&argv[0]).into() };
        let mut command = tokio::process::Command::new(program);
        command.args(&argv[1..]).args(words).current_dir(&self.folder).process_group(0);
        command.env_clear().envs(self.environment.clone()).env("DREAMLOG_JOB", name);
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        Ok((command.spawn()?, output))
    }

    /// Follows a job by what it leaves in the store. Its launcher, if that is `ours`, may end before it or outlive it.
    async fn listen(
        &self,
        job: &Job,
        mut ours: Option<(Child, File)>,
        tell: &(dyn Fn(&str) + Sync),
    ) -> Result<End> {
        let (name, started) = (&job.name, Instant::now());
        let (mut heard, mut pulse, mut complaint) = (started, None, None);
        loop {
            match &mut ours {
                Some((child, _)) => {
                    let ended = timeout(interval(started.elapsed(), PULSE), child.wait()).await;
                    if let Ok(status) = ended
                        && let Some((_, output)) = ours.take()
                    {
                        complaint = status.ok().filter(|status| !status.success()).map(|status| {
                            let said = last_words(output).unwrap_or_default();
                            format!("the launcher of {name} ended with {status}: {said}")
                                .trim_end_matches([':', ' '])
                                .to_owned()
                        });
                    }
                }
                None => sleep(interval(started.elapsed(), LEAST_INTERVAL)).await,
            }
            // A job takes its pulse away after it has left its result.
            let now = self.log.pulse(name).await?;
            if self.log.result(name).await?.is_some() {
                return Ok(End::Lost(format!("the result of {name} has gone")));
            }
            if now != pulse || (pulse.is_none() && (ours.is_some() || launcher_here(job).is_some())) {
                (heard, pulse) = (Instant::now(), now);
            }
            let failed = |problem: String, hint| Ok(End::Failed(Error::failed(problem).hint(hint)));
            match (&pulse, &complaint) {
                (Some(_), Some(said)) if heard.elapsed() > SHORT_SILENCE => {
                    return Ok(End::Lost(said.clone()));
                }
                (Some(_), _) if heard.elapsed() > SILENCE => {
                    cancel(job);
                    return Ok(End::Lost(format!("{name} has gone silent")));
                }
                (None, Some(said)) => {
                    let hint = "check executor.command; where it leads needs dreamlog (executor.program) and must reach the store";
                    return failed(said.clone(), hint);
                }
                (None, _) if heard.elapsed() > self.patience => {
                    let hint = "check that executor.command runs the words after it, or give its queue more patience";
                    return failed(format!("{name} did not start within executor.patience"), hint);
                }
                (None, _) if started.elapsed() > LONG_WAIT => tell(&format!("{name} has yet to start")),
                _ => {}
            }
        }
    }
}

pub(super) fn cancel(job: &Job) {
    if let Some(group) = launcher_here(job) {
        kill_process_group(group, Signal::TERM).ok();
    }
}

fn last_words(mut output: File) -> io::Result<String> {
    let (length, mut bytes) = (output.metadata()?.len(), Vec::new());
    output.seek(SeekFrom::Start(length.saturating_sub(LAST_WORDS)))?;
    output.take(LAST_WORDS).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).trim().replace('\n', " "))
}

/// The launcher of `job`, if it still runs on this machine. Its arguments tell it from a later process of that id.
fn launcher_here(job: &Job) -> Option<Pid> {
    let (_, id) = job.id.as_ref()?.rsplit_once(':').filter(|(host, _)| *host == host_name())?;
    let id = id.parse().ok()?;
    let arguments = std::fs::read(format!("/proc/{id}/cmdline")).ok()?;
    memchr::memmem::find(&arguments, job.name.as_bytes()).and(Pid::from_raw(id))
}

#[async_trait]
impl Launcher for Wrapper {
    fn kind(&self) -> &'static str {
        "command"
    }

    async fn submit(&self, name: &str, words: &[String]) -> Result<String, Refusal> {
        let (child, output) = self.start(name, words).map_err(|cause| {
            Error::failed(format!("the launcher `{}` does not run: {cause}", self.line.words()[0]))
                .hint("check executor.command")
        })?;
        let id = format!("{}:{}", host_name(), child.id().unwrap_or_default());
        self.started.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into(), (child, output));
        Ok(id)
    }

    async fn find(&self, name: &str) -> Result<Option<String>> {
        Ok(self.log.pulse(name).await?.map(|_| name.into()))
    }

    async fn follow(&self, job: &Job, tell: &(dyn Fn(&str) + Sync)) -> Result<End> {
        let ours = self.started.lock().unwrap_or_else(PoisonError::into_inner).remove(&job.name);
        let end = self.listen(job, ours, tell).await?;
        self.log.delete_pulse(&job.name).await;
        Ok(end)
    }
}
