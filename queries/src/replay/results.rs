//! A replay's results in order of candidate and world. A candidate that fails harms no other.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, RecordBatch, StringViewArray};
use arrow::compute::filter_record_batch;
use arrow::datatypes::{DataType, Field, FieldRef, Float64Type, Int64Type, Schema, UInt64Type};
use dreamlog_schemas::{Error, Result};
use futures::TryStreamExt;

use super::measures::MEASURES;
use super::output::{failure_fields, sum_fields};
use super::{Detail, Objective, Replay, Tally};
use crate::errors::query_error;

/// The first error of each candidate that failed, by the candidate's place.
pub type Failures = BTreeMap<usize, Error>;

impl Replay {
    /// Hands `each` the rows of the episodes that did not fail, with the columns of `detail`.
    pub async fn rows(
        self: &Arc<Self>,
        detail: Detail,
        mut each: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<Failures> {
        let shown: Vec<_> = (0..detail.schema().fields().len()).collect();
        self.in_order(detail, detail.schema().fields(), |batch| {
            each(batch.project(&shown).map_err(|error| query_error(error.into()))?)
        })
        .await
    }

    /// For each candidate, its results in each world, valued by `objective`.
    pub async fn tallies(self: &Arc<Self>, objective: &Objective) -> Result<Vec<Result<Vec<Tally>>>> {
        let wanted =
            MEASURES.iter().map(|(name, _)| *name).filter(|name| *name == "usd" || objective.reads(name));
        let mut fields = Detail::Episodes.schema().fields()[3..].to_vec();
        fields.extend(wanted.map(|name| Arc::new(Field::new(name, DataType::Float64, false))));
        let mut all = vec![Vec::new(); self.candidates.len()];
        let collect = |batch: RecordBatch| {
            let floats = |name| batch.column_by_name(name).map(AsArray::as_primitive::<Float64Type>);
            let floats = ["best", "usd", "seconds", "auc"].map(floats);
            let counts =
                ["probes", "rounds", "missed"].map(|name| batch[name].as_primitive::<Int64Type>().values());
            for (row, &candidate) in
                batch["candidate"].as_primitive::<UInt64Type>().values().iter().enumerate()
            {
                let tallies: &mut Vec<_> = &mut all[candidate as usize];
                let [best, usd, seconds, auc] = floats.map(|column| {
                    column.filter(|column| column.is_valid(row)).map_or(f64::NAN, |column| column.value(row))
                });
                let [probes, rounds, missed] = counts.map(|counts| counts[row] as f64);
                let best = self.worlds.counted(tallies.len(), best);
                tallies.push(Tally { best, probes, rounds, missed, usd, seconds, auc, value: 0.0 });
            }
            Ok(())
        };
        let mut failures = self.in_order(Detail::Episodes, &fields, collect).await?;
        let valued = |(place, mut tallies): (usize, Vec<_>)| {
            failures.remove(&place).map_or_else(|| objective.value(&mut tallies, self), Err).map(|()| tallies)
        };
        Ok(all.into_iter().enumerate().map(valued).collect())
    }

    /// A row for each candidate that never failed, with its means over the worlds. `best` leaves out the
    /// worlds in which it scored nothing. `progress` hears how many candidates are done.
    pub async fn means(self: &Arc<Self>, progress: impl Fn(usize)) -> Result<(RecordBatch, Failures)> {
        const MEASURES: [&str; 4] = ["best", "probes", "rounds", "missed"];
        let worlds = self.worlds.len() as u64;
        let mut sums = vec![[0, worlds, worlds, worlds].map(|count| (0.0, count)); self.candidates.len()];
        let add = |batch: RecordBatch| {
            let bests = batch.column(0).as_primitive::<Float64Type>().values();
            let [scored, counts @ ..] =
                [1, 2, 3, 4].map(|column| batch.column(column).as_primitive::<Int64Type>().values());
            let candidates = batch.column(5).as_primitive::<UInt64Type>().values();
            candidates.last().inspect(|last| progress(**last as usize));
            for (row, &candidate) in candidates.iter().enumerate() {
                let [best, others @ ..] = &mut sums[candidate as usize];
                *best = (best.0 + bests[row], best.1 + scored[row] as u64);
                others.iter_mut().zip(counts).for_each(|((sum, _), counts)| *sum += counts[row] as f64);
            }
            Ok(())
        };
        let failures = self.in_order(Detail::Episodes, &sum_fields().map(Arc::new), add).await?;
        let sound = || {
            self.candidates
                .iter()
                .zip(&sums)
                .enumerate()
                .filter(|(place, _)| !failures.contains_key(place))
                .map(|(_, row)| row)
        };
        let mut columns: Vec<(&str, ArrayRef)> = vec![
            (
                "policy",
                Arc::new(StringViewArray::from_iter_values(
                    sound().map(|(candidate, _)| candidate.policy.name()),
                )),
            ),
            (
                "params",
                Arc::new(StringViewArray::from_iter_values(
                    sound().map(|(candidate, _)| candidate.params_json()),
                )),
            ),
        ];
        for (measure, name) in MEASURES.into_iter().enumerate() {
            let means = sound()
                .map(|(_, sums)| sums[measure])
                .map(|(sum, count)| (count > 0).then(|| sum / count as f64));
            columns.push((name, Arc::new(Float64Array::from_iter(means))));
        }
        let means = RecordBatch::try_from_iter(columns).map_err(|error| query_error(error.into()))?;
        Ok((means, failures))
    }

    /// Hands `each` the rows that did not fail: `columns`, then `candidate`.
    async fn in_order(
        self: &Arc<Self>,
        detail: Detail,
        columns: &[FieldRef],
        mut each: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<Failures> {
        let fields = columns.iter().cloned().chain(failure_fields().map(Arc::new));
        let mut batches = self.batches(detail, Arc::new(Schema::new(fields.collect::<Vec<_>>()))).await?;
        let mut failures = Failures::new();
        while let Some(batch) = batches.try_next().await? {
            each(sift(batch, columns.len(), &mut failures).map_err(query_error)?)?;
        }
        Ok(failures)
    }
}

/// Notes the failures of `batch`, whose failure columns begin at `first`. A candidate has no rows from its
/// first failure on.
fn sift(
    batch: RecordBatch,
    first: usize,
    failures: &mut Failures,
) -> datafusion::common::Result<RecordBatch> {
    let candidates = batch.column(first).as_primitive::<UInt64Type>();
    let [errors, hints] = [1, 2].map(|offset| batch.column(first + offset).as_string_view());
    let failed = |candidate: &u64| failures.contains_key(&(*candidate as usize));
    if errors.null_count() == errors.len() && !candidates.values().first().is_some_and(failed) {
        return Ok(batch);
    }
    let is_sound = |((error, hint), &candidate): ((Option<&str>, Option<&str>), &u64)| {
        if let Some(error) = error {
            failures
                .entry(candidate as usize)
                .or_insert_with(|| Error { hint: hint.map(String::from), ..Error::failed(error) });
        }
        !failures.contains_key(&(candidate as usize))
    };
    Ok(filter_record_batch(
        &batch,
        &errors.iter().zip(hints).zip(candidates.values()).map(is_sound).collect(),
    )?)
}
