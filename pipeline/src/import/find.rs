//! Finds and names the runs at a path: a file, a run's folder, or a folder of many.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dreamlog_schemas::{Error, Result};
use walkdir::{DirEntry, WalkDir};

use super::omissions::Omissions;
use super::source::{Kind, Source, file_name, holds_programs, is_packed_trace, recognise};
use super::tools::openevolve::run_of_best;

/// Folders of many files and no runs.
const PASSED_OVER: [&str; 4] = ["__pycache__", "__MACOSX", "node_modules", "site-packages"];

/// Folders whose name says nothing of the run that they belong to.
const PLUMBING: [&str; 2] = ["checkpoints", "programs"];

/// The sources at `path`, in the order of their paths.
pub(super) fn sources(path: &Path, omissions: &mut Omissions) -> Result<Vec<Source>> {
    let mut found = Found { top: path, sources: BTreeMap::new(), traces: Vec::new() };
    if path.is_dir() {
        found.walk(omissions);
    } else {
        // A pipe can be read only once.
        match path.is_file().then(|| recognise(path)).flatten() {
            Some(kind) => found.add_file(path, kind),
            None => return Ok(vec![Source::table(path)]),
        }
    }
    // A trace beside checkpoints tells of their run, and any other of its own.
    for trace in std::mem::take(&mut found.traces) {
        let run = trace.parent().filter(|folder| found.sources.contains_key(*folder)).unwrap_or(&trace);
        found.source(run, Kind::OpenEvolve).evolved.traces.push(trace.clone());
    }
    let mut sources: Vec<_> = found.sources.into_values().collect();
    for source in &mut sources {
        source
            .evolved
            .checkpoints
            .sort_by_key(|programs| (programs.parent().and_then(checkpoint_number), programs.clone()));
        source.evolved.traces.sort();
    }
    match sources.is_empty() {
        true => Err(Error::failed(format!("{} holds no run that dreamlog knows", path.display())).hint(
            "give the folder with OpenEvolve's or SkyDiscover's checkpoints, ShinkaEvolve's .sqlite file, AIDE's \
             journal.json, GEPA's run_log.json or autoresearch's results.tsv, or else a table of nodes",
        )),
        false => Ok(sources),
    }
}

struct Found<'a> {
    top: &'a Path,
    sources: BTreeMap<PathBuf, Source>,
    traces: Vec<PathBuf>,
}

impl Found<'_> {
    fn walk(&mut self, omissions: &mut Omissions) {
        let mut walk = WalkDir::new(self.top).into_iter().filter_entry(|entry| !is_hidden(entry));
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(cause) => {
                    omissions.one("left out, folders that cannot be read", cause);
                    continue;
                }
            };
            let here = entry.path();
            if entry.depth() == 0 || entry.file_type().is_dir() {
                if is_store(here) {
                    walk.skip_current_dir();
                } else if holds_programs(here) {
                    let run = here.ancestors().find(|folder| !is_plumbing(folder)).unwrap_or(here);
                    self.source(run, Kind::OpenEvolve).evolved.checkpoints.push(here.into());
                    walk.skip_current_dir();
                }
            } else if entry.path_is_symlink() && here.is_dir() {
                omissions.one("left out, links to folders", here.display());
            } else if let Some(kind) = here.is_file().then(|| recognise(here)).flatten() {
                self.add_file(here, kind);
            } else if let Some(run) = run_of_best(here) {
                self.source(run, Kind::OpenEvolve).evolved.best = Some(here.into());
            } else if is_packed_trace(here) {
                omissions.one("left out, traces that are not plain JSON", here.display());
            }
        }
    }

    fn add_file(&mut self, file: &Path, kind: Kind) {
        match kind {
            Kind::OpenEvolve => self.traces.push(file.into()),
            _ => drop(self.source(file, kind)),
        }
    }

    fn source(&mut self, path: &Path, kind: Kind) -> &mut Source {
        let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        self.sources.entry(path.into()).or_insert_with(|| {
            let name = match folder
                .strip_prefix(self.top)
                .ok()
                .filter(|inside| !inside.as_os_str().is_empty())
            {
                Some(inside) => inside.to_string_lossy().into(),
                None => {
                    let whole = Path::new(".").join(folder).canonicalize().unwrap_or_default();
                    whole.ancestors().find(|folder| !is_plumbing(folder)).map(file_name).unwrap_or_default()
                }
            };
            let name = if name.is_empty() { "run".into() } else { name };
            Source { path: path.into(), name, kind, evolved: Default::default() }
        })
    }
}

fn is_hidden(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() > 0 && (name.starts_with('.') || PASSED_OVER.contains(&&*name))
}

fn is_store(folder: &Path) -> bool {
    ["log", "blobs", "staging"].iter().all(|part| folder.join(part).is_dir())
}

fn is_plumbing(folder: &Path) -> bool {
    PLUMBING.contains(&file_name(folder).as_str()) || checkpoint_number(folder).is_some()
}

fn checkpoint_number(folder: &Path) -> Option<u64> {
    file_name(folder).strip_prefix("checkpoint_")?.parse().ok()
}
