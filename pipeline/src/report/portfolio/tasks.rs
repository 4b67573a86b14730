//! A portfolio's tasks and results as they stand, with scores as their users know them.

use std::collections::HashMap;

use dreamlog_explorer::{Entry, Portfolio};
use dreamlog_schemas::event::{Access, Charter, Finding, Origin, Unlock};
use dreamlog_schemas::{Digest, Result};
use futures::StreamExt;
use serde::Serialize;

use super::history::History;
use crate::Log;
use crate::log::Unread;
use crate::report::best::Construction;
use crate::report::programs::unreadable;

/// So many validated programs are read, to see whether they are packings.
const MOST_PICTURES: usize = 120;
const MOST_CIRCLES: usize = 500;
const READS_AT_ONCE: usize = 16;

#[derive(Serialize)]
pub struct Task {
    name: String,
    origin: Origin,
    #[serde(flatten)]
    charter: Charter,
    access: Access,
    reason: Option<String>,
    depth: u32,
    best: Option<f64>,
    laps: u32,
    calls: u64,
    priority: f64,
    /// The results that lead to it.
    unlocks: Vec<Unlock>,
    circles: Option<Vec<[f64; 3]>>,
}

fn shown(score: Option<f64>, entry: &Entry) -> Option<f64> {
    score.map(|score| if entry.task.charter.minimize { 0.0 - score } else { score })
}

pub fn results(portfolio: &Portfolio) -> Vec<Finding> {
    let result = |result: &Finding| {
        let score = portfolio.entry(&result.subject).and_then(|entry| shown(result.score, entry));
        Finding { score, program: String::new(), ..result.clone() }
    };
    portfolio.results().map(result).collect()
}

async fn packing(log: &Log, result: &Finding) -> Result<Option<Vec<[f64; 3]>>, Unread> {
    let Ok(digest) = Digest::try_from(result.program.clone()) else { return Ok(None) };
    Ok(match Construction::of(&log.read_program(&digest).await?) {
        Some(Construction::Circles(circles)) if circles.len() <= MOST_CIRCLES => Some(circles),
        _ => None,
    })
}

pub async fn describe(log: &Log, history: &History, packings: bool, troubles: &mut Vec<String>) -> Vec<Task> {
    let portfolio = &history.portfolio;
    let task = |entry: &Entry| Task {
        name: entry.task.subject.clone(),
        origin: entry.task.origin,
        charter: Charter { data: Default::default(), ..entry.task.charter.clone() },
        access: entry.access,
        reason: entry.reason.clone(),
        depth: entry.depth,
        best: shown(entry.best, entry),
        laps: entry.laps,
        calls: 0,
        priority: portfolio.priority(entry),
        unlocks: Vec::new(),
        circles: None,
    };
    let mut tasks: Vec<_> = portfolio.entries().iter().map(task).collect();
    let places: HashMap<_, usize> =
        portfolio.entries().iter().map(|entry| &entry.task.subject).zip(0..).collect();
    history.choices.iter().for_each(|(choice, calls)| tasks[places[&choice.subject]].calls += calls);
    history.unlocks.iter().for_each(|unlock| tasks[places[&unlock.subject]].unlocks.push(unlock.clone()));

    let held: Vec<_> = portfolio
        .repertoire()
        .map(|(_, result)| result)
        .take(if packings { MOST_PICTURES } else { 0 })
        .collect();
    let reads: Vec<_> = held.iter().map(|result| packing(log, result)).collect();
    let packings: Vec<_> = futures::stream::iter(reads).buffered(READS_AT_ONCE).collect().await;
    for (result, packing) in held.into_iter().zip(packings) {
        match packing {
            Ok(circles) => tasks[places[&result.subject]].circles = circles,
            Err(error) if troubles.is_empty() => troubles.push(unreadable(&error)),
            Err(_) => {}
        }
    }
    tasks
}
