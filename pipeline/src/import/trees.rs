//! Turns a file's nodes into trees, numbered as the log numbers them.

use std::collections::HashMap;

use dreamlog_schemas::event::Node;
use dreamlog_schemas::{Digest, Outcome, Result};
use indexmap::IndexMap;

use super::bad_line;

/// A node as a file gives it.
pub(super) struct Entry {
    pub line: u64,
    pub world: String,
    pub node: String,
    pub parent: Option<String>,
    /// Orders the nodes of a world by their creation.
    pub step: f64,
    pub outcome: Outcome,
}

pub(super) struct Tree {
    pub name: String,
    pub nodes: Vec<Node>,
}

impl Tree {
    /// The same for the same shape and scores, however the file was written.
    pub fn digest(&self) -> Digest {
        let words = self.nodes.iter().flat_map(|node| {
            [node.parent.unwrap_or(0).into(), node.outcome.score().map_or(u64::MAX, f64::to_bits)]
        });
        Digest::of(words.flat_map(u64::to_le_bytes).collect::<Vec<_>>())
    }
}

/// The worlds of `entries`, in the order in which they first appear.
pub(super) fn grow(entries: Vec<Entry>) -> Result<Vec<Tree>> {
    let mut worlds: IndexMap<String, Vec<Entry>> = IndexMap::new();
    for entry in entries {
        match worlds.get_mut(&entry.world) {
            Some(world) => world.push(entry),
            None => drop(worlds.insert(entry.world.clone(), vec![entry])),
        }
    }
    worlds.into_iter().map(|(name, entries)| tree(name, entries)).collect()
}

fn tree(name: String, mut entries: Vec<Entry>) -> Result<Tree> {
    entries.sort_by(|a, b| a.step.total_cmp(&b.step));
    let parents = parents(&entries)?;
    let mut nodes = Vec::with_capacity(entries.len() + 1);
    let root = |world| Node { world, ..Node::default() };
    // Several roots hang from one that is added.
    let added = u32::from(parents.iter().filter(|parent| parent.is_none()).count() > 1);
    nodes.extend((added > 0).then(|| root(name.clone())));
    for (entry, parent) in entries.into_iter().zip(parents) {
        let parent = parent.map(|place| place + added).or((added > 0).then_some(0));
        nodes.push(Node {
            node: nodes.len() as u32,
            parent,
            depth: parent.map_or(0, |parent| nodes[parent as usize].depth + 1),
            outcome: if parent.is_none() && entry.outcome.score().is_none() {
                Outcome::None
            } else {
                entry.outcome
            },
            name: Some(entry.node),
            ..root(entry.world)
        });
    }
    Ok(Tree { name, nodes })
}

/// The place of each entry's parent, which is before its own.
fn parents(entries: &[Entry]) -> Result<Vec<Option<u32>>> {
    let mut places = HashMap::with_capacity(entries.len());
    for (place, Entry { line, world, node, .. }) in entries.iter().enumerate() {
        if let Some(other) = places.insert(node.as_str(), place) {
            let problem =
                format_args!("node `{node}` of world `{world}` is also on line {}", entries[other].line);
            return Err(bad_line(*line, problem, "give each node of a world its own id"));
        }
    }
    let parent = |(place, Entry { line, world, node, parent, .. }): (usize, &Entry)| {
        let Some(parent) = parent else { return Ok(None) };
        match places.get(parent.as_str()) {
            Some(&found) if found < place => Ok(Some(found as u32)),
            Some(_) => Err(bad_line(
                *line,
                format_args!("node `{node}` does not come after its parent `{parent}`"),
                "give a parent a lower `step` than its children, and check for a cycle",
            )),
            None => Err(bad_line(
                *line,
                format_args!("world `{world}` has no node `{parent}`"),
                "name a node as `parent`, or leave it empty for a root",
            )),
        }
    };
    entries.iter().enumerate().map(parent).collect()
}
