//! Makes each arm's runs with the real stages, and reads back what they did.

use std::collections::HashSet;
use std::sync::Arc;

use dreamlog_queries::Candidate;
use dreamlog_schemas::event::{Node, Standing};
use dreamlog_schemas::{Body, Digest, Error, Limits, Result, Seed};
use futures::{StreamExt, TryStreamExt};
use object_store::memory::InMemory;
use serde::Deserialize;
use serde_json::json;

use super::curves::{Lap, Run, Trace};
use super::{Arm, Comparison, crashed};
use crate::settings::Caps;
use crate::stages::revision;
use crate::{Driver, Ending, Log, LogOptions, RunOptions, Settings, Store, Task, Until};

const CAPS_HINT: &str = "raise limits.*, or ask for fewer --seeds or --laps; the same command resumes";

/// A lap of a run.
#[derive(Clone)]
pub(super) struct PlannedLap {
    pub policy: Candidate,
    pub standing: Standing,
    /// The calls that the dream after it made.
    pub writer_calls: u32,
    trace: Trace,
}

/// A run's sequence of policies.
pub(super) struct Plan {
    pub laps: Vec<PlannedLap>,
}

impl Plan {
    pub fn as_it_went(&self) -> Run {
        let lap =
            |lap: &PlannedLap| Lap { traces: [lap.trace.clone()].into(), writer_calls: lap.writer_calls };
        Run(self.laps.iter().map(lap).collect())
    }
}

impl Comparison {
    /// For each arm, a plan for each seed. `best_shape` has none.
    pub(super) async fn plans(self: &Arc<Self>) -> Result<Vec<Vec<Plan>>> {
        // Seed by seed, so that a comparison that is cut short has spent as much on one arm as on another.
        let arms = || (0..self.arms.len()).filter(|&arm| !matches!(self.arms[arm].1, Arm::BestShape));
        let runs: Vec<_> = self.seeds.iter().flat_map(|&seed| arms().map(move |arm| (arm, seed))).collect();
        let (total, caps) = (runs.len(), self.share_of_the_caps(&runs).await?);
        let start = |(arm, seed)| {
            let this = self.clone();
            async move { Ok::<_, Error>((arm, tokio::spawn(this.plan(arm, seed, caps)).await.map_err(crashed)??)) }
        };
        let at_once = if self.log.is_some() { 1 } else { self.options.threads };
        let mut finished = futures::stream::iter(runs).map(start).buffered(at_once);
        let (mut plans, mut done) = (Vec::from_iter(self.arms.iter().map(|_| Vec::new())), 0);
        while let Some((arm, plan)) = finished.try_next().await? {
            plans[arm].push(plan);
            done += 1;
            (self.progress)("runs", done, total);
        }
        Ok(plans)
    }

    async fn plan(self: Arc<Self>, arm: usize, seed: u64, caps: Caps) -> Result<Plan> {
        let (mut task, arm) = (self.task_of(arm, seed), &self.arms[arm].1);
        task.settings.caps = caps;
        let policy = if let Arm::Fixed(policy) = arm { Some(policy.clone()) } else { None };
        if let Some(policy) =
            policy.clone().filter(|policy| self.draws > 0 && !policy.reads_standing() && self.log.is_none())
        {
            let lap = PlannedLap {
                policy,
                standing: Standing::default(),
                writer_calls: 0,
                trace: Trace::default(),
            };
            return Ok(Plan { laps: vec![lap; self.laps as usize] });
        }
        let log = match &self.log {
            Some(log) => log.clone(),
            None => {
                Log::open(
                    Store::new(Arc::new(InMemory::new())),
                    LogOptions { threads: 1, ..self.options.clone() },
                )
                .await?
            }
        };
        let options = RunOptions {
            seed: Some(Seed(seed)),
            fixed: policy.is_some(),
            policy,
            interrupt: self.interrupt.clone(),
            ..Default::default()
        };
        let (driver, mut problem) =
            (Driver { log, task, options, progress: Arc::new(|_| {}) }, self.problem.clone());
        let mut ending = driver.run(&mut problem, Until::Laps(self.laps - 1)).await?;
        // The last lap needs no dream. It stays open, so that a longer comparison can go on from it.
        if ending == Ending::Done && driver.state().await?.finished_laps < self.laps {
            ending = driver.deploy(&mut problem).await?;
        }
        if let Ending::Capped(reason) = ending {
            let problem = format!("run `{}` has used its share of the caps: {reason}", driver.task.name);
            return Err(Error::failed(problem).hint(CAPS_HINT));
        }
        self.read_back(&driver).await
    }

