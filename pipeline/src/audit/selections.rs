//! Checks each choice of a policy against the dream that it followed, and dreams again from the logged seeds.

use std::collections::{BTreeMap, HashMap, HashSet};

use dreamlog_queries::Catalog;
use dreamlog_schemas::event::{Dream, Selection};
use dreamlog_schemas::{Body, Event, Result};

use super::report::{Check, Report, Verdict, counted};
use crate::dreaming::METHOD;
use crate::stages::{choose, dream_again};

#[derive(Default)]
struct Task {
    policy: Option<String>,
    /// Those of the dream that is being read.
    candidates: HashSet<String>,
    /// One that no selection has followed.
    dream: Option<Dream>,
}

#[derive(Default)]
pub(super) struct Selections {
    tasks: HashMap<String, Task>,
    selections: usize,
    /// The commit and the task of each dream of this build's method.
    repeatable: Vec<(u64, String)>,
    other_methods: BTreeMap<String, usize>,
}

impl Selections {
    /// Takes in an event, and says what is wrong with it.
    pub fn follow(&mut self, commit: u64, event: &Event) -> Result<(), String> {
        if !matches!(event.body, Body::Lap(_) | Body::Candidate(_) | Body::Dream(_) | Body::Selection(_)) {
            return Ok(());
        }
        let task = self.tasks.entry(event.task.clone()).or_default();
        let problem = match &event.body {
            Body::Lap(lap) => {
                (task.policy, task.dream) = (Some(lap.policy.clone()), None);
                None
            }
            Body::Candidate(candidate) => {
                task.candidates.insert(candidate.policy.clone());
                None
            }
            Body::Dream(dream) => {
                match dream.method == METHOD {
                    true => self.repeatable.push((commit, event.task.clone())),
                    false => *self.other_methods.entry(dream.method.clone()).or_default() += 1,
                }
                task.take_in(dream)
            }
            Body::Selection(selection) => {
                self.selections += 1;
                task.judge(selection)
            }
            _ => None,
        };
        problem.map_or(Ok(()), |problem| {
            Err(format!("after lap {} of task `{}`, {problem}", event.lap.unwrap_or(0), event.task))
        })
    }

    /// Dreams the `most` latest dreams again. `tell` hears of each before it begins.
    pub async fn finish(
        &self,
        catalog: &Catalog,
        most: usize,
        tell: &(dyn Fn(&str) + Sync),
        report: &mut Report,
    ) -> Result<()> {
        report.pass(
            Check::Selections,
            counted(self.selections, "selection"),
            "each follows from its logged values",
        );
        let (older, latest) = self.repeatable.split_at(self.repeatable.len().saturating_sub(most));
        for (done, (commit, task)) in latest.iter().enumerate() {
            tell(&format!("dreaming again: {} of {}", done + 1, latest.len()));
            let of_the_dream =
                format!(r#"task = $1 AND "commit" = {commit} AND kind IN ('candidate', 'dream')"#);
            let logged: Vec<_> =
                catalog.events(&of_the_dream, &[task]).await?.into_iter().map(|event| event.body).collect();
            let again = match logged.last() {
                Some(Body::Dream(dream)) => dream_again(catalog, task, dream).await,
                _ => Ok(None),
            };
            let problem = match again {
                Ok(Some(again)) if again == logged => continue,
                Ok(again) => difference(&logged, &again.unwrap_or_default()),
                Err(cause) => format!("it cannot be dreamt again: {cause}"),
            };
            report.fail_at(Check::Dreams, *commit, format_args!("in a dream of task `{task}`, {problem}"));
        }
        if !latest.is_empty() || (older.is_empty() && self.other_methods.is_empty()) {
            report.pass(
                Check::Dreams,
                counted(latest.len(), "dream"),
                "each comes out the same from its seed",
            );
        }
        if !older.is_empty() {
            report.add(
                Check::Dreams,
                Verdict::Skipped,
                counted(older.len(), "dream"),
                "left out by --dreams",
            );
        }
        for (method, &count) in &self.other_methods {
            let why = format!("made by the method {method}, and this build has {METHOD}");
            report.add(Check::Dreams, Verdict::Skipped, counted(count, "dream"), why);
        }
        Ok(())
    }
}

impl Task {
    fn take_in(&mut self, dream: &Dream) -> Option<String> {
        let candidates = std::mem::take(&mut self.candidates);
        self.dream = Some(dream.clone());
        if !(candidates.contains(&dream.policy) && candidates.contains(&dream.incumbent)) {
            return Some("a dream's winner or its incumbent is not among its candidates".into());
        }
        let current = self.policy.as_ref().filter(|current| **current != dream.incumbent)?;
        Some(format!("a dream's incumbent is {}, but the policy was {current}", dream.incumbent))
    }

    fn judge(&mut self, selection: &Selection) -> Option<String> {
        let (dream, before) = (self.dream.take(), self.policy.replace(selection.policy.clone()));
        // `select --fixed` passes over a dream, and says so.
        let (due, ground) = match dream.filter(|_| !selection.is_fixed()) {
            Some(dream) => (choose(&dream).policy, "the logged values choose"),
            None => (before.unwrap_or_default(), "no dream chose it over"),
        };
        (due != selection.policy).then(|| format!("{} was selected, but {ground} {due}", selection.policy))
    }
}

fn difference(logged: &[Body], again: &[Body]) -> String {
    match logged.iter().zip(again).find(|(logged, again)| logged != again) {
        Some((Body::Candidate(logged), Body::Candidate(again))) if logged.policy == again.policy => {
            let [logged_value, value] =
                [logged, again].map(|result| result.value.map_or("none".into(), |value| value.to_string()));
            format!("{} has the value {logged_value}, but its seed gives {value}", logged.policy)
        }
        Some((Body::Dream(logged), Body::Dream(again))) if logged.policy != again.policy => {
            format!("{} won, but its seed makes {} win", logged.policy, again.policy)
        }
        Some((Body::Dream(_), Body::Dream(_))) => {
            "the winner's gain or its forecast is not what its seed gives".into()
        }
        _ => "the candidates are not those that its seed gives".into(),
    }
}
