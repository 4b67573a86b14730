//! What learning reads and keeps: a task's revisions, their files, its experience, and the test of a trial.
//! `stages/learn/` acts on these, and `audit` checks by them.

mod comparison;
mod dataset;
mod experience;
mod folders;
mod models;

pub(crate) use self::comparison::{compare, is_worse};
pub(crate) use self::dataset::{DEFAULT_QUERY, Selection, furnish};
pub(crate) use self::experience::{Attempt, Experience, succeeds};
pub(crate) use self::folders::{ModelFolders, parts_of};
pub use self::models::Models;
pub(crate) use self::models::Revision;

fn unwritable(path: &std::path::Path, cause: impl std::fmt::Display) -> dreamlog_schemas::Error {
    dreamlog_schemas::Error::failed(format!("cannot write {}: {cause}", path.display()))
        .hint("free some space; models and datasets are unpacked under TMPDIR")
}
