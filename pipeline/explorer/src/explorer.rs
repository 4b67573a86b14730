//! The loop: choose, run a lap, and see to what is due.

use std::collections::HashSet;

use dreamlog_schemas::event::{Access, Charter, Finding, Merit, Opening, Origin, Rules};
use dreamlog_schemas::{Error, Result};

use crate::validating::EDITED;
use crate::{Fact, Lab, Lap, Order, Portfolio, Stop, requirements};

/// So many scheduled checks follow a lap, so that a large repertoire leaves time for laps.
const RECHECKS_A_STEP: usize = 4;

/// What a step came to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Turn {
    /// This task was chosen.
    Lap(String),
    /// No task could be.
    Idle,
}

/// Explores one portfolio.
#[derive(Debug, Clone, Default)]
pub struct Explorer {
    pub(crate) portfolio: Portfolio,
    /// Facts that the portfolio has taken in, and the lab has not.
    unrecorded: Vec<Fact>,
    /// The tasks that the lab has no way to vary.
    pub(crate) unvaried: HashSet<usize>,
}

impl Explorer {
    /// Goes on from the facts of earlier runs.
    pub fn resume(facts: impl IntoIterator<Item = Fact>) -> Result<Self> {
        let mut explorer = Self::default();
        for fact in facts {
            explorer.portfolio.apply(&fact).ok_or_else(|| {
                Error::failed(format!("an event of the portfolio does not follow from the others: {fact:?}"))
                    .hint("check the store with `dreamlog audit`")
            })?;
        }
        Ok(explorer)
    }

    /// Where it stands.
    pub fn portfolio(&self) -> &Portfolio {
        &self.portfolio
    }

    /// Starts a run with all of the `declared` tasks. Those that were set aside get another try.
    ///
    /// # Errors
    /// If a task requires one that is not declared, or itself by any chain. Nothing has changed then.
    pub fn begin(&mut self, rules: Rules, declared: Vec<(String, Charter)>) -> Result<()> {
        requirements::check(&declared)?;
        if !self.portfolio.has_rules || self.portfolio.rules != rules {
            self.emit(Fact::Rules(rules));
        }
        let homes: HashSet<_> = declared.iter().map(|(name, _)| name.clone()).collect();
        for (name, charter) in declared {
            self.declare(Opening { home: name.clone(), subject: name, origin: Origin::Declared, charter });
        }
        // An added task's laps go in the direction of its home's.
        for place in 0..self.portfolio.entries.len() {
            let task = &self.portfolio.entries[place].task;
            let minimize = self.portfolio.entry(&task.home).map(|home| home.task.charter.minimize);
            if let Some(minimize) = minimize.filter(|minimize| *minimize != task.charter.minimize) {
                self.declare(Opening {
                    charter: Charter { minimize, ..task.charter.clone() },
                    ..task.clone()
                });
            }
        }
        for place in 0..self.portfolio.entries.len() {
            match homes.contains(&self.portfolio.entries[place].task.home) {
                true => drop(self.settle(place)),
                false => self.shut(place, Access::Withdrawn, "its folder is gone".into()),
            }
        }
        Ok(())
    }

    /// Takes in `task`, unless it is as it was.
    fn declare(&mut self, task: Opening) {
        let (old, new) = (self.portfolio.entry(&task.subject), &task.charter);
        if old.is_some_and(|old| old.task == task) {
            return;
        }
        let asks_the_same = |old: &Charter| {
            (old.goal, old.minimize, &old.data, &old.requires)
                == (new.goal, new.minimize, &new.data, &new.requires)
        };
        let outdated = old.filter(|old| !asks_the_same(&old.task.charter)).and_then(|old| old.held);
        self.emit(Fact::Opening(task));
        if let Some(result) = outdated {
            self.hasten(result, EDITED);
        }
    }

    /// Leaves `task` alone for the rest of this run.
    pub fn set_aside(&mut self, task: &str, reason: String) {
        if let Some(place) = self.portfolio.place(task) {
            self.shut(place, Access::Aside, reason);
        }
    }

