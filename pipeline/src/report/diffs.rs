//! Each node's change to its parent's program, for as many nodes as a budget allows, the most telling first.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use dreamlog_runner::{Program, abridged};
use dreamlog_schemas::Digest;
use futures::StreamExt;
use serde::Serialize;

use super::programs::{IN_FLIGHT, Programs};
use super::remarks::Remarks;
use super::worlds::World;
use crate::Log;

/// A diff is charged at least this, and a share of its program, so that the budget bounds the reading too.
const LEAST_CHARGE: usize = 2_000;
const PROGRAM_SHARE: usize = 16;

const LONGEST_DIFF: usize = 64_000;

/// Programs are read in batches. The first is small, and tells how large they are.
const FIRST_BATCH: usize = 32;
const LARGEST_BATCH: usize = 8_000;

/// A world's place, and that of one of its nodes.
pub type Spot = (usize, usize);

/// The program that an attempt started from, and its own.
type Pair<'a> = (Option<&'a Digest>, &'a Digest);

/// What the page knows of a node's program.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Unchanged,
    LeftOut,
    Unreadable,
    /// The place of its diff in [`Diffs::texts`].
    #[serde(untagged)]
    Held(usize),
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Budget {
    megabytes: u32,
    /// How many nodes have a program.
    pub programs: usize,
    /// For how many of them the page can say what changed.
    pub held: usize,
}

#[derive(Default)]
pub struct Diffs {
    pub texts: Vec<String>,
    pub budget: Budget,
    pub trouble: Option<String>,
}

/// The nodes that a reader is most likely to click, in order: the `chosen` one, all of the `opening` world, the way to
/// the task's `best`, each world's way to its best and its earlier records, and then the latest worlds.
pub fn wanted(
    worlds: &[World],
    best: Option<Spot>,
    opening: Option<usize>,
    chosen: Option<Spot>,
) -> Vec<Spot> {
    let way_to = |(world, node): Spot| worlds[world].path(node).map(move |node| (world, node));
    let all_of = |world: usize| (0..worlds[world].scores.len()).map(move |node| (world, node));
    let highlights = |world: usize| {
        let records: Vec<_> = worlds[world].records().into_iter().map(|node| (world, node)).collect();
        records.last().copied().into_iter().flat_map(way_to).chain(records.into_iter().rev())
    };
    let latest_first = || (0..worlds.len()).rev();
    (chosen.into_iter())
        .chain(opening.into_iter().flat_map(|world| highlights(world).chain(all_of(world))))
        .chain(best.into_iter().flat_map(way_to))
        .chain(latest_first().flat_map(highlights))
        .chain(latest_first().flat_map(all_of))
        .collect()
}

impl Diffs {
    /// Compares the programs of the `wanted` nodes until `megabytes` are spent, and notes the outcome in `remarks`.
    pub async fn make(
        log: &Arc<Log>,
        worlds: &[World],
        remarks: &mut [Vec<Remarks>],
        wanted: &[Spot],
        megabytes: u32,
    ) -> Self {
        let starts: Vec<_> = worlds.iter().map(starting_programs).collect();
        let pair_at =
            |(world, node): Spot| Some((starts[world][node], worlds[world].programs[node].as_ref()?));
        let mut room = megabytes as usize * 1_000_000;
        let changed =
            wanted.iter().copied().filter_map(pair_at).filter(|(before, after)| *before != Some(after));
        let mut seen = HashSet::new();
        let mut queue = changed.filter(|pair| seen.insert(*pair));
        let store = Programs::new(log, worlds);
        let (mut diffs, mut changes, whole, mut batch_size) =
            (Self::default(), HashMap::new(), room, FIRST_BATCH);
        while room > 0 {
            let batch: Vec<_> = queue.by_ref().take(batch_size).collect();
            let digests = batch.iter().flat_map(|&(before, after)| before.into_iter().chain([after]));
            let programs = store.read(digests, &mut diffs.trouble).await;
            let compare = |&(before, after): &Pair| {
                let before = before.map_or(Some(Arc::default()), |before| programs.get(before).cloned());
                let both = before.zip(programs.get(after).cloned());
                tokio::spawn(async { both.map(|(before, after)| charged_diff(&before, &after)) })
            };
            let mut results = futures::stream::iter(&batch)
                .map(compare)
                .buffered(IN_FLIGHT)
                .zip(futures::stream::iter(&batch));
            while room > 0
                && let Some((result, pair)) = results.next().await
            {
                let change = result.ok().flatten().map_or(Change::Unreadable, |(text, charge)| {
                    room = room.saturating_sub(charge);
                    diffs.texts.push(text);
                    Change::Held(diffs.texts.len() - 1)
                });
                changes.insert(*pair, change);
            }
            if programs.is_empty() || room == whole {
                break;
            }
            // As many as should fit, going by those so far.
            batch_size = (room * diffs.texts.len()).div_ceil(whole - room).min(LARGEST_BATCH);
        }

        diffs.budget.megabytes = megabytes;
        for (world, nodes) in remarks.iter_mut().enumerate() {
            for (node, remarks) in nodes.iter_mut().enumerate() {
                remarks.diff = pair_at((world, node)).map(|pair| match changes.get(&pair) {
                    _ if pair.0 == Some(pair.1) => Change::Unchanged,
                    change => change.copied().unwrap_or(Change::LeftOut),
                });
                diffs.budget.programs += usize::from(remarks.diff.is_some());
                diffs.budget.held +=
                    usize::from(matches!(remarks.diff, Some(Change::Held(_) | Change::Unchanged)));
            }
        }
        diffs
    }
}

/// For each node, the program of its nearest ancestor that has one.
fn starting_programs(world: &World) -> Vec<Option<&Digest>> {
    let mut starts = Vec::with_capacity(world.parents.len());
    for parent in &world.parents {
        starts.push(parent.and_then(|parent| world.programs[parent].as_ref().or(starts[parent])));
    }
    starts
}

/// The diff, and what it is charged.
fn charged_diff(before: &Program, after: &Program) -> (String, usize) {
    let diff = after.diff_from(before, "program");
    (abridged(&diff, LONGEST_DIFF), diff.len().max(least_charge(after)))
}

pub fn least_charge(program: &Program) -> usize {
    (program.files.values().map(|file| file.bytes.len()).sum::<usize>() / PROGRAM_SHARE).max(LEAST_CHARGE)
}
