//! Shows what a stage is doing, on standard error: a bar on a terminal, and plain lines anywhere.

use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use dreamlog_pipeline::Progress;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;

use crate::output::{LogFormat, note_with, score_text};

/// With no terminal, a long stage says this often that it is alive.
const PLAIN_INTERVAL: Duration = Duration::from_secs(5);

/// A queue can hold a job for hours.
const QUEUE_INTERVAL: Duration = Duration::from_secs(300);

pub struct Meter {
    task: Option<String>,
    bar: ProgressBar,
    last_line: Mutex<Instant>,
    last_wait: Mutex<Option<Instant>>,
}

impl Meter {
    pub fn new() -> Self {
        Self {
            task: None,
            bar: ProgressBar::no_length(),
            last_line: Mutex::new(Instant::now()),
            last_wait: Mutex::default(),
        }
    }

    pub fn of_task(task: &str) -> Self {
        Self { task: Some(task.into()), ..Self::new() }
    }

    pub fn show(&self, progress: Progress) {
        let mut facts = serde_json::to_value(progress).unwrap_or_default();
        facts.as_object_mut().map(|facts| facts.shift_insert(0, "task".into(), self.task.clone().into()));
        let line = |text: &str| self.line(text, facts.clone());
        let update = |template: &str, message: String| self.update(template, message, facts.clone());
        let best = |best: Option<f64>| best.map_or("none".into(), score_text);
        match progress {
            Progress::Quoted { attempts, calls, usd } => {
                let calls = match calls {
                    Some(calls) if calls <= attempts => format!("at most {calls} calls (limits.calls)"),
                    Some(calls) => {
                        format!("at most {attempts} calls, or {calls} with retries (limits.calls)")
                    }
                    None => format!("at most {attempts} calls, and retries of any that get no reply"),
                };
                let usd = usd.map_or("it has no dollar cap (limits.usd)".into(), |usd| {
                    format!("it can spend ${usd:.2}")
                });
                line(&format!("this run can make {calls}; {usd}"));
            }
            Progress::Changed { version, parts } => {
                line(&format!(
                    "changed: {}. The task is now version {version}; scoring its best programs again",
                    parts.join(", ")
                ));
            }
            Progress::Rescored { world, node, imported, now, error } => {
                let why = error.and_then(|error| error.lines().next_back()).unwrap_or_default();
                let now = now
                    .map_or(format!("fails here: {why}"), |now| format!("scores {} here", score_text(now)));
                line(&format!(
                    "node {node} of {world} was imported with {}, and {now}",
                    score_text(imported)
                ));
            }
            Progress::Outdated { parts } => {
                line(&format!(
                    "changed since these scores: {}. The next lap will score the best programs again",
                    parts.join(", ")
                ));
            }
            Progress::AlreadyMade { lap, key } => {
                line(&format!("lap {lap} was already made for the key `{key}`"))
            }
            Progress::NotDeployed { policy } => line(&format!(
                "there is no lap to run, so {policy} is not deployed; ask for one with `run --next`"
            )),
            Progress::Appointed { lap, policy } => {
                line(&format!("the open lap keeps its policy, and lap {lap} will deploy {policy}"))
            }
            Progress::Waiting { error, wait } if self.may_tell_of_a_wait(PLAIN_INTERVAL) => {
                line(&format!("  {error}; trying again in {:.1} s", wait.as_secs_f64()));
            }
            Progress::Queued { reason } if self.may_tell_of_a_wait(QUEUE_INTERVAL) => {
                line(&format!("  {reason}"))
            }
            Progress::Waiting { .. } | Progress::Queued { .. } => {}
            Progress::Deploying { lap, policy, budget, resumed } => {
                line(&format!("lap {lap}: {} {policy}", if resumed { "resuming" } else { "deploying" }));
                self.bar.set_length(budget.into());
            }
            Progress::Abandoned { lap, world, reason } => {
                line(&format!("lap {lap} begins again, since {reason}; the attempts of {world} are kept"))
            }
            Progress::Paused { lap, probes, budget } => line(&format!(
                "lap {lap} stays open after {probes} of its {budget} attempts, and is listed once it ends. A lower deploy.budget makes shorter laps"
            )),
            Progress::Attempted { probes, best: so_far } => {
                self.bar.set_position(probes.into());
                update("  {bar:30} {msg}", format!("{probes} attempts, best {}", best(so_far)));
            }
            Progress::Deployed { lap, probes, failed, rounds, best: found } => {
                let failed = if failed > 0 { format!(", of which {failed} failed") } else { String::new() };
                line(&format!(
                    "lap {lap}: best {} after {rounds} rounds and {probes} attempts{failed}",
                    best(found)
                ));
            }
            Progress::Postponed { parts } => line(&format!(
                "changed since the last lap: {}. Learning waits for the next",
                parts.join(", ")
            )),
            Progress::Judging { done, total } => self.count(done, total, "judged", facts.clone()),
            Progress::Judged { lap, attempts, successes, agreed, undecided } => {
                let undecided =
                    if undecided > 0 { format!("; it gave no answer on {undecided}") } else { String::new() };
                line(&format!(
                    "lap {lap}: the judge took {successes} of {attempts} attempts for successes, and agreed with the score on {agreed}{undecided}"
                ));
            }
            Progress::Training { model, setting, examples: 0, .. } => {
                line(&format!("making {model} with {setting}"))
            }
            Progress::Training { lap, model, setting, examples } => {
                line(&format!("lap {lap}: making {model} with {setting}, from {examples} attempts"))
            }
            Progress::Trying { model, done, total } => {
                self.count(done, total, &format!("tried with {model}"), facts.clone())
            }
            Progress::Learnt { lap, model, reason } => {
                let lap = if lap > 0 { format!("lap {lap}: ") } else { String::new() };
                line(&format!("{lap}{} {reason}", model.unwrap_or("no new model:")));
            }
            Progress::Racing { candidates, episodes } => {
                update(
                    "  {msg}",
                    format!("dreaming: {candidates} candidates left after {episodes} episodes"),
                );
            }
            Progress::Written { revision, outcome } => {
                line(&format!("  written policy {revision} {outcome}"))
            }
            Progress::Dreamt { lap, candidates, worlds, episodes } => {
                let worlds = if worlds == 1 { "1 world".into() } else { format!("{worlds} worlds") };
                line(&format!(
                    "lap {lap}: dreamt {episodes} episodes of {candidates} candidates, from {worlds}"
                ));
            }
            Progress::Selected { lap, policy, reason, .. } => {
                line(&format!("lap {lap}: selected {policy}, {reason}"))
            }
        }
    }

