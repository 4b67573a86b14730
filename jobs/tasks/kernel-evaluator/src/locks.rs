//! One evaluation at a time on each GPU, among all the processes of this machine.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use dreamlog_runner::lock_file;
use dreamlog_schemas::Result;

/// The one folder that every sandbox shares.
pub const FOLDER: &str = "/dev/shm";

const PAUSE: Duration = Duration::from_millis(20);

/// Waits for any of the GPUs `ids` to be free. Gives its index, and the file that holds it until it is closed.
pub fn take_one(folder: &Path, ids: &[&str]) -> Result<(usize, File)> {
    loop {
        for (index, id) in ids.iter().enumerate() {
            if let (file, true) = lock_file(&folder.join(format!("dreamlog-gpu-{id}.lock")), lock_if_free)? {
                return Ok((index, file));
            }
        }
        std::thread::sleep(PAUSE);
    }
}

fn lock_if_free(file: &File) -> std::io::Result<bool> {
    match file.try_lock() {
        Err(TryLockError::Error(cause)) => Err(cause),
        locked => Ok(locked.is_ok()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_third_evaluation_waits_for_whichever_of_two_gpus_is_free_first() {
        let folder = tempfile::tempdir().unwrap();
        let take = || take_one(folder.path(), &["a", "b"]).unwrap();
        let (first, second) = (take(), take());
        assert_eq!((first.0, second.0), (0, 1));
        std::thread::scope(|scope| {
            let third = scope.spawn(take);
            std::thread::sleep(5 * PAUSE);
            assert!(!third.is_finished());
            drop(second);
            assert_eq!(third.join().unwrap().0, 1);
        });
    }
}
