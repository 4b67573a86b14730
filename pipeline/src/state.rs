//! Where a task stands, worked out from its events alone.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use arrow::array::{Array, AsArray};
use arrow::datatypes::Int64Type;
use dreamlog_queries::Catalog;
use dreamlog_schemas::event::{self, Dream, Forecast, Lap};
use dreamlog_schemas::{Body, Error, Event, Result, Seed};

/// A stage of a lap.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// The current policy runs online and records a world.
    Deploy,
    /// The agent's model is trained on its attempts, if the task learns.
    Learn,
    /// Candidates are replayed on the worlds so far.
    Dream,
    /// The winner or the incumbent becomes the current policy.
    Select,
}

impl Stage {
    /// The command that runs it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Deploy => "deploy",
            Self::Learn => "learn",
            Self::Dream => "dream",
            Self::Select => "select",
        }
    }
}

/// Where a task stands.
#[derive(Debug, Clone, Default)]
pub struct TaskState {
    /// Its latest definition.
    pub definition: Option<event::Task>,
    /// The number of that definition's version, or 1.
    pub version: u32,
    /// The number of the latest lap that has begun, or 0.
    pub lap: u32,
    /// How many laps have finished.
    pub finished_laps: u32,
    /// The current policy, once one was deployed or selected.
    pub policy: Option<String>,
    /// How often a world was completed, or an imported one grew.
    pub worlds: u64,
    /// The names of its worlds, complete or not.
    pub(crate) world_names: HashSet<String>,
    /// Those that were imported.
    pub(crate) imported: HashSet<String>,
    pub(crate) latest_lap: Option<Lap>,
    /// Whether the latest lap's world is incomplete.
    pub(crate) deploying: bool,
    /// Whether there are worlds that no dream has seen.
    pub(crate) undreamt: bool,
    /// Whether a run with a fixed policy has passed over all of those.
    is_fixed: bool,
    /// Whether any evaluation has been a job.
    pub(crate) has_jobs: bool,
    /// The last lap whose learn stage has ended.
    pub(crate) learnt_lap: u32,
    /// A dream that no selection has followed.
    pub(crate) dream: Option<Dream>,
    /// The latest dream, selected or not.
    pub latest_dream: Option<Dream>,
    /// What the next lap should give, once its policy is chosen and until it begins.
    pub forecast: Option<Forecast>,
    /// A policy that a user named while a lap was open, until a lap begins.
    pub(crate) appointed: Option<String>,
    pub(crate) run_seed: Seed,
}

impl TaskState {
    /// The state of `task`, which the store need not know.
    pub async fn load(catalog: &Catalog, task: &str) -> Result<Self> {
        let states = Self::load_where(catalog, "task = $1", &[task]).await?;
        Ok(states.into_values().next().unwrap_or_else(Self::unknown))
    }

    /// The state of each task that the store knows.
    pub async fn load_all(catalog: &Catalog) -> Result<BTreeMap<String, Self>> {
        Self::load_where(catalog, "true", &[]).await
    }

    fn unknown() -> Self {
        Self { version: 1, ..Self::default() }
    }

