//! Checks a store from its first commit on, trusting neither its segments nor any cache. It writes nothing.
//!
//! One pass over the commits checks the chain and the blobs, and follows each task's laps, choices and calls. It
//! keeps only what is still open, so its memory grows little with the log.

mod blobs;
mod chain;
#[cfg(feature = "polars")]
mod cross_check;
mod decisions;
mod drivers;
mod exploring;
mod history;
mod learning;
mod ledger;
mod report;
mod scores;
mod segments;
mod selections;

use std::sync::Arc;

use dreamlog_schemas::{Digest, Error, Result};
use futures::TryStreamExt;

use self::blobs::Blobs;
use self::chain::{Chain, Listing};
use self::history::History;
pub use self::report::{Check, Entry, Report, Verdict};
pub use self::scores::Rescore;
use self::segments::{RowHasher, Segments};
use crate::{Log, LogOptions, Store};

/// An audit that is ready to run.
pub struct Audit<'a> {
    store: Store,
    options: LogOptions,
    /// A hash that some commit must have. It pins that commit and all before it.
    pub expect: Option<Digest>,
    /// Follows the history of this task alone. The files of all are checked anyway.
    pub task: Option<&'a str>,
    /// How many of the latest dreams to dream again.
    pub dreams: usize,
    /// Attempts to evaluate again.
    pub rescore: Option<Rescore>,
    /// Whether Polars works out each world's best and the ledger again. That needs the cargo feature `polars`.
    pub cross_check: bool,
    /// Is told what is being checked.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

impl Audit<'_> {
    /// An audit of all of `store`, up to the commit that `options` name.
    pub fn new(store: Store, options: LogOptions) -> Self {
        Self {
            store,
            options,
            expect: None,
            task: None,
            dreams: usize::MAX,
            rescore: None,
            cross_check: false,
            progress: &|_| {},
        }
    }

    /// Runs it. An error means that it could not be finished, and says nothing of the store's soundness.
    pub async fn run(self) -> Result<Report> {
        if self.cross_check && !cfg!(feature = "polars") {
            return Err(Error::usage("--cross-check needs Polars, and this build has none")
                .hint("build it with `cargo install --locked --path jobs --features polars`"));
        }
        let (store, at, hasher) = (&self.store.uncached(), self.options.at, Arc::new(RowHasher::new()?));
        let mut segments = Segments::list(store, at).await?;
        let Listing { numbers, strays } = Listing::of(store, at).await?;
        let (mut chain, mut blobs, mut history) =
            (Chain::new(self.expect), Blobs::new(store), History::default());
        let (mut report, last) = (Report::default(), numbers.last().copied().unwrap_or(0));
        let mut links = std::pin::pin!(chain::links(store, numbers, hasher.clone(), self.options.threads));
        while let Some((number, link)) = links.try_next().await? {
            chain.follow(number, &link, &mut report);
            let Ok(link) = link else { continue };
            if number.is_multiple_of(100) {
                (self.progress)(&format!("reading commit {number} of {last}"));
            }
            segments.follow(&link);
            blobs.follow(number, &link.events).await?;
            // Past a break, whatever depends on the lost events would be found wrong too.
            if chain.sound == number {
                history.follow(store, link, self.task, &mut report).await?;
            }
        }
        chain.finish(&strays, &mut report);
        blobs.finish(store, &mut report).await?;
        (self.progress)("comparing the segments");
        segments.finish(store, &hasher, last, at.is_none(), &mut report).await?;

        let options = LogOptions { at: Some(chain.sound), warn: Arc::new(|_| {}), ..self.options };
        let log = match report.has_failed(Check::Segments) || chain.sound < last {
            true => Log::open_from_commits(store.clone(), options).await?,
            false => Log::open(store.clone(), options).await?,
        };
        if chain.sound < last {
            let why = "its laps, choices and calls were checked only as far as the chain holds";
            report.add(Check::Commits, Verdict::Skipped, format_args!("after commit {}", chain.sound), why);
            report.pass_only_up_to(chain.sound);
        } else if let Some(task) = self.task {
            log.catalog().expect_task(task).await?;
        } else if last == 0 && report.findings() == 0 && !store.is_made()? {
            return Err(Error::failed(format!("there is no store at {store}")).hint("check --store"));
        }
        history.finish(&log, self.dreams, self.progress, &mut report).await?;
        #[cfg(feature = "polars")]
        if self.cross_check {
            cross_check::run(store, log.catalog(), chain.sound, self.progress, &mut report).await?;
        }
        match self.rescore {
            Some(rescore) => rescore.run(&log, self.store.folder(), self.progress, &mut report).await?,
            None => {
                let why = "scores are taken as they were logged; --rescore evaluates programs again";
                report.add(Check::Scores, Verdict::Skipped, "0 attempts", why);
            }
        }
        Ok(report)
    }
}
