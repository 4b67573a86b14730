//! Tells from a file's name and its start which reader it needs, and calls that reader.

use std::io::Read;
use std::path::{Path, PathBuf};

use dreamlog_schemas::{Error, Result};

use super::MOST_MIB;
use super::omissions::Omissions;
use super::run::Run;
use super::tables::{delimited, json_lines, parquet};
use super::tools::{aide, autoresearch, gepa, openevolve, shinka};
use crate::read_text;

/// How much of a file is looked at to tell what it is.
const GLANCE_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    /// As one file, a trace.
    OpenEvolve,
    Shinka,
    Aide,
    Gepa,
    Autoresearch,
    Delimited,
    JsonLines,
    Parquet,
}

/// Where one run is, or one table of them.
pub(super) struct Source {
    /// The file, or the folder of an OpenEvolve run.
    pub path: PathBuf,
    pub name: String,
    pub kind: Kind,
    pub evolved: openevolve::Files,
}

impl Source {
    pub fn read(&self, omissions: &mut Omissions) -> Result<Vec<Run>> {
        let (path, name) = (&self.path, self.name.clone());
        let table = |read: fn(&str, &mut Omissions) -> Result<Vec<Run>>, omissions| {
            read(&read_text(path, MOST_MIB)?, omissions).map_err(|error| error.at(path.display()))
        };
        let run = match self.kind {
            Kind::Delimited => return table(delimited::read, omissions),
            Kind::JsonLines => return table(json_lines::read, omissions),
            Kind::Parquet => return parquet::read(path, omissions).map_err(|error| error.at(path.display())),
            Kind::OpenEvolve => openevolve::read(name, &self.evolved, omissions)?,
            Kind::Shinka => shinka::read(name, path, omissions)?,
            Kind::Aide => aide::read(name, path, omissions)?,
            Kind::Gepa => gepa::read(name, path, omissions)?,
            Kind::Autoresearch => autoresearch::read(name, path, omissions)?,
        };
        match run.entries.is_empty() {
            true => Err(Error::failed(format!("{} holds no attempt", path.display()))
                .hint("import it once its run has made some")),
            false => Ok(vec![run]),
        }
    }

    /// A file of nodes, whatever its name.
    pub fn table(path: &Path) -> Self {
        let kind = match extension(path).as_str() {
            "parquet" | "pq" => Kind::Parquet,
            "jsonl" | "ndjson" => Kind::JsonLines,
            _ => Kind::Delimited,
        };
        Self { path: path.into(), name: String::new(), kind, evolved: Default::default() }
    }
}

pub(super) fn recognise(file: &Path) -> Option<Kind> {
    match (file_name(file).to_lowercase().as_str(), extension(file).as_str()) {
        ("journal.json", _) => Some(Kind::Aide),
        ("run_log.json", _) => Some(Kind::Gepa),
        (_, "sqlite" | "sqlite3") if !file_name(file).starts_with("prompts") => Some(Kind::Shinka),
        (name, "db") if name.starts_with("evolution") || name.starts_with("programs") => Some(Kind::Shinka),
        (name, "json") if name.contains("trace") => {
            openevolve::is_trace(&glance(file)).then_some(Kind::OpenEvolve)
        }
        (_, "jsonl" | "ndjson") => match glance(file) {
            start if json_lines::has_columns(&start) => Some(Kind::JsonLines),
            start => openevolve::is_trace(&start).then_some(Kind::OpenEvolve),
        },
        (_, "csv" | "tsv") => match glance(file) {
            start if delimited::has_header(&start) => Some(Kind::Delimited),
            start => autoresearch::has_header(&start).then_some(Kind::Autoresearch),
        },
        (_, "parquet" | "pq") => parquet::has_columns(file).then_some(Kind::Parquet),
        _ => None,
    }
}

/// Whether `folder` holds a checkpoint's programs.
pub(super) fn holds_programs(folder: &Path) -> bool {
    let is_program = |file: PathBuf| {
        let start = if extension(&file) == "json" { glance(&file) } else { String::new() };
        start.contains("\"id\"")
            && ["\"code\"", "\"solution\"", "\"metrics\""].iter().any(|key| start.contains(key))
    };
    let files = || std::fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path());
    let whole = file_name(folder).is_empty().then(|| folder.canonicalize().ok()).flatten();

    file_name(whole.as_deref().unwrap_or(folder)) == "programs" && files().take(20).any(is_program)
}

pub(super) fn is_packed_trace(file: &Path) -> bool {
    file_name(file).starts_with("evolution_trace") && ["gz", "hdf5", "h5"].contains(&extension(file).as_str())
}

/// The start of `file`, as far as it is text.
fn glance(file: &Path) -> String {
    let mut bytes = Vec::new();
    if file.is_file() {
        std::fs::File::open(file).and_then(|file| file.take(GLANCE_BYTES).read_to_end(&mut bytes)).ok();
    }
    encoding_rs::UTF_8.decode(&bytes).0.into()
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
