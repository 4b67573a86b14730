//! Evaluations that run as jobs on other machines.

use serde::{Deserialize, Serialize};

use crate::Digest;

/// A job reached a further step. Its last event says where it stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// Our name for it, which its launcher and its result go by.
    pub name: String,
    /// The step.
    pub status: JobStatus,
    /// The `executor.kind` that runs it.
    pub executor: String,
    /// The launcher's name for it.
    pub id: Option<String>,
    /// The world and the node that it scores, unless it only checks the task.
    pub world: Option<String>,
    /// See [`Self::world`].
    pub node: Option<u32>,
    /// The program that it evaluates.
    pub blob: Digest,
    /// The task's files and settings, as the job gets them.
    pub kit: Digest,
    /// The hash of what in them bears on a score. A later driver takes the job up only if it has the same.
    pub scoring: Digest,
    /// The machine that gave its result.
    pub host: Option<String>,
    /// How long the evaluation itself took.
    pub seconds: Option<f64>,
    /// Why it gave no result.
    pub error: Option<String>,
}

/// The steps of a job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobStatus {
    /// It is about to be submitted.
    Ordered,
    /// The launcher has taken it.
    Submitted,
    /// Its result is used. This shares a commit with the event that holds the result.
    Done,
    /// It ended with no result.
    Lost,
    /// The task changed before its result was used.
    Cancelled,
}

impl JobStatus {
    /// Whether its result may yet be used.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Ordered | Self::Submitted)
    }
}
