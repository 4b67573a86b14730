//! Which attempts of each lap succeeded, and how the others failed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::remarks::Remarks;
use super::worlds::World;
use crate::learning::succeeds;

/// How many values of the metric `failure` are told apart, and how many letters of each.
const MOST_KINDS: usize = 4;
const KIND_LETTERS: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Success,
    Unscored,
    /// It has no `failure`, or a rare one.
    Other,
    /// The place of its `failure` in [`Outcomes::kinds`].
    #[serde(untagged)]
    Kind(usize),
}

#[derive(Serialize)]
pub struct Lap {
    /// Its world's place.
    pub world: usize,
    pub model: Option<String>,
    /// For each node.
    pub outcomes: Vec<Outcome>,
}

#[derive(Serialize)]
pub struct Outcomes {
    /// The commonest first.
    pub kinds: Vec<String>,
    pub laps: Vec<Lap>,
}

impl Outcomes {
    /// `laps` has the place of each one's world, and its model.
    pub fn of(
        laps: impl Iterator<Item = (usize, Option<String>)>,
        worlds: &[World],
        remarks: &[Vec<Remarks>],
        min_score: Option<f64>,
    ) -> Self {
        let mut failures = BTreeMap::<String, Vec<(usize, usize)>>::new();
        let mut lap = |(lap, (world, model)): (usize, (usize, Option<String>))| {
            let scores = &worlds[world].scores;
            let outcome = |place: usize| {
                let from = worlds[world].path(place).skip(1).find_map(|above| scores[above]);
                if place == 0 || scores[place].is_none() {
                    return Outcome::Unscored;
                } else if succeeds(scores[place], from, min_score) {
                    return Outcome::Success;
                } else if let Some(kind) = kind_of(&remarks[world][place]) {
                    failures.entry(kind).or_default().push((lap, place));
                }
                Outcome::Other
            };
            Lap { world, model, outcomes: (0..scores.len()).map(outcome).collect() }
        };
        let mut laps: Vec<_> = laps.enumerate().map(&mut lap).collect();
        let mut failures = Vec::from_iter(failures);
        failures.sort_by_key(|(_, attempts)| Reverse(attempts.len()));
        failures.truncate(MOST_KINDS);
        for (kind, (_, attempts)) in failures.iter().enumerate() {
            attempts.iter().for_each(|&(lap, place)| laps[lap].outcomes[place] = Outcome::Kind(kind));
        }
        Self { kinds: failures.into_iter().map(|(kind, _)| kind).collect(), laps }
    }
}

fn kind_of(remarks: &Remarks) -> Option<String> {
    let metrics: Value = serde_json::from_str(remarks.metrics.as_ref()?).ok()?;
    Some(metrics["failure"].as_str()?.chars().take(KIND_LETTERS).collect())
}
