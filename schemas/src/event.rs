//! Everything that the log records. A field that is named like a column of [`crate::rows`] is stored
//! in that column and the others in `attrs`, so a field's name is part of the format.

mod call;
mod dreaming;
mod exploring;
mod job;
mod lap;
mod learning;
mod task;
mod thinking;
mod world;

use serde::{Deserialize, Serialize};

pub use self::call::*;
pub use self::dreaming::*;
pub use self::exploring::*;
pub use self::job::*;
pub use self::lap::*;
pub use self::learning::*;
pub use self::task::*;
pub use self::thinking::*;
pub use self::world::*;
use crate::Digest;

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
