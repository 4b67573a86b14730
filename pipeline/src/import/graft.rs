//! Numbers the entries that a world lacks, and makes their events.

use dreamlog_schemas::event::Node;
use dreamlog_schemas::{Digest, Outcome};

use super::known::{Known, World};
use super::omissions::Omissions;
use super::run::{Entry, Extras, failure};
use super::tree::Tree;

/// An entry with its place in its world.
pub(super) struct Graft {
    pub entry: Entry,
    node: u32,
    parent: Option<u32>,
    depth: u32,
}

/// The entries of `tree` that `world` lacks. In a new world, several roots hang from an added one. A world's root
/// cannot change, so later ones hang from whatever it is.
pub(super) fn onto(world: &World, tree: Tree, omissions: &mut Omissions) -> Vec<Graft> {
    let mut grafts = Vec::with_capacity(tree.parents.len() + 1 - tree.parents.len().min(world.size as usize));
    if world.size == 0 && tree.has_several_roots() {
        grafts.push(Graft { entry: Entry::default(), node: 0, parent: None, depth: 0 });
    }
    // The number and the depth of each entry so far.
    let mut placed: Vec<(u32, u32)> = Vec::with_capacity(tree.parents.len());
    let known = |id: &String| world.nodes.get(id).map(|known| (known.node, known.depth));
    for (mut entry, parent) in tree.run.entries.into_iter().zip(tree.parents) {
        if let Some(place) = known(&entry.id) {
            if entry.blob().is_some() && world.nodes[&entry.id].blob.is_none() {
                omissions.count("left out, programs of nodes that were first imported with none", 1);
            }
            placed.push(place);
            continue;
        }
        let node = world.size + grafts.len() as u32;
        let parent = parent.map(|at| placed[at as usize]).or_else(|| known(entry.parent.as_ref()?));
        if parent.is_none() && entry.parent.is_some() {
            omissions.count("taken as roots, attempts whose parent is recorded nowhere", 1);
        }
        let parent = parent.or((node > 0).then_some((0, 0)));
        let depth = parent.map_or(0, |(_, depth)| depth + 1);
        if node > 0 && entry.outcome == Outcome::None {
            entry.outcome = failure(Outcome::UNKNOWN_CLASS, None);
        }
        placed.push((node, depth));
        grafts.push(Graft { entry, node, parent: parent.map(|(node, _)| node), depth });
    }
    grafts
}

impl Graft {
    pub fn known(&self) -> Known {
        let (score, blob) = (self.entry.outcome.score(), self.entry.blob().cloned());
        Known { node: self.node, parent: self.parent.unwrap_or(0), depth: self.depth, score, blob }
    }

    /// Takes its program's text, and leaves the hash.
    pub fn take_program(&mut self) -> Option<(Digest, Vec<u8>)> {
        let (digest, text) = self.entry.extras.as_mut()?.program.as_mut()?;
        Some((digest.clone(), std::mem::take(text).into_bytes()))
    }

    pub fn into_node(self, world: &str) -> Node {
        let Self { entry: Entry { id, outcome, extras, .. }, node, parent, depth } = self;
        let Extras { program, details, note, usd, seconds } =
            extras.map(|extras| *extras).unwrap_or_default();
        let (world, blob, name) =
            (world.into(), program.map(|(digest, _)| digest), Some(id).filter(|id| !id.is_empty()));
        Node {
            world,
            node,
            parent,
            depth,
            outcome,
            details,
            blob,
            note,
            usd,
            seconds,
            name,
            model: None,
            making: Default::default(),
            improved: None,
            round: None,
            origin: None,
        }
    }
}
