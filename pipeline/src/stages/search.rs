//! Which candidates a dream tries.

use std::collections::HashSet;

use dreamlog_queries::{Candidate, Param, Value, library};
use dreamlog_schemas::{Result, Seed};
use rand::Rng;

/// The incumbent first, then each searched policy as it stands, then `draws` random settings of them
/// and of the incumbent's own policy. No two are the same.
pub(super) fn candidates(incumbent: &Candidate, draws: u32, seed: Seed) -> Result<Vec<Candidate>> {
    let mut families = library::searched()?;
    let mut candidates: Vec<_> =
        [incumbent.clone()].into_iter().chain(families.iter().map(Candidate::with_defaults)).collect();
    if !families.iter().any(|family| family.same_but_for_defaults(incumbent.policy())) {
        families.push(incumbent.policy().clone());
    }
    // A policy with more to tune gets more of the draws.
    let turns = families
        .iter()
        .flat_map(|family| family.params().iter().filter(|param| param.range.is_some()).map(move |_| family));
    let mut rng = seed.rng();
    candidates.extend(
        turns
            .cycle()
            .take(draws as usize)
            .map(|family| Candidate::new(family, |param| draw(param, &mut rng))),
    );
    let mut seen = HashSet::new();
    candidates.retain(|candidate| seen.insert(candidate.id()));
    Ok(candidates)
}

fn draw(param: &Param, rng: &mut impl Rng) -> Value {
    match param.range {
        // Counts differ by their ratio: 2 against 4 matters as much as 32 against 64.
        Some((Value::Int(low), Value::Int(high))) if low > 0 => {
            let ratio = (high as f64 + 1.0) / low as f64;
            Value::Int(((low as f64 * libm::pow(ratio, rng.random())) as i64).clamp(low, high))
        }
        Some((Value::Int(low), Value::Int(high))) => Value::Int(rng.random_range(low..=high)),
        Some((Value::Float(low), Value::Float(high))) => {
            let share: f64 = rng.random();
            let value = low * (1.0 - share) + high * share;
            // Four digits are as good as seventeen, and can be read.
            Value::Float(format!("{value:.3e}").parse().unwrap_or(value).clamp(low, high))
        }
        _ => param.default,
    }
}
