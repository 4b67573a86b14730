//! A few successes and failures of each model, to be shown in pictures. They are its first, so nobody chose them.

use dreamlog_schemas::Digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::outcomes::{Lap, Outcome, Outcomes};
use super::worlds::World;

/// So many successes, and as many failures.
const EACH: usize = 3;

#[derive(Clone, Serialize, Deserialize)]
pub struct Sample {
    model: Option<String>,
    /// Its world's place. An attempt of a trial has none.
    world: Option<usize>,
    node: u32,
    success: bool,
    failure: Option<String>,
    #[serde(skip_serializing)]
    pub blob: Digest,
    /// The place of its strips among those of the page.
    pub strips: Option<usize>,
}

/// Those of each of `models`, the latest first: from its last lap, or else from its attempts among `tried`.
pub fn samples(models: &[Value], outcomes: &Outcomes, worlds: &[World], tried: Vec<Sample>) -> Vec<Sample> {
    let names = models.iter().rev().map(|model| model["model"].as_str());
    let of_model = |model: Option<&str>| {
        let is_its_own = |lap: &&Lap| lap.model.as_deref() == model && lap.outcomes.len() > 1;
        few(match outcomes.laps.iter().rfind(is_its_own) {
            Some(lap) => attempts(lap, &worlds[lap.world], &outcomes.kinds),
            None => tried.iter().filter(|attempt| attempt.model.as_deref() == model).cloned().collect(),
        })
    };
    names.chain([None]).flat_map(of_model).collect()
}

fn attempts(lap: &Lap, world: &World, kinds: &[String]) -> Vec<Sample> {
    let attempt = |(place, &outcome): (usize, &Outcome)| {
        Some(Sample {
            model: lap.model.clone(),
            world: Some(lap.world),
            node: world.numbers[place],
            success: outcome == Outcome::Success,
            failure: if let Outcome::Kind(kind) = outcome { Some(kinds[kind].clone()) } else { None },
            blob: world.programs[place].clone().filter(|_| outcome != Outcome::Unscored)?,
            strips: None,
        })
    };
    lap.outcomes.iter().enumerate().filter_map(attempt).collect()
}

/// Among the failures, the first of each kind comes before any second.
fn few(attempts: Vec<Sample>) -> Vec<Sample> {
    let (successes, failures): (Vec<_>, Vec<_>) = attempts.into_iter().partition(|attempt| attempt.success);
    let mut kinds = std::collections::HashSet::new();
    let (firsts, others): (Vec<_>, Vec<_>) =
        failures.into_iter().partition(|attempt| kinds.insert(attempt.failure.clone()));
    successes.into_iter().take(EACH).chain(firsts.into_iter().chain(others).take(EACH)).collect()
}