    /// An outage hits every worker at once, and one line in each `interval` says it.
    fn may_tell_of_a_wait(&self, interval: Duration) -> bool {
        let mut last = self.last_wait.lock().unwrap_or_else(PoisonError::into_inner);
        let is_due = last.is_none_or(|last| last.elapsed() > interval);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    }

    /// Shows what a long command is at.
    pub fn working(&self, text: &str) {
        self.update("  {msg}", text.into(), Value::Null);
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    fn count(&self, done: usize, total: usize, what: &str, facts: Value) {
        self.bar.set_length(total as u64);
        self.bar.set_position(done as u64);
        self.update("  {bar:30} {msg}", format!("{done} of {total} attempts {what}"), facts);
    }

    fn line(&self, text: &str, facts: Value) {
        self.clear();
        note_with(text, facts);
        *self.last_line.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }

    fn update(&self, template: &str, message: String, facts: Value) {
        if std::io::stderr().is_terminal() && LogFormat::chosen() == LogFormat::Text {
            if self.bar.is_finished() {
                self.bar.reset();
            }
            self.bar.set_style(
                ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
            );
            self.bar.set_message(message);
        } else if self.last_line.lock().unwrap_or_else(PoisonError::into_inner).elapsed() > PLAIN_INTERVAL {
            self.line(&format!("  {message}"), facts);
        }
    }
}
