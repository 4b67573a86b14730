//! Checks that a run's entries form a tree, and puts them in the order of the log: by creation, parents first.

use std::collections::HashMap;

use dreamlog_schemas::{Digest, Result};
use rayon::prelude::*;

use super::bad_entry;
use super::run::{Entry, Run, Tool};

/// A run whose entries are in order.
pub(super) struct Tree {
    pub run: Run,
    /// The place of each entry's parent. A root has none, and nor has one whose parent is recorded nowhere.
    pub parents: Vec<Option<u32>>,
}

impl Tree {
    pub fn grow(mut run: Run) -> Result<Self> {
        if !run.entries.is_sorted_by(|a, b| a.step <= b.step) {
            run.entries.sort_by(|a, b| a.step.total_cmp(&b.step));
        }
        let parents = parents(&run)?;
        if (0..).zip(&parents).all(|(place, parent)| *parent < Some(place)) {
            return Ok(Self { run, parents });
        }
        let order = parents_first(&run, &parents)?;
        let mut places = vec![0; order.len()];
        (0..).zip(&order).for_each(|(new, &old)| places[old] = new);
        let parents = order.iter().map(|&old| parents[old].map(|parent| places[parent as usize])).collect();
        run.entries = order.iter().map(|&old| std::mem::take(&mut run.entries[old])).collect();
        Ok(Self { run, parents })
    }

    /// Whether it needs a root of our own, from which its several roots hang.
    pub fn has_several_roots(&self) -> bool {
        self.parents.iter().filter(|parent| parent.is_none()).nth(1).is_some()
    }

    /// The same for the same shape and scores, however the file was written.
    pub fn digest(&self) -> Digest {
        let added = self.has_several_roots();
        let nodes = self.parents.iter().zip(&self.run.entries).map(|(parent, entry)| {
            (parent.map_or(0, |place| place + u32::from(added)), entry.outcome.score())
        });
        let mut bytes = Vec::with_capacity(16 * (self.parents.len() + 1));
        for (parent, score) in added.then_some((0, None)).into_iter().chain(nodes) {
            bytes.extend(
                [parent.into(), score.map_or(u64::MAX, f64::to_bits)].map(u64::to_le_bytes).as_flattened(),
            );
        }
        Digest::of(bytes)
    }
}

fn parents(Run { name, tool, entries, .. }: &Run) -> Result<Vec<Option<u32>>> {
    let mut places = HashMap::with_capacity(entries.len());
    for (at, Entry { place, id, .. }) in (0..).zip(entries) {
        if id.is_empty() {
            return Err(bad_entry(*place, "a node has no id", "give each node of a world its own id"));
        }
        if let Some(other) = places.insert(id.as_str(), at) {
            let problem =
                format_args!("node `{id}` of world `{name}` is also on {}", entries[other as usize].place);
            return Err(bad_entry(*place, problem, "give each node of a world its own id"));
        }
    }
    let parent = |(at, Entry { place, parent, .. }): (u32, &Entry)| {
        let Some(parent) = parent else { return Ok(None) };
        if at > 0 && entries[at as usize - 1].id == *parent {
            return Ok(Some(at - 1));
        }
        // pandas writes a column of whole numbers as floats once it has a gap, as `parent` has at the root.
        match places.get(parent.as_str()).or_else(|| places.get(parent.strip_suffix(".0")?)) {
            None if *tool == Tool::Table => Err(bad_entry(
                *place,
                format_args!("world `{name}` has no node `{parent}`"),
                "name a node as `parent`, or leave it empty for a root",
            )),
            found => Ok(found.copied()),
        }
    };
    let found =
        entries.par_iter().enumerate().with_min_len(4096).map(|(at, entry)| parent((at as u32, entry)).ok());
    // Should any fail, the first to do so is the one to name.
    found.collect::<Option<_>>().map_or_else(|| (0..).zip(entries).map(parent).collect(), Ok)
}

/// The entries' places in their new order. One that stands before its parent waits for it.
fn parents_first(Run { tool, entries, .. }: &Run, parents: &[Option<u32>]) -> Result<Vec<usize>> {
    let (mut order, mut placed) = (Vec::with_capacity(entries.len()), vec![false; entries.len()]);
    let mut waiting = HashMap::<usize, Vec<usize>>::new();
    for (at, parent) in parents.iter().enumerate() {
        if let Some(parent) = parent.map(|parent| parent as usize).filter(|&parent| !placed[parent]) {
            waiting.entry(parent).or_default().push(at);
            continue;
        }
        let mut next = order.len();
        order.push(at);
        while let Some(&ready) = order.get(next) {
            placed[ready] = true;
            order.extend(waiting.remove(&ready).unwrap_or_default());
            next += 1;
        }
    }
    let parent_of = |at: usize| parents[at].map_or(at, |parent| parent as usize);
    if let Some(stuck) = placed.iter().position(|placed| !placed) {
        // So many steps up from below a cycle end on it.
        let at = (0..entries.len()).fold(stuck, |at, _| parent_of(at));
        let (Entry { place, id, .. }, parent) = (&entries[at], &entries[parent_of(at)].id);
        let problem =
            format_args!("node `{id}` is in a cycle: it descends from itself, through its parent `{parent}`");
        return Err(bad_entry(*place, problem, "leave `parent` empty for the first node"));
    }
    // A tool's clocks may disagree, but a table's steps are its author's word.
    let early = |&at: &usize| *tool == Tool::Table && entries[at].step < entries[parent_of(at)].step;
    if let Some(at) = (0..entries.len()).find(early) {
        let (Entry { place, id, .. }, parent) = (&entries[at], &entries[parent_of(at)].id);
        let problem = format_args!("node `{id}` does not come after its parent `{parent}`");
        return Err(bad_entry(*place, problem, "give a parent a lower `step` than its children"));
    }
    Ok(order)
}
