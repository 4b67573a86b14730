//! Makes a task's agent and evaluator from its settings.

mod agent;
mod chat;
mod cli;
mod elsewhere;
mod fingerprint;
mod judge;
mod keys;
mod learning;
mod problem;
mod profile;
mod prompts;
mod recorded;
mod scorer;
mod shipped;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use dreamlog_runner::evaluators::{CommandEvaluator, Needs, Protocol, Recipe};
use dreamlog_runner::sandbox::{TaskFiles, Toolchain};
use dreamlog_runner::{CommandLine, Evaluator, Program, Secrets};
use dreamlog_schemas::{Error, Result};

use self::agent::AgentPlan;
pub use self::fingerprint::Fingerprint;
pub(crate) use self::judge::Judge;
pub use self::problem::{Problem, Source};
pub(crate) use self::profile::Fitting;
pub use self::shipped::{Scoring, Shipped};
use crate::learning::ModelFolders;
use crate::settings::{AgentKind, ProtocolName};
use crate::{SETTINGS_FILE, Task};

/// A task's settings, checked, and the problem that was last made from them.
pub struct Setup {
    task: Task,
    /// Where relative paths start: the task's folder, or else the working one.
    base: PathBuf,
    shipped: Option<Shipped>,
    agent: AgentPlan,
    /// The command that runs a candidate, unless that is data from a built-in agent.
    tools: Option<Toolchain>,
    /// Set if a shipped task's harness is the evaluator.
    needs: Option<Needs>,
    secrets: Secrets,
    threads: usize,
    made: Option<Problem>,
    /// What was hidden from that problem's jobs.
    private: Vec<PathBuf>,
    pub(crate) models: ModelFolders,
}

