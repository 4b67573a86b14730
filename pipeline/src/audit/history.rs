//! The checks of what the events say. Each follows the log event by event, and then reports.

use dreamlog_schemas::Result;

use super::chain::Link;
use super::decisions::Decisions;
use super::drivers::Drivers;
use super::exploring::Choices;
use super::learning::Learning;
use super::ledger::Ledger;
use super::report::{Check, Report};
use super::selections::Selections;
use crate::{Log, Store};

#[derive(Default)]
pub(super) struct History {
    drivers: Drivers,
    decisions: Decisions,
    selections: Selections,
    learning: Learning,
    choices: Choices,
    ledger: Ledger,
}

impl History {
    /// Takes in the events of `link`, or only those of `task`.
    pub async fn follow(
        &mut self,
        store: &Store,
        link: Link,
        task: Option<&str>,
        report: &mut Report,
    ) -> Result<()> {
        let commit = link.header.commit;
        for (seq, event) in
            (0..).zip(link.events).filter(|(_, event)| task.is_none_or(|task| event.task == task))
        {
            let verdicts = [
                (Check::Drivers, self.drivers.follow(&link.header.writer, &event)),
                (Check::Selections, self.selections.follow(commit, &event)),
                (Check::Models, self.learning.follow(&event)),
                (Check::Choices, self.choices.follow(&event)),
                (Check::Ledger, self.ledger.follow((commit, seq), &event)),
            ];
            for (check, problem) in
                verdicts.into_iter().filter_map(|(check, verdict)| Some((check, verdict.err()?)))
            {
                report.fail_at(check, commit, problem);
            }
            self.decisions.follow(store, commit, event, report).await?;
        }
        Ok(())
    }

    /// `log` ends at the last commit that was followed. Its latest `dreams` are dreamt again.
    pub async fn finish(
        self,
        log: &Log,
        dreams: usize,
        tell: &(dyn Fn(&str) + Sync),
        report: &mut Report,
    ) -> Result<()> {
        self.drivers.finish(report);
        self.decisions.finish(log.store(), report).await?;
        self.selections.finish(log.catalog(), dreams, tell, report).await?;
        self.learning.finish(log.catalog(), report).await?;
        self.choices.finish(report);
        self.ledger.finish(log.catalog(), log.head(), report).await
    }
}
