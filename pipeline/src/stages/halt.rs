//! Why a stage stops before its work is done.

use std::fmt;

use dreamlog_schemas::Error;

/// Why no further call is made.
#[derive(Debug, Clone)]
pub(crate) enum Halt {
    Capped(Cap),
    Failed(Error),
}

impl Halt {
    /// The one to report: the first, but an error before a cap.
    pub(super) fn after(self, earlier: Option<Self>) -> Self {
        match (earlier, self) {
            (Some(Self::Capped(_)), later @ Self::Failed(_)) | (None, later) => later,
            (Some(earlier), _) => earlier,
        }
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// One of `limits.*`, which a task has reached.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Cap {
    Calls { made: u64, limit: u32 },
    Usd { spent: f64, next: f64, limit: f64 },
    Target(f64),
}

impl fmt::Display for Cap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Calls { made, limit } => {
                write!(f, "the task has made {made} calls, and limits.calls (or max_iterations) is {limit}")
            }
            Self::Usd { spent, next, limit } => {
                write!(
                    f,
                    "the task has spent ${spent:.4}, a call may cost ${next:.4}, and limits.usd is {limit}"
                )
            }
            Self::Target(target) => write!(f, "a score has reached limits.target = {target}"),
        }
    }
}
