//! Keeps the start and the end of a job's output, however much there is.

use std::collections::VecDeque;
use std::io::{PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::Duration;

/// A pipe that a slot's jobs write to in turn.
pub(super) struct Capture {
    reader: PipeReader,
    /// Held so that the pipe outlives each job.
    writer: PipeWriter,
    most: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: u64,
}

impl Capture {
    pub fn new(most: usize) -> std::io::Result<Self> {
        let (reader, writer) = std::io::pipe()?;
        Ok(Self { reader, writer, most, head: Vec::new(), tail: VecDeque::new(), dropped: 0 })
    }

    /// The end for a job, which is blocking again whatever the last job made of it.
    pub fn writer(&self) -> std::io::Result<PipeWriter> {
        self.make_blocking()?;
        self.writer.try_clone()
    }

    pub fn make_blocking(&self) -> std::io::Result<()> {
        Ok(rustix::io::ioctl_fionbio(&self.writer, false)?)
    }

    pub fn fd(&self) -> BorrowedFd<'_> {
        self.reader.as_fd()
    }

    /// Reads once, which does not block if the pipe is ready.
    pub fn pull(&mut self, buffer: &mut [u8]) -> std::io::Result<()> {
        let count = self.reader.read(buffer)?;
        let (first, rest) = buffer[..count].split_at(count.min(self.most / 16 - self.head.len()));
        self.head.extend(first);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(self.most - self.most / 16);
        self.tail.drain(..excess);
        self.dropped += excess as u64;
        Ok(())
    }

    /// All that was kept, once the job's processes are gone.
    pub fn take(&mut self, buffer: &mut [u8]) -> std::io::Result<String> {
        // The bound is for a system on which a writer can outlive its job.
        for _ in 0..64 {
            if ready([Some(self.fd())], Duration::ZERO)? == [true] {
                self.pull(buffer)?;
            } else {
                break;
            }
        }
        let mut bytes = std::mem::take(&mut self.head);
        if self.dropped > 0 {
            bytes.extend(format!("\n[… {} bytes left out …]\n", std::mem::take(&mut self.dropped)).bytes());
        }
        bytes.extend(self.tail.drain(..));
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// Waits up to `patience` for any of `fds` to have input, and says which have. One that was closed has.
pub(super) fn ready<const N: usize>(
    fds: [Option<BorrowedFd>; N],
    patience: Duration,
) -> std::io::Result<[bool; N]> {
    let mut polled = fds.map(|fd| libc::pollfd {
        fd: fd.map_or(-1, |fd| fd.as_raw_fd()),
        events: libc::POLLIN,
        revents: 0,
    });
    #[expect(unsafe_code, reason = "the standard library has no poll")]
    // SAFETY: the pointer and the length are those of `polled`.
    let count = unsafe { libc::poll(polled.as_mut_ptr(), N as libc::nfds_t, patience.as_millis() as i32) };
    match std::io::Error::last_os_error() {
        error if count < 0 && error.kind() != std::io::ErrorKind::Interrupted => Err(error),
        _ => Ok(polled.map(|fd| fd.revents != 0)),
    }
}
