//! Makes each portfolio's choices, validations and revisions of its priority again.

use std::collections::HashMap;

use dreamlog_explorer::{Fact, Portfolio};
use dreamlog_schemas::Event;

use super::report::{Check, Report, Verdict, counted};
use crate::explore::fact_of;

#[derive(Default)]
pub(super) struct Choices {
    /// None past an event that does not follow, since all after it would be found wrong too.
    portfolios: HashMap<String, Option<Portfolio>>,
    checked: usize,
    of_other_methods: usize,
}

impl Choices {
    /// Takes in an event, and says what is wrong with it.
    pub fn follow(&mut self, event: &Event) -> Result<(), String> {
        let Some(name) = event.task.strip_suffix('/') else { return Ok(()) };
        let Some(fact) = fact_of(event.body.clone()) else { return Ok(()) };
        let followed = self.portfolios.entry(name.into()).or_insert_with(|| Some(Portfolio::default()));
        let Some(portfolio) = followed else { return Ok(()) };
        let is_repeatable = portfolio.is_of_this_method();
        let count = if is_repeatable { &mut self.checked } else { &mut self.of_other_methods };
        *count += usize::from(matches!(fact, Fact::Choice(_)));
        let mut problem = is_repeatable.then(|| portfolio.dispute(&fact)).flatten();
        if portfolio.apply(&fact).is_none() {
            (*followed, problem) =
                (None, Some("an event names a task, a choice or a result that there is not".into()));
        }
        problem.map_or(Ok(()), |problem| Err(format!("in portfolio `{name}`, {problem}")))
    }

    pub fn finish(&self, report: &mut Report) {
        if self.checked > 0 {
            let detail =
                "each choice of a task, each validation and each revision of the priority comes out the same";
            report.pass(Check::Choices, counted(self.checked, "choice"), detail);
        }
        if self.of_other_methods > 0 {
            let subject = counted(self.of_other_methods, "choice");
            report.add(
                Check::Choices,
                Verdict::Skipped,
                subject,
                "they were made by another version of the method",
            );
        }
    }
}
