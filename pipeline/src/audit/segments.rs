//! Checks each segment against the commits that it stands for.
//!
//! The two hold their rows in different orders, so each commit's rows are compared by the sum of their hashes. The
//! hash has a key that is drawn for each audit, so rows cannot be chosen to give the same sum.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::Int64Type;
use arrow::row::{RowConverter, SortField};
use dreamlog_queries::query_error;
use dreamlog_schemas::{Digest, Result, rows};

use super::chain::Link;
use super::report::{Check, Report, counted};
use crate::Store;
use crate::log::segment::{Fault, Listed, SegmentFile};

pub(super) struct RowHasher(RowConverter, RandomState);

impl RowHasher {
    pub fn new() -> Result<Self> {
        let fields =
            rows::schema().fields().iter().map(|field| SortField::new(field.data_type().clone())).collect();
        Ok(Self(RowConverter::new(fields).map_err(|cause| query_error(cause.into()))?, RandomState::new()))
    }

    pub fn hashes(&self, batch: &RecordBatch) -> Vec<u64> {
        let rows = self
            .0
            .convert_columns(batch.columns())
            .expect("commits and segments are read with the log's schema");
        rows.iter().map(|row| self.1.hash_one(row.data())).collect()
    }
}

pub(super) struct Segments {
    listed: Vec<Listed>,
    /// For each commit that is whole, the sum of its rows' hashes.
    sums: HashMap<u64, u64>,
    /// The hashes of the commits at which segments begin and end.
    hashes: HashMap<u64, Option<Digest>>,
}

impl Segments {
    /// They are listed before the log, so that none is newer than it. Those that begin after `at` are left out.
    pub async fn list(store: &Store, at: Option<u64>) -> Result<Self> {
        let mut listed = Listed::all(store).await?;
        listed.retain(|listed| at.is_none_or(|at| listed.first <= at));
        let mut hashes: HashMap<_, _> =
            listed.iter().flat_map(|listed| [(listed.first - 1, None), (listed.last, None)]).collect();
        hashes.insert(0, Some(Digest::zero()));
        Ok(Self { listed, sums: HashMap::new(), hashes })
    }

    pub fn follow(&mut self, link: &Link) {
        self.sums.insert(link.header.commit, link.sum);
        self.hashes.entry(link.header.commit).and_modify(|hash| *hash = Some(link.header.hash.clone()));
    }

    /// `last` is the last commit that was read, and `whole` whether the log ends there.
    pub async fn finish(
        &self,
        store: &Store,
        hasher: &RowHasher,
        last: u64,
        whole: bool,
        report: &mut Report,
    ) -> Result<()> {
        let (beyond, within): (Vec<_>, Vec<_>) =
            self.listed.iter().partition(|listed| whole && listed.last > last);
        if let Some(furthest) = beyond.into_iter().max_by_key(|listed| listed.last) {
            let problem = format!(
                "the log was cut: it ends at commit {last}, and {} goes on to {}",
                furthest.path(),
                furthest.last
            );
            report.fail_at(Check::Segments, last + 1, problem);
        }
        let mut checked = 0;
        for listed in within {
            match self.compare(store, listed, hasher).await {
                Ok(()) => checked += 1,
                Err(Fault::Gone) => {}
                Err(Fault::Damaged(problem)) => {
                    report.fail(
                        Check::Segments,
                        listed.path(),
                        format_args!("{problem}; it is safe to delete"),
                    );
                }
                Err(Fault::Store(error)) => return Err(error),
            }
        }
        report.pass(Check::Segments, counted(checked, "segment"), "each holds the rows of its commits");
        Ok(())
    }

    async fn compare(&self, store: &Store, listed: &Listed, hasher: &RowHasher) -> Result<(), Fault> {
        let (file, mut sums) = (SegmentFile::open(store, listed).await?, HashMap::<u64, u64>::new());
        file.verify(|batch| {
            let commits = batch["commit"].as_primitive::<Int64Type>().values();
            for (commit, hash) in commits.iter().zip(hasher.hashes(batch)) {
                let sum = sums.entry(*commit as u64).or_default();
                *sum = sum.wrapping_add(hash);
            }
        })
        .await?;
        let span = listed.first..=listed.last;
        let strays = sums.keys().filter(|commit| !span.contains(commit));
        let differing =
            self.sums.iter().filter(|(commit, sum)| span.contains(commit) && sums.get(commit) != Some(sum));
        let ends = [(listed.first - 1, &file.header.previous), (listed.last, &file.header.last_hash)];
        let is_foreign = |(commit, hash): &(u64, &Digest)| {
            self.hashes[commit].as_ref().is_some_and(|logged| logged != *hash)
        };
        match (differing.map(|(commit, _)| commit).chain(strays).min(), ends.into_iter().find(is_foreign)) {
            (Some(commit), _) => {
                Err(Fault::Damaged(format!("its rows of commit {commit} are not the log's")))
            }
            (_, Some((commit, _))) => {
                Err(Fault::Damaged(format!("it was made from another commit {commit}")))
            }
            _ => Ok(()),
        }
    }
}