    /// Each milestone overwrites what the last of its sort has set, so only the latest of each is read.
    async fn load_where(
        catalog: &Catalog,
        condition: &str,
        values: &[&str],
    ) -> Result<BTreeMap<String, Self>> {
        let milestones = "'task', 'lap', 'appointment', 'world', 'lesson', 'dream', 'selection'";
        let wanted = format!("{condition} AND kind IN ({milestones})");
        let sql = format!(
            "SELECT task, kind, world, lap, events, last_commit FROM tallies()
             WHERE {condition} AND kind IN ({milestones}, 'job')"
        );
        let (runs, mut states, mut latest) =
            (catalog.rows(&sql, values).await?, BTreeMap::new(), HashMap::new());
        for batch in &runs {
            let [tasks, kinds, worlds] = [0, 1, 2].map(|column| batch.column(column).as_string::<i32>());
            let [laps, counts, commits] =
                [3, 4, 5].map(|column| batch.column(column).as_primitive::<Int64Type>());
            for row in 0..batch.num_rows() {
                let (task, kind) = (tasks.value(row), kinds.value(row));
                let state = states.entry(task).or_insert_with(Self::unknown);
                if kind == "job" {
                    state.has_jobs = true;
                    continue;
                }
                state.worlds += if kind == "world" { counts.value(row) as u64 } else { 0 };
                state.world_names.extend(worlds.is_valid(row).then(|| worlds.value(row).into()));
                state
                    .imported
                    .extend((kind == "world" && laps.is_null(row)).then(|| worlds.value(row).into()));
                let commit = latest.entry((task, kind, laps.is_null(row))).or_insert(0);
                *commit = commits.value(row).max(*commit);
            }
        }
        if !latest.is_empty() {
            let commits: Vec<_> =
                BTreeSet::from_iter(latest.into_values()).iter().map(i64::to_string).collect();
            for event in catalog
                .events(&format!(r#"{wanted} AND "commit" IN ({})"#, commits.join(", ")), values)
                .await?
            {
                if let Some(state) = states.get_mut(event.task.as_str()) {
                    state.apply(event);
                }
            }
        }
        Ok(states.into_iter().map(|(task, state)| (task.into(), state)).collect())
    }

    fn apply(&mut self, event: Event) {
        match event.body {
            Body::Task(definition) => (self.definition, self.version) = (Some(definition), event.version),
            Body::Lap(lap) => {
                self.lap = event.lap.unwrap_or_default();
                (self.deploying, self.dream, self.run_seed) = (true, None, lap.run_seed);
                (self.policy, self.forecast) = (Some(lap.policy.clone()), None);
                (self.appointed, self.latest_lap) = (None, Some(lap));
            }
            Body::Appointment(appointment) => self.appointed = Some(appointment.policy),
            Body::World(_) => {
                self.deploying &= event.lap.is_none();
                (self.undreamt, self.is_fixed) = (true, false);
            }
            Body::Lesson(_) => self.learnt_lap = self.learnt_lap.max(event.lap.unwrap_or_default()),
            Body::Dream(dream) => {
                (self.undreamt, self.run_seed, self.dream) = (false, dream.run_seed, Some(*dream));
                self.latest_dream.clone_from(&self.dream);
            }
            Body::Selection(selection) => {
                self.is_fixed = selection.is_fixed();
                (self.finished_laps, self.dream, self.policy) =
                    (event.lap.unwrap_or_default(), None, Some(selection.policy));
                self.forecast = selection.forecast.filter(|_| self.appointed.is_none());
            }
            _ => {}
        }
    }

    /// The current policy, or the one that a user has put in its place.
    pub fn next_policy(&self) -> Option<&String> {
        self.appointed.as_ref().or(self.policy.as_ref())
    }

    /// Whether a lap has begun and not finished.
    pub fn lap_is_open(&self) -> bool {
        self.finished_laps < self.lap
    }

    /// Fails while the latest lap is being deployed.
    pub(crate) fn expect_a_whole_world(&self) -> Result<()> {
        match self.deploying {
            true => Err(Error::failed(format!("lap {} is still being deployed", self.lap))
                .hint("finish it with `dreamlog deploy`")),
            false => Ok(()),
        }
    }

    /// The stage that comes next, if the task goes on as it was last run.
    pub fn next_stage(&self) -> Stage {
        let has_a_model = self.latest_lap.as_ref().is_some_and(|lap| lap.model.is_some());
        match has_a_model && !self.deploying && self.learnt_lap < self.lap {
            true => Stage::Learn,
            false if self.is_fixed && self.dream.is_none() => Stage::Deploy,
            false => self.next_stage_of_search(),
        }
    }

    /// The same for a run that dreams. Learning is left out, since it may come at any time between two laps' worlds.
    pub(crate) fn next_stage_of_search(&self) -> Stage {
        match self {
            Self { deploying: true, .. } => Stage::Deploy,
            Self { undreamt: true, .. } => Stage::Dream,
            Self { dream: Some(_), .. } => Stage::Select,
            _ => Stage::Deploy,
        }
    }

    /// A stored score as the task's users know it.
    pub fn shown(&self, score: f64) -> f64 {
        if self.definition.as_ref().is_some_and(|task| task.minimize) { -score } else { score }
    }
}
