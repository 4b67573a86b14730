//! Everything that the log records. A field that is named like a column of [`crate::rows`] is stored
//! in that column and the others in `attrs`, so a field's name is part of the format.

mod dreaming;
mod exploring;
mod job;
mod learning;
mod thinking;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::dreaming::*;
pub use self::exploring::*;
pub use self::job::*;
pub use self::learning::*;
pub use self::thinking::*;
use crate::{Digest, Limits, Seed};

/// One fact about a task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// The task's name.
    pub task: String,
    /// The lap that it belongs to, from 1. A dream before the first lap has 0, and an import none.
    pub lap: Option<u32>,
    /// The version of the task, from 1. Scores of two versions are never compared.
    pub version: u32,
    /// What happened.
    #[serde(flatten)]
    pub body: Body,
}

/// The kinds of event, in the order in which a lap writes them, and then those of a portfolio.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[expect(missing_docs, reason = "each variant's type says what it is")]
pub enum Body {
    Claim(Claim),
    Task(Task),
    Policy(Policy),
    Lap(Lap),
    Appointment(Appointment),
    Pick(Pick),
    Intent(Intent),
    Call(Call),
    Reply(Reply),
    Job(Box<Job>),
    Measurement(Measurement),
    Node(Node),
    World(World),
    Verdict(Verdict),
    Example(Example),
    Model(Box<Model>),
    Trial(Trial),
    Lesson(Lesson),
    Candidate(Candidate),
    Dream(Box<Dream>),
    Selection(Selection),
    Folder(Folder),
    Budget(Budget),
    Rules(Box<Rules>),
    Opening(Box<Opening>),
    Reach(Box<Reach>),
    Unlock(Box<Unlock>),
    Choice(Box<Choice>),
    Harvest(Box<Harvest>),
    Finding(Box<Finding>),
    Check(Box<Check>),
    Priority(Box<Priority>),
    Thought(Box<Thought>),
    Refusal(Box<Refusal>),
}

impl Body {
    /// The lists of large files that it names.
    pub fn folders(&self) -> Vec<&Digest> {
        let Self::Model(model) = self else { return Vec::new() };
        [&model.blob].into_iter().chain(model.dataset.iter().map(|dataset| &dataset.table)).collect()
    }

    /// The other blobs that it names: a program, and texts.
    pub fn blobs(&self) -> (Option<&Digest>, Vec<&Digest>) {
        fn prompts(purpose: &Purpose) -> impl Iterator<Item = &Digest> {
            purpose.system.iter().chain(&purpose.prompt)
        }
        match self {
            Self::Task(Task { blob, .. })
            | Self::Node(Node { blob, .. })
            | Self::Example(Example { blob, .. })
            | Self::Trial(Trial { blob, .. }) => (blob.as_ref(), Vec::new()),
            Self::Measurement(measurement) => (Some(&measurement.blob), Vec::new()),
            Self::Job(job) => (Some(&job.kit), vec![&job.blob]),
            Self::Intent(intent) => (None, prompts(&intent.purpose).collect()),
            Self::Call(call) | Self::Reply(Reply { call, .. }) => {
                (call.blob.as_ref(), prompts(&call.purpose).chain(&call.reply).collect())
            }
            Self::Claim(_)
            | Self::Policy(_)
            | Self::Lap(_)
            | Self::Appointment(_)
            | Self::Pick(_)
            | Self::World(_)
            | Self::Verdict(_)
            | Self::Model(_)
            | Self::Lesson(_)
            | Self::Candidate(_)
            | Self::Dream(_)
            | Self::Selection(_)
            // A finding's program is that of a node.
            | Self::Folder(_)
            | Self::Budget(_)
            | Self::Rules(_)
            | Self::Opening(_)
            | Self::Reach(_)
            | Self::Unlock(_)
            | Self::Choice(_)
            | Self::Harvest(_)
            | Self::Finding(_)
            | Self::Check(_)
            | Self::Priority(_)
            | Self::Thought(_)
            | Self::Refusal(_) => (None, Vec::new()),
        }
    }
}

/// The writer of this commit drives the task from now on. Its earlier driver may only end the calls that it has made.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {}

/// A user named a policy while a lap was open. The next lap deploys it, whatever is selected meanwhile.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Appointment {
    /// The revision.
    pub policy: String,
}

