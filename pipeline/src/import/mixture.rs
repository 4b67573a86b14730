//! Notices runs of several problems in one task, whose scores would be compared as if they meant the same.
//!
//! No tool records what problem a run was on. The names of its best attempt's metrics are the nearest thing.

use std::collections::BTreeSet;

use dreamlog_queries::Catalog;
use dreamlog_schemas::Result;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::omissions::Omissions;
use super::run::Run;

/// Each world that has metrics, with their names. The first is the one that the others are held against.
#[derive(Default)]
pub(super) struct Mixture(Vec<(String, BTreeSet<String>)>);

impl Mixture {
    pub fn add(&mut self, world: &str, run: &Run) {
        let scored = run.entries.iter().filter_map(|entry| Some((entry.outcome.score()?, &entry.extras)));
        let best = scored.max_by(|a, b| a.0.total_cmp(&b.0)).and_then(|(_, extras)| extras.as_ref());
        let metrics = best.map(|best| &best.details.metrics).filter(|metrics| !metrics.is_empty());
        self.0.extend(metrics.map(|metrics| (world.into(), metrics.keys().cloned().collect())));
    }

    /// Puts first the best of the worlds that `task` has imported before.
    pub async fn add_earlier(&mut self, catalog: &Catalog, task: &str) -> Result<()> {
        #[derive(Deserialize)]
        struct Best {
            world: String,
            metrics: String,
        }
        if self.0.is_empty() {
            return Ok(());
        }
        let sql = "SELECT world, metrics FROM nodes
                   WHERE task = $1 AND lap IS NULL AND score IS NOT NULL AND metrics IS NOT NULL
                   ORDER BY score DESC, world, node LIMIT 1";
        for Best { world, metrics } in catalog.records(sql, &[task]).await? {
            let metrics: Map<String, Value> = serde_json::from_str(&metrics).unwrap_or_default();
            self.0.insert(0, (world, metrics.into_iter().map(|(name, _)| name).collect()));
        }
        Ok(())
    }

    pub fn warn(&self, omissions: &mut Omissions) {
        let [(first, usual), others @ ..] = &self.0[..] else { return };
        // An evaluator may gain or lose a few metrics, and still be the same.
        let differ = |names| 3 * usual.intersection(names).count() < 2 * usual.union(names).count();
        let unlike = others.iter().filter(|(world, names)| world != first && differ(names));
        let unlike: Vec<_> = unlike.map(|(world, _)| world.as_str()).collect();
        if !unlike.is_empty() {
            let worlds = unlike.join("`, `");
            omissions.one(
                "warning, runs that seem to be of different problems",
                format_args!(
                    "the metrics of `{worlds}` are not those of `{first}`; import each problem with its own --task"
                ),
            );
        }
    }
}
