//! Hashes the source that decides what a worker or a job answers, so that a cluster never mixes two builds.
//!
//! The crates that hold that source share this script. Each hashes its own files and its dependencies' hashes, which
//! reach it through `links`, so a checkout and the packages made from it agree.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

/// FNV-1a, which is the same under every compiler.
fn hash(state: u64, bytes: &[u8]) -> u64 {
    bytes.iter().fold(state, |state, byte| (state ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3))
}

fn hash_source(state: u64, path: &Path) -> io::Result<u64> {
    if !path.is_dir() {
        return Ok(hash(state, &std::fs::read(path)?));
    }
    let mut paths = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.is_dir() || path.extension().is_some_and(|ending| ending == "rs"));
    paths.sort();
    paths.iter().try_fold(state, |state, path| hash_source(state, path))
}

fn main() -> io::Result<()> {
    let variables = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let below: BTreeMap<_, _> = variables.filter(|(name, _)| name.starts_with("DEP_DREAMLOG_")).collect();
    let state =
        below.values().fold(0xcbf2_9ce4_8422_2325, |state, value| hash(state, value.as_encoded_bytes()));
    let state = hash_source(state, Path::new("src"))?;
    println!("cargo::rerun-if-changed=src");
    println!("cargo::metadata=source={state:016x}");
    println!("cargo::rustc-env=DREAMLOG_SOURCE_HASH={state:016x}");
    Ok(())
}
