//! Names the build after the source that decides what a worker or a job answers, so that a cluster never mixes two.

use std::io;
use std::path::Path;

const SOURCES: [&str; 4] = ["../schemas/src", "../queries/src", "runner/src", "src"];

/// FNV-1a, which is the same under every compiler.
fn hash(state: u64, path: &Path) -> io::Result<u64> {
    if path.is_dir() {
        let mut paths = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.is_dir() || path.extension().is_some_and(|ending| ending == "rs"));
        paths.sort();
        return paths.iter().try_fold(state, |state, path| hash(state, path));
    }
    let step = |state: u64, byte: u8| (state ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    Ok(std::fs::read(path)?.into_iter().fold(state, step))
}

fn main() -> io::Result<()> {
    let mut state = 0xcbf2_9ce4_8422_2325;
    // A packaged crate has no neighbours, and its version names them.
    for source in SOURCES.map(Path::new).into_iter().filter(|source| source.exists()) {
        println!("cargo::rerun-if-changed={}", source.display());
        state = hash(state, source)?;
    }
    println!("cargo::rustc-env=DREAMLOG_SOURCE_HASH={state:016x}");
    Ok(())
}