    /// The task of one run. Its name changes with whatever would change the run, so no stale run is taken for it.
    fn task_of(&self, arm: usize, seed: u64) -> Task {
        let ((name, arm), mut task) = (&self.arms[arm], self.task.clone());
        let Settings { limits, start, dream, agent, .. } = &mut task.settings;
        if let Arm::Aiming { objective, recorded } = arm {
            (dream.aim.objective, dream.aim.recorded) = ((*objective).into(), *recorded);
        }
        let explorer = match arm {
            Arm::Fixed(policy) => json!(policy.id()),
            _ => json!((
                &dream.aim,
                dream.pool,
                dream.candidates,
                dream.revisions,
                dream.writer.map(|writer| writer as u8)
            )),
        };
        let lap = (limits.workers, limits.budget, limits.max_rounds, start.map(|start| start as u8));
        let digest =
            Digest::of(json!((explorer, lap, &agent.model, &self.problem.fingerprint.parts)).to_string());
        Task { name: format!("{}~{name}-{}~{seed}", self.task.name, &digest.as_str()[..6]), ..task }
    }

    /// What each of `runs` may spend: an equal part of what the task and its other comparisons have left.
    async fn share_of_the_caps(&self, runs: &[(usize, u64)]) -> Result<Caps> {
        #[derive(Deserialize)]
        struct Spent {
            task: String,
            calls: u32,
            usd: Option<f64>,
        }
        let (settings, mut elsewhere) = (&self.task.settings, Vec::<Spent>::new());
        if let Some(log) = &self.log {
            let sql = "SELECT task, count(*) AS calls, sum(usd) AS usd FROM calls
                       WHERE task = $1 OR starts_with(task, $2) GROUP BY task ORDER BY task";
            elsewhere =
                log.catalog().records(sql, &[&self.task.name, &format!("{}~", self.task.name)]).await?;
        }
        let ours: HashSet<_> = runs.iter().map(|&(arm, seed)| self.task_of(arm, seed).name).collect();
        elsewhere.retain(|spent| !ours.contains(&spent.task));
        let (calls, usd) =
            elsewhere.iter().fold((0, 0.0), |sum, own| (sum.0 + own.calls, sum.1 + own.usd.unwrap_or(0.0)));
        let calls = settings.caps.calls.map(|cap| cap.saturating_sub(calls) / runs.len() as u32);
        let needed = u64::from(self.laps) * u64::from(settings.limits.over(Limits::default())?.budget)
            + u64::from((self.laps - 1) * settings.writer_calls());
        if let Some(calls) = calls.filter(|calls| u64::from(*calls) < needed) {
            let problem = format!(
                "limits.calls leaves {calls} calls for each of {} runs, which may need {needed}",
                runs.len()
            );
            return Err(Error::failed(problem).hint(CAPS_HINT));
        }
        Ok(Caps {
            usd: settings.caps.usd.map(|cap| (cap - usd).max(0.0) / runs.len() as f64),
            calls,
            target: None,
            ..settings.caps
        })
    }

    async fn read_back(&self, driver: &Driver) -> Result<Plan> {
        let (catalog, task) = (driver.log.catalog(), driver.task.name.as_str());
        let wanted = format!(
            "task = $1 AND lap <= {} AND (kind IN ('lap', 'node', 'world') OR kind = 'call' AND world LIKE 'dream/%')",
            self.laps
        );
        let (mut laps, mut open, mut nodes) = (Vec::<PlannedLap>::new(), None, Vec::<Node>::new());
        for event in catalog.events(&wanted, &[task]).await? {
            match (event.body, &open) {
                (Body::Lap(lap), _) => (open, nodes) = (Some(lap), Vec::new()),
                (Body::Node(node), _) => nodes.push(node),
                (Body::Call(_), _) => laps.last_mut().into_iter().for_each(|lap| lap.writer_calls += 1),
                (Body::World(_), Some(lap)) => {
                    nodes.sort_by_key(|node| node.node);
                    let policy = revision(catalog, task, &lap.policy).await?;
                    laps.push(PlannedLap {
                        policy,
                        standing: lap.standing,
                        writer_calls: 0,
                        trace: Trace::of(&nodes),
                    });
                }
                _ => {}
            }
        }
        Ok(Plan { laps })
    }
}
