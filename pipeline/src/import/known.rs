//! The worlds that a task has imported, and which of them a run is.
//!
//! A table names its worlds. A tool's run is known by its attempts instead: its folder may have moved, and the next
//! run's is most likely called the same.

use std::collections::{BTreeSet, HashMap, HashSet};

use arrow::array::{Array, AsArray};
use arrow::datatypes::{Float64Type, Int64Type};
use dreamlog_queries::Catalog;
use dreamlog_schemas::{Body, Digest, Error, Result};

use super::brief;
use super::run::{Entry, Tool};
use super::tree::Tree;

/// What is kept of a node, to recognise it and to hang others from it.
pub(super) struct Known {
    pub node: u32,
    pub parent: u32,
    pub depth: u32,
    pub score: Option<f64>,
    pub blob: Option<Digest>,
}

#[derive(Default)]
pub(super) struct World {
    pub name: String,
    pub version: u32,
    /// Those of the trees that it was imported from.
    pub digests: Vec<Digest>,
    /// Its nodes by their ids, if they were needed.
    pub nodes: HashMap<String, Known>,
    /// How many nodes it has, an added root included.
    pub size: u32,
}

#[derive(Default)]
pub(super) struct Worlds {
    pub all: Vec<World>,
    places: HashMap<String, usize>,
    of_laps: HashSet<String>,
    /// For each id, the worlds that have such a node with a program or a score.
    holders: HashMap<(String, Option<u64>), Vec<usize>>,
}

impl World {
    /// Whether it was imported from a table of just this shape and these scores, and no program could differ.
    pub fn is_known_without_its_nodes(&self, tree: &Tree, digest: &Digest) -> bool {
        let has_programs = || tree.run.entries.iter().any(|entry| entry.blob().is_some());
        tree.run.tool == Tool::Table && self.digests.contains(digest) && !has_programs()
    }

    /// The first entry of `tree` that the world has with another outcome or program, or else how many it has.
    fn overlap<'a>(&self, tree: &'a Tree) -> Result<usize, &'a Entry> {
        let mut shared = 0;
        for (entry, parent) in tree.run.entries.iter().zip(&tree.parents) {
            let Some(known) = self.nodes.get(&entry.id) else { continue };
            // A tool's run loses ancestors with its old checkpoints.
            let parent =
                parent.map(|at| self.nodes.get(&tree.run.entries[at as usize].id).map(|own| own.node));
            let moved = tree.run.tool == Tool::Table && parent.unwrap_or(Some(0)) != Some(known.parent);
            let rewritten = known.blob.as_ref().zip(entry.blob()).is_some_and(|(old, new)| old != new);
            if moved || rewritten || known.score != entry.outcome.score() {
                return Err(entry);
            }
            shared += 1;
        }
        Ok(shared)
    }
}

impl Worlds {
    /// Those of `task`, with the nodes that it takes to recognise `trees`.
    pub async fn load(catalog: &Catalog, task: &str, trees: &[(Tree, Digest)]) -> Result<Self> {
        let mut worlds = Self::default();
        for event in catalog.events("task = $1 AND kind IN ('lap', 'world')", &[task]).await? {
            match event.body {
                Body::Lap(lap) => drop(worlds.of_laps.insert(lap.world)),
                Body::World(world) if event.lap.is_none() => {
                    let place = worlds.place_for(&world.world, event.version);
                    worlds.all[place].digests.extend(world.digest);
                }
                _ => {}
            }
        }
        let has_tools = trees.iter().any(|(tree, _)| tree.run.tool != Tool::Table);
        let changed = |(tree, digest): &(Tree, Digest)| {
            worlds
                .places
                .get(&tree.run.name)
                .copied()
                .filter(|&place| !worlds.all[place].is_known_without_its_nodes(tree, digest))
        };
        let wanted: HashSet<_> = trees.iter().filter_map(changed).collect();
        if (has_tools && !worlds.all.is_empty()) || !wanted.is_empty() {
            worlds.read_nodes(catalog, task, |place| has_tools || wanted.contains(&place), has_tools).await?;
        }
        Ok(worlds)
    }

