//! Takes the copies that islands make out of a run, and keeps its tree whole.

use std::collections::HashMap;

use crate::import::omissions::Omissions;
use crate::import::run::Entry;

/// The records that islands make of earlier programs, each with the id of what it copies, if that is known.
#[derive(Default)]
pub(super) struct Copies(pub HashMap<String, Option<String>>);

impl Copies {
    /// Leaves the copies out of `entries`, and gives their children to the originals.
    pub fn remove_from(mut self, entries: &mut Vec<Entry>, omissions: &mut Omissions) {
        // A copy can outlive its original. If it beats every attempt, it is all that is left of the run's best.
        let is_copy = |entry: &&Entry| self.0.contains_key(&entry.id);
        let best = entries.iter().filter(|entry| !is_copy(entry)).filter_map(|entry| entry.outcome.score());
        let best = best.reduce(f64::max);
        let survivors =
            entries.iter().filter(is_copy).filter(|copy| best.is_some() && copy.outcome.score() > best);
        let survivor = survivors.reduce(|a, b| if b.outcome.score() > a.outcome.score() { b } else { a });
        survivor.map(|copy| self.0.remove(&copy.id));
        omissions.count("left out, copies that islands made of other programs", self.0.len());
        entries.retain(|entry| !self.0.contains_key(&entry.id));
        for entry in entries {
            let mut chain = Vec::new();
            // Each link is taken out as it is followed, so copies of each other end the walk too.
            while let Some(original) = entry.parent.as_ref().and_then(|parent| self.0.remove(parent)) {
                chain.extend(std::mem::replace(&mut entry.parent, original));
            }
            self.0.extend(chain.into_iter().map(|copy| (copy, entry.parent.clone())));
        }
    }
}
