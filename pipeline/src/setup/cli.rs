//! An agent that is a command: a coding CLI, or a script of the user's own.

use std::path::Path;

use dreamlog_runner::agents::{CliAgent, CliConfig, Preset, Prompter};
use dreamlog_runner::sandbox::{Sandbox, TaskFiles, Toolchain};
use dreamlog_runner::{CommandLine, Section};
use dreamlog_schemas::{Error, Limits, Result};
use tokio::sync::Semaphore;

use super::keys::key_in;
use super::profile::open_network;
use super::{Fitting, Setup};
use crate::{Settings, Task};

const COMMAND_SECONDS: f64 = 1_800.0;

/// What a call of a coding CLI is taken to cost at most, under a dollar cap.
const COMMAND_USD: f64 = 1.0;

/// Any more commands at one time wait their turn.
const MOST_COMMANDS: u32 = 256;

pub(super) struct CommandPlan {
    pub preset: Option<Preset>,
    /// The variable that it gets its key in, and the key.
    pub key: Option<(String, String)>,
    /// Its calls are logged under this name, if it is given no model.
    name: String,
    tools: Toolchain,
}

impl CommandPlan {
    pub fn new(task: &Task, base: &Path) -> Result<Self> {
        let (agent, preset) = (&task.settings.agent, task.settings.agent.known_preset());
        let command = agent.command.clone().or(preset.map(|preset| CommandLine::of([preset.program()])));
        let command = command.ok_or_else(|| {
            Error::usage("the agent has no command").hint("set agent.command, or agent.preset")
        })?;

        // It runs in a copy of the program, where the task's other files are not.
        let seed = base.join(task.settings.task.seed.clone().unwrap_or_default());
        let in_program = |word: &str| base.join(word) == seed || (seed != base && seed.join(word).is_file());
        let tools = Toolchain::find(&command, base, in_program)?;

        let (usual, named) = (preset.map_or(&[][..], Preset::key_variables), agent.api_key_env.as_deref());
        let read = |variable: &str| key_in(Section::Agent, variable);
        let key =
            named.map(read).transpose()?.or_else(|| usual.iter().find_map(|variable| read(variable).ok()));
        let key = usual.first().copied().or(named).map(String::from).zip(key);
        Ok(Self { preset, key, name: preset.map_or(command.name(), |preset| preset.program().into()), tools })
    }

    fn config(&self, settings: &Settings, model: Option<&str>) -> CliConfig {
        let (agent, mut argv) = (&settings.agent, self.tools.command.argv());
        let most_usd = agent.max_usd.or(settings.caps.least_usd().map(|cap| cap.min(COMMAND_USD)));
        if let Some(preset) = self.preset {
            argv.extend(preset.args(model, most_usd, agent.allow_commands, settings.sandbox.confined));
        }
        let model = model.unwrap_or(&self.name).into();
        CliConfig { argv, preset: self.preset, model, price: agent.price, most_usd }
    }
}

impl Setup {
    pub(super) fn cli_agent(
        &self,
        plan: &CommandPlan,
        prompter: Prompter,
        files: &TaskFiles,
        store: Option<&Path>,
        fitting: Option<Fitting>,
    ) -> Result<CliAgent> {
        let (settings, agent) = (&self.task.settings, &self.task.settings.agent);
        let workers = settings.limits.over(Limits::default())?.workers.min(MOST_COMMANDS) as usize;
        let usual = if self.gives_rollouts() { self.threads } else { workers };
        let slots = agent.parallel.map_or(usual, |slots| slots as usize).min(workers);
        let mut profile = self.profile(&plan.tools, files, store, (Section::Agent, &agent.grants), slots)?;
        profile.limits.seconds = agent.timeout.unwrap_or(COMMAND_SECONDS);
        profile.gpu = agent.gpu;
        open_network(&mut profile);
        profile.env.extend(plan.key.clone());
        fitting.inspect(|fitting| fitting.give_to(&mut profile));
        Ok(CliAgent {
            config: plan
                .config(settings, fitting.and_then(|fitting| fitting.name).or(agent.model.as_deref())),
            prompter,
            sandbox: Sandbox::new(profile, slots)?.eager(),
            turns: Semaphore::new(slots),
        })
    }
}
