//! An evaluator that is a command in the sandbox.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use dreamlog_schemas::{Error, Outcome, Result};

use super::furniture::Furniture;
use super::{Evaluation, Evaluator, report};
use crate::sandbox::{Ending, Finished, Job, Launch, Profile, Sandbox, Slot, broken};
use crate::text::abridged;
use crate::{CommandLine, Program, Secrets};

const SCRIPTS: [(&str, &str); 2] = [
    ("warm.py", include_str!("../../python/warm.py")),
    ("adapter.py", include_str!("../../python/adapter.py")),
];

/// How a command is called, and how it answers.
#[derive(Clone)]
pub enum Protocol {
    /// It gets the candidate's path as its last argument, and prints a JSON object last.
    Own,
    /// As [`Self::Own`], for a command of ours that runs none of the candidate's code on the host. So it may
    /// also name a `fail_class`, or stop the lap with a `hint` when its `error` is no fault of the candidate's.
    Trusted,
    /// The command is a Python and an OpenEvolve or SkyDiscover evaluator, with these cascade thresholds.
    OpenEvolve(Option<Vec<f64>>),
    /// The command is a Python and a ShinkaEvolve evaluator.
    Shinka,
    /// The command is a Python. It runs the candidate, whose output this evaluator scores outside the sandbox.
    Printed(Arc<dyn Evaluator>),
}

/// What a [`CommandEvaluator`] runs.
#[derive(Clone)]
pub struct Recipe {
    /// The command, as its [`Toolchain`](crate::sandbox::Toolchain) has it.
    pub command: CommandLine,
    /// How it is called.
    pub protocol: Protocol,
    /// Which of its numbers is the score.
    pub metric: String,
    /// The task's folder, as an absolute path.
    pub folder: PathBuf,
    /// What in that folder the command must not find. None if the task has no folder of its own.
    pub private: Option<Vec<PathBuf>>,
    /// The seed program, after which a candidate is named.
    pub seed: PathBuf,
    /// Whether the command starts with a Python interpreter.
    pub is_python: bool,
    /// Whether a Python script may be forked from an interpreter that is already running.
    pub warm: bool,
    /// What to remove from its output.
    pub secrets: Secrets,
}

/// An evaluator that is a command in the sandbox.
pub struct CommandEvaluator {
    recipe: Recipe,
    sandbox: Sandbox,
    furniture: Furniture,
}

impl CommandEvaluator {
    /// At most `slots` evaluations run at one time.
    pub fn new(recipe: Recipe, mut profile: Profile, slots: usize) -> Result<Self> {
        profile.scripts = SCRIPTS.map(|(name, text)| (name.into(), text.into())).into();
        let named: Vec<_> = recipe.command.words().iter().map(|word| recipe.folder.join(word)).collect();
        let furniture = recipe
            .private
            .as_ref()
            .map(|private| Furniture::plan(&recipe.folder, private, &named))
            .unwrap_or_default();
        Ok(Self { sandbox: Sandbox::new(profile, slots)?, furniture, recipe })
    }

    /// Puts `program` and the task's files in the slot, and returns the program's path.
    fn furnish(&self, slot: &Slot, program: &Program) -> std::io::Result<PathBuf> {
        self.furniture.set_up_in(&slot.work())?;
        let folder = slot.scratch().join("candidate");
        let path = folder.join(self.recipe.seed.file_name().unwrap_or("program".as_ref()));
        std::fs::create_dir(folder)?;
        program.write(&path).map(|()| path)
    }

    async fn judge(&self, finished: &Finished) -> Result<Evaluation> {
        let has_reported =
            matches!((&self.recipe.protocol, finished.ending), (Protocol::Trusted, Ending::Exited(1)))
                && report::last_object(&finished.stdout).is_some();
        if let Some((class, error)) = self.sandbox.failure(finished).filter(|_| !has_reported) {
            // An evaluator may say what was wrong, and then exit with an error too.
            let reported =
                report::last_object(&finished.stdout).map(|report| report::read(report, &self.recipe.metric));
            return Ok(
                match reported
                    .filter(|(outcome, _)| class == "crash" && outcome.fail_class() == Some("error"))
                {
                    Some((outcome, details)) => Evaluation { details, ..outcome.into() },
                    None => Outcome::failed(class, error).into(),
                },
            );
        }
        if let Protocol::Printed(checker) = &self.recipe.protocol {
            return checker.evaluate(&Program::single(finished.stdout.as_str())).await;
        }
        let Some(mut report) = report::last_object(&finished.stdout) else {
            let output = abridged(&format!("{}\n{}", finished.stdout.trim(), finished.stderr), 2_000);
            return Ok(Outcome::failed(
                "invalid",
                format!("the evaluator's last line is not a JSON object\n{output}").trim_end(),
            )
            .into());
        };
        let [class, hint] = ["fail_class", "hint"].map(|key| match self.recipe.protocol {
            Protocol::Trusted => report.shift_remove(key)?.as_str().map(String::from),
            _ => None,
        });
        let (mut outcome, details) = report::read(report, &self.recipe.metric);
        if let Outcome::Failed { fail_class, error } = &mut outcome {
            *error = error.take().map(|error| self.sandbox.explained(error));
            if let Some(hint) = hint {
                return Err(Error::failed(error.take().unwrap_or_default()).hint(hint));
            }
            class.into_iter().for_each(|class| *fail_class = class);
        }
        Ok(Evaluation { details, ..outcome.into() })
    }
}

#[async_trait]
impl Evaluator for CommandEvaluator {
    async fn evaluate(&self, program: &Program) -> Result<Evaluation> {
        let mut slot = self.sandbox.slot().await?;
        let mut job = job(&self.recipe, &slot.scripts());
        job.args.push(self.furnish(&slot, program).map_err(broken)?.display().to_string());
        let finished = slot.run_for_a_prompt(&job, &self.recipe.secrets).await?;
        drop(slot);
        Ok(Evaluation { seconds: finished.seconds, ..self.judge(&finished).await? })
    }

    async fn close(&self) {
        self.sandbox.close().await;
    }
}

/// The job, but for its last argument.
fn job(recipe: &Recipe, scripts: &Path) -> Job {
    let text = |path: &Path| path.display().to_string();
    let mut args = recipe.command.argv();
    let program = args.remove(0);
    let cold = |program, args| Job {
        launch: Launch::Program { program, stdin: None, env: Default::default() },
        args,
    };
    if !recipe.is_python {
        return cold(program, args);
    }
    let script = args.first().map(|script| recipe.folder.join(script)).filter(|script| script.is_file());
    let adapter = |tool: &str, options| {
        [text(&scripts.join("adapter.py")), tool.into()]
            .into_iter()
            .chain(script.as_deref().map(text))
            .chain([options])
            .collect()
    };
    match (&recipe.protocol, &script) {
        (Protocol::OpenEvolve(thresholds), _) => {
            args = adapter("openevolve", serde_json::json!(thresholds).to_string())
        }
        (Protocol::Shinka, _) => args = adapter("shinka", "null".into()),
        (_, Some(script)) => args[0] = text(script),
        (_, None) => {}
    }
    match script.filter(|_| recipe.warm) {
        Some(script) => {
            let server =
                [program, text(&scripts.join("warm.py")), args.remove(0), text(&script), text(&recipe.seed)];
            Job { launch: Launch::Fork(server.into()), args }
        }
        None => cold(program, args),
    }
}
