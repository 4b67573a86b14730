//! Why a stage stops before its work is done.

use dreamlog_schemas::Error;

/// Why an attempt was not made.
#[derive(Debug, Clone)]
pub(crate) enum Halt {
    /// One of `limits.*` was reached, as this says.
    Capped(String),
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}
