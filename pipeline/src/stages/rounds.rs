//! A lap's decisions: its policy names the parents, and its thinker the operators that the policy leaves open.
//! A deployment and an audit both make them here.

use dreamlog_queries::{Candidate, LiveEpisode};
use dreamlog_runner::Thinker;
use dreamlog_schemas::event::{Lap, Node, Operator, Pick};
use dreamlog_schemas::{Error, Result, Seed};

pub(crate) struct Rounds {
    episode: LiveEpisode,
    /// With the operators that the agent has. None if the lap only varies.
    thinker: Option<(Thinker, Vec<Operator>)>,
    world: String,
    seed: Seed,
}

impl Rounds {
    /// Those of `lap`, before the first.
    pub fn begin(policy: Candidate, lap: &Lap, root: &Node) -> Self {
        Self {
            episode: LiveEpisode::new(policy, lap.limits, lap.seed, lap.standing, root),
            thinker: lap
                .thinking
                .as_ref()
                .map(|thinking| (Thinker::new(thinking.clone(), root), thinking.able.clone())),
            world: lap.world.clone(),
            seed: lap.seed,
        }
    }

    /// The picks of the next round. None means that the lap is over.
    pub fn decide(&mut self) -> Result<Vec<Pick>> {
        let (decided, round) = (self.episode.decide_with_operators()?, self.ended() + 1);
        let pick = |(node, (parent, named)): (u32, (u32, Option<Operator>))| {
            let seed = self.seed.named("attempt").at(node.into());
            let making = match (&self.thinker, named) {
                (Some((_, able)), Some(named)) if !able.contains(&named) => {
                    return Err(lacking("the policy", named, able));
                }
                (Some((thinker, _)), _) => thinker.making(parent, named, seed.named("operator")),
                (None, _) => Default::default(),
            };
            Ok(Pick { world: self.world.clone(), round, node, parent, seed, making })
        };
        (self.probes() + 1..).zip(decided).map(pick).collect()
    }

    /// Ends a round with its `attempts`, in the order of their picks.
    pub fn reveal(&mut self, attempts: &[&Node]) {
        self.episode.reveal(attempts);
        if let Some((thinker, _)) = &mut self.thinker {
            attempts.iter().for_each(|attempt| thinker.learn(attempt));
        }
    }

    /// How many have ended.
    pub fn ended(&self) -> u32 {
        self.episode.rounds()
    }

    /// How many attempts those made.
    pub fn probes(&self) -> u32 {
        self.episode.probes()
    }
}

/// The error for an `operator` that `asker` names, though the agent is only `able` to use others.
pub(super) fn lacking(asker: &str, operator: Operator, able: &[Operator]) -> Error {
    let able: Vec<_> = able.iter().map(|operator| operator.name()).collect();
    Error::failed(format!("{asker} names the operator `{}`, which this agent does not have", operator.name()))
        .hint(format!("it has: {}", able.join(", ")))
}
