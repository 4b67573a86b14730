//! Why a blob cannot be read. One bad file is worth going on past, and a store that fails is not.

use dreamlog_schemas::Error;

#[derive(Debug, Clone)]
pub(crate) enum Unread {
    File(Flaw),
    /// Its message names the store's address.
    Store(Error),
}

/// What is wrong with one file of a store.
#[derive(Debug, Clone)]
pub(crate) struct Flaw {
    pub folder: &'static str,
    pub name: String,
    /// Such as `is missing`.
    pub problem: String,
}

impl Unread {
    pub(super) fn file(folder: &'static str, name: &str, problem: &str) -> Self {
        Self::File(Flaw { folder, name: name.into(), problem: problem.into() })
    }
}

impl Flaw {
    pub fn path(&self) -> String {
        format!("{}/{}", self.folder, self.name)
    }
}

impl std::fmt::Display for Flaw {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.path(), self.problem)
    }
}

impl From<Error> for Unread {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

impl From<Unread> for Error {
    fn from(unread: Unread) -> Self {
        match unread {
            Unread::File(flaw) => {
                Self::failed(flaw.to_string()).hint("restore the file from a copy of the store")
            }
            Unread::Store(error) => error,
        }
    }
}
