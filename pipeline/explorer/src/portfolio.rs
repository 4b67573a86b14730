//! Where a portfolio stands, and what can be asked of that.

mod folding;

use std::collections::{BTreeSet, HashMap};

use dreamlog_schemas::event::{Access, Boundary, Charter, Choice, Finding, Opening, Origin, Rules, Unlock};
use serde_json::Value;

use crate::priority::Model;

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
    pub(crate) fn place(&self, task: &str) -> Option<usize> {
        self.places.get(task).copied()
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
