//! Takes facts into a portfolio. Nothing else changes one, so its facts alone say where it stands.

use dreamlog_schemas::event::{Access, Check, Finding, Harvest, Merit, Opening, Ripeness, Validity};

use super::{Case, Entry, Portfolio, Step, family};
use crate::Fact;

/// The weight of a task's latest lap in its `progress`.
const RECENCY: f64 = 0.5;

impl Portfolio {
    /// Takes `fact` in. None if it names a task, a choice or a result that the facts before it do not.
    pub fn apply(&mut self, fact: &Fact) -> Option<()> {
        match fact {
            Fact::Rules(rules) => (self.rules, self.has_rules) = (rules.clone(), true),
            Fact::Opening(task) => self.open(task),
            Fact::Reach(reach) => {
                let entry = self.entry_mut(&reach.subject)?;
                (entry.access, entry.reason, entry.depth) = (reach.status, reach.reason.clone(), reach.depth);
                entry.was_reached |= reach.status == Access::Reachable;
            }
            Fact::Unlock(unlock) => {
                self.case_mut(unlock.result)?;
                self.entry_mut(&unlock.subject)?.unlocks.push(unlock.clone());
            }
            Fact::Choice(choice) => {
                (choice.step as usize == self.steps.len() + 1).then_some(())?;
                let entry = self.entry_mut(&choice.subject)?;
                (entry.chosen, entry.progress) = (choice.step, entry.progress * (1.0 - RECENCY));
                self.steps.push(Step { choice: choice.clone(), calls: 0, is_credited: false });
                self.is_open = true;
            }
            Fact::Harvest(harvest) => self.gather(harvest)?,
            Fact::Finding(finding) => self.find(finding)?,
            Fact::Check(check) => self.note(check)?,
            Fact::Priority(priority) => {
                let step = self.steps.get_mut(priority.step.checked_sub(1)? as usize)?;
                step.is_credited = true;
                self.model.set(&step.choice.cues, priority.weights);
                if let Some(result) = priority.result.filter(|_| priority.reason != Merit::Late) {
                    self.case_mut(result)?.credit += priority.reward;
                }
            }
            Fact::Thought(thought) => self.entry_mut(&thought.subject)?.was_thought_of = true,
            Fact::Refusal(_) => {}
        }
        Some(())
    }

    fn open(&mut self, task: &Opening) {
        let count = self.families.len();
        let family = *self.families.entry(family(&task.charter)).or_insert(count);
        self.covered.resize(self.families.len(), 0);
        if let Some(&place) = self.places.get(&task.subject) {
            let entry = &mut self.entries[place];
            self.covered[entry.family] -= u32::from(entry.held.is_some());
            self.covered[family] += u32::from(entry.held.is_some());
            (entry.task, entry.family) = (task.clone(), family);
            return;
        }
        self.places.insert(task.subject.clone(), self.entries.len());
        self.entries.push(Entry {
            task: task.clone(),
            access: Access::Locked,
            reason: None,
            depth: 0,
            held: None,
            best: None,
            laps: 0,
            baseline: None,
            version: 0,
            progress: 1.0,
            chosen: 0,
            results: Vec::new(),
            unlocks: Vec::new(),
            was_reached: false,
            was_thought_of: false,
            family,
        });
    }

    fn gather(&mut self, harvest: &Harvest) -> Option<()> {
        let (step, finished) = (harvest.step.checked_sub(1)? as usize, harvest.status == Ripeness::Finished);
        self.steps.get_mut(step)?.calls = harvest.calls;
        let entry = self.entry_mut(&harvest.subject)?;
        if entry.version != harvest.task_version {
            (entry.version, entry.best, entry.baseline) = (harvest.task_version, None, None);
        }
        entry.baseline = entry.baseline.or(harvest.baseline);
        entry.best = entry.best.into_iter().chain(harvest.score).reduce(f64::max);
        entry.progress = (entry.progress + RECENCY * harvest.gain).min(1.0);
        entry.laps += u32::from(finished);
        if finished {
            (self.laps, self.calls) = (self.laps + 1, self.calls + harvest.calls);
        }
        self.is_open &= matches!(harvest.status, Ripeness::Paused | Ripeness::Late);
        Some(())
    }

    fn find(&mut self, finding: &Finding) -> Option<()> {
        let (result, place) = (finding.result, self.place(&finding.subject)?);
        self.steps.get(finding.step.checked_sub(1)? as usize)?;
        if result as usize == self.cases.len() + 1 {
            self.cases.push(Case {
                finding: finding.clone(),
                trial: Vec::new(),
                controls: Vec::new(),
                poll_failed: false,
                waits: false,
                opens: None,
                worth: None,
                credit: 0.0,
            });
            self.entries[place].results.push(result);
        }
        let case = self.case_mut(result)?;
        (case.finding, case.trial, case.controls) = (finding.clone(), Vec::new(), Vec::new());
        case.waits = finding.status == Validity::Tentative && finding.score.is_none();
        let entry = &mut self.entries[place];
        self.covered[entry.family] -= u32::from(entry.held.is_some());
        entry.held = if finding.held { Some(result) } else { entry.held.filter(|held| *held != result) };
        self.covered[entry.family] += u32::from(entry.held.is_some());
        match finding.due {
            Some(_) => self.scheduled.insert(result),
            None => self.scheduled.remove(&result),
        };
        Some(())
    }

    fn note(&mut self, check: &Check) -> Option<()> {
        let case = self.case_mut(check.result)?;
        match check.due {
            Some(due) => case.finding.due = Some(due),
            None => case.trial.push(check.score),
        }
        case.controls.extend(check.control);
        case.poll_failed = check.due.is_some() && check.error.is_some();
        (case.waits, case.worth) = (check.due.is_some(), check.worth.or(case.worth));
        case.opens = check.opens.clone().or(case.opens.take());
        Some(())
    }

    fn entry_mut(&mut self, task: &str) -> Option<&mut Entry> {
        self.entries.get_mut(*self.places.get(task)?)
    }

    fn case_mut(&mut self, result: u32) -> Option<&mut Case> {
        self.cases.get_mut(result.checked_sub(1)? as usize)
    }
}
