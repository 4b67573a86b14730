//! A task's recorded worlds, laid out for replay: a node's children lie side by side, in order of creation.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, AsArray, Float64Array};
use arrow::datatypes::{Float64Type, Int64Type};
use dreamlog_schemas::event::{Dream, Operator, Standing, World};
use dreamlog_schemas::{Body, Error, Result, Seed};

use super::Origin;
use crate::Catalog;
use crate::crew::Crew;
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
    /// The hash of the root's program, if it has one.
    pub root_program: Option<String>,
    /// Whether a lap recorded it.
    pub is_lap: bool,
    pub standing: Standing,
    /// Whether its lap could use other operators than `vary`.
    thinks: bool,
    /// The root's score included. Minus infinity if there is none.
    pub best: f64,
    /// Until it is planted, the most to read.
    pub attempts: u32,
}

/// With more worlds than this, reading all of a task's nodes is quicker than naming them.
const MOST_NAMED: usize = 256;

/// Recorded worlds, oldest first.
#[derive(Debug)]
pub struct Forest {
    /// Parents come before their children.
    pub(super) records: Vec<Record>,
    pub(super) worlds: Vec<Tree>,
    /// Numbered like the records.
    pub(crate) facts: Facts,
    /// The lowest score, or 0 if there is none.
    pub(super) lowest: f64,
    /// The workers that replay on it, if there are any, and how they find it.
    pub(crate) origin: Option<(Arc<dyn Crew>, Origin)>,
    /// Whether any attempt was made by another operator than `vary`.
    pub(super) has_operators: bool,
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
        let crew = catalog.crew().map(|crew| (crew.head(), crew));
        let mut trees = Self::trees(catalog, task).await?;
        let (version, all) = (trees.iter().map(|(version, _)| *version).max(), trees.len());
        trees.retain(|(own, _)| Some(*own) == version);
        trees.drain(..trees.len().saturating_sub(latest));
        if trees.is_empty() {
            catalog.expect_task(task).await?;
            return Err(Error::failed(format!("task `{task}` has no complete world yet"))
                .hint("record one with `dreamlog deploy`, or bring some with `dreamlog import`"));
        }
        let narrow = trees.len() < all;
        let mut forest = Self::grow(catalog, task, trees, narrow).await?;
        forest.origin = crew.map(|(head, crew)| (crew, Origin::of(&forest, task, head)));
        Ok(forest.into())
    }

    /// The worlds that `dream` of `task` drew from, as they were then.
    pub async fn of_dream(catalog: &Catalog, task: &str, dream: &Dream) -> Result<Arc<Self>> {
        let trees = Self::trees(catalog, task).await?.into_iter();
        let mut trees: HashMap<_, _> =
            trees.map(|(version, tree)| (tree.name.clone(), (version, tree))).collect();
        let then = |name: &String| {
            let (version, tree) = trees.remove(name)?;
            Some((version, Tree { attempts: dream.imported.get(name).copied().unwrap_or(u32::MAX), ..tree }))
        };
        match dream.pool.iter().map(then).collect::<Option<Vec<_>>>().filter(|trees| !trees.is_empty()) {
            Some(trees) => Self::grow(catalog, task, trees, true).await.map(Arc::new),
            None => {
                Err(Error::failed(format!("task `{task}` lacks one of the worlds {}", dream.pool.join(", "))))
            }
        }
    }

    /// The complete worlds of `task` with their versions, as yet without nodes. One that has grown stands where it last did.
    async fn trees(catalog: &Catalog, task: &str) -> Result<Vec<(u32, Tree)>> {
        let (mut trees, mut standing, mut thinks) = (Vec::new(), Standing::default(), false);
        let mut seen = HashSet::new();
        for event in catalog.events("task = $1 AND kind IN ('lap', 'world')", &[task]).await? {
            match event.body {
                Body::Lap(lap) => (standing, thinks) = (lap.standing, lap.thinking.is_some()),
                Body::World(World { world: name, seed, .. }) => {
                    let is_lap = event.lap.is_some();
                    let standing = if is_lap { standing } else { Standing::default() };
                    let tree = Tree {
                        name,
                        seed,
                        root: 0,
                        root_program: None,
                        is_lap,
                        standing,
                        thinks: is_lap && thinks,
                        best: 0.0,
                        attempts: u32::MAX,
                    };
                    trees.push((event.version, tree));
                }
                _ => {}
            }
        }
        trees.reverse();
        trees.retain(|(_, tree)| seen.insert(tree.name.clone()));
        trees.reverse();
        Ok(trees)
    }

    /// `narrow` says that the task has other worlds too, which are better left unread.
    async fn grow(catalog: &Catalog, task: &str, trees: Vec<(u32, Tree)>, narrow: bool) -> Result<Self> {
        let mut trees: Vec<_> = trees.into_iter().map(|(_, tree)| tree).collect();
        let mut forest = Self {
            records: Vec::new(),
            worlds: Vec::new(),
            facts: Facts::default(),
            lowest: 0.0,
            origin: None,
            has_operators: false,
        };
        let unknown = forest.facts.fact(None, None, None, Operator::Vary);
        forest.push(Record { score: f64::NAN, first_child: 0, child_count: 0 }, unknown);
        let rows = forest.read_rows(catalog, task, &mut trees, narrow).await?;
        for (tree, rows) in trees.into_iter().zip(rows) {
            forest.plant(tree, rows)?;
        }
        forest.lowest = forest
            .records
            .iter()
            .map(|record| record.score)
            .filter(|score| !score.is_nan())
            .reduce(f64::min)
            .unwrap_or(0.0);
        Ok(forest)
    }

    async fn read_rows(
        &mut self,
        catalog: &Catalog,
        task: &str,
        trees: &mut [Tree],
        narrow: bool,
    ) -> Result<Vec<Vec<Row>>> {
        let names: Vec<_> = trees.iter().map(|tree| tree.name.clone()).collect();
        let places: HashMap<_, usize> = names.iter().map(String::as_str).zip(0..).collect();
        let mut rows = vec![Vec::new(); trees.len()];
        let mut values = vec![task];
        // Reading `attrs` costs more than all the other columns.
        let operator = if trees.iter().any(|tree| tree.thinks) {
            ", arrow_cast(json_get_str(attrs, 'operator'), 'Utf8')"
        } else {
            ""
        };
        let mut sql = format!(
            "SELECT world, node, parent, score, fail_class, seconds, usd, blob{operator} FROM events
             WHERE task = $1 AND kind = 'node'"
        );
        if narrow && names.len() <= MOST_NAMED {
            values.extend(names.iter().map(String::as_str));
            let numbers: Vec<_> = (2..=values.len()).map(|number| format!("${number}")).collect();
            sql += &format!(" AND world IN ({})", numbers.join(", "));
        }
        for batch in catalog.rows(&sql, &values).await? {
            let [names, classes, programs] = [0, 4, 7].map(|column| batch.column(column).as_string::<i32>());
            let [nodes, parents] = [1, 2].map(|column| batch.column(column).as_primitive::<Int64Type>());
            let [scores, seconds, usd] =
                [3, 5, 6].map(|column| batch.column(column).as_primitive::<Float64Type>());
            let operators = batch.columns().get(8).map(|column| column.as_string::<i32>());
            let mut last = None;
            for row in 0..batch.num_rows() {
                let name = names.value(row);
                let (_, place) = *last.insert(
                    last.filter(|(same, _)| *same == name).unwrap_or_else(|| (name, places.get(name))),
                );
                let Some(&place) = place else { continue };
                if nodes.value(row) > i64::from(trees[place].attempts) {
                    continue;
                }
                if nodes.value(row) == 0 && programs.is_valid(row) {
                    trees[place].root_program = Some(programs.value(row).into());
                }
                let known = |column: &Float64Array| column.is_valid(row).then(|| column.value(row));
                let operator =
                    operators.and_then(|names| Operator::named(names.value(row))).unwrap_or_default();
                self.has_operators |= !operator.is_usual();
                rows[place].push(Row {
                    node: nodes.value(row) as u32,
                    parent: parents.value(row) as u32,
                    score: known(scores).unwrap_or(f64::NAN),
                    fact: self.facts.fact(
                        // To a policy, an imported root that failed is one with no score.
                        (classes.is_valid(row) && nodes.value(row) > 0).then(|| classes.value(row)),
                        known(seconds),
                        known(usd),
                        operator,
                    ),
                });
            }
        }
        Ok(rows)
    }

    /// Adds one world's nodes, breadth first.
    fn plant(&mut self, tree: Tree, mut rows: Vec<Row>) -> Result<()> {
        rows.sort_unstable_by_key(|row| row.node);
        let in_place =
            |(index, row): (usize, &Row)| row.node as usize == index && (index == 0 || row.parent < row.node);
        if rows.is_empty() || !rows.iter().enumerate().all(in_place) {
            return Err(Error::failed(format!("the nodes of world `{}` do not form a tree", tree.name))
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
        let best = rows.iter().fold(f64::NEG_INFINITY, |best, row| best.max(row.score));
        self.worlds.push(Tree { root: root as u32, best, attempts: rows.len() as u32 - 1, ..tree });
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

    /// How many attempts each imported world has.
    pub fn imported(&self) -> BTreeMap<String, u32> {
        self.worlds
            .iter()
            .filter(|tree| !tree.is_lap)
            .map(|tree| (tree.name.clone(), tree.attempts))
            .collect()
    }

    /// The best score of the world `name`, if it is here and has one.
    pub fn best_of(&self, name: &str) -> Option<f64> {
        self.worlds
            .iter()
            .rfind(|tree| tree.name == name)
            .map(|tree| tree.best)
            .filter(|best| best.is_finite())
    }

    /// The best score of all, or minus infinity.
    pub fn best(&self) -> f64 {
        self.worlds.iter().fold(f64::NEG_INFINITY, |best, tree| best.max(tree.best))
    }

    /// Whether any attempt cost money.
    pub fn has_costs(&self) -> bool {
        self.facts.any_cost()
    }

    /// NaN if there is none.
    pub(super) fn root_score(&self, tree: usize) -> f64 {
        self.records[self.worlds[tree].root as usize].score
    }
}