    async fn read_nodes(
        &mut self,
        catalog: &Catalog,
        task: &str,
        wanted: impl Fn(usize) -> bool,
        for_tools: bool,
    ) -> Result<()> {
        let sql =
            "SELECT world, name, blob, node, parent, depth, score FROM nodes WHERE task = $1 AND lap IS NULL";
        for batch in catalog.rows(sql, &[task]).await? {
            let [worlds, ids, blobs] = [0, 1, 2].map(|column| batch.column(column).as_string::<i32>());
            let numbers = [3, 4, 5].map(|column| batch.column(column).as_primitive::<Int64Type>());
            for (row, score) in batch.column(6).as_primitive::<Float64Type>().iter().enumerate() {
                let Some(&place) = self.places.get(worlds.value(row)).filter(|&&place| wanted(place)) else {
                    continue;
                };
                self.all[place].size += 1;
                if ids.is_valid(row) {
                    let number =
                        |column: &&arrow::array::Int64Array| column.is_valid(row).then(|| column.value(row));
                    let [node, parent, depth] =
                        numbers.each_ref().map(|column| number(column).unwrap_or(0) as u32);
                    let blob =
                        blobs.is_valid(row).then(|| blobs.value(row).to_owned().try_into().ok()).flatten();
                    self.remember(
                        place,
                        ids.value(row),
                        Known { node, parent, depth, score, blob },
                        for_tools,
                    );
                }
            }
        }
        Ok(())
    }

    /// Notes a node of the world at `place`. With `for_tools`, a run can be recognised by it.
    pub fn remember(&mut self, place: usize, id: &str, known: Known, for_tools: bool) {
        // A run of failures alone is known by its first attempt, which an added root makes node 1.
        if for_tools && (known.score.is_some() || known.blob.is_some() || known.node <= 1) {
            self.holders.entry((id.into(), known.score.map(f64::to_bits))).or_default().push(place);
        }
        self.all[place].nodes.insert(id.into(), known);
    }

    fn place_for(&mut self, name: &str, version: u32) -> usize {
        *self.places.entry(name.into()).or_insert_with(|| {
            self.all.push(World { name: name.into(), version, ..World::default() });
            self.all.len() - 1
        })
    }

    /// The place of the world that `tree` is, or has grown from. Failing that, of a new one of this `version`.
    pub fn home(&mut self, tree: &Tree, digest: &Digest, version: u32) -> Result<usize> {
        let name = &tree.run.name;
        let is_free = |name: &String| !self.places.contains_key(name) && !self.of_laps.contains(name);
        if tree.run.tool != Tool::Table {
            let others = (2..).map(|copy| format!("{name}.{copy}"));
            let free = [name.clone()].into_iter().chain(others).find(is_free).unwrap_or_default();
            return Ok(self.same_run(tree).unwrap_or_else(|| self.place_for(&free, version)));
        }
        if is_free(name) {
            return Ok(self.place_for(name, version));
        }
        let difference = match self.places.get(name).map(|&place| (place, &self.all[place])) {
            Some((place, world)) if world.is_known_without_its_nodes(tree, digest) => return Ok(place),
            Some((place, world)) => match world.overlap(tree) {
                Ok(1..) => return Ok(place),
                Ok(0) => "they have no node in common".into(),
                Err(Entry { id, place, .. }) => {
                    format!("node `{id}` on {place} has another parent, score or program")
                }
            },
            None => "a lap recorded it".into(),
        };
        Err(Error::failed(brief(&format!(
            "the task already has a different world named `{name}`: {difference}"
        )))
        .hint("rename the world in the file, or import into another task; nothing was imported"))
    }

    fn same_run(&self, tree: &Tree) -> Option<usize> {
        let holders =
            |entry: &Entry| self.holders.get(&(entry.id.clone(), entry.outcome.score().map(f64::to_bits)));
        let entries = &tree.run.entries;
        let suspects: BTreeSet<_> = entries.iter().filter_map(holders).flatten().copied().collect();
        suspects.into_iter().find(|&place| {
            let world = &self.all[place];
            // Runs from one seed may share that, and ids that only count failures, and be others all the same.
            let tells = |entry: &&Entry| entry.outcome.score().is_some() || entry.blob().is_some();
            let mut telling =
                entries.iter().filter(tells).filter(|entry| world.nodes.contains_key(&entry.id));
            let is_all_of_one = |shared| shared == entries.len().min(world.nodes.len());
            world.overlap(tree).is_ok_and(|shared| is_all_of_one(shared) || telling.nth(1).is_some())
        })
    }
}
