//! What the latest dream found, as it was logged.

use std::collections::HashSet;

use dreamlog_queries::Catalog;
use dreamlog_schemas::event::{Dream, Selection};
use dreamlog_schemas::{Body, Event, Result};
use serde::{Deserialize, Serialize};

use crate::{Stage, TaskState, choose};

#[derive(Serialize)]
pub struct Verdict {
    lap: u32,
    dream: Dream,
    /// What `select` chose, or will choose.
    choice: Selection,
    /// Whether worlds have been added or have grown since.
    is_stale: bool,
    /// How many candidates there were.
    candidates: usize,
    /// The winner, the incumbent and the leader of each other family, by how far they got.
    standings: Vec<Standing>,
}

/// A row of the `dreams` view.
#[derive(Serialize, Deserialize)]
struct Standing {
    policy: String,
    value: Option<f64>,
    best: Option<f64>,
    probes: Option<f64>,
    rounds: Option<f64>,
    worlds: u32,
}

/// A policy's id is its family's name and a hash.
fn family(policy: &str) -> &str {
    policy.rsplit_once('-').map_or(policy, |(family, _)| family)
}

impl Verdict {
    pub async fn latest(catalog: &Catalog, task: &str, milestones: &[Event]) -> Result<Option<Self>> {
        let Some((lap, dream)) = dreams(milestones).next_back() else { return Ok(None) };
        let sql = include_str!("../../templates/report/sql/standings.sql");
        let mut standings: Vec<Standing> = catalog.records(sql, &[task, &lap.to_string()]).await?;
        let candidates = standings.len();
        standings.sort_by_key(|standing| standing.policy != dream.policy);
        let mut families = HashSet::new();
        standings.retain(|Standing { policy, value, .. }| {
            (value.is_some() && families.insert(family(policy).to_owned())) || *policy == dream.incumbent
        });
        let is_stale = TaskState::load(catalog, task).await?.next_stage_of_search() == Stage::Dream;
        Ok(Some(Self { is_stale, lap, dream: dream.clone(), choice: choose(dream), candidates, standings }))
    }

    pub fn policies(&self) -> impl Iterator<Item = &String> {
        self.standings.iter().map(|standing| &standing.policy)
    }
}

/// Each dream, and the lap that it followed.
pub fn dreams(milestones: &[Event]) -> impl DoubleEndedIterator<Item = (u32, &Dream)> {
    milestones.iter().filter_map(|event| match &event.body {
        Body::Dream(dream) => Some((event.lap.unwrap_or_default(), &**dream)),
        _ => None,
    })
}
