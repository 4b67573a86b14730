//! What is within reach, and what a result's coming or going does to that.

use dreamlog_schemas::event::{Access, Finding, Merit, Origin, Reach, Unlock, Validity};

use crate::{Entry, Explorer, Fact, Lab, Portfolio};

/// The credit for bringing one task within reach. For more, it grows with the root of their number.
const UNLOCK_CREDIT: f64 = 0.5;

/// A task is given the results of this many of the tasks that opened it: the latest.
const MOST_OPENERS: usize = 8;

impl Portfolio {
    /// The results that `entry` is given: first those that it requires.
    pub fn known<'a>(&'a self, entry: &'a Entry) -> Vec<&'a Finding> {
        if !self.rules.reuse {
            return Vec::new();
        }
        let mut known: Vec<_> =
            entry.task.charter.requires.iter().filter_map(|name| self.held(name)).collect();
        let most = known.len() + MOST_OPENERS;
        for opener in self.openers(entry).rev() {
            if known.len() < most && known.iter().all(|known| known.result != opener.result) {
                known.push(opener);
            }
        }
        known
    }

    /// The validated results of the tasks that announced or proposed `entry`, unless that has been discredited.
    fn openers<'a>(&'a self, entry: &'a Entry) -> impl DoubleEndedIterator<Item = &'a Finding> {
        entry.unlocks.iter().filter_map(|unlock| {
            let finding = &self.case(unlock.result).finding;
            let stands = match unlock.how {
                Origin::Declared => false,
                Origin::Announced => {
                    self.rules.environmental
                        && matches!(finding.status, Validity::Validated | Validity::Revised)
                }
                Origin::Proposed => self.rules.thinking,
            };
            self.held(&finding.subject).filter(|_| stands)
        })
    }

    /// What keeps `entry` out of reach.
    fn obstacle(&self, entry: &Entry) -> Option<String> {
        let requires = &entry.task.charter.requires;
        let missing: Vec<_> =
            requires.iter().filter(|name| self.held(name).is_none()).map(String::as_str).collect();
        let can_be_met = requires.is_empty() || (self.rules.reuse && self.rules.environmental);
        if !can_be_met {
            Some("it requires results, and explore.reuse or explore.environmental is off".into())
        } else if !missing.is_empty() {
            Some(format!("it requires a validated result of {}", missing.join(", ")))
        } else {
            let is_open = entry.task.origin == Origin::Declared
                || entry.held.is_some()
                || self.openers(entry).count() > 0;
            (!is_open).then(|| "no validated result opens it".into())
        }
    }

    /// The places of the tasks that require the one at `place`.
    pub(crate) fn dependants(&self, place: usize) -> Vec<usize> {
        let name = &self.entries[place].task.subject;
        (0..self.entries.len())
            .filter(|other| self.entries[*other].task.charter.requires.contains(name))
            .collect()
    }

    /// The places of the tasks that require the one at `place`, or that it has opened.
    fn followers(&self, place: usize) -> Vec<usize> {
        let Entry { task, results, .. } = &self.entries[place];
        let follows = |entry: &Entry| {
            entry.task.charter.requires.contains(&task.subject)
                || entry.unlocks.iter().any(|unlock| results.contains(&unlock.result))
        };
        (0..self.entries.len()).filter(|other| follows(&self.entries[*other])).collect()
    }
}

impl Explorer {
    /// Takes the task at `place` out of reach.
    pub(crate) fn shut(&mut self, place: usize, status: Access, reason: String) {
        let Entry { task, access, reason: old, depth, .. } = &self.portfolio.entries[place];
        if (*access, old.as_ref()) != (status, Some(&reason)) {
            self.emit(Fact::Reach(Reach {
                subject: task.subject.clone(),
                status,
                reason: Some(reason),
                depth: *depth,
            }));
        }
    }

    /// Locks or unlocks the task at `place`. Returns whether it has come within reach for the first time.
    pub(crate) fn settle(&mut self, place: usize) -> bool {
        let (portfolio, entry) = (&self.portfolio, &self.portfolio.entries[place]);
        if let Some(obstacle) = portfolio.obstacle(entry) {
            self.shut(place, Access::Locked, obstacle);
            return false;
        }
        let required: Vec<_> =
            entry.task.charter.requires.iter().filter_map(|name| portfolio.held(name)).collect();
        // Neighbours open each other, so only the first opener counts.
        let opener = entry.unlocks.first().filter(|_| entry.task.origin != Origin::Declared);
        let sources = required.iter().map(|finding| finding.result).chain(opener.map(|unlock| unlock.result));
        let depth =
            sources.map(|result| portfolio.entries[portfolio.owner(result)].depth + 1).max().unwrap_or(0);
        let (subject, is_new) = (entry.task.subject.clone(), !entry.was_reached);
        let required: Vec<_> = required.iter().map(|finding| finding.result).collect();
        if (entry.access, entry.depth) != (Access::Reachable, depth) {
            self.emit(Fact::Reach(Reach { subject, status: Access::Reachable, reason: None, depth }));
        }
        required.into_iter().for_each(|result| self.link(result, place, Origin::Declared));
        is_new
    }

    /// Notes that `result` leads to the task at `place`.
    pub(crate) fn link(&mut self, result: u32, place: usize, how: Origin) {
        let entry = &self.portfolio.entries[place];
        let unlock = Unlock { subject: entry.task.subject.clone(), result, how };
        if !entry.unlocks.contains(&unlock) && self.portfolio.owner(result) != place {
            self.emit(Fact::Unlock(unlock));
        }
    }

    /// Opens what the validated `result` announces, and what was waiting for it.
    pub(crate) fn follow_up(&mut self, lab: &impl Lab, result: u32) {
        if self.portfolio.rules.environmental {
            self.announce(lab, result);
        }
        self.spread(result);
    }

    /// Settles the tasks that follow from `result`, and credits its choice with those that are new.
    pub(crate) fn spread(&mut self, result: u32) {
        let followers = self.portfolio.followers(self.portfolio.owner(result));
        let unlocked = followers.into_iter().filter(|place| self.reconsider(*place)).count();
        let step = self.portfolio.case(result).finding.step;
        self.credit(step, Merit::Unlocked, Some(result), UNLOCK_CREDIT * (unlocked as f64).sqrt());
    }

    fn reconsider(&mut self, place: usize) -> bool {
        matches!(self.portfolio.entries[place].access, Access::Reachable | Access::Locked)
            && self.settle(place)
    }

    /// The task at `place` has lost its result. Results that required it become tentative, and so on down the chain.
    pub(crate) fn withdraw_support(&mut self, place: usize, now: f64) {
        let mut fallen = vec![place];
        while let Some(place) = fallen.pop() {
            let name = self.portfolio.entries[place].task.subject.clone();
            for follower in self.portfolio.followers(place) {
                let entry = &self.portfolio.entries[follower];
                match entry.held {
                    Some(held) if entry.task.charter.requires.contains(&name) => {
                        let finding = self.portfolio.case(held).finding.clone();
                        self.doubt(finding, format!("it requires {name}, which has lost its result"), now);
                        fallen.push(follower);
                    }
                    Some(held) => self.hasten(held, "the task that opened it has lost its result"),
                    None => {}
                }
                self.reconsider(follower);
            }
        }
    }
}
