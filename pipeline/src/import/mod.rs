//! Brings runs that other tools recorded into the log, as worlds.
//!
//! `find` lists the sources at a path, and a reader of `tools` or `tables` gives their runs. `tree` checks each,
//! `known` tells which world it already is, and `graft` numbers what is new. `record` writes that as one commit.

mod find;
mod graft;
mod known;
mod mixture;
mod omissions;
mod record;
mod run;
mod source;
mod tables;
mod tools;
mod tree;

use std::path::Path;
use std::sync::Arc;

use dreamlog_runner::{Secrets, abridged};
use dreamlog_schemas::{Digest, Error, Result, event};
use rayon::prelude::*;

use self::known::World;
pub use self::omissions::Omissions;
use self::run::Place;
pub use self::run::Tool;
use self::source::Source;
use self::tree::Tree;
use crate::Task;

/// The most that one file may hold.
const MOST_MIB: u64 = 1024;

const MESSAGE_BYTES: usize = 1_500;

/// The runs at a path, checked and ready to record.
pub struct Import {
    trees: Vec<(Tree, Digest)>,
    omissions: Omissions,
    cores: Arc<rayon::ThreadPool>,
}

/// What an import found.
#[derive(Debug, Clone)]
pub struct Summary {
    /// Each run, in the order of their paths.
    pub runs: Vec<Found>,
    /// What it left out, or had to take for something else.
    pub omissions: Omissions,
}

/// One run, and what came of it.
#[derive(Debug, Clone)]
pub struct Found {
    /// The world that it is.
    pub world: String,
    /// What recorded it.
    pub tool: Tool,
    /// Its attempts and roots.
    pub nodes: usize,
    /// How many of them failed.
    pub failed: usize,
    /// How many of them have a program.
    pub programs: usize,
    /// How many of them the task lacked.
    pub added: usize,
    /// Its best score, as the task's users know it.
    pub best: Option<f64>,
}

impl Import {
    /// Reads what is at `path` on up to `threads` cores, and takes the keys that `task` has out of it.
    ///
    /// # Errors
    /// If nothing there can be read. Among several runs, one that cannot is only left out.
    pub async fn read(path: &Path, task: &Task, threads: usize) -> Result<Self> {
        let (own, secrets) = (path.to_owned(), Secrets::new(task.keys()));
        let read = tokio::task::spawn_blocking(move || Self::read_here(&own, &secrets, threads)).await;
        read.map_err(|cause| Error::failed(format!("{} cannot be read: {cause}", path.display())))?
            .map_err(|error| Error { message: brief(&error.message), ..error })
    }

    fn read_here(path: &Path, secrets: &Secrets, threads: usize) -> Result<Self> {
        let cores = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        let cores = Arc::new(cores.map_err(|cause| Error::failed(format!("cannot start threads: {cause}")))?);
        let (mut omissions, mut trees, mut faults) = (Omissions::default(), Vec::new(), Vec::new());
        let sources = find::sources(path, &mut omissions)?;
        for read in
            cores.install(|| sources.par_iter().map(|source| grow(source, secrets)).collect::<Vec<_>>())
        {
            match read {
                Ok((own, omitted)) => {
                    trees.extend(own);
                    omissions.absorb(omitted);
                }
                Err(fault) => faults.push(fault),
            }
        }
        if trees.is_empty() && !faults.is_empty() {
            return Err(faults.swap_remove(0));
        }
        faults.iter().for_each(|fault| omissions.one("left out, runs that cannot be read", fault));
        Ok(Self { trees, omissions, cores })
    }

    /// The nodes of each world of the table at `path`, in order.
    pub(crate) fn table(path: &Path) -> Result<impl Iterator<Item = Vec<event::Node>>> {
        let (trees, mut omissions) = grow(&Source::table(path), &Secrets::default())?;
        Ok(trees.into_iter().map(move |(tree, _)| {
            let name = tree.run.name.clone();
            let grafts = graft::onto(&World::default(), tree, &mut omissions);
            grafts.into_iter().map(|graft| graft.into_node(&name)).collect()
        }))
    }
}

/// The checked trees of `source`, each with its digest.
fn grow(source: &Source, secrets: &Secrets) -> Result<(Vec<(Tree, Digest)>, Omissions)> {
    let mut omissions = Omissions::default();
    let mut runs = source.read(&mut omissions)?;
    let entries = runs.par_iter_mut().flat_map(|run| &mut run.entries);
    let redacted = entries.map(|entry| usize::from(entry.make_fit_to_log(secrets))).sum();
    omissions.count("redacted, nodes that held one of your keys", redacted);
    let tree = |run| {
        let tree = Tree::grow(run)?;
        let digest = tree.digest();
        Ok((tree, digest))
    };
    // Collected in order first, so that the error is always the first run's.
    let trees: Vec<Result<_>> = runs.into_par_iter().map(tree).collect();
    let trees = trees.into_iter().collect::<Result<_>>().map_err(|error| error.at(source.path.display()))?;
    Ok((trees, omissions))
}

/// A message quotes what is at fault, which may be most of a file.
fn brief(message: &str) -> String {
    abridged(message, MESSAGE_BYTES).replace('\n', " ")
}

fn bad_entry(place: Place, problem: impl std::fmt::Display, hint: &str) -> Error {
    Error::failed(format!("{place}: {problem}")).hint(format!("{hint}; nothing was imported"))
}
