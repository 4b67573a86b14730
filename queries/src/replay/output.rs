//! The rows that a replay gives.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, RecordBatchOptions, StringViewArray,
    UInt64Array,
};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::{Result, internal_err};
use dreamlog_schemas::Error;
use serde::{Deserialize, Serialize};

use super::Replay;
use super::measures::MEASURES;
use crate::engine::{Episode, Node};
use crate::errors::carry;

/// What one row of a replay is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    /// An episode.
    Episodes,
    /// An attempt of an episode.
    Attempts,
}

/// With these columns an episode that failed is a row. Without them it fails the whole replay.
pub(super) fn failure_fields() -> [Field; 3] {
    [("candidate", DataType::UInt64), ("error", DataType::Utf8View), ("hint", DataType::Utf8View)]
        .map(|(name, data_type)| Field::new(name, data_type, true))
}

/// With these columns a row has the sums of a candidate's first episodes, as far as one chunk has them. Its later
/// episodes keep a row each, so that adding up the rows is adding in world order. `scored` counts those with a `best`.
pub(super) fn sum_fields() -> [Field; 5] {
    let counts = ["scored", "probes", "rounds", "missed"].map(|name| Field::new(name, DataType::Int64, true));
    let [scored, probes, rounds, missed] = counts;
    [Field::new("best_sum", DataType::Float64, true), scored, probes, rounds, missed]
}

impl Detail {
    /// The columns that users see.
    pub fn schema(self) -> SchemaRef {
        use DataType::{Boolean, Float64, Int64, Utf8View};
        let mut columns = vec![("policy", Utf8View), ("params", Utf8View), ("world", Utf8View)];
        match self {
            Self::Episodes => {
                columns.extend([("best", Float64), ("probes", Int64), ("rounds", Int64), ("missed", Int64)])
            }
            Self::Attempts => columns.extend([
                ("round", Int64),
                ("node", Int64),
                ("parent", Int64),
                ("depth", Int64),
                ("score", Float64),
                ("missed", Boolean),
            ]),
        }
        Arc::new(Schema::new(
            columns.into_iter().map(|(name, kind)| Field::new(name, kind, true)).collect::<Vec<_>>(),
        ))
    }
}

/// The text of a replay's rows, built once.
#[derive(Debug)]
pub(super) struct Labels {
    policies: StringViewArray,
    params: StringViewArray,
    worlds: StringViewArray,
    /// Where the candidates are only some of a replay's, their places among all.
    places: Option<UInt64Array>,
}

impl Labels {
    /// Only those that `schema` has are built.
    pub fn new(replay: &Replay, schema: &Schema) -> Self {
        let candidates =
            |column| replay.candidates.iter().take_while(move |_| schema.index_of(column).is_ok());
        Self {
            policies: StringViewArray::from_iter_values(
                candidates("policy").map(|candidate| candidate.policy.name()),
            ),
            params: StringViewArray::from_iter_values(
                candidates("params").map(|candidate| candidate.params_json()),
            ),
            worlds: StringViewArray::from_iter_values(replay.worlds.names()),
            places: None,
        }
    }

    pub fn numbered(self, places: impl Iterator<Item = u64>) -> Self {
        Self { places: Some(UInt64Array::from_iter_values(places)), ..self }
    }
}

/// What is kept of a finished episode.
#[derive(Default, Clone)]
pub(super) struct Ending {
    best: f64,
    scored: u32,
    probes: u32,
    rounds: u32,
    missed: u32,
    pub failure: Option<Box<Error>>,
    /// Only those that are asked for are worked out.
    measures: [f64; MEASURES.len()],
    attempts: Vec<Node>,
}

/// A range of episodes, collected in order as they end.
pub(super) struct Chunk {
    detail: Detail,
    wanted: [bool; MEASURES.len()],
    first: usize,
    endings: Vec<Ending>,
    shared: usize,
}

/// An episode, or one of its attempts.
struct Row<'a> {
    number: usize,
    ending: &'a Ending,
    attempt: Option<&'a Node>,
}

impl Chunk {
    pub const TOTALS: [&str; 6] = ["episodes", "rounds", "probes", "missed", "failed", "shared"];

    pub fn new(detail: Detail, schema: &Schema, numbers: Range<usize>) -> Self {
        let wanted = MEASURES.map(|(name, _)| schema.column_with_name(name).is_some());
        Self {
            detail,
            wanted,
            first: numbers.start,
            endings: vec![Ending::default(); numbers.len()],
            shared: 0,
        }
    }

    pub fn keeps_attempts(&self) -> bool {
        self.detail == Detail::Attempts
    }

    /// Is told of each episode as it ends, in no set order.
    pub fn ended(
        &mut self,
        replay: &Replay,
        number: usize,
        episode: &Episode,
        failure: Option<Error>,
    ) -> &Ending {
        let measure = |at: usize| match self.wanted[at] {
            true => MEASURES[at].1(episode, &replay.worlds, number % replay.worlds.len()),
            false => 0.0,
        };
        self.endings[number - self.first] = Ending {
            best: episode.best,
            scored: episode.best.is_finite().into(),
            probes: episode.probes(),
            rounds: episode.rounds,
            missed: episode.missed,
            failure: failure.map(Box::new),
            measures: std::array::from_fn(measure),
            attempts: if self.keeps_attempts() { episode.nodes[1..].to_vec() } else { Vec::new() },
        };
        &self.endings[number - self.first]
    }

    /// Takes the `ending` of another episode for that of `number`.
    pub fn share(&mut self, number: usize, ending: &Ending) {
        self.endings[number - self.first].clone_from(ending);
        self.shared += 1;
    }