impl Setup {
    /// Checks that `task` can run: it builds on `shipped`, or else has a seed and an evaluator of its own.
    pub fn new(task: &Task, shipped: Option<Shipped>, threads: usize) -> Result<Self> {
        let own = &task.settings.task;
        let required = [
            ("seed", own.seed.is_some(), "solve.py"),
            ("evaluate", own.evaluate.is_some(), "python3 evaluate.py"),
        ];
        if let Some((key, _, example)) =
            required.into_iter().find(|(_, given, _)| !given && shipped.is_none())
        {
            let hint = format!(r#"write `{key} = "{example}"` under [task] in {SETTINGS_FILE}"#);
            return Err(Error::usage(format!("task `{}` does not set task.{key}", task.name)).hint(hint));
        }
        let setup = Self::with_agent(task.settings.agent.kind(), task, shipped, threads)?;
        setup.expect_to_learn()?;
        if task.settings.executor.is_some() { Ok(setup) } else { setup.with_tools() }
    }

    /// Finds what the evaluator needs on this machine.
    fn with_tools(self) -> Result<Self> {
        let needs = self.harness().map(|harness| harness.needs(&self.seed_path())).transpose()?;
        let tools = match (&self.task.settings.task.evaluate, &needs) {
            (Some(command), _) => Some(self.tools_for(command)?),
            (None, Some(needs)) => Some(Toolchain::find(&needs.command, &self.base, |_| true)?),
            (None, None) if self.agent.is_built_in() => None,
            (None, None) => Some(self.tools_for(&CommandLine::of(["python3"]))?),
        };
        Ok(Self { tools, needs, ..self })
    }

    /// For a command that runs in a copy of the task's folder, as an evaluator, a trainer and a judge do.
    fn tools_for(&self, command: &CommandLine) -> Result<Toolchain> {
        // The program itself is the original, since it may look around from where it is.
        let program = command.argv().remove(0);
        let leads_out = |word: &str| Path::new(word).components().any(|part| part == Component::ParentDir);
        Toolchain::find(command, &self.base, |word| {
            self.task.folder.is_some() && !leads_out(word) && word != program
        })
    }

    /// All but the evaluator.
    fn with_agent(kind: AgentKind, task: &Task, shipped: Option<Shipped>, threads: usize) -> Result<Self> {
        Self::with_plan(|base, shipped| AgentPlan::new(kind, task, base, shipped), task, shipped, threads)
    }

    fn with_plan(
        plan: impl FnOnce(&Path, Option<&Shipped>) -> Result<AgentPlan>,
        task: &Task,
        shipped: Option<Shipped>,
        threads: usize,
    ) -> Result<Self> {
        let base = task.folder.clone().map_or_else(std::env::current_dir, Ok);
        let base =
            base.map_err(|cause| Error::failed(format!("the working folder cannot be read: {cause}")))?;
        let agent = plan(&base, shipped.as_ref())?;
        let secrets = Secrets::new(task.keys().chain(agent.key().cloned()));
        Ok(Self {
            task: task.clone(),
            base,
            shipped,
            agent,
            tools: None,
            needs: None,
            secrets,
            threads,
            made: None,
            private: Vec::new(),
            models: ModelFolders::default(),
        })
    }

    /// Whether a paid agent would be told nothing of the task.
    pub fn lacks_a_description(&self) -> bool {
        self.shipped.is_none()
            && !self.agent.is_built_in()
            && !self.gives_rollouts()
            && self.task.settings.task.description.is_none()
            && self.task.settings.agent.prompt.is_none()
    }

    /// Ends the processes that its problem has started.
    pub async fn close(&self) {
        if let Some(problem) = &self.made {
            futures::join!(problem.agent.close(), problem.evaluator.close());
        }
    }

    fn minimizes(&self) -> bool {
        self.task.minimizes().unwrap_or(self.shipped.as_ref().is_some_and(|shipped| shipped.minimize))
    }

    /// The seed's path, whose name a sole file goes by. A shipped seed has only the name.
    fn seed_path(&self) -> PathBuf {
        let shipped =
            self.shipped.as_ref().map_or("", |shipped| shipped.seed_for(self.agent.is_built_in()).0);
        self.base.join(self.task.settings.task.seed.as_deref().unwrap_or(shipped.as_ref()))
    }

    fn seed(&self) -> Result<Program> {
        if let Some(seed) = &self.task.seed {
            return Ok(seed.clone());
        }
        let seed = match (&self.task.settings.task.seed, &self.shipped) {
            (None, Some(shipped)) => Program::single(shipped.seed_for(self.agent.is_built_in()).1),
            _ => {
                let path = self.seed_path();
                let seed = Program::read(&path.canonicalize().unwrap_or(path));
                seed.map_err(|error| Error {
                    hint: error.hint.clone().or(Some("check task.seed".into())),
                    ..error
                })?
            }
        };
        match seed.files.values().any(|file| self.secrets.are_in(&file.bytes)) {
            true => Err(Error::usage("the seed program holds an API key")
                .hint("remove it: programs are logged, and shown to the model")),
            false => Ok(seed),
        }
    }

    fn evaluator(&self, files: &TaskFiles, store: Option<&Path>) -> Result<Arc<dyn Evaluator>> {
        let own = &self.task.settings.task;
        let (protocol, tools) = match (&self.tools, self.checker()) {
            (None, checker) => return checker.ok_or_else(|| Error::usage("the task has no evaluator")),
            (Some(tools), Some(checker)) => (Protocol::Printed(checker), tools),
            (Some(tools), _) => match own.protocol {
                ProtocolName::Dreamlog => (Protocol::Own, tools),
                ProtocolName::OpenEvolve => (Protocol::OpenEvolve(own.cascade.clone()), tools),
                ProtocolName::Shinka => (Protocol::Shinka, tools),
            },
        };
        let recipe = Recipe {
            command: tools.command.clone(),
            protocol,
            metric: own.metric.clone().unwrap_or("score".into()),
            folder: self.base.clone(),
            private: self.task.folder.is_some().then(|| files.private.clone()),
            seed: self.seed_path(),
            is_python: tools.is_python,
            warm: own.warm,
            secrets: self.secrets.clone(),
        };
        let slots = own.parallel.map_or(self.threads, |slots| slots as usize);
        let profile = self.evaluator_profile(tools, files, store, slots)?;
        match self.harness() {
            Some(harness) => harness.evaluator(recipe, profile, slots),
            None => Ok(Arc::new(CommandEvaluator::new(recipe, profile, slots)?)),
        }
    }
}

impl Source for Setup {
    fn setup(&self) -> Option<&Setup> {
        Some(self)
    }

    fn problem(&mut self, store: Option<&Path>) -> Result<Problem> {
        let (seed, minimize) = (self.seed()?, self.minimizes());
        let files = self.files();
        let fingerprint = Arc::new(self.fingerprint(&files, &seed, minimize));
        // What is hidden is fixed when a sandbox starts, so a new private file needs a new one.
        if let Some(made) = self
            .made
            .as_mut()
            .filter(|made| made.fingerprint.parts == fingerprint.parts && self.private == files.private)
        {
            made.fingerprint = fingerprint;
            return Ok(made.clone());
        }
        self.private.clone_from(&files.private);
        let agent = self.make_agent(|| self.prompt_config(minimize), &seed, &files, store, None)?;
        let kit = self.kit(&files, &fingerprint)?;
        let evaluator =
            if kit.is_some() { self.evaluator_if_needed(store) } else { self.evaluator(&files, store)? };
        Ok(self
            .made
            .insert(Problem {
                seed,
                minimize,
                agent,
                evaluator,
                kit,
                known: self.task.known.results.clone(),
                fingerprint,
            })
            .clone())
    }
}
