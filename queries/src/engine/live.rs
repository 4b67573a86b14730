//! An episode whose outcomes come from real attempts: a block of one, run by the code that replay runs.

use dreamlog_schemas::{Limits, Outcome, Result, Seed};

use super::{Classes, Episode, Picks, Revealed};
use crate::Candidate;

/// A policy at work online.
#[derive(Debug)]
pub struct LiveEpisode {
    candidate: Candidate,
    episode: Episode,
    classes: Classes,
}

impl LiveEpisode {
    /// An episode that has only its root, in the world of `seed`.
    pub fn new(candidate: Candidate, limits: Limits, seed: Seed, root: &Outcome) -> Self {
        let (mut episode, mut classes) = (Episode::default(), Classes::default());
        episode.restart(&candidate.values, limits, seed, revealed(root, &mut classes));
        Self { candidate, episode, classes }
    }

    /// The nodes to extend in the next round. None means that the episode is over.
    pub fn decide(&mut self) -> Result<Vec<u32>> {
        if self.episode.seats() == 0 {
            return Ok(Vec::new());
        }
        let (policy, mut picks) = (&self.candidate.policy, Picks::default());
        policy.answer.decide(std::slice::from_mut(&mut self.episode), &self.classes.to_array(), &mut picks);
        match picks.failures.pop() {
            Some((_, error)) => Err(policy.blame(error)),
            None => Ok(picks.of(0).to_vec()),
        }
    }

    /// Ends a round in which each of `parents` was extended, with the outcome at the same place.
    pub fn reveal<'a>(&mut self, parents: &[u32], outcomes: impl IntoIterator<Item = &'a Outcome>) {
        let mut outcomes = outcomes.into_iter();
        self.episode.play_round(parents, |_| Some(revealed(outcomes.next()?, &mut self.classes)));
    }

    /// How many rounds have ended.
    pub fn rounds(&self) -> u32 {
        self.episode.rounds
    }

    /// How many attempts those rounds made.
    pub fn probes(&self) -> u32 {
        self.episode.probes()
    }
}

fn revealed(outcome: &Outcome, classes: &mut Classes) -> Revealed {
    Revealed::new(outcome.score().unwrap_or(f64::NAN), classes.number(outcome.fail_class()))
}
