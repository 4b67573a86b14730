//! Says on standard error that a command is still at work, and at what.
//!
//! A terminal gets one line that is drawn again and again, and cleared before any other output. Anything else, such
//! as a scheduler's log, gets a plain line now and then, and never the same one twice running.

use std::io::IsTerminal;
use std::sync::{LazyLock, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;

use crate::log_format::LogFormat;

/// How long there has to be no other output, before a terminal shows the work.
const TERMINAL_PATIENCE: Duration = Duration::from_millis(700);
const PLAIN_PATIENCE: Duration = Duration::from_secs(5);
const TICK: Duration = Duration::from_millis(100);

struct Work {
    text: String,
    /// How many steps are done, and of how many.
    count: Option<(u64, u64)>,
    facts: Value,
}

struct Activity {
    work: Option<Work>,
    quiet_since: Instant,
    bar: Option<ProgressBar>,
    last_plain_text: String,
}

static ACTIVITY: LazyLock<Mutex<Activity>> = LazyLock::new(|| {
    Mutex::new(Activity {
        work: None,
        quiet_since: Instant::now(),
        bar: None,
        last_plain_text: String::new(),
    })
});

fn activity() -> MutexGuard<'static, Activity> {
    ACTIVITY.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Activity {
    fn clear(&mut self) {
        self.bar.take().inspect(|bar| bar.finish_and_clear());
        self.quiet_since = Instant::now();
    }

    fn tick(&mut self, draws: bool) {
        let (Some(Work { text, count, facts }), quiet) = (&self.work, self.quiet_since.elapsed()) else {
            return;
        };
        if draws && quiet > TERMINAL_PATIENCE {
            let bar = self.bar.get_or_insert_with(|| ProgressBar::no_length().with_elapsed(quiet));
            let template = match count {
                Some(_) => "  {elapsed:>3} {bar:30} {wide_msg}",
                None => "  {elapsed:>3} {spinner} {wide_msg}",
            };
            bar.set_style(
                ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
            );
            count.inspect(|&(done, total)| {
                bar.update(|state| {
                    state.set_len(total);
                    state.set_pos(done);
                })
            });
            bar.set_message(text.replace(char::is_control, " "));
            bar.tick();
        } else if !draws && quiet > PLAIN_PATIENCE && *text != self.last_plain_text {
            LogFormat::chosen().print("info", &format!("  {text}"), facts.clone());
            self.last_plain_text = text.clone();
            self.quiet_since = Instant::now();
        }
    }
}

/// The command is now doing `text`.
pub fn show(text: impl Into<String>) {
    show_with(text, None, Value::Null);
}

/// As [`show`], with a bar if there is a `count` of steps done and in all. A line of JSON gets the fields of `facts`.
pub fn show_with(text: impl Into<String>, count: Option<(u64, u64)>, facts: Value) {
    static TICKING: Once = Once::new();
    // A thread of its own goes on while every one of the runtime's computes.
    TICKING.call_once(|| {
        let draws = std::io::stderr().is_terminal() && LogFormat::chosen() == LogFormat::Text;
        let ticker = std::thread::Builder::new().spawn(move || {
            loop {
                std::thread::sleep(TICK);
                activity().tick(draws);
            }
        });
        drop(ticker);
    });
    let mut activity = activity();
    if activity.work.replace(Work { text: text.into(), count, facts }).is_none() {
        activity.quiet_since = Instant::now();
    }
}

/// The command is done, or waits for someone else.
pub fn rest() {
    let mut activity = activity();
    activity.work = None;
    activity.clear();
}

/// Takes the line away while `print` writes to the terminal.
pub fn making_way<T>(print: impl FnOnce() -> T) -> T {
    let mut activity = activity();
    activity.clear();
    print()
}
