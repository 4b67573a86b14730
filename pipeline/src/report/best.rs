//! The best program of the task's latest version, and the construction that it is or prints.

use dreamlog_runner::{File, Program, abridged};
use dreamlog_schemas::Result;
use serde::{Deserialize, Serialize};

use super::Options;
use super::printing::printed_by;
use super::programs::unreadable;
use super::worlds::World;
use crate::{Best, Log, Scoring, Task};

const LONGEST_LISTING: usize = 200_000;

/// The programs of the shipped tasks.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Construction {
    Circles(Vec<[f64; 3]>),
    Set(Vec<i32>),
    Heights(Vec<f64>),
}

impl Construction {
    /// Like the checkers, this passes over any other keys.
    pub fn of(program: &Program) -> Option<Self> {
        let keys: serde_json::Map<_, _> = serde_json::from_slice(&program.sole()?.bytes).ok()?;
        keys.into_iter().find_map(|(key, value)| serde_json::from_value(serde_json::json!({key: value})).ok())
    }
}

#[derive(Serialize)]
pub struct Showpiece {
    /// The places of its world and its node.
    pub world: usize,
    pub node: usize,
    /// Under the latest version, even if its world is of an earlier one.
    score: f64,
    spread: Option<f64>,
    measurements: u32,
    /// Each file's path and text.
    files: Vec<(String, String)>,
    construction: Option<Construction>,
    /// Whether running it would give a construction.
    prints_one: bool,
}

impl Showpiece {
    pub async fn of(
        log: &Log,
        task: &Task,
        worlds: &[World],
        options: &Options,
        troubles: &mut Vec<String>,
    ) -> Result<Option<Self>> {
        let located = |best: Best| {
            let world = worlds.iter().position(|world| world.name == best.world)?;
            Some((world, worlds[world].place_of(best.node)?, best))
        };
        let bests = Best::all(log.catalog(), &task.name).await?;
        let Some((world, node, best)) = bests.into_iter().find_map(located) else { return Ok(None) };
        let mut program = Program::default();
        if let Some(blob) = &best.blob {
            program = log
                .read_program(blob)
                .await
                .map_err(|error| troubles.push(unreadable(&error)))
                .unwrap_or_default();
        }
        let mut construction = Construction::of(&program);
        let has_a_checker = task.settings.task.evaluate.is_none() && task.settings.file.is_none();
        let printing = options
            .shipped
            .as_ref()
            .filter(|shipped| matches!(shipped.scoring, Scoring::Data { .. }))
            .filter(|_| has_a_checker && construction.is_none() && !program.files.is_empty());
        if let Some(shipped) = printing.filter(|_| options.run_best) {
            construction = Construction::of(&printed_by(&program, log, task, shipped).await?);
        }
        let room = LONGEST_LISTING / program.files.len().max(1);
        let listing = |(path, file): (&String, &File)| {
            (path.clone(), abridged(file.text().unwrap_or("[not text]"), room))
        };
        let Best { score, spread, measurements, .. } = best;
        let files = program.files.iter().filter(|_| options.diff_megabytes > 0).map(listing).collect();
        let prints_one = printing.is_some();
        Ok(Some(Self { world, node, score, spread, measurements, files, construction, prints_one }))
    }
}
