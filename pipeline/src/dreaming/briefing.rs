//! What the policy writer is told of how a policy did.

use std::fmt::Write;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{Float64Type, Int64Type};
use dreamlog_queries::Detail;
use dreamlog_schemas::Result;

use super::Dreamer;

/// Of a trace, so that all of a briefing fits a prompt's step.
const MOST_BYTES: usize = 2_000;

fn figure(value: Option<f64>) -> String {
    value.map_or("none".into(), |value| format!("{value:.5e}").parse().unwrap_or(value).to_string())
}

impl Dreamer {
    /// One line on the entrant at `place`.
    pub(super) fn summary(&self, label: &str, place: usize) -> String {
        let entrant = &self.field.entrants[place];
        let (own, params) = (entrant.event(), entrant.candidate.params_json());
        let [value, best] = [own.value, own.best].map(figure);
        let [probes, rounds] = [own.probes, own.rounds].map(|count| count.unwrap_or(0.0).round());
        let name = entrant.candidate.policy().name();
        format!(
            "{label} ({name} {params}): value {value}, mean best {best}, {probes} attempts in {rounds} rounds.\n"
        )
    }

    /// An episode of the entrant at `place`, a line for each round.
    pub(super) async fn trace(&self, place: usize) -> Result<String> {
        let candidates = vec![self.field.entrants[place].candidate.clone()];
        let (mut text, mut last_round) = (String::new(), 0);
        let add = |batch: RecordBatch| {
            let [rounds, nodes, parents] =
                ["round", "node", "parent"].map(|name| batch[name].as_primitive::<Int64Type>());
            for (row, score) in batch["score"].as_primitive::<Float64Type>().iter().enumerate() {
                if text.len() > MOST_BYTES {
                    break;
                }
                if std::mem::replace(&mut last_round, rounds.value(row)) != last_round {
                    write!(text, "\nround {last_round}:").ok();
                }
                let score = score.map_or("failed".into(), |score| figure(Some(score)));
                write!(text, " {}>{}={score}", parents.value(row), nodes.value(row)).ok();
            }
            Ok(())
        };
        self.field
            .valuer
            .replay(candidates, self.search_worlds.clone().one(0))
            .rows(Detail::Attempts, add)
            .await?;
        let cut = if text.len() > MOST_BYTES { " …" } else { "" };
        Ok(format!("One of its episodes, as parent>node=score:{text}{cut}"))
    }
}
