//! Shows what a stage is doing, on standard error: a bar on a terminal, and plain lines anywhere.

use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use dreamlog_pipeline::Progress;
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{note, score_text};

/// With no terminal, a long stage says this often that it is alive.
const PLAIN_INTERVAL: Duration = Duration::from_secs(5);

pub struct Meter {
    bar: ProgressBar,
    last_line: Mutex<Instant>,
}

impl Meter {
    pub fn new() -> Self {
        Self { bar: ProgressBar::no_length(), last_line: Mutex::new(Instant::now()) }
    }

    pub fn show(&self, progress: Progress) {
        let best = |best: Option<f64>| best.map_or("none".into(), score_text);
        match progress {
            Progress::Deploying { lap, policy, budget, resumed } => {
                self.line(&format!("lap {lap}: {} {policy}", if resumed { "resuming" } else { "deploying" }));
                self.bar.set_length(budget.into());
            }
            Progress::Attempted { probes, best: so_far } => {
                self.bar.set_position(probes.into());
                self.update("  {bar:30} {msg}", format!("{probes} attempts, best {}", best(so_far)));
            }
            Progress::Deployed { lap, probes, rounds, best: found } => {
                self.line(&format!(
                    "lap {lap}: best {} after {probes} attempts in {rounds} rounds",
                    best(found)
                ));
            }
            Progress::Racing { candidates, episodes } => {
                self.update(
                    "  {msg}",
                    format!("dreaming: {candidates} candidates left after {episodes} episodes"),
                );
            }
            Progress::Dreamt { lap, candidates, worlds, episodes } => {
                let worlds = if worlds == 1 { "1 world".into() } else { format!("{worlds} worlds") };
                self.line(&format!(
                    "lap {lap}: dreamt {episodes} episodes of {candidates} candidates, from {worlds}"
                ));
            }
            Progress::Selected { lap, policy, reason } => {
                self.line(&format!("lap {lap}: selected {policy}, {reason}"))
            }
        }
    }

    fn line(&self, text: &str) {
        self.bar.finish_and_clear();
        note(text);
        *self.last_line.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    fn update(&self, template: &str, message: String) {
        if std::io::stderr().is_terminal() {
            if self.bar.is_finished() {
                self.bar.reset();
            }
            self.bar.set_style(
                ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
            );
            self.bar.set_message(message);
        } else if self.last_line.lock().unwrap_or_else(PoisonError::into_inner).elapsed() > PLAIN_INTERVAL {
            self.line(&format!("  {message}"));
        }
    }
}
