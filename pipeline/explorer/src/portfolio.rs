//! Where a portfolio stands, worked out from its facts alone.

use std::collections::{BTreeSet, HashMap};

use dreamlog_schemas::event::{
    Access, Boundary, Charter, Check, Choice, Finding, Harvest, Merit, Opening, Origin, Ripeness, Rules,
    Unlock, Validity,
};
use serde_json::Value;

use crate::Fact;
use crate::priority::Model;

/// The weight of a task's latest lap in its `progress`.
const RECENCY: f64 = 0.5;

/// A category, a boundary and a source.
pub type Family = (String, Boundary, String);

fn family(charter: &Charter) -> Family {
    (charter.category.clone(), charter.boundary, charter.source.clone())
}

/// A task of a portfolio.
#[derive(Debug, Clone)]
pub struct Entry {
    /// What it is.
    pub task: Opening,
    /// Whether it can be worked on.
    pub access: Access,
    /// Why not.
    pub reason: Option<String>,
    /// The longest chain of results that leads to it.
    pub depth: u32,
    /// The number of its entry in the repertoire.
    pub held: Option<u32>,
    /// Its best score.
    pub best: Option<f64>,
    /// Its finished laps.
    pub laps: u32,
    /// What its seed scores.
    pub baseline: Option<f64>,
    /// The version of it that these scores are of.
    pub version: u32,
    pub(crate) progress: f64,
    /// The latest step that chose it, or 0.
    pub(crate) chosen: u32,
    pub(crate) results: Vec<u32>,
    pub(crate) unlocks: Vec<Unlock>,
    pub(crate) was_reached: bool,
    pub(crate) was_thought_of: bool,
    /// Its place in [`Portfolio::covered`].
    pub(crate) family: usize,
}

impl Entry {
    /// The stored score that a result has to reach.
    pub(crate) fn bar(&self) -> f64 {
        match self.task.charter {
            Charter { goal: Some(goal), minimize: true, .. } => -goal,
            Charter { goal: Some(goal), .. } => goal,
            _ => self.baseline.map_or(f64::MIN, f64::next_up),
        }
    }
}

/// A result, and the evidence that has come since its status was settled.
#[derive(Debug, Clone)]
pub(crate) struct Case {
    pub finding: Finding,
    pub trial: Vec<Option<f64>>,
    /// The seed's scores beside those.
    pub controls: Vec<f64>,
    /// Whether the latest try to get its late outcome failed.
    pub poll_failed: bool,
    /// Whether its evaluator's last word was to ask again.
    pub waits: bool,
    pub opens: Option<Value>,
    pub worth: Option<f64>,
    /// What its choice has been given for it.
    pub credit: f64,
}

#[derive(Debug, Clone)]
pub(crate) struct Step {
    pub choice: Choice,
    pub calls: u64,
    pub is_credited: bool,
}

/// Where a portfolio stands.
#[derive(Debug, Clone, Default)]
pub struct Portfolio {
    pub(crate) rules: Rules,
    pub(crate) has_rules: bool,
    pub(crate) entries: Vec<Entry>,
    places: HashMap<String, usize>,
    families: HashMap<Family, usize>,
    /// How many tasks of each family are in the repertoire.
    pub(crate) covered: Vec<u32>,
    pub(crate) cases: Vec<Case>,
    /// The results that have a time for their next check.
    pub(crate) scheduled: BTreeSet<u32>,
    pub(crate) steps: Vec<Step>,
    /// Whether the latest choice's lap has yet to end.
    is_open: bool,
    laps: u32,
    pub(crate) calls: u64,
    pub(crate) model: Model,
}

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

    pub(crate) fn place(&self, task: &str) -> Option<usize> {
        self.places.get(task).copied()
    }

    fn entry_mut(&mut self, task: &str) -> Option<&mut Entry> {
        self.entries.get_mut(*self.places.get(task)?)
    }

    fn case_mut(&mut self, result: u32) -> Option<&mut Case> {
        self.cases.get_mut(result.checked_sub(1)? as usize)
    }

    pub(crate) fn case(&self, result: u32) -> &Case {
        &self.cases[result as usize - 1]
    }

    /// The place of the task of `result`.
    pub(crate) fn owner(&self, result: u32) -> usize {
        self.places[&self.case(result).finding.subject]
    }

    /// The rules in force.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// Its tasks, in the order in which they joined.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The task of this name.
    pub fn entry(&self, task: &str) -> Option<&Entry> {
        self.place(task).map(|place| &self.entries[place])
    }

    /// The validated result of `task`.
    pub fn held(&self, task: &str) -> Option<&Finding> {
        Some(&self.case(self.entry(task)?.held?).finding)
    }

    /// Every result, whatever its status.
    pub fn results(&self) -> impl Iterator<Item = &Finding> {
        self.cases.iter().map(|case| &case.finding)
    }

    /// The tasks that have a validated result, each with it.
    pub fn repertoire(&self) -> impl Iterator<Item = (&Entry, &Finding)> {
        let present = self.entries.iter().filter(|entry| entry.access != Access::Withdrawn);
        present.filter_map(|entry| Some((entry, &self.case(entry.held?).finding)))
    }

    /// The families of the repertoire.
    pub fn families(&self) -> BTreeSet<Family> {
        self.repertoire().map(|(entry, _)| family(&entry.task.charter)).collect()
    }

    /// How many tasks are within reach, solved or not.
    pub fn scope(&self) -> usize {
        self.entries.iter().filter(|entry| entry.access == Access::Reachable).count()
    }

    /// The greatest depth in the repertoire.
    pub fn depth(&self) -> u32 {
        self.repertoire().map(|(entry, _)| entry.depth).max().unwrap_or(0)
    }

    /// How many laps have finished.
    pub fn laps(&self) -> u32 {
        self.laps
    }

    /// The choice whose lap has yet to end.
    pub fn open_choice(&self) -> Option<&Choice> {
        self.steps.last().filter(|_| self.is_open).map(|step| &step.choice)
    }

    /// How many more tasks may be announced or proposed.
    pub(crate) fn room(&self) -> usize {
        let added = self.entries.iter().filter(|entry| entry.task.origin != Origin::Declared).count();
        (self.rules.new_tasks as usize).saturating_sub(added)
    }
}
