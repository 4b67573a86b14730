//! GEPA: parents from `run_log.json`, validation scores from `run_log.txt`, and prompts from `candidates.json`.

use std::collections::HashMap;
use std::path::Path;

use dreamlog_schemas::{Error, Outcome, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::read_json;
use crate::import::MOST_MIB;
use crate::import::omissions::Omissions;
use crate::import::run::{Entry, Extras, Run, Tool, failure};
use crate::read_text;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Iteration {
    #[serde(flatten)]
    first: Proposal,
    /// Later versions make several proposals an iteration, and may accept several.
    tasks: Option<Vec<Proposal>>,
    new_program_idx: Option<usize>,
    new_program_indices: Option<Vec<usize>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Proposal {
    #[serde(alias = "selected_program_candidate")]
    parent_idx: Option<usize>,
    /// A merge has two parents, and then their ancestor.
    merged_entities: Option<Vec<usize>>,
    subsample_scores: Option<Vec<Value>>,
    new_subsample_scores: Option<Vec<Value>>,
}

impl Proposal {
    /// Its own total on the subsample, and its parent's.
    fn totals(&self) -> [Option<f64>; 2] {
        let total = |scores: &Vec<Value>| scores.iter().filter_map(Value::as_f64).sum();
        [&self.new_subsample_scores, &self.subsample_scores].map(|scores| scores.as_ref().map(total))
    }
}

impl Iteration {
    /// Its proposals, each with its candidate if it was accepted. The log does not say which were, but they are
    /// those that gained most.
    fn attempts(self) -> Vec<(Proposal, Option<usize>)> {
        let accepted = self.new_program_indices.unwrap_or(self.new_program_idx.into_iter().collect());
        let mut proposals = self.tasks.filter(|tasks| tasks.len() > 1).unwrap_or(vec![self.first]);
        if proposals.len() > accepted.len() {
            proposals.retain(|proposal| proposal.new_subsample_scores.is_some());
        }
        proposals.resize_with(proposals.len().max(accepted.len()), Proposal::default);
        let totals = proposals.iter().map(|proposal| proposal.totals().map(Option::unwrap_or_default));
        let gains: Vec<_> = totals.map(|[own, parents]| own - parents).collect();
        let mut winners = Vec::from_iter(0..proposals.len());
        winners.sort_by(|&a, &b| gains[b].total_cmp(&gains[a]));
        winners.truncate(accepted.len());
        winners.sort_unstable();
        let candidates: HashMap<_, _> = winners.into_iter().zip(accepted).collect();
        (0..).zip(proposals).map(|(at, proposal)| (proposal, candidates.get(&at).copied())).collect()
    }
}

pub(in crate::import) fn read(name: String, path: &Path, omissions: &mut Omissions) -> Result<Run> {
    let iterations: Vec<Iteration> = read_json(path)?;
    let log = read_text(&path.with_file_name("run_log.txt"), MOST_MIB).map_err(|error| {
        error.hint("GEPA's validation scores are only in that file: put it beside run_log.json")
    })?;
    let scores = validation_scores(&log);
    if scores.is_empty() {
        let problem = format!("the run_log.txt beside {} has no validation score", path.display());
        return Err(Error::failed(problem).hint("check that the run got as far as scoring its seed"));
    }
    let programs = path.with_file_name("candidates.json");
    let programs: Vec<Map<String, Value>> =
        if programs.exists() { read_json(&programs)? } else { Vec::new() };

    let id = |index: usize| format!("candidate-{index}");
    let candidate = |index: usize, omissions: &mut Omissions| {
        let outcome = scores.get(&index).copied().map(Outcome::scored).unwrap_or_else(|| {
            omissions.one("taken as failed, GEPA candidates whose score is not in run_log.txt", id(index));
            failure(Outcome::UNKNOWN_CLASS, Some("its score is not in run_log.txt".into()))
        });
        let extras = Extras::of(programs.get(index).map(program_text), Map::new());
        Entry { id: id(index), outcome, extras: Some(extras.into()), ..Entry::default() }
    };
    let mut entries = vec![candidate(0, omissions)];
    for (step, iteration) in (1..).zip(iterations) {
        let attempts = iteration.attempts();
        omissions.count(
            "left out, GEPA iterations that proposed nothing, or a merge that was refused",
            attempts.is_empty().into(),
        );
        for (number, (proposal, accepted)) in (1..).zip(attempts) {
            let mut entry = accepted.map(|index| candidate(index, omissions)).unwrap_or_else(|| {
                let outcome =
                    failure("rejected", Some("it did no better than its parent on the subsample".into()));
                Entry { id: format!("proposal-{step}.{number}"), outcome, ..Entry::default() }
            });
            let totals = ["subsample", "parent_subsample"].into_iter().zip(proposal.totals());
            let metrics = totals.filter_map(|(name, total)| Some((name.into(), total?.into())));
            entry.extras.get_or_insert_default().details.metrics.extend(metrics);
            let merged = proposal.merged_entities.and_then(|parents| parents.first().copied());
            entries.push(Entry {
                parent: proposal.parent_idx.or(merged).map(id),
                step: f64::from(step),
                ..entry
            });
        }
    }
    Ok(Run { name, tool: Tool::Gepa, minimize: false, entries })
}

/// Each candidate's score. A restart appends to the log, so the last one counts.
fn validation_scores(log: &str) -> HashMap<usize, f64> {
    let (mut scores, mut pending) = (HashMap::new(), None);
    // Proposed prompts are in the log too, but their lines do not begin like this.
    let news =
        log.lines().filter_map(|line| line.split_once("Iteration ")?.1.split_once(": ")?.1.split_once(": "));
    for (subject, value) in news {
        let value = value.split_whitespace().next().unwrap_or_default();
        match subject.to_lowercase().as_str() {
            "base program full valset score" => scores.extend(value.parse().map(|score: f64| (0, score))),
            "valset score for new program" | "full valset score for new program" => {
                pending = value.parse().ok()
            }
            "new program candidate index" => scores.extend(value.parse::<usize>().ok().zip(pending.take())),
            _ => {}
        }
    }
    scores
}

/// The prompt itself, or JSON for a program of several.
fn program_text(components: &Map<String, Value>) -> String {
    match components.values().collect::<Vec<_>>()[..] {
        [Value::String(only)] => only.clone(),
        _ => format!("{:#}\n", Value::Object(components.clone())),
    }
}
