//! Replays a dream's incumbent and its challenger attempt by attempt.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Float64Type, Int64Type};
use dreamlog_queries::{Candidate, Catalog, Detail, Forest, Replay, Worlds};
use dreamlog_schemas::event::Dream;
use dreamlog_schemas::{Error, Limits, Result};
use serde::Serialize;

use super::policies::Texts;

/// An episode's nodes as it revealed them, the root first.
#[derive(Clone, Serialize)]
pub struct Trace {
    parents: Vec<Option<i64>>,
    rounds: Vec<i64>,
    pub scores: Vec<Option<f64>>,
    /// The nodes whose outcome no recorded node gave.
    pub borrowed: Vec<usize>,
}

impl Trace {
    /// The best score after each attempt, from none.
    pub fn bests(scores: &[Option<f64>]) -> impl Iterator<Item = Option<f64>> {
        scores.iter().scan(None, |best, &score| {
            *best = if score > *best { score } else { *best };
            Some(*best)
        })
    }

    pub fn best(&self) -> Option<f64> {
        Self::bests(&self.scores).last().flatten()
    }
}

/// A dream's recorded worlds, and two policies to play on them.
pub struct Arena<'a> {
    pub dream: &'a Dream,
    pub forest: Arc<Forest>,
    /// The incumbent, and then the challenger.
    pub players: [Candidate; 2],
}

impl<'a> Arena<'a> {
    pub async fn new(
        catalog: &Catalog,
        task: &str,
        dream: &'a Dream,
        challenger: &str,
        texts: &Texts,
    ) -> Result<Self> {
        let players = [texts.compile(&dream.incumbent)?, texts.compile(challenger)?];
        // The cause may name the store's address, which does not belong in the page.
        let unreadable = |_| Error::failed("its worlds could not be read; `dreamlog audit` checks the store");
        Ok(Self { dream, forest: Forest::of_dream(catalog, task, dream).await.map_err(unreadable)?, players })
    }

    /// Each player's episode in the world at `place`.
    pub async fn play(&self, worlds: &Worlds, place: usize, limits: Limits) -> Result<[Trace; 2]> {
        let root = Trace {
            parents: vec![None],
            rounds: vec![0],
            scores: vec![worlds.root_score(place)],
            borrowed: Vec::new(),
        };
        let mut traces = [root.clone(), root];
        for (player, trace) in self.players.iter().zip(&mut traces) {
            let (candidates, worlds) = (vec![player.clone()], worlds.clone().one(place));
            let replay = Arc::new(Replay { candidates, worlds, limits, threads: 1 });
            let note = |attempts| {
                extend(trace, &attempts);
                Ok(())
            };
            let failures = replay.rows(Detail::Attempts, note).await?;
            failures.into_values().next().map_or(Ok(()), Err)?;
        }
        Ok(traces)
    }
}

fn extend(trace: &mut Trace, attempts: &RecordBatch) {
    let missed = attempts["missed"].as_boolean().values().set_indices();
    trace.borrowed.extend(missed.map(|row| trace.scores.len() + row));
    trace.parents.extend(attempts["parent"].as_primitive::<Int64Type>());
    trace.rounds.extend(attempts["round"].as_primitive::<Int64Type>().values());
    trace.scores.extend(attempts["score"].as_primitive::<Float64Type>());
}
