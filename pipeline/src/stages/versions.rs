//! Decides whether a task has changed, and carries its best programs over to the new version.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use dreamlog_schemas::event::{self, Measurement, Reason};
use dreamlog_schemas::{Body, Error, Event, Outcome, Result};
use futures::future::try_join_all;

use super::measure::Bench;
use super::{Driver, Progress, TaskState};
use crate::{Best, Fingerprint, Task};

/// How many of its latest version's programs are scored again when the task changes.
const RESCORED: usize = 10;

/// And how many of each earlier version's, since a broken evaluator may have failed them in between.
const RESCORED_OF_EARLIER: usize = 3;

/// How many of the best programs must score as before for an edit of data to count as none.
const WITNESSES: usize = 3;

impl Driver {
    /// The decisive parts that were edited since the logged version, and all the parts that differ from it.
    pub(super) async fn edits<'a>(
        &self,
        state: &'a TaskState,
        now: &'a Fingerprint,
    ) -> Result<(Vec<&'a str>, Vec<&'a str>)> {
        let Some(logged) = state.definition.as_ref().filter(|task| task.blob.is_some()) else {
            return Ok(Default::default());
        };
        let parts: BTreeSet<_> =
            logged.fingerprint.keys().chain(now.parts.keys()).map(String::as_str).collect();
        let differing: Vec<_> =
            parts.into_iter().filter(|part| logged.fingerprint.get(*part) != now.parts.get(*part)).collect();
        let decisive: Vec<_> = differing
            .iter()
            .copied()
            .filter(|part| now.decisive.contains(*part) && logged.fingerprint.contains_key(*part))
            .collect();
        let elsewhere = logged
            .folder
            .as_deref()
            .map(Path::new)
            .filter(|folder| Some(*folder) != self.task.folder.as_deref());
        let Some(folder) = elsewhere.filter(|folder| !decisive.is_empty() && Task::is_in(folder)) else {
            return Ok((decisive, differing));
        };
        let here = self.task.folder.as_deref();
        match self
            .definitions()
            .await?
            .iter()
            .any(|(_, task)| task.blob.is_some() && task.folder.as_deref().map(Path::new) == here)
        {
            true => Ok((decisive, differing)),
            false => Err(Error::usage(format!(
                "the store's task `{}` is a different one, in {}",
                self.task.name,
                folder.display()
            ))
            .hint("give this one another --store, or its folder another name")),
        }
    }

    /// Every definition that the task has had, with its version.
    async fn definitions(&self) -> Result<Vec<(u32, event::Task)>> {
        let events = self.log.catalog().events("task = $1 AND kind = 'task'", &[&self.task.name]).await?;
        let definition = |event: Event| match event.body {
            Body::Task(task) => Some((event.version, task)),
            _ => None,
        };
        Ok(events.into_iter().filter_map(definition).collect())
    }

    /// The parts whose change makes a new version, if any does. For other files than code, the scores tell.
    pub(super) async fn changed_parts<'a>(
        &self,
        state: &'a TaskState,
        bench: &'a Bench,
    ) -> Result<Vec<&'a str>> {
        let (decisive, mut differing) = self.edits(state, &bench.problem.fingerprint).await?;
        if !decisive.is_empty() || differing.is_empty() {
            return Ok(decisive);
        }
        // An edit that made a version does so when it is undone, though what survived it may score the same.
        let mut definitions = self.definitions().await?.into_iter();
        let last_alike = definitions.rfind(|(_, task)| task.fingerprint == bench.problem.fingerprint.parts);
        if last_alike.is_some_and(|(version, _)| version < state.version) {
            return Ok(differing);
        }
        for (blob, best) in Best::programs(Best::all(self.log.catalog(), &self.task.name).await?, WITNESSES) {
            let program = self.log.program(&blob).await?;
            let score = bench.once(&program).await?.outcome.score();
            if score != Some(best.score) {
                // A noisy score differs anyway, and then only the names can tell.
                if bench.once(&program).await?.outcome.score() != score {
                    differing.retain(|part| !Fingerprint::is_incidental(part));
                }
                return Ok(differing);
            }
        }
        Ok(Vec::new())
    }

    /// The best programs of the logged version, and then those of each before it.
    pub(super) async fn worth_rescoring(&self, state: &TaskState) -> Result<Vec<Best>> {
        let sql = format!(
            "WITH scored AS (
                SELECT version, world, node, blob, score FROM bests WHERE task = $1
                UNION ALL
                SELECT version, world, node, blob, score FROM nodes WHERE task = $1 AND status = 'ok'
            ), programs AS (
                SELECT DISTINCT ON (version, blob) * FROM scored WHERE blob IS NOT NULL
                ORDER BY version, blob, score DESC, length(world), world, node
            ), ranked AS (
                SELECT *, row_number() OVER (PARTITION BY version ORDER BY score DESC, length(world), world, node) AS place
                FROM programs
            )
            SELECT world, node, blob, score, 0 AS measurements FROM ranked
            WHERE place <= CASE version WHEN {version} THEN {RESCORED} ELSE {RESCORED_OF_EARLIER} END
            ORDER BY version DESC, place",
            version = state.version
        );
        self.log.catalog().records(&sql, &[&self.task.name]).await
    }

    /// The best program, and the measurements that it took to be sure. Another tool's evaluator may have scored
    /// otherwise, so an imported program counts only once it has been scored here.
    pub(super) async fn proven_best(
        &self,
        state: &TaskState,
        bench: &Bench,
    ) -> Result<(Vec<Body>, Option<Best>)> {
        let (catalog, task) = (self.log.catalog(), &self.task.name);
        let with_programs = Best::all(catalog, task).await?.into_iter().filter(|best| best.blob.is_some());
        let (mut claims, proven): (Vec<_>, Vec<_>) =
            with_programs.partition(|best| best.measurements == 0 && state.imported.contains(&best.world));
        if state.lap == 0 && !claims.is_empty() {
            // A world's best may fail here, and its second best do well.
            claims.extend(self.worth_rescoring(state).await?);
            claims.sort_by(|a, b| b.score.total_cmp(&a.score));
        }
        let (mut events, mut best, mut tried) = (Vec::new(), proven.into_iter().next(), HashSet::new());
        // Until a claim has proved no understatement, a low one says nothing.
        let mut doubts = RESCORED;
        for claim in claims.into_iter().filter(|claim| tried.insert((claim.world.clone(), claim.node))) {
            if doubts == 0 && best.as_ref().is_some_and(|best| best.score >= claim.score) {
                break;
            }
            let (measured, fresh) = self.rescore(vec![claim.clone()], bench).await?;
            let holds = fresh.as_ref().is_some_and(|fresh| fresh.score <= claim.score);
            doubts = if holds { 0 } else { doubts.saturating_sub(1) };
            let shown = |score: f64| if bench.problem.minimize { -score } else { score };
            let (imported, now) = (shown(claim.score), fresh.as_ref().map(|fresh| shown(fresh.score)));
            let error = measured.iter().find_map(|event| match event {
                Body::Measurement(Measurement { outcome: Outcome::Failed { error, .. }, .. }) => {
                    error.as_deref()
                }
                _ => None,
            });
            (self.progress)(Progress::Rescored {
                world: &claim.world,
                node: claim.node,
                imported,
                now,
                error,
            });
            events.extend(measured);
            best = best.into_iter().chain(fresh).reduce(Best::better);
        }
        Ok((events, best))
    }

    /// Scores `programs` afresh. Returns the events, and the best of them now.
    pub(super) async fn rescore(
        &self,
        programs: Vec<Best>,
        bench: &Bench,
    ) -> Result<(Vec<Body>, Option<Best>)> {
        let rescored =
            try_join_all(Best::programs(programs, usize::MAX).into_iter().map(|(blob, best)| async move {
                let program = self.log.program(&blob).await?;
                let (events, fresh) =
                    bench.again(&program, (&best.world, best.node, &blob), Reason::Rescore, None).await?;
                Ok::<_, Error>((events, fresh.map(|score| Best { score, ..best })))
            }));
        let (events, bests): (Vec<_>, Vec<_>) = rescored.await?.into_iter().unzip();
        Ok((events.concat(), bests.into_iter().flatten().reduce(Best::better)))
    }
}