/// A task was defined, or its definition changed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    /// Whether stored scores are the negation of what its users see.
    pub minimize: bool,
    /// The folder that it was read from, unless it is a shipped task.
    pub folder: Option<String>,
    /// Its seed program. A task that has only imported worlds has none.
    pub blob: Option<Digest>,
    /// The hashes of what decides a score, by name. When one changes, so does the task's version.
    pub fingerprint: BTreeMap<String, Digest>,
}

/// A lap began, or began again in a new world because its task had changed. Its first [`Selection`] finishes it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Lap {
    /// The world that it records.
    pub world: String,
    /// The policy that it deploys.
    pub policy: String,
    /// The policy that the user named for the run, which a dream may since have replaced.
    pub given_policy: Option<String>,
    /// The revision of the agent's model, if the task learns.
    pub model: Option<String>,
    /// The key that a scheduler gave it. No other lap of the task has the same.
    pub key: Option<String>,
    /// What it may spend.
    #[serde(flatten)]
    pub limits: Limits,
    /// The run's seed.
    pub run_seed: Seed,
    /// The world's seed, from which `noise` and the attempts' seeds descend.
    pub seed: Seed,
    /// What its policy is told of the earlier laps.
    #[serde(flatten)]
    pub standing: Standing,
    /// Set if it uses other operators than `vary`.
    pub thinking: Option<Thinking>,
}

/// The policy decided on an attempt. Committed before the agent is called.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    /// The world that it adds to.
    pub world: String,
    /// The round, from 1.
    pub round: u32,
    /// The number that the attempt gets.
    pub node: u32,
    /// The node that it extends.
    pub parent: u32,
    /// The agent's seed.
    pub seed: Seed,
    /// How the attempt is to be made.
    #[serde(flatten)]
    pub making: Making,
}

/// A paid call is about to be made. The next [`Call`] of the same node says how it ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Intent {
    /// What the call is for.
    #[serde(flatten)]
    pub purpose: Purpose,
    /// The most that it can cost, if that is known.
    pub reserved_usd: Option<f64>,
}

/// Who is called, for which attempt, and with what.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Purpose {
    /// The world of the attempt.
    pub world: String,
    /// The attempt.
    pub node: u32,
    /// Who is called, such as `agent`.
    pub role: String,
    /// The model, or the name of a command or a built-in agent.
    pub model: String,
    /// The part of the prompt that is the same through a lap.
    pub system: Option<Digest>,
    /// The rest of the prompt.
    pub prompt: Option<Digest>,
}

/// A call ended. Committed before its program is evaluated.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// What it was for.
    #[serde(flatten)]
    pub purpose: Purpose,
    /// How it ended.
    pub status: CallStatus,
    /// The program that it made.
    pub blob: Option<Digest>,
    /// What the agent wrote.
    pub reply: Option<Digest>,
    /// What the agent said of its change.
    pub note: Option<String>,
    /// For an unusable reply, the class that its attempt fails with.
    pub fail_class: Option<String>,
    /// Why it gave no program.
    pub error: Option<String>,
    /// What it cost.
    #[serde(flatten)]
    pub usage: Usage,
    /// How long it took.
    pub seconds: Option<f64>,
}

impl Call {
    /// Whether it brought a reply, usable or not, so that it is never made again.
    pub fn is_answered(&self) -> bool {
        matches!(self.status, CallStatus::Ok | CallStatus::Unusable)
    }
}

/// A displaced driver's call ended after its successor had written it off. This takes the place of that [`Call`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// How it really ended.
    #[serde(flatten)]
    pub call: Call,
    /// The event that wrote it off.
    pub lost: WriteOff,
}

/// A lost [`Call`], by its place in the log.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct WriteOff {
    /// Its commit.
    pub commit: u64,
    /// Its row there.
    pub seq: u64,
    /// What it was charged.
    pub usd: Option<f64>,
}

/// How a call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    /// With a program.
    Ok,
    /// With a reply that gives no program. Its attempt fails.
    Unusable,
    /// It was refused, or never arrived.
    Error,
    /// It may have been answered, but no reply was logged. It is charged its reservation.
    Lost,
}

