//! A task's revisions, folded from its events.

use std::path::Path;

use dreamlog_queries::Catalog;
use dreamlog_schemas::event::{Example, Lesson, Model, ModelRole};
use dreamlog_schemas::{Body, Error, Event, Result, suggest};

use super::furnish;
use crate::Log;

/// A revision, and what came of it.
#[derive(Debug, Clone)]
pub(crate) struct Revision {
    /// The lap that it followed.
    pub lap: u32,
    pub version: u32,
    pub model: Model,
    pub lesson: Option<Lesson>,
}

impl Revision {
    fn was_deployed(&self) -> bool {
        self.model.role == ModelRole::Start || self.lesson.as_ref().is_some_and(|lesson| lesson.deployed)
    }
}

/// The revisions of a task's model.
#[derive(Debug, Clone, Default)]
pub struct Models {
    pub(crate) revisions: Vec<Revision>,
}

impl Models {
    const NAME_FILE: &str = "dreamlog-model-name.txt";

    /// Those of `task`.
    pub async fn load(catalog: &Catalog, task: &str) -> Result<Self> {
        let (mut models, events) = (Self::default(), "task = $1 AND kind IN ('model', 'lesson')");
        catalog.events(events, &[task]).await?.iter().for_each(|event| models.add(event));
        Ok(models)
    }

    pub(crate) fn add(&mut self, Event { lap, version, body, .. }: &Event) {
        match body {
            Body::Model(model) => self.revisions.push(Revision {
                lap: lap.unwrap_or_default(),
                version: *version,
                model: (**model).clone(),
                lesson: None,
            }),
            Body::Lesson(lesson) => {
                let of_it = |revision: &&mut Revision| Some(&revision.model.model) == lesson.model.as_ref();
                self.revisions.iter_mut().filter(of_it).for_each(|own| own.lesson = Some(lesson.clone()));
            }
            _ => {}
        }
    }

    pub(crate) fn next_id(&self) -> String {
        format!("model-{}", self.revisions.len())
    }

    /// The revision that the next lap uses.
    pub fn deployed(&self) -> Option<&Model> {
        self.revisions.iter().rfind(|revision| revision.was_deployed()).map(|revision| &revision.model)
    }

    /// The revision `id`.
    pub fn named(&self, id: &str) -> Result<&Model> {
        let all = || self.revisions.iter().map(|revision| &revision.model);
        all().find(|model| model.model == id).ok_or_else(|| {
            Error::failed(format!("the task has no model `{id}`"))
                .hint(suggest(id, all().map(|model| model.model.as_str())))
        })
    }

    /// The latest first revision, and those that followed it.
    pub(crate) fn line(&self) -> &[Revision] {
        let start = self.revisions.iter().rposition(|revision| revision.model.role == ModelRole::Start);
        &self.revisions[start.unwrap_or_default()..]
    }

    /// A revision whose trial has not ended.
    pub(crate) fn on_trial(&self) -> Option<&Revision> {
        self.revisions
            .iter()
            .find(|revision| revision.model.role != ModelRole::Start && revision.lesson.is_none())
    }

    /// Whether the deployed revision has been distilled.
    pub(crate) fn is_distilled(&self) -> bool {
        let deployed = self.deployed().map(|model| &model.model);
        let mut models = self.revisions.iter().map(|revision| &revision.model);
        models.any(|model| model.role == ModelRole::Distilled && model.parent_model.as_ref() == deployed)
    }

    /// The mean gain of the last `count` trials of `version`, if there are as many. A trial's gain is its wins less its
    /// losses as a share of its pairs, or nothing if its revision was refused.
    pub(crate) fn recent_gain(&self, count: usize, version: u32) -> Option<f64> {
        let gain = |revision: &Revision| {
            let lesson = revision.lesson.as_ref()?;
            let test = lesson.comparison?;
            let share = (f64::from(test.wins) - f64::from(test.losses)) / f64::from(test.pairs);
            Some(if lesson.deployed { share } else { 0.0 })
        };
        let learnt =
            |revision: &&Revision| revision.model.role == ModelRole::Learnt && revision.version == version;
        let gains: Vec<_> = self.line().iter().rev().filter(learnt).map_while(gain).take(count).collect();
        (count > 0 && gains.len() == count).then(|| gains.iter().sum::<f64>() / count as f64)
    }

    /// What the revision `id` of `task` was trained on, in order.
    pub(crate) async fn examples(catalog: &Catalog, task: &str, id: &str) -> Result<Vec<Example>> {
        let events = catalog.events("task = $1 AND kind = 'example' AND model = $2", &[task, id]).await?;
        let example =
            |event: Event| if let Body::Example(example) = event.body { Some(example) } else { None };
        Ok(events.into_iter().filter_map(example).collect())
    }

    /// Writes the files of `model` into `folder`, and its name if it has one.
    pub async fn save_files(log: &Log, model: &Model, folder: &Path) -> Result<()> {
        log.unpack_folder(&model.blob, folder).await?;
        let path = folder.join(Self::NAME_FILE);
        model
            .name
            .iter()
            .try_for_each(|name| std::fs::write(&path, name))
            .map_err(|cause| super::unwritable(&path, cause))
    }

    /// The name of the revision that was saved in `folder`.
    pub(crate) fn saved_name(folder: &Path) -> Option<String> {
        std::fs::read_to_string(folder.join(Self::NAME_FILE)).ok().map(|name| name.trim().into())
    }

    /// Writes the dataset of `model`, a revision of `task`, into `folder`, as its trainer found it.
    pub async fn save_dataset(log: &Log, task: &str, model: &Model, folder: &Path) -> Result<()> {
        let dataset = model.dataset.as_ref().ok_or_else(|| {
            Error::failed(format!("{} is a first revision, and has no dataset", model.model))
                .hint("name a later one")
        })?;
        let examples = Self::examples(log.catalog(), task, &model.model).await?;
        log.unpack_folder(&dataset.table, folder).await?;
        furnish(log, task, &examples, folder).await
    }
}
