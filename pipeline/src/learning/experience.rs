//! A task's attempts, and which of them each filter keeps.

use std::collections::HashMap;

use dreamlog_queries::Catalog;
use dreamlog_schemas::event::Filter;
use dreamlog_schemas::{Digest, Result};
use serde::Deserialize;

/// Whether `score` is a success: at least `min_score` if that is set, and otherwise above the score that the attempt
/// started `from`, or above 0 if it started from none.
pub(crate) fn succeeds(score: Option<f64>, from: Option<f64>, min_score: Option<f64>) -> bool {
    score.is_some_and(|score| min_score.map_or(score > from.unwrap_or(0.0), |least| score >= least))
}

/// A row of `nodes`.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Attempt {
    pub world: String,
    pub node: u32,
    parent: Option<u32>,
    pub lap: Option<u32>,
    pub version: u32,
    pub score: Option<f64>,
    pub blob: Option<Digest>,
    /// The score of the nearest node above it that has one.
    #[serde(skip)]
    from: Option<f64>,
    /// Whether the judge has looked at it, and its answer if it gave one.
    #[serde(skip)]
    pub verdict: Option<Option<bool>>,
}

impl Attempt {
    pub fn succeeds(&self, min_score: Option<f64>) -> bool {
        self.node > 0 && succeeds(self.score, self.from, min_score)
    }

    pub fn passes(&self, filter: Filter, min_score: Option<f64>) -> bool {
        match filter {
            Filter::Score => self.succeeds(min_score),
            Filter::Judge => self.verdict == Some(Some(true)),
            Filter::None => true,
        }
    }
}

/// Every node of a task.
pub(crate) struct Experience {
    /// By lap, world and number.
    pub attempts: Vec<Attempt>,
    places: HashMap<String, HashMap<u32, usize>>,
}

impl Experience {
    /// That of `task`, with the verdicts of `judge`.
    pub async fn load(catalog: &Catalog, task: &str, judge: Option<&str>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Verdict {
            world: String,
            node: u32,
            success: Option<bool>,
        }
        let sql = "SELECT world, node, parent, lap, version, score, blob FROM events
                   WHERE task = $1 AND kind = 'node' ORDER BY lap, world, node";
        let mut all = Self { attempts: Vec::new(), places: HashMap::new() };
        for attempt in catalog.records::<Attempt>(sql, &[task]).await? {
            let parent = attempt.parent.and_then(|parent| all.find(&attempt.world, parent));
            let from = parent.and_then(|parent| parent.score.or(parent.from));
            all.places.entry(attempt.world.clone()).or_default().insert(attempt.node, all.attempts.len());
            all.attempts.push(Attempt { from, ..attempt });
        }
        if let Some(judge) = judge {
            let sql = "SELECT world, node, success FROM verdicts WHERE task = $1 AND judge = $2";
            for Verdict { world, node, success } in catalog.records(sql, &[task, judge]).await? {
                all.place(&world, node)
                    .into_iter()
                    .for_each(|place| all.attempts[place].verdict = Some(success));
            }
        }
        Ok(all)
    }

    fn place(&self, world: &str, node: u32) -> Option<usize> {
        self.places.get(world)?.get(&node).copied()
    }

    pub fn find(&self, world: &str, node: u32) -> Option<&Attempt> {
        self.place(world, node).map(|place| &self.attempts[place])
    }
}
