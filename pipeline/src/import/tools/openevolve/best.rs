//! The folder `best`. A run that ends between two checkpoints may have its best program only there.

use std::path::Path;

use dreamlog_schemas::Result;

use super::program::{Origin, Program, Record};
use crate::import::MOST_MIB;
use crate::import::tools::read_json;
use crate::read_text;

/// The folder of the run whose best program `file` describes, if it does.
pub(in crate::import) fn run_of_best(file: &Path) -> Option<&Path> {
    file.ancestors().nth(2).filter(|_| file.ends_with("best/best_program_info.json"))
}

pub(super) fn read(info: &Path) -> Result<Record> {
    let beside = info.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let is_code = |file: &std::path::PathBuf| file.file_stem().is_some_and(|stem| stem == "best_program");
    let code = beside.map(|file| file.path()).filter(is_code).min();
    let code = code.map(|file| read_text(&file, MOST_MIB)).transpose()?;
    Ok(Record { origin: Origin::Best, ..Program { code, ..read_json(info)? }.record() })
}
