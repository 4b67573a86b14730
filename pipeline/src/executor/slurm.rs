//! Jobs on Slurm, through `sbatch`, `squeue` and `scancel`. Accounting is not needed.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use dreamlog_schemas::event::Job;
use dreamlog_schemas::{Error, Result};
use tokio::io::AsyncWriteExt;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep};

use super::{End, Environment, LONG_WAIT, Launcher, Refusal, interval};

pub(super) const KIND: &str = "slurm";

/// However many jobs there are, the controller is asked about them no more often than this.
const LEAST_INTERVAL: Duration = Duration::from_millis(500);
const SUBMISSIONS_AT_ONCE: usize = 4;

/// What Slurm says of a full queue or a busy controller.
const PASSING: [&str; 8] = [
    "MaxSubmitJob",
    "SubmitJobsLimit",
    "temporarily unavailable",
    "Unable to contact",
    "timed out",
    "Zero Bytes",
    "in standby mode",
    "Connection refused",
];

/// A job's output stays on its node, so its last words come back as its comment.
const SCRIPT: &str = r#"#!/bin/bash
job() {
SETUP
exec WORDS
}
said=$(set -e; job 2>&1)
code=$?
[ $code = 0 ] && exit
printf '%s\n' "$said"
scontrol update JobId="$SLURM_JOB_ID" Comment="$(printf '%s' "$said" | tail -c 600 | tr '\n' ' ')"
exit $code
"#;

/// A line of `squeue`.
struct Entry {
    id: String,
    state: String,
    reason: String,
    comment: String,
}

/// Our user's jobs by name, those that ended in the last minutes too.
type Queue = HashMap<String, Entry>;

type Answer = Result<Arc<Queue>, Refusal>;

pub(super) struct Slurm {
    options: Vec<String>,
    setup: String,
    environment: Environment,
    patience: Duration,
    submitting: Semaphore,
    /// The latest answer of `squeue`, and when it was asked for.
    queue: Mutex<Option<(Instant, Answer)>>,
}

impl Slurm {
    pub fn new(
        options: Vec<String>,
        setup: String,
        mut environment: Environment,
        patience: Duration,
    ) -> Self {
        // With a person's filters and formats, or with arrays, a job would be taken for lost.
        let is_unhelpful = |name: &str| {
            ["SQUEUE_", "SCANCEL_", "SBATCH_WAIT", "SBATCH_ARRAY"].iter().any(|start| name.starts_with(start))
        };
        environment.retain(|(name, _)| !is_unhelpful(&name.to_string_lossy()));
        // Only `sbatch` reads this one.
        let cluster = environment.iter().find(|(name, _)| name == "SBATCH_CLUSTERS").cloned();
        environment.extend(cluster.map(|(_, cluster)| ("SLURM_CLUSTERS".into(), cluster)));
        let submitting = Semaphore::new(SUBMISSIONS_AT_ONCE);
        Self { options, setup, environment, patience, submitting, queue: Mutex::default() }
    }

    /// What `program` prints, given `input`.
    async fn call(&self, program: &str, args: &[&str], input: &str) -> Result<String, Refusal> {
        let mut command = tokio::process::Command::new(program);
        command.args(args).env_clear().envs(self.environment.clone());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let run = async {
            let mut child = command.spawn()?;
            if let Some(mut stdin) = child.stdin.take() {
                // One that refuses its options does not read, and says why below.
                stdin.write_all(input.as_bytes()).await.ok();
            }
            child.wait_with_output().await
        };
        let output = run.await.map_err(|cause| Refusal {
            error: Error::failed(format!("{program} does not run: {cause}"))
                .hint(r#"run on a machine that can submit to Slurm, or --set executor.kind="local""#),
            // A login node limits a user's processes.
            may_pass: cause.kind() == std::io::ErrorKind::WouldBlock,
        })?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into());
        }
        let said = String::from_utf8_lossy(&output.stderr).trim().replace('\n', "; ");
        let hint = "check [executor] and the cluster, then run the same command; no job or reply is lost";
        let error = Error::failed(format!("Slurm refuses: {said}")).hint(hint);
        Err(Refusal { error, may_pass: PASSING.iter().any(|sign| said.contains(sign)) })
    }

    /// The queue as it was no earlier than `since`. All who wait share one answer.
    async fn queue(&self, since: Instant) -> Answer {
        let mut latest = self.queue.lock().await;
        match &*latest {
            Some((asked, queue)) if *asked >= since => return queue.clone(),
            Some((asked, _)) => tokio::time::sleep_until(*asked + LEAST_INTERVAL).await,
            None => {}
        }
        let (asked, user) = (Instant::now(), format!("--user={}", rustix::process::getuid().as_raw()));
        let args = ["--noheader", "--all", "--states=all", &user, "--format=%j|%i|%T|%r|%k"];
        let entry = |line: &str| {
            let [name, id, state, reason, comment] =
                line.splitn(5, '|').map(String::from).collect::<Vec<_>>().try_into().ok()?;
            Some((name, Entry { id, state, reason, comment }))
        };
        let queue = self
            .call("squeue", &args, "")
            .await
            .map(|text| Arc::new(text.lines().filter_map(entry).collect()));
        latest.insert((asked, queue)).1.clone()
    }

    /// As [`Self::queue`], waiting for a controller that is away. Its jobs run on meanwhile.
    async fn patient_queue(&self, mut since: Instant, tell: &(dyn Fn(&str) + Sync)) -> Result<Arc<Queue>> {
        let started = Instant::now();
        loop {
            match self.queue(since).await {
                Err(Refusal { error, may_pass: true }) if started.elapsed() < self.patience => {
                    tell(&error.message)
                }
                answer => return answer.map_err(|refusal| refusal.error),
            }
            since = Instant::now();
            sleep(interval(started.elapsed(), LEAST_INTERVAL)).await;
        }
    }
}

