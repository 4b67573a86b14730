//! Times whole processes.

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::Instant;

pub struct Cost {
    /// User and system time of the process and of all that it waited for.
    pub cpu: f64,
    pub wall: f64,
    pub peak_mb: f64,
    pub stdout: String,
}

pub fn dreamlog(folder: &std::path::Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dreamlog"));
    command.current_dir(folder);
    command
}

#[expect(unsafe_code, clippy::zombie_processes, reason = "only wait4 tells what one child used")]
pub fn measure(command: &mut Command) -> Cost {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut stdout = Vec::new();
    child.stdout.take().unwrap().read_to_end(&mut stdout).unwrap();
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0, "{command:?} failed");
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let (cpu, wall) = (seconds(usage.ru_utime) + seconds(usage.ru_stime), started.elapsed().as_secs_f64());
    Cost {
        cpu,
        wall,
        peak_mb: usage.ru_maxrss as f64 / 1024.0,
        stdout: String::from_utf8_lossy(&stdout).into(),
    }
}
