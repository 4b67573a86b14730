//! The programs of a run's checkpoints, a file each.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};

use dreamlog_schemas::{Error, Result};
use rayon::prelude::*;

use super::program::{Program, Record};
use super::{UNREADABLE_PROGRAMS, readable};
use crate::import::omissions::Omissions;
use crate::import::tools::read_json;

const FILES_AHEAD: usize = 256;

/// A checkpoint holds only the living population, so most programs are in several. Each is read once.
pub(super) fn read(checkpoints: &[PathBuf], omissions: &mut Omissions) -> Result<Vec<Record>> {
    let mut holders = HashMap::<OsString, (u64, Vec<&Path>)>::new();
    for folder in checkpoints {
        let unreadable = |cause| {
            Error::failed(format!("{} cannot be read: {cause}", folder.display()))
                .hint("check its permissions")
        };
        for file in std::fs::read_dir(folder).map_err(unreadable)? {
            let file = file.map_err(unreadable)?;
            let name = file.file_name();
            if name.as_encoded_bytes().ends_with(b".json") && !name.as_encoded_bytes().starts_with(b".") {
                let (inode, folders) = holders.entry(name).or_default();
                *inode = file.ino();
                folders.insert(0, folder);
            }
        }
    }
    // Old runs are seldom in the page cache. Asked for ahead, and in the order of the disk, they come far sooner.
    let mut holders: Vec<_> = holders.into_iter().collect();
    holders.par_sort_unstable_by(|a, b| (a.1.0, &a.0).cmp(&(b.1.0, &b.0)));
    let read = |(name, (_, folders)): &(OsString, (u64, Vec<&Path>))| {
        let read = |folder: &Path| read_json(&folder.join(name)).map(Program::record);
        read(folders[0])
            .or_else(|error| folders[1..].iter().find_map(|folder| read(folder).ok()).ok_or(error))
    };
    let records = holders.par_chunks(FILES_AHEAD).flat_map_iter(|files| {
        files.iter().for_each(|(name, (_, folders))| ask_ahead(&folders[0].join(name)));
        files.iter().map(read)
    });
    let mut records = readable(records.collect(), UNREADABLE_PROGRAMS, omissions)?;
    records.par_sort_unstable_by(|a, b| {
        a.entry.step.total_cmp(&b.entry.step).then_with(|| a.entry.id.cmp(&b.entry.id))
    });
    Ok(records)
}

fn ask_ahead(_file: &Path) {
    #[cfg(target_os = "linux")]
    std::fs::File::open(_file)
        .map(|file| rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::WillNeed))
        .ok();
}
