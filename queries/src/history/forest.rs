//! A task's recorded worlds, laid out for replay: a node's children lie side by side, in order of creation.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, AsArray, Float64Array};
use arrow::datatypes::{Float64Type, Int64Type};
use dreamlog_schemas::event::World;
use dreamlog_schemas::{Body, Error, Result, Seed};

use super::borrow::Donors;
use crate::Catalog;
use crate::engine::{Fact, Facts};

#[derive(Debug, Clone, Copy)]
pub(super) struct Record {
    /// NaN if there is none.
    pub score: f64,
    pub first_child: u32,
    pub child_count: u32,
}

impl Record {
    pub fn children(&self) -> Range<u32> {
        self.first_child..self.first_child + self.child_count
    }
}

#[derive(Debug)]
pub(super) struct Tree {
    pub name: String,
    pub seed: Seed,
    pub root: u32,
}

/// Recorded worlds, oldest first.
#[derive(Debug)]
pub struct Forest {
    /// Parents come before their children.
    pub(super) records: Vec<Record>,
    pub(super) worlds: Vec<Tree>,
    /// Numbered like the records.
    pub(crate) facts: Facts,
    donors: OnceLock<Arc<Donors>>,
}

/// A row of `nodes`.
#[derive(Clone, Copy)]
struct Row {
    node: u32,
    parent: u32,
    score: f64,
    fact: Fact,
}

impl Forest {
    /// The record that stands for every attempt that was never made: a failure with no children.
    pub(super) const UNRECORDED: u32 = 0;

    /// The `latest` complete worlds of `task`, all of the last version that has any.
    pub async fn load(catalog: &Catalog, task: &str, latest: usize) -> Result<Arc<Self>> {
        let mut events = catalog.events("task = $1 AND kind = 'world'", &[task]).await?;
        let version = events.last().map(|event| event.version);
        events.retain(|event| Some(event.version) == version);
        let older = events.len().saturating_sub(latest);
        let world = |body| if let Body::World(world) = body { Some(world) } else { None };
        let worlds: Vec<_> = events.into_iter().skip(older).filter_map(|event| world(event.body)).collect();
        if worlds.is_empty() {
            catalog.expect_task(task).await?;
            return Err(Error::failed(format!("task `{task}` has no complete world yet"))
                .hint("record one with `dreamlog deploy`, or bring some with `dreamlog import`"));
        }
        let mut forest = Self {
            records: Vec::new(),
            worlds: Vec::new(),
            facts: Facts::default(),
            donors: OnceLock::new(),
        };
        let unknown = forest.facts.fact(None, None, None);
        forest.push(Record { score: f64::NAN, first_child: 0, child_count: 0 }, unknown);
        let rows = forest.read_rows(catalog, task, &worlds).await?;
        for (world, rows) in worlds.into_iter().zip(rows) {
            forest.plant(world, rows)?;
        }
        Ok(Arc::new(forest))
    }

    async fn read_rows(&mut self, catalog: &Catalog, task: &str, worlds: &[World]) -> Result<Vec<Vec<Row>>> {
        let places: HashMap<_, _> =
            worlds.iter().enumerate().map(|(place, world)| (world.world.as_str(), place)).collect();
        let mut rows = vec![Vec::new(); worlds.len()];
        let sql = "SELECT world, node, parent, score, fail_class, seconds, usd FROM nodes WHERE task = $1";
        for batch in catalog.rows(sql, &[task]).await? {
            let (names, classes) = (batch.column(0).as_string::<i32>(), batch.column(4).as_string::<i32>());
            let [nodes, parents] = [1, 2].map(|column| batch.column(column).as_primitive::<Int64Type>());
            let [scores, seconds, usd] =
                [3, 5, 6].map(|column| batch.column(column).as_primitive::<Float64Type>());
            let mut last = None;
            for row in 0..batch.num_rows() {
                let name = names.value(row);
                let (_, place) = *last.insert(
                    last.filter(|(same, _)| *same == name).unwrap_or_else(|| (name, places.get(name))),
                );
                let Some(&place) = place else { continue };
                let known = |column: &Float64Array| column.is_valid(row).then(|| column.value(row));
                rows[place].push(Row {
                    node: nodes.value(row) as u32,
                    parent: parents.value(row) as u32,
                    score: known(scores).unwrap_or(f64::NAN),
                    fact: self.facts.fact(
                        classes.is_valid(row).then(|| classes.value(row)),
                        known(seconds),
                        known(usd),
                    ),
                });
            }
        }
        Ok(rows)
    }

    /// Adds one world's nodes, breadth first.
    fn plant(&mut self, world: World, mut rows: Vec<Row>) -> Result<()> {
        rows.sort_unstable_by_key(|row| row.node);
        let in_place =
            |(index, row): (usize, &Row)| row.node as usize == index && (index == 0 || row.parent < row.node);
        if rows.is_empty() || !rows.iter().enumerate().all(in_place) {
            return Err(Error::failed(format!("the nodes of world `{}` do not form a tree", world.world))
                .hint("look at them with `dreamlog sql \"SELECT * FROM nodes\"`"));
        }
        let mut by_parent = rows[1..].to_vec();
        by_parent.sort_by_key(|row| row.parent);
        let mut children = vec![&by_parent[..0]; rows.len()];
        for siblings in by_parent.chunk_by(|a, b| a.parent == b.parent) {
            children[siblings[0].parent as usize] = siblings;
        }
        let root = self.records.len();
        let mut queue = vec![rows[0]];
        for next in 0..rows.len() {
            let Row { node, score, fact, .. } = queue[next];
            let children = children[node as usize];
            let (first_child, child_count) = ((root + queue.len()) as u32, children.len() as u32);
            self.push(Record { score, first_child, child_count }, fact);
            queue.extend(children);
        }
        self.worlds.push(Tree { name: world.world, seed: world.seed, root: root as u32 });
        Ok(())
    }

    fn push(&mut self, record: Record, fact: Fact) {
        self.records.push(record);
        self.facts.push(fact.with_children(record.child_count));
    }

    /// The worlds' names.
    pub fn names(&self) -> Vec<String> {
        self.worlds.iter().map(|world| world.name.clone()).collect()
    }

    /// The best score of the worst branch: what an episode that scores nothing is worth in a dream.
    pub fn floor(&self) -> f64 {
        self.donors().floor
    }

    pub(super) fn donors(&self) -> Arc<Donors> {
        self.donors.get_or_init(|| Arc::new(Donors::new(self))).clone()
    }
}
