//! Runs ways of exploring side by side, on the same seeds, and measures the calls that each saves.
//!
//! One run's result is mostly luck. Where attempts are free, a run therefore only yields its sequence of
//! policies, which is deployed again on many fresh draws.

mod curves;
mod draws;
mod report;
mod runs;

use std::sync::Arc;

use dreamlog_queries::{Candidate, Value, library};
use dreamlog_schemas::{Error, Limits, Result, Seed};

use self::curves::{Lap, Run};
use self::draws::Draws;
pub use self::report::{LapMeans, Row};
use self::runs::Plan;
use crate::settings::AgentKind;
use crate::statistics::mean;
use crate::{Interrupt, Log, LogOptions, Problem, Start, Task};

/// A way of exploring.
#[derive(Clone)]
pub enum Arm {
    /// Dreams as the task's settings say.
    Dreaming,
    /// Dreams with these settings laid over the task's.
    Aiming {
        /// For `dream.objective`.
        objective: &'static str,
        /// Whether `dream.worlds` is `recorded`.
        recorded: bool,
    },
    /// Deploys one policy in every lap.
    Fixed(Candidate),
    /// Parallel refine in the width and depth that do best on the fresh draws themselves.
    BestShape,
}

/// Is told what is being done, how many of those are done, and how many there are.
pub type Counter = Arc<dyn Fn(&str, usize, usize) + Send + Sync>;

/// A comparison that is ready to run.
pub struct Comparison {
    /// What is searched for.
    pub task: Task,
    /// Its agent and evaluator.
    pub problem: Problem,
    /// The arms by name. The others are measured against the first.
    pub arms: Vec<(String, Arm)>,
    /// A run of each arm is made with each of these.
    pub seeds: Vec<u64>,
    /// The laps of a run.
    pub laps: u32,
    /// How many fresh draws the policies are deployed again on. With none, each run counts as it went.
    pub draws: u32,
    /// Where runs are recorded, each as a task of its own. Without it they are kept in memory.
    pub log: Option<Arc<Log>>,
    /// For logs in memory.
    pub options: LogOptions,
    /// Stops it early.
    pub interrupt: Interrupt,
    /// Is told how far it has come.
    pub progress: Counter,
}

impl Comparison {
    /// Whether the policies of `task` can be deployed again: at no cost, and with laps that do not depend on each other.
    pub fn can_redeploy(task: &Task, problem: &Problem) -> bool {
        let only_varies = task.settings.operators.is_none() && task.settings.agent.space.is_none();
        problem.agent.is_free() && only_varies && task.settings.start != Some(Start::Best)
    }

    /// Whether a run of `task` pays for calls, which must then be on a ledger that lasts.
    pub fn pays(task: &Task) -> bool {
        task.settings.agent.kind() != AgentKind::Builtin || task.settings.writer_calls() > 0
    }

    /// A row for each arm.
    pub async fn run(self) -> Result<Vec<Row>> {
        let limits = self.task.settings.limits.over(Limits::default())?;
        if self.draws > 0 && !Self::can_redeploy(&self.task, &self.problem) {
            return Err(Error::usage(
                "only laps that are free, use no operators and start from the seed can be deployed again",
            )
            .hint("leave out --draws"));
        }
        if self.draws == 0 && self.arms.iter().any(|(_, arm)| matches!(arm, Arm::BestShape)) {
            return Err(Error::usage("the arm `best_shape` is chosen on fresh draws, and there are none")
                .hint("leave it out; draws need a built-in agent, and laps that start from the seed"));
        }
        let this = Arc::new(self);
        let plans = this.plans().await?;
        let runs = if this.draws == 0 {
            plans.iter().map(|plans| plans.iter().map(Plan::as_it_went).collect()).collect()
        } else {
            this.redeploy(&plans, limits).await?
        };
        let names = this.arms.iter().map(|(name, _)| name.clone()).collect();
        let (seed, minimize) = (this.seed().named("bootstrap"), this.problem.minimize);
        let cores = rayon::ThreadPoolBuilder::new().num_threads(this.options.threads).build();
        let cores = cores.map_err(|cause| Error::failed(format!("cannot start threads: {cause}")))?;
        let rows =
            tokio::task::spawn_blocking(move || cores.install(|| report::rows(names, &runs, seed, minimize)));
        this.interrupt.guard(rows).await?.map_err(crashed)
    }

    fn seed(&self) -> Seed {
        Seed(self.seeds[0]).named("compare")
    }

    /// For each arm, its runs on the fresh draws.
    async fn redeploy(&self, plans: &[Vec<Plan>], limits: Limits) -> Result<Vec<Vec<Run>>> {
        let mut draws = Draws::default();
        let number = |plan: &Plan| plan.laps.iter().map(|lap| draws.add(&lap.policy, lap.standing)).collect();
        let numbers: Vec<Vec<_>> = plans.iter().flatten().map(number).collect();
        let wants_shapes = self.arms.iter().any(|(_, arm)| matches!(arm, Arm::BestShape));
        let shapes = if wants_shapes { shapes(limits)? } else { Vec::new() };
        let shapes: Vec<_> = shapes.iter().map(|shape| draws.add(shape, Default::default())).collect();
        let traces = draws.deploy(self, limits).await?;

        let run = |numbers: &[usize], plan: Option<&Plan>| {
            let extra = |lap: usize| plan.map_or(0, |plan| plan.laps[lap].writer_calls);
            Run(numbers
                .iter()
                .zip(0..)
                .map(|(&policy, lap)| Lap { traces: traces[policy].clone(), writer_calls: extra(lap) })
                .collect())
        };
        let shaped = |shape: usize| vec![run(&vec![shape; self.laps as usize], None); self.seeds.len()];
        let mut numbers = numbers.iter();
        let of_arm = |((_, arm), plans): (&(String, Arm), &Vec<Plan>)| match arm {
            Arm::BestShape => {
                let value = |runs: &Vec<Run>| mean(curves::finals(runs, self.seed()).into_iter());
                let valued = shapes.iter().map(|&shape| shaped(shape)).map(|runs| (value(&runs), runs));
                valued.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, runs)| runs).unwrap_or_default()
            }
            _ => plans.iter().zip(numbers.by_ref()).map(|(plan, numbers)| run(numbers, Some(plan))).collect(),
        };
        Ok(self.arms.iter().zip(plans).map(of_arm).collect())
    }
}

/// Parallel refine at depths from 1 to the most that the rounds allow, each as wide as the budget allows.
fn shapes(limits: Limits) -> Result<Vec<Candidate>> {
    let refine = Candidate::with_defaults(&library::first()?);
    let mut widths: Vec<_> =
        (1..=limits.max_rounds.min(limits.budget)).map(|depth| limits.budget / depth).collect();
    widths.dedup();
    let shape = |width: u32| {
        refine
            .with("width", Value::Int(width.into()))?
            .with("max_depth", Value::Int(limits.budget.div_ceil(width).into()))
    };
    Ok(widths.into_iter().filter_map(shape).collect())
}

fn crashed(cause: tokio::task::JoinError) -> Error {
    Error::failed(format!("a part of the comparison crashed: {cause}"))
}
