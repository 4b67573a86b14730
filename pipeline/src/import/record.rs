//! Writes what a task lacks of an import: its programs first, and then all of its events as one commit.

use std::collections::HashSet;
use std::sync::Arc;

use dreamlog_schemas::rows::{BATCH_ROWS, Unstamped};
use dreamlog_schemas::{Body, Digest, Error, Event, Result, Seed, event};
use rayon::prelude::*;

use super::graft::{self, Graft};
use super::known::Worlds;
use super::mixture::Mixture;
use super::run::{Entry, Tool};
use super::tree::Tree;
use super::{Found, Import, Summary};
use crate::{Log, Task, TaskState};

impl Import {
    /// Adds what `task` lacks, all of it or none.
    pub async fn record(self, log: &Log, task: &Task) -> Result<Summary> {
        let Self { trees, mut omissions, cores } = self;
        let state = TaskState::load(log.catalog(), &task.name).await?;
        let mut draft = Draft::new(Worlds::load(log.catalog(), &task.name, &trees).await?, &trees);
        let minimize = state.definition.as_ref().map(|task| task.minimize).or(task.minimizes());
        let minimize = minimize.unwrap_or(trees.iter().all(|(tree, _)| tree.run.minimize));
        if state.definition.is_none() {
            let folder = task.folder.as_ref().map(|folder| folder.display().to_string());
            let definition = Body::Task(event::Task { minimize, folder, ..Default::default() });
            draft.items.push(Item::Other(state.version, definition.into()));
        }
        let (mut runs, mut mixture) = (Vec::new(), Mixture::default());
        for (tree, digest) in trees {
            let place = draft.worlds.home(&tree, &digest, state.version)?;
            let world = &draft.worlds.all[place];
            let mut found = Found::of(&tree, &world.name, minimize);
            mixture.add(&found.world, &tree.run);
            if found.tool != Tool::Table && tree.run.minimize != minimize {
                omissions
                    .one("shown negated, runs that rank scores the other way from their task", &found.world);
            }
            if !world.is_known_without_its_nodes(&tree, &digest) {
                let grafts = graft::onto(world, tree, &mut omissions);
                found.added = grafts.iter().filter(|graft| !graft.entry.id.is_empty()).count();
                draft.add(place, grafts, digest, found.tool);
            }
            runs.push(found);
        }
        if state.definition.is_some() {
            mixture.add_earlier(log.catalog(), &task.name).await?;
        }
        mixture.warn(&mut omissions);
        draft.commit(log, &task.name, cores).await?;
        Ok(Summary { runs, omissions })
    }
}

/// What is to be written, and the worlds as they will then be.
struct Draft {
    worlds: Worlds,
    /// Whether a later run of this import may be one of the earlier ones again, or have grown from it.
    may_repeat: bool,
    items: Vec<Item>,
    blobs: Vec<(Digest, Vec<u8>)>,
    seen_blobs: HashSet<Digest>,
}

impl Draft {
    fn new(worlds: Worlds, trees: &[(Tree, Digest)]) -> Self {
        let mut names = HashSet::new();
        let may_repeat = trees.len() > 1
            && trees.iter().any(|(Tree { run, .. }, _)| run.tool != Tool::Table || !names.insert(&run.name));
        let most_items = 1 + trees.iter().map(|(tree, _)| tree.parents.len() + 2).sum::<usize>();
        let items = Vec::with_capacity(most_items);
        Self { worlds, may_repeat, items, blobs: Vec::new(), seen_blobs: HashSet::new() }
    }

    /// Grows the world at `place` by `grafts`, which come from a tree with this `digest`.
    fn add(&mut self, place: usize, grafts: Vec<Graft>, digest: Digest, tool: Tool) {
        if grafts.is_empty() {
            return;
        }
        self.worlds.all[place].size += grafts.len() as u32;
        for mut graft in grafts {
            if self.may_repeat && !graft.entry.id.is_empty() {
                self.worlds.remember(place, &graft.entry.id, graft.known(), tool != Tool::Table);
            }
            let program = graft.take_program();
            self.blobs.extend(program.filter(|(digest, _)| self.seen_blobs.insert(digest.clone())));
            self.items.push(Item::Node(place, graft));
        }
        let world = &mut self.worlds.all[place];
        world.digests.push(digest.clone());
        let seed = Seed::default().named(&world.name);
        let end = Body::World(event::World { world: world.name.clone(), seed, digest: Some(digest) });
        self.items.push(Item::Other(world.version, end.into()));
    }

    async fn commit(self, log: &Log, task: &str, cores: Arc<rayon::ThreadPool>) -> Result<()> {
        let (Self { worlds, items, blobs, .. }, name) = (self, task.to_owned());
        let encode = move || {
            let batch = |items: Vec<Item>| {
                Unstamped::of(items.into_iter().map(|item| item.into_event(&name, &worlds)))
            };
            cores.install(|| items.into_par_iter().chunks(BATCH_ROWS).map(batch).collect::<Result<Vec<_>>>())
        };
        let (batches, stored) = futures::join!(tokio::task::spawn_blocking(encode), log.put_blobs(blobs));
        stored?;
        let batches =
            batches.map_err(|cause| Error::failed(format!("cannot encode the import: {cause}")))??;
        log.append_imported(task, batches).await
    }
}

/// An event that is yet to be made. A whole one is several times as large.
enum Item {
    /// With the place of its world.
    Node(usize, Graft),
    /// With its version.
    Other(u32, Box<Body>),
}

impl Item {
    fn into_event(self, task: &str, worlds: &Worlds) -> Event {
        let (version, body) = match self {
            Self::Node(place, graft) => {
                let world = &worlds.all[place];
                (world.version, Body::Node(graft.into_node(&world.name)))
            }
            Self::Other(version, body) => (version, *body),
        };
        Event { task: task.into(), lap: None, version, body }
    }
}

impl Found {
    fn of(Tree { run, .. }: &Tree, world: &str, minimize: bool) -> Self {
        let best = run.entries.iter().filter_map(|entry| entry.outcome.score()).reduce(f64::max);
        Self {
            world: world.into(),
            tool: run.tool,
            nodes: run.entries.len(),
            failed: run.entries.iter().filter(|entry| entry.outcome.fail_class().is_some()).count(),
            programs: run.entries.iter().filter_map(Entry::blob).count(),
            added: 0,
            best: best.map(|best| if minimize { -best } else { best }),
        }
    }
}
