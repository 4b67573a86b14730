//! Checks each revision's parent, data and trial, and the model of each lap and attempt.

use std::collections::{BTreeMap, HashMap};

use dreamlog_queries::Catalog;
use dreamlog_schemas::event::{Arm, Example, Filter, Lap, Lesson, Model, ModelRole, Trial};
use dreamlog_schemas::{Body, Event, Result, Seed};

use super::report::{Check, Report, counted};
use crate::Models;
use crate::learning::{Experience, compare, is_worse};

/// The seed and the score of each attempt of one side of a trial, by its number.
type Side = BTreeMap<u32, (Seed, Option<f64>)>;

#[derive(Default)]
struct Task {
    models: Models,
    /// The model of the lap that is being deployed.
    open: Option<String>,
    /// The examples of the revision that is being read.
    examples: Vec<String>,
    /// The sides of the trials that have not ended, by their worlds.
    sides: HashMap<String, Side>,
}

#[derive(Default)]
pub(super) struct Learning {
    tasks: BTreeMap<String, Task>,
    trials: usize,
    verdicts: usize,
}

impl Learning {
    /// Takes in an event, and says what is wrong with it.
    pub fn follow(&mut self, event: &Event) -> Result<(), String> {
        let begins =
            matches!(&event.body, Body::Model(_) | Body::Example(_) | Body::Trial(_) | Body::Lesson(_))
                || matches!(&event.body, Body::Lap(Lap { model: Some(_), .. }));
        if begins && !self.tasks.contains_key(&event.task) {
            self.tasks.insert(event.task.clone(), Task::default());
        }
        let Some(task) = self.tasks.get_mut(&event.task).filter(|_| event.lap.is_some()) else {
            return Ok(());
        };
        let problem = match &event.body {
            Body::Lap(lap) => task.begin(lap),
            Body::Node(node) if node.node > 0 && task.open.is_some() && node.model != task.open => {
                Some(format!("node {} of {} does not name its lap's model", node.node, node.world))
            }
            Body::World(_) => task.open.take().and(None),
            Body::Example(Example { model, place, .. }) => {
                task.examples.push(model.clone());
                (*place as usize + 1 != task.examples.len())
                    .then(|| format!("the examples of {model} are out of order"))
            }
            Body::Model(model) => task.admit(model),
            Body::Trial(trial) => task.note(trial),
            Body::Lesson(lesson) => {
                self.trials += usize::from(lesson.comparison.is_some());
                task.conclude(lesson)
            }
            _ => None,
        };
        self.verdicts += usize::from(matches!(event.body, Body::Verdict(_)));
        task.models.add(event);
        problem.map_or(Ok(()), |problem| Err(format!("in task `{}`, {problem}", event.task)))
    }

    /// Checks that each example is a logged attempt that its filter keeps.
    pub async fn finish(&self, catalog: &Catalog, report: &mut Report) -> Result<()> {
        let (mut revisions, mut examples) = (0, 0);
        for (task, Task { models, .. }) in &self.tasks {
            let mut loaded = None;
            revisions += models.revisions.len();
            for Model { model, dataset, .. } in models.revisions.iter().map(|revision| &revision.model) {
                let Some(dataset) = dataset else { continue };
                let judge = dataset.judge.as_deref().filter(|_| dataset.filter == Filter::Judge);
                let experience = match loaded.take().filter(|(own, _)| *own == judge) {
                    Some((_, experience)) => experience,
                    None => Experience::load(catalog, task, judge).await?,
                };
                for Example { world, node, blob, .. } in Models::examples(catalog, task, model).await? {
                    let problem = match experience.find(&world, node).filter(|attempt| attempt.blob == blob) {
                        Some(attempt) if attempt.passes(dataset.filter, dataset.min_score) => continue,
                        Some(_) => "its filter does not keep",
                        None => "the log does not hold",
                    };
                    let problem = format_args!("it was trained on node {node} of {world}, which {problem}");
                    report.fail(Check::Models, format_args!("{model} of task {task}"), problem);
                }
                (examples, loaded) = (examples + u64::from(dataset.examples), Some((judge, experience)));
            }
        }
        if !self.tasks.is_empty() {
            let detail = format!(
                "each has its parent and its data, and was deployed as its trial says: {}, {}, {}",
                counted(examples, "example"),
                counted(self.trials, "trial"),
                counted(self.verdicts, "verdict")
            );
            report.pass(Check::Models, counted(revisions, "model"), detail);
        }
        Ok(())
    }
}

impl Task {
    fn deployed(&self) -> Option<&String> {
        self.models.deployed().map(|model| &model.model)
    }

    /// A lap that begins again keeps its model.
    fn begin(&mut self, lap: &Lap) -> Option<String> {
        let before = std::mem::replace(&mut self.open, lap.model.clone());
        let model =
            lap.model.as_ref().filter(|_| lap.model != before && lap.model.as_ref() != self.deployed())?;
        Some(format!("{} uses {model}, which is not the deployed revision", lap.world))
    }

    fn admit(&mut self, Model { model, parent_model, role, dataset, .. }: &Model) -> Option<String> {
        let examples = std::mem::take(&mut self.examples);
        let problem = if *model != self.models.next_id() {
            "is not the next revision"
        } else if parent_model.as_ref() != self.deployed().filter(|_| *role != ModelRole::Start) {
            "does not descend from the deployed revision"
        } else if dataset.as_ref().map_or(0, |dataset| dataset.examples as usize) != examples.len()
            || examples.iter().any(|own| own != model)
        {
            "does not have the examples that its dataset counts"
        } else {
            return None;
        };
        Some(format!("{model} {problem}"))
    }

    fn note(&mut self, Trial { model, arm, world, node, seed, outcome, .. }: &Trial) -> Option<String> {
        let is_open = self.models.on_trial().is_some_and(|open| open.model.model == *model);
        let earlier = self.sides.entry(world.clone()).or_default().insert(*node, (*seed, outcome.score()));
        (!is_open || earlier.is_some() || *world != arm.world(model))
            .then(|| format!("attempt {node} of {world} is made twice, or outside its trial"))
    }

    fn conclude(&mut self, lesson: &Lesson) -> Option<String> {
        let Some(id) = &lesson.model else {
            return lesson.deployed.then(|| "a lesson deploys no revision".into());
        };
        let [new, old] =
            [Arm::New, Arm::Old].map(|arm| self.sides.remove(&arm.world(id)).unwrap_or_default());
        let Some(model) = self.models.on_trial().map(|open| &open.model).filter(|model| model.model == *id)
        else {
            return Some(format!("{id} has a lesson, but is not on trial"));
        };
        let may_deploy = model.role == ModelRole::Learnt && model.parent_model.as_ref() == self.deployed();
        let Some(logged) = lesson.comparison else {
            return (lesson.deployed && !may_deploy).then(|| format!("{id} may not be deployed"));
        };
        let pair = |node| new.get(&node).zip(old.get(&node)).filter(|(new, old)| new.0 == old.0);
        let pairs: Option<Vec<_>> =
            (1..=logged.pairs).map(|node| pair(node).map(|(new, old)| (new.1, old.1))).collect();
        let problem = match pairs.map(|pairs| compare(&pairs)) {
            None => "lacks pairs of attempts with the same seed",
            Some(test) if test != logged => "does not give the logged wins, losses and p-value",
            Some(test) if lesson.deployed != (may_deploy && !is_worse(&test)) => {
                "decides otherwise than was logged"
            }
            Some(_) => return None,
        };
        Some(format!("the trial of {id} {problem}"))
    }
}