/// What a call cost, as far as that is known.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Tokens sent, the cached ones included.
    pub input_tokens: Option<u64>,
    /// Those of them that were read from a cache.
    pub cached_tokens: Option<u64>,
    /// Tokens received, reasoning included.
    pub output_tokens: Option<u64>,
    /// US dollars.
    pub usd: Option<f64>,
}

/// A node's program was evaluated, other than the once that gives most nodes their outcome.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// The node's world.
    pub world: String,
    /// The node.
    pub node: u32,
    /// Its program.
    pub blob: Digest,
    /// Why it was measured.
    pub reason: Reason,
    /// What it scored.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// How long it took.
    pub seconds: f64,
}

/// Why a program was measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The node's score is the mean of several of these.
    Repeat,
    /// It was its lap's best, which may have been luck.
    Confirm,
    /// It was among the best when the task changed.
    Rescore,
}

/// An attempt's outcome, or a root.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Its tree.
    pub world: String,
    /// 0 for the root, then in order of creation.
    pub node: u32,
    /// The node that it extends.
    pub parent: Option<u32>,
    /// Its distance from the root.
    pub depth: u32,
    /// The round that made it: 0 for a lap's root, and unknown for an import.
    pub round: Option<u32>,
    /// How it scored.
    #[serde(flatten)]
    pub outcome: Outcome,
    /// What else the evaluator said.
    #[serde(flatten)]
    pub details: Details,
    /// Its program. An attempt whose reply was unusable has none, and its children start from its parent's.
    pub blob: Option<Digest>,
    /// The revision that made it, or the model that was called if the task does not learn.
    pub model: Option<String>,
    /// How it was made.
    #[serde(flatten)]
    pub making: Making,
    /// In a lap with operators: whether it scored higher than its nearest ancestor that has a score.
    pub improved: Option<bool>,
    /// What the agent said of it.
    pub note: Option<String>,
    /// What its calls cost.
    pub usd: Option<f64>,
    /// How long its calls and its evaluations took.
    pub seconds: Option<f64>,
    /// For a root that is an earlier lap's best: that node's world and number.
    pub origin: Option<(String, u32)>,
    /// Its id in the file that it was imported from.
    pub name: Option<String>,
}

/// What an evaluator says beside the score.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// Words for the next attempt's prompt.
    pub feedback: Option<String>,
    /// Further results, as the evaluator gave them.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub metrics: Map<String, Value>,
    /// Results that no prompt may show.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub private: Map<String, Value>,
}

/// A score, or the reason that there is none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    /// It was scored.
    Ok {
        /// Finite, and higher is better. [`Outcome::scored`] sees to the first.
        score: f64,
    },
    /// It has no score.
    Failed {
        /// One word, which policies can read.
        fail_class: String,
        /// What went wrong.
        error: Option<String>,
    },
    /// A root that was never scored.
    #[default]
    None,
}

impl Outcome {
    /// The class of a failure of which nothing is known.
    pub const UNKNOWN_CLASS: &str = "unknown";

    /// A score. NaN and the infinities are failures.
    pub fn scored(score: f64) -> Self {
        match score.is_finite() {
            true => Self::Ok { score },
            false => Self::failed("invalid", format!("the score is {score}")),
        }
    }

    /// A failure with its explanation.
    pub fn failed(class: &str, error: impl Into<String>) -> Self {
        Self::Failed { fail_class: class.into(), error: Some(error.into()) }
    }

    /// The same outcome with its score negated if `minimize`: from what users know to what is stored, or back.
    #[must_use]
    pub fn oriented(self, minimize: bool) -> Self {
        match self {
            Self::Ok { score } => Self::scored(if minimize { -score } else { score }),
            other => other,
        }
    }

    /// The score, if there is one.
    pub fn score(&self) -> Option<f64> {
        match self {
            Self::Ok { score } => Some(*score),
            _ => None,
        }
    }

    /// The class of a failure.
    pub fn fail_class(&self) -> Option<&str> {
        match self {
            Self::Failed { fail_class, .. } => Some(fail_class),
            _ => None,
        }
    }
}

/// A world is complete, and can be replayed. An imported one has a further such event each time that it grows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct World {
    /// Its name.
    pub world: String,
    /// What `noise` is drawn from.
    pub seed: Seed,
    /// For an import, the hash of its nodes, by which a second import is recognised.
    pub digest: Option<Digest>,
}
