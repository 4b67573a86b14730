//! The parts of the page that are about the agent's model: its revisions, their successes and failures, and the judges.

use std::collections::HashMap;

use dreamlog_queries::Catalog;
use dreamlog_schemas::{Body, Event, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::outcomes::Outcomes;
use super::remarks::Remarks;
use super::samples::{Sample, samples};
use super::worlds::World;

const MOST_MODELS: usize = 100;

#[derive(Serialize)]
pub struct Learning {
    /// The latest revisions, in order, and how many came before them.
    models: Vec<Value>,
    earlier_models: usize,
    judges: Vec<Value>,
    min_score: Option<f64>,
    #[serde(flatten)]
    outcomes: Outcomes,
    pub samples: Vec<Sample>,
}

#[derive(Deserialize)]
struct Threshold {
    min_score: Option<f64>,
}

#[derive(Deserialize)]
struct Verdict {
    world: String,
    node: u32,
    words: String,
}

impl Learning {
    /// Also adds the judges' verdicts to `remarks`, which must not have been cut yet.
    pub async fn read(
        catalog: &Catalog,
        task: &str,
        milestones: &[Event],
        worlds: &[World],
        remarks: &mut [Vec<Remarks>],
    ) -> Result<Self> {
        let by_task = [task];
        let (mut models, judges, verdicts, thresholds, tried): (
            Vec<Value>,
            _,
            Vec<Verdict>,
            Vec<Threshold>,
            _,
        ) = futures::try_join!(
            catalog.records(include_str!("../../templates/report/sql/models.sql"), &by_task),
            catalog.records(include_str!("../../templates/report/sql/judges.sql"), &by_task),
            catalog.records(include_str!("../../templates/report/sql/verdicts.sql"), &by_task),
            catalog.records(include_str!("../../templates/report/sql/min_score.sql"), &by_task),
            catalog.records(include_str!("../../templates/report/sql/tried.sql"), &by_task),
        )?;
        let places: HashMap<_, usize> = worlds.iter().map(|world| world.name.as_str()).zip(0..).collect();
        for Verdict { world, node, words } in verdicts {
            if let Some(&world) = places.get(world.as_str())
                && let Some(place) = worlds[world].place_of(node)
            {
                remarks[world][place].verdict = Some(words);
            }
        }
        let laps = milestones.iter().filter_map(|event| match &event.body {
            Body::Lap(lap) => Some((*places.get(lap.world.as_str())?, lap.model.clone())),
            _ => None,
        });
        let min_score = thresholds.first().and_then(|threshold| threshold.min_score);
        let outcomes = Outcomes::of(laps, worlds, remarks, min_score);
        let earlier_models = models.len().saturating_sub(MOST_MODELS);
        models.drain(..earlier_models);
        let samples = samples(&models, &outcomes, worlds, tried);
        Ok(Self { models, earlier_models, judges, min_score, outcomes, samples })
    }
}

/// Whether the task of `milestones` has ever had a model of its own.
pub fn learns(milestones: &[Event]) -> bool {
    milestones.iter().any(|event| matches!(&event.body, Body::Lap(lap) if lap.model.is_some()))
}
