//! Reads every commit from the store itself, and checks that each is whole and follows the one before.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use bytes::Bytes;
use dreamlog_schemas::{Digest, Error, Event, Result, rows};
use futures::{Stream, StreamExt, TryStreamExt};

use super::report::{Check, Report, Verdict, counted};
use super::segments::RowHasher;
use crate::Store;
use crate::log::commit::{Commit, Header, damaged, missing};
use crate::log::reading::{READS_IN_FLIGHT, past_the_end};
use crate::log::store::{Entry, LOG, commit_number};

/// A commit that is whole.
pub(super) struct Link {
    pub header: Header,
    pub events: Vec<Event>,
    /// The sum of its rows' hashes.
    pub sum: u64,
}

/// What `log/` has. An audit lists it all, since no other search finds every gap.
pub(super) struct Listing {
    /// Those of the commits.
    pub numbers: BTreeSet<u64>,
    /// The other files that `log/*.parquet` matches.
    pub strays: BTreeSet<String>,
}

impl Listing {
    async fn whole(store: &Store) -> Result<Self> {
        let mut listing = Self { numbers: BTreeSet::new(), strays: BTreeSet::new() };
        for Entry { name, .. } in store.list(LOG).await? {
            match commit_number(&name) {
                Some(number @ 1..) => listing.numbers.insert(number),
                _ => name.ends_with(".parquet") && listing.strays.insert(name),
            };
        }
        Ok(listing)
    }

    /// With the commits up to `at`.
    pub async fn of(store: &Store, at: Option<u64>) -> Result<Self> {
        let Self { mut numbers, strays } = Self::whole(store).await?;
        let last = numbers.last().copied().unwrap_or(0);
        // A listing can miss a commit that is made while it runs, but the next one cannot.
        if last > numbers.len() as u64 {
            numbers.extend(Self::whole(store).await?.numbers.range(..=last));
        }
        match at {
            Some(at) if at > last => Err(past_the_end(at, last)),
            Some(at) => Ok(Self { numbers: numbers.range(..at).copied().chain([at]).collect(), strays }),
            None => Ok(Self { numbers, strays }),
        }
    }
}

/// Each commit of `numbers`, or what is wrong with it. An error of the stream is the store's.
pub(super) fn links(
    store: &Store,
    numbers: BTreeSet<u64>,
    hasher: Arc<RowHasher>,
    threads: usize,
) -> impl Stream<Item = Result<(u64, Result<Link>)>> {
    let fetch = async |number| Ok((number, store.commit(number).await?));
    let decode = move |(number, file)| {
        let hasher = hasher.clone();
        let decoded = tokio::spawn(async move { (number, link(number, file, &hasher)) });
        async { decoded.await.map_err(|cause| Error::failed(format!("the audit crashed: {cause}"))) }
    };
    futures::stream::iter(numbers)
        .map(fetch)
        .buffered(READS_IN_FLIGHT)
        .map_ok(decode)
        .try_buffered(2 * threads)
}

fn link(number: u64, file: Option<Bytes>, hasher: &RowHasher) -> Result<Link> {
    let Commit { header, batches } = Commit::read(number, file.ok_or_else(|| missing(number))?)?;
    let (mut events, mut sum) = (Vec::new(), 0u64);
    for batch in &batches {
        let [commits, seqs] = ["commit", "seq"].map(|name| batch[name].as_primitive::<Int64Type>().values());
        let places = (events.len() as i64..).take(seqs.len());
        if commits.iter().any(|commit| *commit != number as i64) || !seqs.iter().copied().eq(places) {
            return Err(damaged(number, "has rows that are numbered wrongly"));
        }
        events.extend(
            rows::decode(batch).map_err(|cause| damaged(number, format_args!("cannot be read: {cause}")))?,
        );
        sum = hasher.hashes(batch).into_iter().fold(sum, u64::wrapping_add);
    }
    Ok(Link { header, events, sum })
}

/// The commits so far.
pub(super) struct Chain {
    last: u64,
    /// The hash of the last, if it is whole.
    hash: Option<Digest>,
    /// All is well up to this commit.
    pub sound: u64,
    events: usize,
    /// A hash that some commit must have, and that commit once it is met.
    expected: Option<Digest>,
    expected_at: Option<u64>,
}

impl Chain {
    pub fn new(expected: Option<Digest>) -> Self {
        Self { last: 0, hash: Some(Digest::zero()), sound: 0, events: 0, expected, expected_at: None }
    }

    /// Takes in the next commit that there is.
    pub fn follow(&mut self, number: u64, link: &Result<Link>, report: &mut Report) {
        let first_missing = self.last + 1;
        match number - first_missing {
            0 => {}
            1 => report.fail_at(Check::Commits, first_missing, missing(first_missing)),
            more => {
                let problem = format!("{}, and so are the {} after it", missing(first_missing), more - 1);
                report.fail_at(Check::Commits, first_missing, problem);
            }
        }
        let before = self.hash.take().filter(|_| number == first_missing);
        let checked = link.as_ref().map_err(Error::clone).and_then(|link| {
            (self.hash, self.events) = (Some(link.header.hash.clone()), self.events + link.events.len());
            before.map_or(Ok(()), |before| link.header.expect_after(&before))
        });
        if let Err(problem) = checked {
            report.fail_at(Check::Commits, number, problem);
        }
        self.last = number;
        if self.expected.is_some() && self.hash == self.expected {
            self.expected_at.get_or_insert(number);
        }
        if !report.has_failed(Check::Commits) {
            self.sound = number;
        }
    }

    pub fn finish(&self, strays: &BTreeSet<String>, report: &mut Report) {
        let detail = format!("{}, each as it was written", counted(self.events, "event"));
        report.pass(Check::Commits, counted(self.last, "commit"), detail);
        if let Some(first) = strays.first() {
            let problem = format!(
                "{LOG}/*.parquet matches {} beside the commits, which other tools would read as events: move each out",
                counted(strays.len(), "file")
            );
            report.fail(Check::Commits, format_args!("{LOG}/{first}"), problem);
        }
        match (&self.expected, self.expected_at) {
            (None, _) => {
                let why = "without --expect, a log that was cut short or rewritten whole looks sound";
                report.add(Check::Expected, Verdict::Skipped, "no hash", why);
            }
            (Some(hash), None) => {
                let problem =
                    format!("no commit up to this one has the hash {hash}: the log was cut or rewritten");
                report.fail_at(Check::Expected, self.last, problem);
            }
            (_, Some(number)) if number <= self.sound => {
                report.pass(Check::Expected, format_args!("commit {number}"), "it has the expected hash");
            }
            _ => {}
        }
        // The hash of a log that is wrong must not be taken down as one to expect.
        if let Some(hash) = &self.hash
            && self.sound == self.last
            && !report.has_failed(Check::Expected)
        {
            report.pass(Check::Head, format_args!("commit {}", self.last), hash);
        }
    }
}
