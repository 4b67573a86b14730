//! Tells the copies that islands made from the attempts. Few versions mark them, so most are told by what they lack.

use std::collections::HashMap;

use super::program::{Origin, Record};
use crate::import::tools::copies::Copies;

/// `records` are in the order of their steps.
pub(super) fn copies(records: &[Record]) -> Copies {
    let mut earliest = HashMap::new();
    let likeness = |record: &Record| {
        let metrics =
            record.entry.extras.as_ref().map(|extras| serde_json::to_string(&extras.details.metrics).ok());
        (record.entry.blob().cloned(), metrics)
    };
    let mut copies = Copies::default();
    if records.iter().any(|record| record.origin == Origin::Mentioned) {
        for record in records {
            let original = earliest.entry(likeness(record)).or_insert(&record.entry.id);
            if record.origin == Origin::Mentioned && **original != record.entry.id {
                copies.0.insert(record.entry.id.clone(), Some(original.clone()));
            }
        }
    }
    let is_seed = |record: &&Record| record.origin == Origin::Attempt && record.entry.parent.is_none();
    let seeds: Vec<_> = records.iter().filter(is_seed).map(|record| &record.entry).collect();
    let mut seeds_by_code = HashMap::<_, Vec<_>>::new();
    seeds.iter().for_each(|&seed| seeds_by_code.entry(seed.blob()).or_default().push(seed));
    // Some forks explain no change at all, and then only the code can tell.
    let explains =
        records.iter().any(|record| record.origin == Origin::Attempt && record.entry.parent.is_some());
    let codes: HashMap<_, _> =
        records.iter().filter(|_| !explains).map(|Record { entry, .. }| (&entry.id, entry.blob())).collect();
    for Record { entry, origin, .. } in records {
        let has_parents_code =
            || entry.parent.as_ref().and_then(|parent| codes.get(parent)) == Some(&entry.blob());
        let original = match origin {
            Origin::Migrant => entry.parent.clone(),
            Origin::Unexplained if explains || has_parents_code() => entry.parent.clone(),
            Origin::Seeded => {
                let alike = seeds_by_code.get(&entry.blob()).map_or(&[][..], Vec::as_slice);
                let earlier = &alike[..alike.partition_point(|seed| seed.step <= entry.step)];
                earlier.last().or(seeds.first()).map(|seed| seed.id.clone())
            }
            _ => continue,
        };
        copies.0.insert(entry.id.clone(), original);
    }
    copies
}
