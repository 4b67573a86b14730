//! The parsers that we wrote ourselves, on mutations of small valid samples. A seed is one input of each test.
//!
//! `DREAMLOG_TEST_SEEDS=0..20000` searches longer, and `DREAMLOG_TEST_SEEDS=17..18` repeats one.

mod headers;
mod imports;
mod mutator;
mod replies;
mod reports;
mod samples;

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use dreamlog_runner::abridged;
use dreamlog_schemas::{Error, Seed};

use self::mutator::Mutator;
use crate::support::seeds;

/// Hundreds of times what the largest input needs, so that a busy machine fails no test.
const PATIENCE: Duration = Duration::from_secs(20);

/// A message may quote a reply or an imported file, but never at length.
const MESSAGE_BYTES: usize = 2_000;

/// What a parser made of an input.
#[derive(PartialEq)]
enum Verdict {
    Accepted,
    Refused,
}

/// Checks an input for each seed, of which there are `count` by default. `words` mean something to this parser.
fn fuzz<Input: Debug>(
    count: u64,
    words: &'static [&'static str],
    make: impl Fn(&mut Mutator) -> Input,
    check: impl Fn(&Input) -> Verdict,
) {
    let (mut verdicts, mut slowest) = (Vec::new(), (Duration::ZERO, 0));
    for seed in seeds(count) {
        let (input, start) = (make(&mut Mutator::new(Seed(seed), words)), Instant::now());
        let (checked, time) = (catch_unwind(AssertUnwindSafe(|| check(&input))), start.elapsed());
        match checked {
            Ok(verdict) if time < PATIENCE => verdicts.push(verdict),
            _ => panic!("seed {seed} failed after {time:?} on {}", abridged(&format!("{input:#?}"), 9_000)),
        }
        slowest = slowest.max((time, seed));
    }
    let (all, accepted) = (verdicts.len(), verdicts.iter().filter(|it| **it == Verdict::Accepted).count());
    println!(
        "{accepted} of {all} inputs were accepted; the slowest took {:?}, seed {}",
        slowest.0, slowest.1
    );
    assert!((all as u64) < count || accepted >= all / 10, "too few inputs get past the first check");
}

/// A user is told the cause and the next step.
#[track_caller]
fn refused(error: &Error) -> Verdict {
    assert!(!error.message.is_empty() && error.hint.is_some(), "{error:?}");
    Verdict::Refused
}
