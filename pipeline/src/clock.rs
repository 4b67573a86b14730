//! Time, as an argument. It stamps events and never decides anything.

use std::time::{Duration, SystemTime};

/// Tells the time.
pub trait Clock: Send + Sync {
    /// The time since 1970 began, in UTC.
    fn now(&self) -> Duration;
}

/// The machine's clock.
#[derive(Debug)]
pub struct SystemClock;

impl Clock for SystemClock {
    #[expect(clippy::disallowed_methods, reason = "the one place that reads the machine's clock")]
    fn now(&self) -> Duration {
        SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }
}

/// Waits for `time`. No time at all still lets other work run, and sets no timer, so a simulation repeats exactly.
pub(crate) async fn pause(time: Duration) {
    if time.is_zero() { tokio::task::yield_now().await } else { tokio::time::sleep(time).await }
}

/// The waits between tries, which double from the first up to the longest.
pub(crate) struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The wait after this many `failures`, from 1.
    pub fn after(&self, failures: u32) -> Duration {
        self.first.saturating_mul(2u32.saturating_pow(failures - 1)).min(self.longest)
    }
}
