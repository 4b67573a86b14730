//! Puts what a stage is doing into words.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use dreamlog_pipeline::Progress;
use dreamlog_schemas::Error;

use crate::activity;
use crate::messages::{note_with, score_text, warn};

/// An outage hits every worker at once, and one line in this time says it.
const OUTAGE_INTERVAL: Duration = Duration::from_secs(5);

/// A queue can hold a job for hours.
const QUEUE_INTERVAL: Duration = Duration::from_secs(300);

pub struct Meter {
    task: String,
    /// Of the lap that is being deployed.
    budget: AtomicU32,
    last_wait: Mutex<Option<Instant>>,
}

impl Meter {
    pub fn of_task(task: &str) -> Self {
        Self { task: task.into(), budget: AtomicU32::default(), last_wait: Mutex::default() }
    }

    pub fn show(&self, progress: Progress) {
        let mut facts = serde_json::to_value(progress).unwrap_or_default();
        facts.as_object_mut().map(|facts| facts.shift_insert(0, "task".into(), self.task.clone().into()));
        let line = |text: &str| {
            note_with(text, facts.clone());
            activity::show(format!("working on {}", self.task));
        };
        let count =
            |done: u64, total: u64, text| activity::show_with(text, Some((done, total)), facts.clone());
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
                let usd = usd.map_or("its dollars in all have no cap (limits.usd)".into(), |usd| {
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
            Progress::Waiting { error, wait } if self.may_tell_of_a_wait(OUTAGE_INTERVAL) => {
                line(&format!("  {error}; trying again in {:.1} s", wait.as_secs_f64()));
            }
            Progress::Queued { reason } if self.may_tell_of_a_wait(QUEUE_INTERVAL) => {
                line(&format!("  {reason}"))
            }
            Progress::Waiting { .. } | Progress::Queued { .. } => {}
            Progress::Deploying { lap, policy, budget, resumed } => {
                line(&format!("lap {lap}: {} {policy}", if resumed { "resuming" } else { "deploying" }));
                self.budget.store(budget, Ordering::Relaxed);
            }
            Progress::Abandoned { lap, world, reason } => {
                line(&format!("lap {lap} begins again, since {reason}; the attempts of {world} are kept"))
            }
            Progress::Paused { lap, probes, budget } => line(&format!(
                "lap {lap} stays open after {probes} of its {budget} attempts, and is listed once it ends. A lower deploy.budget makes shorter laps"
            )),
            Progress::Attempted { probes, best: so_far } => {
                let budget = self.budget.load(Ordering::Relaxed);
                count(probes.into(), budget.into(), format!("{probes} attempts, best {}", best(so_far)));
            }
            Progress::Spent { lap, usd, usd_per_lap } => {
                line(&format!("lap {lap}: ending at ${usd:.2}, since limits.usd_per_lap is {usd_per_lap}"))
            }
            Progress::Deployed { lap, probes, failed, rounds, best: found } => {
                let all_failed = failed > 0 && failed == probes as usize;
                let failed = if failed > 0 { format!(", of which {failed} failed") } else { String::new() };
                line(&format!(
                    "lap {lap}: best {} after {rounds} rounds and {probes} attempts{failed}",
                    best(found)
                ));
                if all_failed {
                    let problem = format!("every attempt of lap {lap} of `{}` failed", self.task);
                    warn(
                        &Error::failed(problem)
                            .hint("`dreamlog sql failures`, with the same --task, shows why"),
                    );
                }
            }
            Progress::Postponed { parts } => line(&format!(
                "changed since the last lap: {}. Learning waits for the next",
                parts.join(", ")
            )),
            Progress::Judging { done, total } => {
                count(done as u64, total as u64, format!("{done} of {total} attempts judged"))
            }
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
                count(done as u64, total as u64, format!("{done} of {total} attempts tried with {model}"))
            }
            Progress::Learnt { lap, model, reason } => {
                let lap = if lap > 0 { format!("lap {lap}: ") } else { String::new() };
                line(&format!("{lap}{} {reason}", model.unwrap_or("no new model:")));
            }
            Progress::Racing { candidates, episodes } => {
                let text = format!("dreaming: {candidates} candidates left after {episodes} episodes");
                activity::show_with(text, None, facts.clone());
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

    fn may_tell_of_a_wait(&self, interval: Duration) -> bool {
        let mut last = self.last_wait.lock().unwrap_or_else(PoisonError::into_inner);
        let is_due = last.is_none_or(|last| last.elapsed() > interval);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    }
}