    /// The sums that [`Self::TOTALS`] names.
    pub fn totals(&self) -> [usize; 6] {
        self.endings.iter().fold([0, 0, 0, 0, 0, self.shared], |totals, ending| {
            let own = [1, ending.rounds, ending.probes, ending.missed, ending.failure.is_some().into(), 0];
            std::array::from_fn(|at| totals[at] + own[at] as usize)
        })
    }

    /// Makes the sums of [`sum_fields`], and gives the episodes that hold them.
    fn add_up(&mut self, worlds: usize) -> Vec<usize> {
        let (mut holders, mut open) = (Vec::new(), None);
        for place in 0..self.endings.len() {
            let (earlier, own) = self.endings.split_at_mut(place);
            let (own, is_first) = (&mut own[0], (self.first + place).is_multiple_of(worlds));
            own.best = if own.scored > 0 { own.best } else { 0.0 };
            open = open.filter(|_| !is_first && own.failure.is_none());
            let Some(sum) = open.map(|holder: usize| &mut earlier[holder]) else {
                open = (is_first && own.failure.is_none()).then_some(place);
                holders.push(self.first + place);
                continue;
            };
            (sum.best, sum.scored) = (sum.best + own.best, sum.scored + own.scored);
            (sum.probes, sum.rounds) = (sum.probes + own.probes, sum.rounds + own.rounds);
            sum.missed += own.missed;
        }
        holders
    }

    pub fn into_batch(mut self, schema: &SchemaRef, labels: &Labels) -> Result<RecordBatch> {
        let worlds = arrow::array::Array::len(&labels.worlds);
        for (number, ending) in (self.first..).zip(&mut self.endings) {
            if let Some(failure) = &mut ending.failure {
                failure.message += &format!(" (world `{}`)", labels.worlds.value(number % worlds));
                if schema.index_of("error").is_err() {
                    return Err(carry((**failure).clone()));
                }
            }
        }
        let mut rows = Vec::with_capacity(self.endings.len());
        let numbers = match schema.index_of("scored") {
            Ok(_) => self.add_up(worlds),
            Err(_) => (self.first..self.first + self.endings.len()).collect(),
        };
        for (number, ending) in numbers.into_iter().map(|number| (number, &self.endings[number - self.first]))
        {
            rows.extend(ending.attempts.iter().map(|attempt| Row { number, ending, attempt: Some(attempt) }));
            if self.detail == Detail::Episodes || ending.failure.is_some() {
                rows.push(Row { number, ending, attempt: None });
            }
        }
        let columns = schema.fields().iter().map(|field| column(field, &rows, labels, worlds));
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        Ok(RecordBatch::try_new_with_options(schema.clone(), columns.collect::<Result<_>>()?, &options)?)
    }
}

fn column(field: &Field, rows: &[Row], labels: &Labels, worlds: usize) -> Result<ArrayRef> {
    let candidates = || UInt64Array::from_iter_values(rows.iter().map(|row| (row.number / worlds) as u64));
    let of_episode = |count: fn(&Ending) -> u32| -> ArrayRef {
        Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| count(row.ending).into())))
    };
    let of_attempt = |count: fn(&Node) -> u32| -> ArrayRef {
        Arc::new(Int64Array::from_iter(rows.iter().map(|row| row.attempt.map(|node| i64::from(count(node))))))
    };
    let scores = |score: fn(&Row) -> Option<f64>| -> ArrayRef {
        Arc::new(Float64Array::from_iter(rows.iter().map(|row| score(row).filter(|score| score.is_finite()))))
    };
    let of_failure = |text: fn(&Error) -> Option<&str>| -> ArrayRef {
        if rows.iter().all(|row| row.ending.failure.is_none()) {
            return Arc::new(StringViewArray::new_null(rows.len()));
        }
        let texts = rows
            .iter()
            .map(|row| row.ending.failure.as_deref().filter(|_| row.attempt.is_none()).and_then(text));
        Arc::new(StringViewArray::from_iter(texts))
    };
    Ok(match field.name().as_str() {
        "policy" => take(&labels.policies, &candidates(), None)?,
        "params" => take(&labels.params, &candidates(), None)?,
        "world" => take(
            &labels.worlds,
            &UInt64Array::from_iter_values(rows.iter().map(|row| (row.number % worlds) as u64)),
            None,
        )?,
        "best" => scores(|row| Some(row.ending.best)),
        "best_sum" => Arc::new(Float64Array::from_iter_values(rows.iter().map(|row| row.ending.best))),
        "scored" => of_episode(|ending| ending.scored),
        "probes" => of_episode(|ending| ending.probes),
        "rounds" => of_episode(|ending| ending.rounds),
        "missed" if field.data_type().is_integer() => of_episode(|ending| ending.missed),
        "round" => of_attempt(|node| node.round),
        "node" => of_attempt(|node| node.id),
        "parent" => of_attempt(|node| node.parent),
        "depth" => of_attempt(|node| node.depth),
        "score" => scores(|row| row.attempt.map(|node| node.score)),
        "missed" => Arc::new(BooleanArray::from_iter(
            rows.iter().map(|row| row.attempt.map(|node| node.source.missed())),
        )),
        "candidate" => match &labels.places {
            Some(places) => take(places, &candidates(), None)?,
            None => Arc::new(candidates()),
        },
        "error" => of_failure(|error| Some(&error.message)),
        "hint" => of_failure(|error| error.hint.as_deref()),
        name => match MEASURES.iter().position(|(known, _)| *known == name) {
            Some(at) => {
                Arc::new(Float64Array::from_iter_values(rows.iter().map(|row| row.ending.measures[at])))
            }
            None => return internal_err!("a replay has no column {name}"),
        },
    })
}
