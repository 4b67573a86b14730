//! A model revision: what it holds, how it is trained, and how it works a robot.

use std::path::Path;

use candle_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::actor::{self, INVERSE, POLICY};
use super::network::{Network, Size};
use super::training::{Lessons, Schedule};
use super::video::{self, Term};
use crate::random::{Stream, stream};
use crate::senses::{Clip, Frame, MOVES, Robot, pushes};

const OWN_VIDEO: Schedule = Schedule { steps: 2500, rate: 0.02 };
const GENERAL_VIDEO: Schedule = Schedule { steps: 6000, rate: 0.02 };
const ACTOR: Schedule = Schedule { steps: 3000, rate: 0.02 };
const FINE_TUNING: Schedule = Schedule { steps: 200, rate: 0.005 };

/// The general model has its say in the first steps, where the cup is chosen. Later it would only smear the plan.
const ADVISED_STEPS: usize = 5;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Planner,
    Policy,
}

pub enum Model {
    /// Draws a video of the push, and follows it. Only `own` changes after pretraining.
    Planner { own: Network, general: Network, inverse: Network },
    /// Goes straight from a frame and text to an action.
    Policy(Network),
}

/// A new network, trained by `train` on the stream called `name`.
fn trained(
    size: Size,
    seed: u64,
    name: &str,
    train: impl FnOnce(&mut Network, &mut Stream) -> Result<f32>,
) -> Result<Network> {
    let random = &mut stream(seed, name);
    let mut network = Network::new(size, random)?;
    train(&mut network, random)?;
    Ok(network)
}

fn load(size: Size, folder: &Path, name: &str) -> Result<Network> {
    let path = folder.join(format!("{name}.safetensors"));
    Network::load(size, &path).map_err(|error| Error::Msg(format!("cannot load {}: {error}", path.display())))
}

impl Model {
    /// Trains a planner on `demonstrations`, while `general` gives its general model on a second thread.
    pub fn planner(
        demonstrations: &[Clip],
        general: impl FnOnce() -> Result<Network> + Send,
        seed: u64,
        effort: f64,
    ) -> Result<Self> {
        std::thread::scope(|scope| {
            let general = scope.spawn(general);
            let own = trained(video::SIZE, seed, "own video", |network, random| {
                video::train(network, Lessons::of(demonstrations), OWN_VIDEO.times(effort), random)
            })?;
            let inverse = trained(INVERSE, seed, "inverse dynamics", |network, random| {
                actor::train_inverse(network, demonstrations, ACTOR.times(effort), random)
            })?;
            let general = general.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            Ok(Self::Planner { own, general, inverse })
        })
    }

    /// Trains a general model on captioned `videos`.
    pub fn train_general(videos: &[Clip], seed: u64, effort: f64) -> Result<Network> {
        trained(video::SIZE, seed, "general video", |network, random| {
            video::train(network, Lessons::of(videos), GENERAL_VIDEO.times(effort), random)
        })
    }

    /// The general model of the planner in `folder`.
    pub fn load_general(folder: &Path) -> Result<Network> {
        load(video::SIZE, folder, "general")
    }

    /// Trains a policy from nothing, by behaviour cloning.
    pub fn policy(lessons: Lessons, seed: u64, effort: f64) -> Result<Self> {
        let clone = |network: &mut _, random: &mut _| {
            actor::clone_behaviour(network, lessons, ACTOR.times(effort), random)
        };
        trained(POLICY, seed, "policy", clone).map(Self::Policy)
    }

    /// Returns the loss at the end.
    pub fn fine_tune(&mut self, lessons: Lessons, seed: u64, effort: f64) -> Result<f32> {
        let (schedule, random) = (FINE_TUNING.times(effort), &mut stream(seed, "fine-tuning"));
        match self {
            Self::Planner { own, .. } => video::train(own, lessons, schedule, random),
            Self::Policy(network) => actor::clone_behaviour(network, lessons, schedule, random),
        }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Planner { .. } => Kind::Planner,
            Self::Policy(_) => Kind::Policy,
        }
    }

    pub fn load(kind: Kind, folder: &Path) -> Result<Self> {
        Ok(match kind {
            Kind::Planner => Self::Planner {
                own: load(video::SIZE, folder, "video")?,
                general: Self::load_general(folder)?,
                inverse: load(INVERSE, folder, "inverse")?,
            },
            Kind::Policy => Self::Policy(load(POLICY, folder, "policy")?),
        })
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let networks = match self {
            Self::Planner { own, general, inverse } => {
                vec![("video", own), ("general", general), ("inverse", inverse)]
            }
            Self::Policy(network) => vec![("policy", network)],
        };
        networks
            .iter()
            .try_for_each(|(name, network)| network.save(&folder.join(format!("{name}.safetensors"))))
    }

    /// Does what `instruction` says, one push after another. Returns each push's first frame and its planned
    /// ones, or nothing for a policy.
    pub fn carry_out(
        &self,
        instruction: &str,
        robot: &mut impl Robot,
        advice: f32,
        seed: u64,
    ) -> Result<Vec<Frame>> {
        let random = &mut stream(seed, "sampling");
        let mut plans = Vec::new();
        for (index, text) in pushes(instruction).iter().enumerate() {
            if index > 0 {
                robot.retract();
            }
            match self {
                Self::Planner { own, general, inverse } => {
                    // The general model adds what the text changes in its prediction, and so not its own scenery.
                    let terms = [
                        Term { network: own, text, weight: 1.0, steps: video::STEPS },
                        Term { network: general, text, weight: advice, steps: ADVISED_STEPS },
                        Term { network: general, text: "", weight: -advice, steps: ADVISED_STEPS },
                    ];
                    plans.push(robot.look());
                    for next in video::sample(&terms, &robot.look(), random)? {
                        robot.act(actor::infer(inverse, robot.look(), next.clone())?);
                        plans.push(next);
                    }
                }
                Self::Policy(network) => {
                    for _ in 0..MOVES {
                        robot.act(actor::act(network, robot.look(), text, random)?);
                    }
                }
            }
        }
        Ok(plans)
    }
}
