//! Follows a portfolio's events, and notes how its size and its priority changed on the way.

use std::collections::BTreeMap;

use dreamlog_explorer::{Fact, Portfolio};
use dreamlog_schemas::event::{Choice, Priority, Unlock};
use dreamlog_schemas::{Error, Event, Result};
use serde::Serialize;
use serde_json::json;

use crate::explore::fact_of;

/// A line of a chart has about so many points at most.
const POINTS: usize = 500;

/// Where the portfolio stood before a choice, or at the end.
#[derive(Serialize)]
pub struct Point {
    calls: u64,
    repertoire: usize,
    scope: usize,
    depth: u32,
}

/// A learned weight, after so many choices.
#[derive(Serialize)]
pub struct Weight {
    /// `category`, `source` or `boundary`, or `shared` by all tasks.
    cue: &'static str,
    name: String,
    choices: Vec<usize>,
    values: Vec<f64>,
}

#[derive(Default)]
pub struct History {
    pub portfolio: Portfolio,
    /// Each with its lap's calls.
    pub choices: Vec<(Choice, u64)>,
    pub unlocks: Vec<Unlock>,
    pub course: Vec<Point>,
    pub weights: BTreeMap<(&'static str, String), Weight>,
    calls: u64,
    /// The choices from one point to the next.
    stride: usize,
}

impl History {
    pub fn of(events: Vec<Event>) -> Result<Self> {
        let facts: Vec<_> = events.into_iter().filter_map(|event| fact_of(event.body)).collect();
        let choices = facts.iter().filter(|fact| matches!(fact, Fact::Choice(_))).count();
        let mut history = Self { stride: choices.div_ceil(POINTS).max(1), ..Self::default() };
        for fact in facts {
            history.portfolio.apply(&fact).ok_or_else(|| {
                Error::failed("an event of the portfolio does not follow from the others")
                    .hint("check the store with `dreamlog audit`")
            })?;
            history.note(fact);
        }
        history.mark();
        Ok(history)
    }

    /// The portfolio has taken `fact` in, so the choice that it names is there.
    fn note(&mut self, fact: Fact) {
        match fact {
            Fact::Choice(choice) => {
                if self.choices.len().is_multiple_of(self.stride) {
                    self.mark();
                }
                self.choices.push((choice, 0));
            }
            Fact::Harvest(harvest) => {
                let before = std::mem::replace(&mut self.choices[harvest.step as usize - 1].1, harvest.calls);
                self.calls = self.calls - before + harvest.calls;
            }
            Fact::Priority(revision) => self.revise(&revision),
            Fact::Unlock(unlock) => self.unlocks.push(unlock),
            _ => {}
        }
    }

    fn mark(&mut self) {
        let portfolio = &self.portfolio;
        let (repertoire, scope, depth) =
            (portfolio.repertoire().count(), portfolio.scope(), portfolio.depth());
        self.course.push(Point { calls: self.calls, repertoire, scope, depth });
    }

    fn revise(&mut self, Priority { step, weights, .. }: &Priority) {
        let (cues, now) = (&self.choices[*step as usize - 1].0.cues, self.choices.len());
        let boundary = json!(cues.boundary);
        for (cue, name, value) in [
            ("shared", "bias", weights.bias),
            ("shared", "salience", weights.salience),
            ("shared", "progress", weights.progress),
            ("shared", "new family", weights.novel),
            ("category", cues.category.as_str(), weights.category),
            ("source", cues.source.as_str(), weights.source),
            ("boundary", boundary.as_str().unwrap_or_default(), weights.boundary),
        ] {
            let unlearnt = || Weight { cue, name: name.into(), choices: vec![0], values: vec![0.0] };
            let weight = self.weights.entry((cue, name.into())).or_insert_with(unlearnt);
            // Only the last of each stride is kept.
            if weight.choices.pop_if(|last| last.div_ceil(self.stride) == now.div_ceil(self.stride)).is_some()
            {
                weight.values.pop();
            }
            weight.choices.push(now);
            weight.values.push(value);
        }
    }
}
