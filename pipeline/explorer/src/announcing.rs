//! New tasks, from evaluators and from models. Neither is trusted: they give a name and a charter, within bounds.

use dreamlog_schemas::event::{Access, Boundary, Charter, Opening, Origin, Refusal, Thought};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Explorer, Fact, Lab, Stop, Variant};

/// For one result, or one call for variants.
const MOST_AT_ONCE: usize = 32;
const LONGEST_WORD: usize = 64;
const DATA_BYTES: usize = 16 << 10;
const LONGEST_REASON: usize = 300;

/// A new task: its parent's, with another name and these values in its charter.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "the others are the charter's")]
pub struct Announcement {
    /// If the portfolio has a task of this name, an evaluator's result is given to it, and nothing of it changes.
    pub name: String,
    pub category: Option<String>,
    pub source: Option<String>,
    /// Unless it is given, environmental for an announced task and thinking for a proposed one.
    pub boundary: Option<Boundary>,
    pub salience: Option<f64>,
    pub goal: Option<f64>,
    pub requires: Option<Vec<String>>,
    /// Laid over the parent's.
    #[serde(default)]
    pub data: Map<String, Value>,
}

fn expect_a_word(what: &str, word: &str) -> Result<(), String> {
    let is_plain = word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    match is_plain && word.len() <= LONGEST_WORD && word.starts_with(|first: char| first.is_alphanumeric()) {
        true => Ok(()),
        false => Err(format!(
            "a {what} is up to {LONGEST_WORD} letters, digits and `-_.`, from a letter or a digit, unlike {word:?}"
        )),
    }
}

/// Whether two values are the same data, as 5 and 5.0 are.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => is_same_data(a, b),
        _ => a == b,
    }
}

fn is_same_data(a: &Map<String, Value>, b: &Map<String, Value>) -> bool {
    a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
}

impl Announcement {
    fn charter(self, parent: &Charter, how: Origin) -> Result<Charter, String> {
        self.category.iter().try_for_each(|word| expect_a_word("category", word))?;
        self.source.iter().try_for_each(|word| expect_a_word("source", word))?;
        let mut data = parent.data.clone();
        data.extend(self.data);
        if Value::from(data.clone()).to_string().len() > DATA_BYTES {
            return Err(format!("`{}` has more than {DATA_BYTES} bytes of data", self.name));
        }
        let salience = self.salience.unwrap_or(parent.salience);
        if !(0.0..=1.0).contains(&salience) || self.goal.is_some_and(|goal| !goal.is_finite()) {
            return Err(format!("`{}` needs a salience from 0 to 1, and a finite goal", self.name));
        }
        let mut requires = self.requires.unwrap_or_else(|| parent.requires.clone());
        requires.sort();
        requires.dedup();
        let usual = if how == Origin::Proposed { Boundary::Thinking } else { Boundary::Environmental };
        Ok(Charter {
            category: self.category.unwrap_or_else(|| parent.category.clone()),
            source: self.source.unwrap_or_else(|| parent.source.clone()),
            boundary: self.boundary.unwrap_or(usual),
            salience,
            goal: self.goal.or(parent.goal),
            minimize: parent.minimize,
            requires,
            data,
        })
    }
}

impl Explorer {
    /// Adds the tasks that the evaluator of `result` has announced.
    pub(crate) fn announce(&mut self, lab: &impl Lab, result: u32) {
        let read = |item: &Value| Announcement::deserialize(item).map_err(|cause| cause.to_string());
        let announced = match &self.portfolio.case(result).opens {
            None | Some(Value::Null) => Vec::new(),
            Some(Value::Array(items)) => items.iter().take(MOST_AT_ONCE + 1).map(read).collect(),
            Some(other) => vec![Err(format!("`opens` is not a list of tasks: {other}"))],
        };
        self.add_all(lab, result, announced, Origin::Announced);
    }

