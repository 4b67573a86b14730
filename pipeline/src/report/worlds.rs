//! A task's trees, a column at a time, which is how the page draws them.

use std::collections::HashMap;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{Float64Type, Int64Type};
use dreamlog_queries::Catalog;
use dreamlog_schemas::{Digest, Error, Result};
use serde::{Deserialize, Serialize};

use super::remarks::Remarks;

/// Each column has an entry for each node, in order of creation. A node's *place* there is its number,
/// except in a lap that is under way, whose attempts may end out of turn.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct World {
    pub name: String,
    pub version: u32,
    pub lap: Option<u32>,
    complete: bool,
    /// What its attempts cost.
    usd: Option<f64>,
    pub numbers: Vec<u32>,
    /// The place of each node's parent.
    pub parents: Vec<Option<usize>>,
    pub scores: Vec<Option<f64>>,
    /// The places of the nodes that failed.
    failures: Vec<usize>,
    #[serde(skip)]
    pub programs: Vec<Option<Digest>>,
}

impl World {
    pub fn place_of(&self, node: u32) -> Option<usize> {
        self.numbers.binary_search(&node).ok()
    }

    /// The node at `place`, and then its ancestors.
    pub fn path(&self, place: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(place), |&place| self.parents[place])
    }

    /// Whether it is a lap of independent attempts, whose root is a placeholder that was never scored.
    pub fn is_of_rollouts(&self) -> bool {
        let has_a_placeholder = matches!((&self.scores[..], &self.programs[..]), ([None, ..], [Some(_), ..]));
        let is_flat = self.parents.iter().all(|parent| *parent <= Some(0));
        self.lap.is_some() && has_a_placeholder && !self.failures.contains(&0) && is_flat
    }

    /// The places of the nodes that scored higher than all before them.
    pub fn records(&self) -> Vec<usize> {
        let mut best = None;
        let beats_it = |&place: &usize| {
            let (score, before) = (self.scores[place], best);
            best = if score > before { score } else { before };
            score > before
        };
        (0..self.scores.len()).filter(beats_it).collect()
    }

    fn push(&mut self, row: Row) -> Remarks {
        self.parents.push(row.parent.and_then(|parent| self.place_of(parent)));
        self.failures.extend(row.remarks.fail_class.is_some().then_some(self.numbers.len()));
        self.numbers.push(row.node);
        self.scores.push(row.score);
        self.programs.push(row.program);
        self.usd = self.usd.into_iter().chain(row.remarks.usd).reduce(|sum, usd| sum + usd);
        row.remarks
    }
}

struct Row {
    node: u32,
    parent: Option<u32>,
    score: Option<f64>,
    program: Option<Digest>,
    remarks: Remarks,
}

/// The worlds of `task`, oldest first, and what is said of each of their nodes.
pub async fn read(catalog: &Catalog, task: &str) -> Result<(Vec<World>, Vec<Vec<Remarks>>)> {
    let by_task = [task];
    let (mut worlds, batches): (Vec<World>, _) = futures::try_join!(
        catalog.records(include_str!("../../templates/report/sql/worlds.sql"), &by_task),
        catalog.rows(include_str!("../../templates/report/sql/nodes.sql"), &by_task),
    )?;
    let places: HashMap<_, usize> = worlds.iter().map(|world| world.name.clone()).zip(0..).collect();
    let mut rows: Vec<Vec<Row>> = worlds.iter().map(|_| Vec::new()).collect();
    for batch in batches {
        for (world, row) in rows_of(&batch) {
            let place =
                places.get(world).ok_or_else(|| Error::failed(format!("world `{world}` is not listed")))?;
            rows[*place].push(row);
        }
    }
    let fill = |(world, mut rows): (&mut World, Vec<Row>)| {
        rows.sort_by_key(|row| row.node);
        rows.into_iter().map(|row| world.push(row)).collect()
    };
    let remarks = worlds.iter_mut().zip(rows).map(fill).collect();
    Ok((worlds, remarks))
}

fn rows_of(batch: &RecordBatch) -> impl Iterator<Item = (&str, Row)> {
    let [nodes, parents, rounds] =
        ["node", "parent", "round"].map(|name| batch[name].as_primitive::<Int64Type>());
    let [scores, usd, seconds] =
        ["score", "usd", "seconds"].map(|name| batch[name].as_primitive::<Float64Type>());
    let texts = ["world", "blob", "name", "fail_class", "note", "error", "feedback", "metrics"];
    let [worlds, texts @ ..] = texts.map(|name| batch[name].as_string::<i32>());
    (0..batch.num_rows()).map(move |row| {
        let [parent, round] =
            [parents, rounds].map(|column| column.is_valid(row).then(|| column.value(row) as u32));
        let [score, usd, seconds] =
            [scores, usd, seconds].map(|column| column.is_valid(row).then(|| column.value(row)));
        let [blob, name, fail_class, note, error, feedback, metrics] =
            texts.map(|column| column.is_valid(row).then(|| column.value(row).to_owned()));
        let remarks = Remarks {
            round,
            usd,
            seconds,
            name,
            fail_class,
            note,
            error,
            feedback,
            metrics,
            ..Remarks::default()
        };
        let program = blob.and_then(|blob| Digest::try_from(blob).ok());
        (worlds.value(row), Row { node: nodes.value(row) as u32, parent, score, program, remarks })
    })
}
