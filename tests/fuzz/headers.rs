//! The parameters of policies, and the values that `--param` gives them.

use std::sync::Arc;

use dreamlog_queries::{Candidate, Policy};

use super::{Verdict, fuzz, refused};

const HEADER: &str = "-- Wide, then deep.\n-- param width int 3 in 1..10\n--PARAM Decay float -0.5 in -1 .. 2e1 -- why\n\
                      -- param fixed float 7\n";

const WORDS: &[&str] = &["param", "int", "float", " in ", "--", "-- param width int 1\n", "...", "1..3", "+"];

fn compile(header: &str) -> dreamlog_schemas::Result<Arc<Policy>> {
    Policy::compile("p", &format!("{header}\nSELECT node FROM frontier"))
}

/// A revision is logged as its text, and must come back as itself.
fn assert_survives_writing(candidate: &Candidate) {
    let declared = |candidate: &Candidate| {
        Vec::from_iter(candidate.policy().params().iter().map(|param| (param.name.clone(), param.range)))
    };
    let again = Candidate::with_defaults(&Policy::compile("p", &candidate.sql()).unwrap());
    assert_eq!(
        (again.id(), again.values(), declared(&again)),
        (candidate.id(), candidate.values(), declared(candidate))
    );
}

#[test]
fn a_header_has_only_numbers_that_were_written_and_survives_being_written_again() {
    let check = |header: &String| {
        let policy = match compile(header) {
            Ok(policy) => policy,
            Err(error) => return refused(&error),
        };
        let lower = header.to_lowercase();
        let words = || lower.split_whitespace().flat_map(|word| word.trim_start_matches("in").split(".."));
        for param in policy.params() {
            let (low, high) = param.range.unwrap_or((param.default, param.default));
            for value in [param.default, low, high] {
                assert!(value.as_f64().is_finite() && low <= high, "{param:?}");
                assert!(
                    words().any(|word| word.parse() == Ok(value.as_f64())),
                    "{value} is not in the header"
                );
            }
        }
        assert_survives_writing(&Candidate::new(&policy, |param| {
            param.range.map_or(param.default, |range| range.1)
        }));
        Verdict::Accepted
    };
    fuzz(500, WORDS, |mutator| mutator.text(HEADER), check);
}

#[test]
fn given_values_make_the_candidates_that_they_list() {
    let policies = [compile(HEADER).unwrap()];
    let check = |(name, list): &(&str, String)| {
        let texts: Vec<_> = list.split(',').map(String::from).collect();
        let candidates = match Candidate::grid(&policies, &[(name.to_string(), texts.clone())]) {
            Ok(candidates) => candidates,
            Err(error) => return refused(&error),
        };
        let listed = texts.iter().flat_map(|text| match text.trim().split_once("..") {
            Some((low, high)) => {
                (low.parse().unwrap()..=high.parse::<i32>().unwrap()).map(f64::from).collect()
            }
            None => vec![text.trim().parse().unwrap()],
        });
        let place = usize::from(*name == "decay");
        assert!(candidates.iter().map(|candidate| candidate.values()[place].as_f64()).eq(listed));
        assert_survives_writing(&candidates[candidates.len() / 2]);
        Verdict::Accepted
    };
    fuzz(300, WORDS, |mutator| (mutator.pick(&["width", "decay"]), mutator.text("-2,4..6, 10")), check);
}
