//! Changes a file's mode on a job's behalf, if the file is the job's own. Landlock does not govern modes.
//!
//! The warden opens the file itself, and checks and changes what it opened. So a job gains nothing by
//! swapping the path in between.

use std::ffi::{CStr, OsStr};
use std::fs::{File, Permissions};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::syscalls::SYS_FCHMODAT2;

/// Returns whether more requests can come.
pub(super) fn answer(requests: BorrowedFd, own_folders: &[PathBuf]) -> bool {
    // Receiving blocks if the descriptor was ready only because the job's last process has gone.
    let mut waiting = libc::pollfd { fd: requests.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: each structure is plain numbers, and of the type that its call reads or fills in.
    unsafe {
        let mut request: libc::seccomp_notif = std::mem::zeroed();
        libc::poll(&mut waiting, 1, 0);
        if waiting.revents & libc::POLLIN == 0
            || libc::ioctl(waiting.fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut request) != 0
        {
            return waiting.revents & libc::POLLHUP == 0;
        }
        let error = change_mode(&request, own_folders)
            .err()
            .map_or(0, |error| error.raw_os_error().unwrap_or(libc::EPERM));
        let mut response = libc::seccomp_notif_resp { id: request.id, val: 0, error: -error, flags: 0 };
        libc::ioctl(waiting.fd, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut response);
    }
    true
}

fn change_mode(request: &libc::seccomp_notif, own_folders: &[PathBuf]) -> io::Result<()> {
    let process = PathBuf::from(format!("/proc/{}", request.pid));
    let [first, second, third, ..] = request.data.args;
    let (start, address, mode) = match i64::from(request.data.nr) {
        libc::SYS_fchmod => (first as i32, None, second),
        libc::SYS_fchmodat | SYS_FCHMODAT2 => (first as i32, Some(second), third),
        _ => (libc::AT_FDCWD, Some(first), second),
    };
    let mut path = process.join(if start == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{start}") });
    if let Some(named) = address
        .map(|address| read_path(&process, address))
        .transpose()?
        .filter(|named| *named != Path::new(""))
    {
        path = named.strip_prefix("/proc/self").map_or_else(|_| path.join(&named), |own| process.join(own));
    }
    let file = File::options().read(true).custom_flags(libc::O_PATH).open(path)?;
    let handle = format!("/proc/self/fd/{}", file.as_raw_fd());
    let real = std::fs::read_link(&handle)?;
    if !own_folders.iter().any(|folder| real.starts_with(folder)) {
        return Err(io::Error::from_raw_os_error(libc::EPERM));
    }
    // A folder stays open to its owner, or it could not be emptied after the job.
    let owner = if file.metadata()?.is_dir() { 0o700 } else { 0 };
    std::fs::set_permissions(handle, Permissions::from_mode(mode as u32 & 0o777 | owner))
}

fn read_path(process: &Path, address: u64) -> io::Result<PathBuf> {
    let mut bytes = [0; libc::PATH_MAX as usize];
    let length = File::open(process.join("mem"))?.read_at(&mut bytes, address)?;
    Ok(OsStr::from_bytes(CStr::from_bytes_until_nul(&bytes[..length]).map_err(io::Error::other)?.to_bytes())
        .into())
}