impl Entry {
    /// None while it may yet run. Slurm itself may put a pre-empted job back in the queue.
    fn end(&self) -> Option<End> {
        let Self { id, state, reason, comment } = self;
        Some(match state.as_str() {
            "OUT_OF_MEMORY" => End::OutOfMemory,
            "TIMEOUT" | "DEADLINE" => End::Failed(
                Error::failed(format!("Slurm ended job {id} at its time limit"))
                    .hint("raise executor.time well above task.timeout"),
            ),
            "FAILED" | "COMPLETED" => {
                let said = if comment == "(null)" { reason } else { comment }.trim();
                End::Failed(Error::failed(format!("job {id} left no result: {said}")).hint(
                    "its node needs dreamlog (executor.program, executor.setup) and must reach the store; see docs/executors.md",
                ))
            }
            "NODE_FAIL" | "BOOT_FAIL" | "PREEMPTED" | "CANCELLED" => {
                End::Lost(format!("job {id} ended as {state}"))
            }
            _ => return None,
        })
    }
}

#[async_trait]
impl Launcher for Slurm {
    fn kind(&self) -> &'static str {
        KIND
    }

    async fn submit(&self, name: &str, words: &[String]) -> Result<String, Refusal> {
        let words = shlex::try_join(words.iter().map(String::as_str))
            .map_err(|cause| Error::usage(format!("the job's command cannot be quoted: {cause}")))?;
        let (before, after) = SCRIPT.split_once("WORDS").unwrap_or_default();
        let script = format!("{}{words}{after}", before.replace("SETUP", &self.setup));
        // Of two options that clash, the later one counts.
        let (name, options) = (format!("--job-name={name}"), self.options.iter().map(String::as_str));
        let usual = ["--nodes=1", "--ntasks=1", "--export=ALL", "--chdir=/", "--output=/dev/null"];
        let args: Vec<_> = usual.into_iter().chain(options).chain(["--parsable", &name]).collect();
        let _turn = self.submitting.acquire().await;
        let printed = self.call("sbatch", &args, &script).await?;
        let id =
            printed.lines().filter_map(|line| line.split(';').next()?.trim().parse::<u64>().ok()).next_back();
        id.map(|id| id.to_string()).ok_or_else(|| {
            Error::failed(format!("sbatch printed no job id: {}", printed.trim()))
                .hint("check executor.options")
                .into()
        })
    }

    async fn find(&self, name: &str) -> Result<Option<String>> {
        Ok(self.patient_queue(Instant::now(), &|_| {}).await?.get(name).map(|entry| entry.id.clone()))
    }

    async fn follow(&self, job: &Job, tell: &(dyn Fn(&str) + Sync)) -> Result<End> {
        let started = Instant::now();
        loop {
            let since = Instant::now();
            sleep(interval(started.elapsed(), LEAST_INTERVAL)).await;
            // Ids come round again, and names do not.
            let queue = self.patient_queue(since, tell).await?;
            let Some(entry) = queue.get(&job.name) else {
                return Ok(End::Lost(format!(
                    "Slurm no longer knows job {}",
                    job.id.as_deref().unwrap_or(&job.name)
                )));
            };
            if let Some(end) = entry.end() {
                return Ok(end);
            }
            if entry.state == "PENDING" && started.elapsed() > LONG_WAIT {
                tell(&format!("job {} is in the queue ({})", entry.id, entry.reason));
            }
        }
    }
}

pub(super) async fn cancel(job: &Job) {
    let slurm = Slurm::new(Vec::new(), String::new(), std::env::vars_os().collect(), Duration::ZERO);
    slurm.call("scancel", &[&format!("--name={}", job.name)], "").await.ok();
}
