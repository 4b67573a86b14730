//! The events of a call, which make up the ledger.

use serde::{Deserialize, Serialize};

use crate::Digest;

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
