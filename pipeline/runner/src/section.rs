//! Which settings govern a command or a call, so that an error can name the one to change.

use serde::{Deserialize, Serialize};

/// A section of the settings. It is shown as its name there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Section {
    /// The evaluator's.
    Sandbox,
    /// The agent's.
    Agent,
    /// The trainer's.
    Learn,
    /// The judge's.
    Judge,
}

impl Section {
    /// The section that has its `timeout`.
    pub(crate) fn of_timeout(self) -> &'static str {
        if self == Self::Sandbox { "task" } else { self.name() }
    }

    /// The section that has its `network` and its `memory_mb`.
    pub(crate) fn of_rights(self) -> Self {
        if self == Self::Agent { Self::Sandbox } else { self }
    }

    /// The setting that makes its prompts smaller.
    pub(crate) fn prompt_size(self) -> &'static str {
        if self == Self::Judge { "judge.show" } else { "agent.prompt_bytes" }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Sandbox => "sandbox",
            Self::Agent => "agent",
            Self::Learn => "learn",
            Self::Judge => "judge",
        }
    }
}

impl std::fmt::Display for Section {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
