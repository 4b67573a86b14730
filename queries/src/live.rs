//! An episode whose outcomes come from real attempts: a block of one, run by the code that replay runs.

use dreamlog_schemas::event::{Node, Operator, Standing};
use dreamlog_schemas::{Limits, Result, Seed};

use crate::Candidate;
use crate::engine::{Episode, Facts, Picks, Revealed, Source};

/// A policy at work online.
#[derive(Debug)]
pub struct LiveEpisode {
    candidate: Candidate,
    episode: Episode,
    facts: Facts,
}

impl LiveEpisode {
    /// An episode that has only its root, in the world of `seed`.
    pub fn new(candidate: Candidate, limits: Limits, seed: Seed, standing: Standing, root: &Node) -> Self {
        let (mut episode, mut facts) = (Episode::default(), Facts::default());
        episode.standing = standing;
        episode.restart(&candidate.values, limits, seed, revealed(root, &mut facts));
        Self { candidate, episode, facts }
    }

    /// The nodes to extend in the next round. None means that the episode is over.
    pub fn decide(&mut self) -> Result<Vec<u32>> {
        Ok(self.decide_with_operators()?.into_iter().map(|(node, _)| node).collect())
    }

    /// As [`Self::decide`], each node with the operator that the policy named for it.
    pub fn decide_with_operators(&mut self) -> Result<Vec<(u32, Option<Operator>)>> {
        if self.episode.seats() == 0 {
            return Ok(Vec::new());
        }
        let (policy, mut picks) = (&self.candidate.policy, Picks::default());
        policy.answer.decide(std::slice::from_mut(&mut self.episode), &self.facts, &mut picks);
        match picks.failures.pop() {
            Some((_, error)) => Err(policy.blame(error)),
            None => Ok(picks.of(0).iter().copied().zip(picks.operators(0)).collect()),
        }
    }

    /// Ends a round with its `attempts`, in the order of their picks.
    pub fn reveal(&mut self, attempts: &[&Node]) {
        let parents: Vec<_> = attempts.iter().filter_map(|attempt| attempt.parent).collect();
        // A resumed lap reveals its logged rounds without deciding them.
        self.candidate.policy.answer.prepare(std::slice::from_mut(&mut self.episode), &self.facts);
        let mut attempts = attempts.iter();
        self.episode.play_round(&parents, |_| Some(revealed(attempts.next()?, &mut self.facts)));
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

fn revealed(node: &Node, facts: &mut Facts) -> Revealed {
    let fact = facts.fact(node.outcome.fail_class(), node.seconds, node.usd, node.making.operator);
    Revealed { score: node.outcome.score().unwrap_or(f64::NAN), source: Source::new(facts.push(fact), false) }
}
