//! A task's history as one page that needs no network.
//!
//! This module gathers the facts, with scores as stored. The scripts in `templates/report` word and draw them.
//! The page is made to be passed on, so it holds no `private` result, prompt, folder or store address.

mod best;
mod diffs;
mod dreaming;
mod duels;
mod learning;
mod outcomes;
mod page;
mod pictures;
mod policies;
mod portfolio;
mod printing;
mod programs;
mod remarks;
mod rematch;
mod revisions;
mod samples;
mod trace;
mod verdict;
mod worlds;

use std::collections::BTreeMap;
use std::sync::Arc;

use dreamlog_schemas::{Body, Error, Event, Result, suggest};
use serde::Serialize;
use serde_json::Value;

use self::best::Showpiece;
use self::diffs::{Diffs, Spot};
use self::dreaming::Dreaming;
use self::learning::{Learning, learns};
use self::pictures::{Pictures, Wanted};
pub use self::portfolio::PortfolioReport;
use self::remarks::Remarks;
use self::worlds::World;
use crate::{Log, Shipped, Task};

/// What goes into a report.
#[derive(Clone)]
pub struct Options {
    /// The world that the page opens on, whose diffs come first.
    pub world: Option<String>,
    /// The node of that world that it opens on.
    pub node: Option<u32>,
    /// How many megabytes of diffs it may hold.
    pub diff_megabytes: u32,
    /// How many of attempts' pictures.
    pub picture_megabytes: u32,
    /// The shipped task that the task is or builds on.
    pub shipped: Option<Shipped>,
    /// Whether to run such a task's best program in the sandbox, and draw what it prints.
    pub run_best: bool,
}

/// A page, ready to be written.
pub struct Report {
    facts: Facts,
    /// For each world and node. The page parses these, the diffs and the pictures only when it needs them.
    remarks: Vec<Vec<Remarks>>,
    diffs: Diffs,
    pictures: Pictures,
}

/// What the page reads as it opens.
#[derive(Serialize)]
struct Facts {
    task: String,
    commit: u64,
    /// Only the start of its hash, since the whole of it opens a worker that has no token.
    hash: String,
    /// For each version of the task, whether it minimises.
    minimize: BTreeMap<u32, bool>,
    worlds: Vec<World>,
    /// Whether its attempts are independent, so that it has no trees, no best program and no choice of policy.
    rollouts: bool,
    opening_world: Option<usize>,
    opening_node: Option<usize>,
    laps: Vec<Value>,
    costs: Vec<Value>,
    best: Option<Showpiece>,
    #[serde(flatten)]
    dreaming: Dreaming,
    /// Only if it learns, or is of rollouts.
    learning: Option<Learning>,
    diff_budget: diffs::Budget,
    picture_budget: pictures::Budget,
    /// Why parts are missing.
    troubles: Vec<String>,
}

impl Report {
    /// Reads all that the page shows of `task`. A part that cannot be made is left out, and named in [`Self::troubles`].
    pub async fn gather(log: &Arc<Log>, task: &Task, options: Options) -> Result<Self> {
        let (catalog, name) = (log.catalog(), task.name.as_str());
        let by_task = [name];
        let (milestones, (worlds, mut remarks), laps, costs) = futures::try_join!(
            catalog.events("task = $1 AND kind IN ('task', 'lap', 'dream', 'selection')", &by_task),
            worlds::read(catalog, name),
            catalog.records(include_str!("../../templates/report/sql/laps.sql"), &by_task),
            catalog.records(include_str!("../../templates/report/sql/costs.sql"), &by_task),
        )?;
        let opening_world = options.world.as_deref().map(|world| place_of(&worlds, world)).transpose()?;
        let chosen = opening_world.zip(options.node).map(|at| spot_of(&worlds, at)).transpose()?;
        let rollouts = !worlds.is_empty() && worlds.iter().all(World::is_of_rollouts);
        let (mut troubles, mut best, mut learning) = (Vec::new(), None, None);
        if !rollouts {
            best = Showpiece::of(log, task, &worlds, &options, &mut troubles).await?;
        }
        if rollouts || learns(&milestones) {
            learning = Some(Learning::read(catalog, name, &milestones, &worlds, &mut remarks).await?);
        }

        let best_spot = best.as_ref().map(|best| (best.world, best.node));
        let wanted = diffs::wanted(&worlds, best_spot, opening_world, chosen);
        // One rollout is no change to another.
        let diffs = async {
            match rollouts {
                true => Diffs::default(),
                false => Diffs::make(log, &worlds, &mut remarks, &wanted, options.diff_megabytes).await,
            }
        };
        let (mut diffs, dreaming) =
            futures::join!(diffs, Dreaming::read(catalog, name, &milestones, &worlds));
        let samples = learning.as_mut().map_or(&mut [][..], |learning| &mut learning.samples);
        let (wanted, room) = (Wanted { chosen, samples, others: &wanted }, options.picture_megabytes);
        let pictures = Pictures::read(log, &worlds, &mut remarks, wanted, room, &mut diffs.trouble).await;
        let dreaming = dreaming?;
        troubles.extend(diffs.trouble.iter().chain(&dreaming.trouble).cloned());
        troubles.dedup();
        remarks::fit(&mut remarks, opening_world);
        let facts = Facts {
            task: name.into(),
            commit: log.head(),
            hash: log.last_commit().hash.short().into(),
            minimize: milestones.iter().filter_map(direction).collect(),
            worlds,
            rollouts,
            opening_world,
            opening_node: chosen.map(|(_, node)| node),
            laps,
            costs,
            best,
            dreaming,
            learning,
            diff_budget: diffs.budget,
            picture_budget: pictures.budget,
            troubles,
        };
        Ok(Self { facts, remarks, diffs, pictures })
    }

    /// Why parts of the page are missing.
    pub fn troubles(&self) -> &[String] {
        &self.facts.troubles
    }

    /// How many nodes have a program, and how many of those have their diff in the page.
    pub fn diff_counts(&self) -> (usize, usize) {
        (self.diffs.budget.programs, self.diffs.budget.held)
    }

    /// How many nodes have their pictures in the page, and for how many more there was no room.
    pub fn picture_counts(&self) -> (usize, usize) {
        (self.pictures.budget.held, self.pictures.budget.left_out)
    }
}

fn direction(event: &Event) -> Option<(u32, bool)> {
    if let Body::Task(task) = &event.body { Some((event.version, task.minimize)) } else { None }
}

fn place_of(worlds: &[World], name: &str) -> Result<usize> {
    worlds.iter().position(|world| world.name == name).ok_or_else(|| {
        let latest = worlds.iter().rev().take(50).map(|world| world.name.as_str());
        Error::failed(format!("there is no world `{name}`")).hint(suggest(name, latest))
    })
}

fn spot_of(worlds: &[World], (world, node): (usize, u32)) -> Result<Spot> {
    let World { name, numbers, .. } = &worlds[world];
    worlds[world].place_of(node).map(|place| (world, place)).ok_or_else(|| {
        Error::failed(format!("world `{name}` has no node {node}"))
            .hint(format!("its last is node {}", numbers.last().unwrap_or(&0)))
    })
}
