//! What a running stage tells whoever is watching.

use std::time::Duration;

use dreamlog_schemas::Error;
use serde::Serialize;

/// News of a running stage. Scores are as the task's users know them.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the fields are named like the views' columns")]
pub enum Progress<'a> {
    /// Before the first paid call: the most attempts that are left to make, and what the caps leave.
    Quoted { attempts: u64, calls: Option<u64>, usd: Option<f64> },
    /// These parts of the task have changed, so it has a new version.
    Changed { version: u32, parts: &'a [&'a str] },
    /// An imported program that may be the best was scored again, or failed.
    Rescored { world: &'a str, node: u32, imported: f64, now: Option<f64>, error: Option<&'a str> },
    /// There is no lap to run, but these parts of the task were edited since its scores.
    Outdated { parts: &'a [&'a str] },
    /// There is no lap to run, because the run's key has had this one.
    AlreadyMade { lap: u32, key: &'a str },
    /// There is no lap to run, so the policy that was named is not deployed.
    NotDeployed { policy: &'a str },
    /// The open lap keeps its policy, and this next one will deploy the one that was named.
    Appointed { lap: u32, policy: &'a str },
    /// The open lap cannot go on under these settings, so it leaves this world unfinished and begins again.
    Abandoned { lap: u32, world: &'a str, reason: &'a str },
    /// A lap's deploy stage begins, or goes on from an earlier process.
    Deploying { lap: u32, policy: &'a str, budget: u32, resumed: bool },
    /// A lap makes no more attempts, since the next could pass its dollar cap.
    Spent { lap: u32, usd: f64, usd_per_lap: f64 },
    /// One more attempt has an outcome.
    Attempted { probes: u32, best: Option<f64> },
    /// A job has long been waiting to start, or cannot be asked about.
    Queued { reason: &'a str },
    /// A call or a job gave nothing, and will be made again.
    Waiting {
        #[serde(skip)]
        error: &'a Error,
        #[serde(skip)]
        wait: Duration,
    },
    /// A cap on spending has left the lap open.
    Paused { lap: u32, probes: u32, budget: u32 },
    /// The lap's world is complete. Its best is the fresh figure.
    Deployed { lap: u32, probes: u32, failed: usize, rounds: u32, best: Option<f64> },
    /// The lap is not learnt from, because these parts of the task were edited since.
    Postponed { parts: &'a [&'a str] },
    /// The judge has seen this many of the attempts that are due.
    Judging { done: usize, total: usize },
    /// It has seen them all.
    Judged { lap: u32, attempts: usize, successes: usize, agreed: usize, undecided: usize },
    /// The command of this setting begins to make a revision.
    Training { lap: u32, model: &'a str, setting: &'a str, examples: usize },
    /// This revision has made this many of its attempts in a trial.
    Trying { model: &'a str, done: usize, total: usize },
    /// What became of a revision, or why there is none.
    Learnt { lap: u32, model: Option<&'a str>, reason: &'a str },
    /// A dream has this many candidates left, after this many episodes.
    Racing { candidates: usize, episodes: usize },
    /// The policy writer's revision of this number came to this.
    Written { revision: u32, outcome: &'a str },
    /// A dream is over.
    Dreamt { lap: u32, candidates: usize, worlds: usize, episodes: usize },
    /// The next policy is chosen.
    Selected {
        lap: u32,
        policy: &'a str,
        reason: &'a str,
        #[serde(skip)]
        switched: bool,
    },
}
