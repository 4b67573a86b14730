//! Says why a job failed, and which setting would have let it through.

use super::{Ending, Finished, Profile};
use crate::text::abridged;

const SHOWN_BYTES: usize = 3_000;

const NETWORK_SIGNS: [&str; 4] =
    ["Network is unreachable", "failure in name resolution", "Could not resolve host", "ENETUNREACH"];
const CUDA_SIGNS: [&str; 3] = ["CUDA_ERROR_OPERATING_SYSTEM", "OS call failed", "cudaErrorOperatingSystem"];
const FILE_SIGNS: [&str; 3] = ["Permission denied", "Operation not permitted", "EACCES"];

pub(super) fn failure(finished: &Finished, profile: &Profile) -> Option<(&'static str, String)> {
    let (limits, clock, own) = (profile.limits, profile.section.of_timeout(), profile.section.of_rights());
    let (class, cause) = match finished.ending {
        Ending::Exited(0) => return None,
        Ending::Exited(code) => ("crash", format!("it exited with code {code}")),
        Ending::Signalled(libc::SIGXFSZ) => {
            ("crash", format!("it wrote a file of over {} MB (sandbox.file_mb)", limits.file_size >> 20))
        }
        Ending::Signalled(libc::SIGSEGV) => ("crash", "it was ended by a segmentation fault".into()),
        Ending::Signalled(signal) => ("crash", format!("it was ended by signal {signal}")),
        Ending::Timeout => {
            ("timeout", format!("it was stopped after {} s ({clock}.timeout)", limits.seconds))
        }
        Ending::Memory => {
            ("memory", format!("it was stopped at {} MB of memory ({own}.memory_mb)", limits.memory >> 20))
        }
        Ending::Processes => {
            ("processes", format!("it was stopped at {} processes (sandbox.processes)", limits.processes))
        }
    };
    let output = if finished.stderr.trim().is_empty() { &finished.stdout } else { &finished.stderr };
    Some((class, explained(format!("{cause}\n{}", abridged(output, SHOWN_BYTES)).trim_end().into(), profile)))
}

pub(super) fn explained(error: String, profile: &Profile) -> String {
    let (section, own) = (profile.section, profile.section.of_rights());
    let shows = |signs: &[&str]| profile.confined && signs.iter().any(|sign| error.contains(sign));
    if shows(&NETWORK_SIGNS) && !profile.network {
        format!("{error}\n(The sandbox has no network: {own}.network = true allows it.)")
    } else if shows(&CUDA_SIGNS) && !profile.gpu {
        format!("{error}\n(CUDA cannot start in the sandbox as it is: {section}.gpu = true lets it.)")
    } else if error.contains("File too large") {
        format!(
            "{error}\n(A file may have {} MB: sandbox.file_mb allows more.)",
            profile.limits.file_size >> 20
        )
    } else if shows(&FILE_SIGNS) {
        format!(
            "{error}\n(The sandbox may have denied that: {section}.read and {section}.write list more paths.)"
        )
    } else if let Some(python) = profile.python.as_ref().filter(|_| error.contains("No module named")) {
        format!(
            "{error}\n(Python is {}: install the module there, or activate an environment that has it.)",
            python.display()
        )
    } else {
        error
    }
}