    /// Asks for variants of each task that has a validated result, once.
    pub(crate) async fn think(&mut self, lab: &mut impl Lab) -> Result<(), Stop> {
        let count = self.portfolio.rules.variants * u32::from(self.portfolio.rules.thinking);
        if count == 0 || self.portfolio.room() == 0 {
            return Ok(());
        }
        for place in 0..self.portfolio.entries.len() {
            let entry = &self.portfolio.entries[place];
            let is_due = !entry.was_thought_of && entry.access == Access::Reachable;
            let Some(result) = entry.held.filter(|_| is_due && !self.unvaried.contains(&place)) else {
                continue;
            };
            let subject = entry.task.subject.clone();
            self.record(lab).await?;
            match lab.propose(self.order(place), &self.portfolio.case(result).finding, count).await {
                Ok(Some(variants)) => {
                    self.emit(Fact::Thought(Thought { subject, variants: variants.len() as u32 }));
                    self.add_all(lab, result, variants, Origin::Proposed);
                    self.spread(result);
                }
                Ok(None) => drop(self.unvaried.insert(place)),
                Err(Stop::Aside(reason)) => {
                    self.unvaried.insert(place);
                    self.refuse(result, Origin::Proposed, &reason);
                }
                Err(stop) => return Err(stop),
            }
            if self.portfolio.room() == 0 {
                break;
            }
        }
        Ok(())
    }

    fn add_all(&mut self, lab: &impl Lab, result: u32, tasks: Vec<Variant>, how: Origin) {
        if tasks.len() > MOST_AT_ONCE {
            self.refuse(result, how, &format!("only the first {MOST_AT_ONCE} tasks are taken"));
        }
        for task in tasks.into_iter().take(MOST_AT_ONCE) {
            match task.and_then(|task| self.add(lab, result, task, how)) {
                Ok(place) => self.link(result, place, how),
                Err(reason) => self.refuse(result, how, &reason),
            }
        }
    }

    fn refuse(&mut self, result: u32, how: Origin, reason: &str) {
        let subject = self.portfolio.case(result).finding.subject.clone();
        self.emit(Fact::Refusal(Refusal {
            subject,
            how,
            reason: reason.chars().take(LONGEST_REASON).collect(),
        }));
    }

    /// The place of the task, which is added unless an evaluator only names one that is there.
    fn add(&mut self, lab: &impl Lab, result: u32, task: Announcement, how: Origin) -> Result<usize, String> {
        let (portfolio, name) = (&self.portfolio, task.name.clone());
        if let Some(place) = portfolio.place(&name).filter(|_| how == Origin::Announced) {
            return Ok(place);
        }
        expect_a_word("name", &name)?;
        let parent = &portfolio.entries[portfolio.owner(result)].task;
        let charter = task.charter(&parent.charter, how)?;
        let tasks = || portfolio.entries.iter().map(|entry| &entry.task);
        let is_twin = |other: &&Opening| {
            how == Origin::Proposed
                && other.home == parent.home
                && is_same_data(&other.charter.data, &charter.data)
        };
        if let Some(twin) = tasks().find(is_twin) {
            return Err(format!("a variant has the same data as `{}`", twin.subject));
        }
        // Some file systems take no notice of case.
        if lab.is_taken(&name) || tasks().any(|other| other.subject.eq_ignore_ascii_case(&name)) {
            return Err(format!("the name `{name}` is taken"));
        }
        if let Some(unknown) = charter.requires.iter().find(|required| portfolio.place(required).is_none()) {
            return Err(format!("`{name}` requires {unknown:?}, which is not in the portfolio"));
        }
        if portfolio.room() == 0 {
            return Err(format!("`{name}` is past explore.new_tasks = {}", portfolio.rules.new_tasks));
        }
        self.emit(Fact::Opening(Opening { subject: name, origin: how, home: parent.home.clone(), charter }));
        Ok(self.portfolio.entries.len() - 1)
    }
}
