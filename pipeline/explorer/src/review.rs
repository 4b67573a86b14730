//! Makes logged decisions again, for an audit.

use dreamlog_schemas::event::{Finding, Priority, Rules};

use crate::confidence::Decision;
use crate::{Fact, Portfolio};

impl Portfolio {
    /// Whether the rules in force are those of this build's method, so that it can decide as they did.
    pub fn is_of_this_method(&self) -> bool {
        self.rules.method == Rules::default().method
    }

    /// What is wrong with `fact` as the next one, if it is a choice, a revision or an entry in the repertoire.
    pub fn dispute(&self, fact: &Fact) -> Option<String> {
        match fact {
            Fact::Choice(logged) => match self.choose(logged.offered.clone()) {
                Some(again) if again == *logged => None,
                Some(again) if again.subject != logged.subject => Some(format!(
                    "choice {} is of `{}`, but the rules choose `{}`",
                    logged.step, logged.subject, again.subject
                )),
                _ => Some(format!("choice {} does not follow from the events before it", logged.step)),
            },
            Fact::Priority(logged @ Priority { step, reason, result, reward, revision, .. }) => {
                (self.revision(*step, *reason, *result, *reward).as_ref() != Some(logged))
                    .then(|| format!("revision {revision} of the priority does not follow from its credit"))
            }
            Fact::Finding(Finding { held: true, result, subject, .. }) => {
                let (entry, case) = (self.entry(subject)?, self.cases.get(result.checked_sub(1)? as usize));
                let passed = case.and_then(|case| self.assess(case, entry));
                (entry.held != Some(*result)
                    && passed.is_none_or(|passed| passed.decision != Decision::Reaches))
                .then(|| {
                    format!(
                        "result {result} is validated, but its checks do not show that it reaches the goal"
                    )
                })
            }
            _ => None,
        }
    }
}
