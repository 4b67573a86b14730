//! Makes revisions. A trainer's run is a call on the ledger, and shares a commit with the revision and its examples.

use std::path::Path;

use dreamlog_runner::evaluators::report::kept;
use dreamlog_runner::sandbox::{Scratch, broken};
use dreamlog_runner::{CommandLine, Printed, Tool, abridged};
use dreamlog_schemas::event::{Call, CallStatus, Dataset, Example, Intent, Model, ModelRole, Purpose, Usage};
use dreamlog_schemas::{Body, Digest, Error, Result};

use super::Learner;
use crate::learning::{Experience, furnish};
use crate::setup::Fitting;
use crate::stages::halt::Halt;
use crate::stages::record::{Record, lost};
use crate::{Models, Progress};

const ROLE: &str = "trainer";
const NOTE_BYTES: usize = 1_000;
const TRANSCRIPT_BYTES: usize = 256 << 10;

impl Learner<'_> {
    /// The revision that the next lap uses. The first is made here.
    pub(super) async fn deployed(&self) -> Result<Model, Halt> {
        let (driver, models) = (self.driver, self.driver.models().await?);
        if let Some(model) = models.deployed().filter(|_| !driver.needs_a_start(&models)) {
            return Ok(model.clone());
        }
        let (learn, store) = (&driver.task.settings.learn, driver.log.store().folder());
        let mut model = Model { source: driver.origin(), ..self.draft(models.next_id(), ModelRole::Start) };
        match (&learn.model, &learn.start) {
            (None, Some(command)) => {
                let tool = self.setup.trainer(command, None, store)?;
                model = self.train(&tool, ("learn.start", command), model, Vec::new(), None).await?;
            }
            (given, _) => {
                let folder = given.as_ref().map(|folder| self.setup.path(folder));
                if let Some(folder) = folder.as_ref().filter(|folder| !folder.is_dir()) {
                    let problem = format!("learn.model is {}, which is not a folder", folder.display());
                    return Err(Error::usage(problem)
                        .hint("name the folder that has the model's files")
                        .into());
                }
                model.name = folder.as_deref().and_then(Models::saved_name);
                let anywhere = [Path::new("/")];
                let stored = driver.log.put_folder(folder.as_deref(), &anywhere, self.setup.secrets());
                (model.blob, model.bytes) =
                    driver.options.interrupt.guard(stored).await?.map_err(|error| error.at("learn.model"))?;
                driver.recorder(self.state).record([Body::Model(model.clone().into())]).await?;
            }
        }
        let reason = format!(
            "is a first revision{}",
            model.source.iter().map(|source| format!(", from {source}")).collect::<String>()
        );
        (driver.progress)(Progress::Learnt {
            lap: self.state.lap,
            model: Some(&model.model),
            reason: &reason,
        });
        Ok(model)
    }

    /// Trains a revision from the deployed one, and tries it. If there is nothing to train on, says why.
    pub(super) async fn teach(&self, role: ModelRole, command: &CommandLine) -> Result<Option<String>, Halt> {
        let (driver, log, task) = (self.driver, &self.driver.log, &self.driver.task.name);
        let (parent, id, judge) =
            (self.deployed().await?, driver.models().await?.next_id(), self.judge().await?);
        let (query, scratch) = (driver.query(self.setup)?, Scratch::new().await?);
        let (selection, folder) = (driver.selection(&query, self.state), scratch.path());
        let gather = async {
            let experience = Experience::load(log.catalog(), task, judge.as_deref()).await?;
            let examples = selection.write_table(log.catalog(), &experience, &id, &folder).await?;
            let (table, _) = log.put_folder(Some(&folder), &[&folder], self.setup.secrets()).await?;
            furnish(log, task, &examples, &folder).await.map(|()| (examples, table))
        };
        let (examples, table) = driver.options.interrupt.guard(gather).await??;
        if examples.is_empty() {
            return Ok(Some("no attempt so far passes learn.query and learn.filter".into()));
        }
        let (filter, min_score) = (selection.filter, selection.min_score);
        let setting = if role == ModelRole::Distilled { "learn.distil" } else { "learn.command" };
        let model = Model {
            parent_model: Some(parent.model.clone()),
            source: Some(format!("{setting} = {}", command.words().join(" "))),
            dataset: Some(Dataset {
                query: query.clone(),
                filter,
                min_score,
                judge,
                examples: examples.len() as u32,
                table,
            }),
            ..self.draft(id, role)
        };
        let files = self.files(&parent).await?;
        let fitting = Fitting { folder: &files.path(), name: parent.name.as_deref() };
        let tool = self.setup.trainer(command, Some((fitting, &folder)), log.store().folder())?;
        self.train(&tool, (setting, command), model, examples, Some(fitting.folder)).await?;
        drop(scratch);
        self.finish_trials().await.map(|()| None)
    }

    /// A revision that has no files yet.
    fn draft(&self, id: String, role: ModelRole) -> Model {
        Model {
            seed: self.driver.run_seed(self.state).named(&id),
            model: id,
            parent_model: None,
            role,
            source: None,
            name: None,
            blob: Digest::zero(),
            bytes: 0,
            dataset: None,
            note: None,
            metrics: Default::default(),
            usd: None,
            seconds: None,
        }
    }

    /// Has `tool` fill in `model`, and logs it.
    async fn train(
        &self,
        tool: &Tool,
        (setting, command): (&str, &CommandLine),
        mut model: Model,
        examples: Vec<Example>,
        parent: Option<&Path>,
    ) -> Result<Model, Halt> {
        let (driver, recorder) = (self.driver, self.driver.recorder(self.state));
        let (world, most_usd) =
            (format!("training/{}", model.model), driver.task.settings.learn.rights.max_usd);
        Record::resume(&recorder, &world).await?;
        let ledger = driver.ledger(self.problem.minimize, false).await?;
        ledger.reserve(most_usd.unwrap_or(0.0)).await?;
        let purpose =
            Purpose { world, node: 0, role: ROLE.into(), model: command.name(), system: None, prompt: None };
        let intent = Intent { purpose, reserved_usd: most_usd };
        recorder.record([Body::Intent(intent.clone())]).await?;
        (driver.progress)(Progress::Training {
            lap: recorder.lap,
            model: &model.model,
            setting,
            examples: examples.len(),
        });

        let (started, interrupt) = (driver.log.clock().now(), &driver.options.interrupt);
        let ran = interrupt.guard(self.run_trainer(tool, &mut model, parent)).await;
        tool.close().await;
        model.seconds = Some(driver.log.clock().now().saturating_sub(started).as_secs_f64());
        let stdout = match ran.and_then(|ran| ran.map_err(|error| error.at(format_args!("{setting} failed"))))
        {
            Ok(stdout) => stdout,
            // It may have spent its money all the same.
            Err(error) => {
                let mut call = Call { seconds: model.seconds, ..lost(&intent, &error.message) };
                if model.usd.is_some() {
                    (call.status, call.usage.usd) = (CallStatus::Error, model.usd);
                }
                recorder.record([Body::Call(call)]).await?;
                let hint = error.hint.clone().unwrap_or("mend it; the same command then resumes".into());
                return Err(error.hint(hint).into());
            }
        };
        model.usd = model.usd.or(most_usd);
        let call = Call {
            status: CallStatus::Ok,
            reply: driver.log.put_text(&abridged(&stdout, TRANSCRIPT_BYTES)).await?,
            note: model.note.clone(),
            error: None,
            usage: Usage { usd: model.usd, ..Usage::default() },
            seconds: model.seconds,
            ..lost(&intent, "")
        };
        let made = examples.into_iter().map(Body::Example).chain([Body::Model(model.clone().into())]);
        recorder.record([Body::Call(call)].into_iter().chain(made)).await?;
        Ok(model)
    }

    /// Stores what it leaves, and gives what it printed.
    async fn run_trainer(&self, tool: &Tool, model: &mut Model, parent: Option<&Path>) -> Result<String> {
        let mut slot = tool.slot().await?;
        let output = slot.scratch().join("output");
        std::fs::create_dir(&output).map_err(broken)?;
        let env = [
            ("DREAMLOG_SEED", model.seed.0.to_string()),
            ("DREAMLOG_OUTPUT", output.display().to_string()),
            ("DREAMLOG_REVISION", model.model.clone()),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value)).into();
        let Printed { stdout, mut report } = tool.run(&mut slot, &[], env).await??;
        let mut text =
            |key| report.shift_remove(key).and_then(|text| Some(abridged(text.as_str()?, NOTE_BYTES)));
        (model.name, model.note) = (text("name").filter(|name| !name.is_empty()), text("note"));
        model.usd = report.shift_remove("usd").and_then(|usd| usd.as_f64()).filter(|usd| *usd >= 0.0);
        model.metrics = kept(report);
        let within: Vec<_> = [slot.scratch()].into_iter().chain(parent).collect();
        (model.blob, model.bytes) =
            self.driver.log.put_folder(Some(&output), &within, self.setup.secrets()).await?;
        match (model.bytes, &model.name) {
            (0, None) => Err(Error::failed("it left no file in DREAMLOG_OUTPUT, and printed no `name`")
                .hint(r#"write the weights there, or end with a line such as {"name": "my-tuned-model"}"#)),
            _ => Ok(stdout),
        }
    }
}
