//! Some chunks of a replay, as they travel to a worker. They bring only their own candidates, numbered afresh.

use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use dreamlog_schemas::Limits;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::output::Labels;
use super::{Detail, Replay, ReplayExec};
use crate::history::Recipe;
use crate::{Candidate, Grounds, Origin, Policy, Value};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ReplayOrder {
    pub origin: Origin,
    worlds: Recipe,
    limits: Limits,
    detail: Detail,
    /// The name and text of each.
    pub policies: Vec<(String, String)>,
    /// The place of each in the whole replay, that of its policy here, and its values.
    candidates: Vec<(u64, usize, Vec<Value>)>,
    chunks: Vec<Range<usize>>,
}

impl ReplayOrder {
    /// None if a worker could not make the worlds of `replay`.
    pub(super) fn new(replay: &Replay, detail: Detail, chunks: &[Range<usize>]) -> Option<Self> {
        let (origin, recipe) =
            (replay.worlds.forest.origin.as_ref()?.1.clone(), replay.worlds.recipe.clone()?);
        let (worlds, mut places, mut policies) = (replay.worlds.len(), IndexSet::new(), IndexSet::new());
        let renumbered = |chunk: &Range<usize>| {
            let first = places.insert_full(chunk.start / worlds).0 * worlds + chunk.start % worlds;
            places.extend(chunk.start / worlds..chunk.end.div_ceil(worlds));
            first..first + chunk.len()
        };
        let chunks = chunks.iter().map(renumbered).collect();
        let candidate = |place: usize| {
            let Candidate { policy, values } = &replay.candidates[place];
            (place as u64, policies.insert_full((policy.name(), policy.text())).0, values.to_vec())
        };
        let candidates = places.into_iter().map(candidate).collect();
        let policies = policies.into_iter().map(|(name, text)| (name.into(), text.into())).collect();
        Some(Self { origin, worlds: recipe, limits: replay.limits, detail, policies, candidates, chunks })
    }

    /// The replay again, given the `grounds` of its origin and its `policies` compiled.
    pub fn leaf(&self, schema: SchemaRef, grounds: &Grounds, policies: &[Arc<Policy>]) -> ReplayExec {
        let worlds = grounds.worlds(&self.worlds);
        let candidate = |(_, policy, values): &(_, usize, Vec<_>)| Candidate {
            policy: policies[*policy].clone(),
            values: values[..].into(),
        };
        let candidates = self.candidates.iter().map(candidate).collect();
        let replay = Arc::new(Replay { candidates, worlds, limits: self.limits, threads: 1 });
        let labels = Labels::new(&replay, &schema).numbered(self.candidates.iter().map(|(place, ..)| *place));
        ReplayExec::of_chunks(replay, self.detail, schema, labels.into(), vec![self.chunks.clone()])
    }
}
