//! Which task gets the next lap.

use dreamlog_schemas::event::{Access, Choice, Chooser, Cues, Origin, Solved};

use crate::{Entry, Portfolio};

impl Portfolio {
    /// The next choice among the `offered` tasks, or all. It depends on the facts alone.
    pub fn choose(&self, offered: Option<Vec<String>>) -> Option<Choice> {
        let (rules, candidates) = (&self.rules, self.candidates(offered.as_deref()));
        let step = self.steps.len() as u32 + 1;
        let seed = rules.seed.named("choice").at(step.into());
        let explored = match rules.chooser {
            Chooser::Learned | Chooser::Static => seed.at(0).unit() < rules.exploration,
            chooser => chooser == Chooser::Random,
        };
        let value = |entry: &Entry| match rules.chooser {
            Chooser::Learned => self.priority(entry),
            Chooser::Static => self.prior(entry),
            Chooser::Triggered => entry.task.charter.salience,
            Chooser::Random | Chooser::RoundRobin | Chooser::Fixed => 0.0,
        };
        // Among equals, the one that has waited longest, and then the first.
        let entry = match explored {
            true => *candidates.get(seed.at(1).below(candidates.len()))?,
            false => {
                let valued = candidates.iter().map(|entry| (value(entry), *entry));
                valued.min_by(|a, b| b.0.total_cmp(&a.0).then(a.1.chosen.cmp(&b.1.chosen)))?.1
            }
        };
        let charter = &entry.task.charter;
        Some(Choice {
            step,
            subject: entry.task.subject.clone(),
            explored,
            priority: self.priority(entry),
            cues: Cues {
                category: charter.category.clone(),
                source: charter.source.clone(),
                boundary: charter.boundary,
                salience: charter.salience,
                progress: entry.progress,
                novel: self.is_novel(entry),
            },
            candidates: candidates.len() as u32,
            offered,
            known: self.known(entry).iter().map(|known| known.result).collect(),
        })
    }

    /// Whether a lap of this task could be run now. One whose outcomes are awaited would be run blind.
    pub fn is_available(&self, entry: &Entry) -> bool {
        let waits = |result: &u32| self.case(*result).waits && entry.held != Some(*result);
        entry.access == Access::Reachable && !(self.rules.temporal && entry.results.iter().any(waits))
    }

    fn candidates(&self, offered: Option<&[String]>) -> Vec<&Entry> {
        let mut candidates: Vec<_> = match offered {
            Some(names) => names.iter().filter_map(|name| self.entry(name)).collect(),
            None => self.entries.iter().collect(),
        };
        let wanted = |Entry { task, .. }: &Entry| match self.rules.chooser {
            Chooser::Fixed => {
                task.origin == Origin::Declared
                    && task.charter.category == self.entries[0].task.charter.category
            }
            Chooser::Triggered => task.charter.salience >= self.rules.trigger,
            _ => true,
        };
        candidates.retain(|entry| self.is_available(entry) && wanted(entry));
        // A task with no goal can always do better.
        let is_unsolved = |entry: &&Entry| entry.held.is_none() || entry.task.charter.goal.is_none();
        match self.rules.solved {
            Solved::Compete => {}
            Solved::Last if !candidates.iter().any(is_unsolved) => {}
            Solved::Last | Solved::Never => candidates.retain(is_unsolved),
        }
        candidates
    }
}