    /// Chooses a task, or takes up the open choice, and runs its lap. Then does the checks that are due.
    /// A task that fails is set aside, so the error is never [`Stop::Aside`].
    pub async fn step(&mut self, lab: &mut impl Lab) -> Result<Turn, Stop> {
        let turn = self.take_turn(lab).await;
        self.record(lab).await?;
        turn
    }

    /// Does all the checks that are due, and asks for the variants that are.
    pub async fn tend(&mut self, lab: &mut impl Lab) -> Result<(), Stop> {
        let tended = self.see_to(lab, usize::MAX).await;
        self.record(lab).await?;
        tended
    }

    async fn take_turn(&mut self, lab: &mut impl Lab) -> Result<Turn, Stop> {
        if self.portfolio.open_choice().is_none() {
            // What has arrived since the last step, or was cut short in it, bears on this choice.
            self.see_to(lab, 0).await?;
            let offers = lab.offers(&self.portfolio);
            let mut choice = self.portfolio.choose(offers.clone());
            if choice.is_none() {
                self.see_to(lab, usize::MAX).await?;
                choice = self.portfolio.choose(offers);
            }
            choice.into_iter().for_each(|choice| self.emit(Fact::Choice(choice)));
        }
        let Some(choice) = self.portfolio.open_choice() else { return Ok(Turn::Idle) };
        let (step, task) = (choice.step, choice.subject.clone());
        let Some(place) = self.portfolio.place(&task) else { return Ok(Turn::Idle) };
        self.record(lab).await?;
        let lap = match self.portfolio.entries[place].access {
            Access::Reachable => lab.lap(self.order(place), step).await,
            _ => Err(Stop::Aside(String::new())),
        };
        let lap = match lap {
            Err(aside @ Stop::Aside(_)) => {
                Lap { version: self.portfolio.entries[place].version, cut: Some(aside), ..Lap::default() }
            }
            lap => lap?,
        };
        self.harvest(place, step, &lap, lab.now());
        let seen_to = self.see_to(lab, RECHECKS_A_STEP).await;
        match lap.cut {
            Some(Stop::Aside(reason)) if self.portfolio.entries[place].access == Access::Reachable => {
                self.shut(place, Access::Aside, reason);
            }
            None | Some(Stop::Aside(_)) => {}
            Some(stop) => return seen_to.and(Err(stop)),
        }
        seen_to.map(|()| Turn::Lap(task))
    }

    async fn see_to(&mut self, lab: &mut impl Lab, rechecks: usize) -> Result<(), Stop> {
        self.validate(lab, rechecks).await?;
        self.think(lab).await
    }

    pub(crate) fn order(&self, place: usize) -> Order<'_> {
        let (portfolio, entry) = (&self.portfolio, &self.portfolio.entries[place]);
        Order { task: &entry.task, known: portfolio.known(entry), portfolio }
    }

    pub(crate) fn emit(&mut self, fact: Fact) {
        let applied = self.portfolio.apply(&fact);
        debug_assert!(applied.is_some(), "{fact:?} does not follow");
        self.unrecorded.push(fact);
    }

    /// Gives the lab the new facts. It is called only where they are whole, since a run may resume from there.
    pub(crate) async fn record(&mut self, lab: &mut impl Lab) -> Result<()> {
        match std::mem::take(&mut self.unrecorded) {
            facts if facts.is_empty() => Ok(()),
            facts => lab.record(facts).await,
        }
    }

    /// Has `result` tried again at the next chance.
    pub(crate) fn hasten(&mut self, result: u32, reason: &str) {
        let old = self.portfolio.case(result).finding.clone();
        let reason = if old.reason == EDITED { EDITED } else { reason };
        self.emit(Fact::Finding(Finding { due: Some(old.since), reason: reason.into(), ..old }));
    }

    /// Credits `step` with `merit`, for what it cost.
    pub(crate) fn credit(&mut self, step: u32, reason: Merit, result: Option<u32>, merit: f64) {
        let reward = match reason {
            Merit::Invalidated => merit,
            _ => self.portfolio.for_its_cost(step, merit),
        };
        // Only a lap teaches something by bringing nothing.
        let revision = self.portfolio.revision(step, reason, result, reward);
        if let Some(revision) = revision.filter(|_| reason == Merit::Lap || reward != 0.0) {
            self.emit(Fact::Priority(revision));
        }
    }
}
