//! A visual planner that learns to push cups from its own rollouts.
//!
//! `world` is the simulator and `planner` the learner. Neither imports the other: they share only `senses`,
//! which is pixels, text and actions. dreamlog knows this crate by its settings and its commands alone.

mod attempt;
mod files;
mod judge;
mod learning;
mod planner;
mod random;
mod senses;
mod world;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use serde_json::{Value, json};

use world::scene::{Colours, MOST_PUSHES, Scene};

/// The task's `dreamlog.toml`.
pub const SETTINGS: &str = include_str!("../dreamlog.toml");

/// The name and the text of its seed.
pub const SEED: (&str, &str) = ("rollout.json", "{}");

/// The general model's weight, unless another is asked for.
const ADVICE: f64 = 2.0;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// The commands of dreamlog's task `cup-pushing`. Each prints a line of JSON.
#[derive(Parser)]
#[command(name = "dreamlog-cups", version)]
enum Command {
    /// Trains the first model on demonstrations.
    Start(learning::Start),
    /// Lays a fresh table, and has a model carry out an instruction at it.
    Rollout {
        /// The model's folder.
        #[arg(long, env = "DREAMLOG_MODEL")]
        model: PathBuf,
        /// Decides the table, the instruction and the model's draws.
        #[arg(long, env = "DREAMLOG_SEED", default_value_t = 0)]
        seed: u64,
        #[command(flatten)]
        asked: Asked,
        /// The general model's weight in a plan. 0 leaves it out.
        #[arg(long, default_value_t = ADVICE, value_parser = |text: &str| number(text, 0.0..=100.0))]
        general_weight: f64,
        /// The folder to write the attempt in.
        #[arg(default_value = ".")]
        attempt: PathBuf,
    },
    /// Scores an attempt, by repeating its actions in the simulator.
    Evaluate {
        #[command(flatten)]
        asked: Asked,
        /// The attempt's folder.
        attempt: PathBuf,
    },
    /// Guesses whether an attempt succeeded, from its last frame and its instruction.
    Judge {
        /// The attempt's folder.
        attempt: PathBuf,
    },
    /// Fine-tunes a model on rollouts.
    Learn(learning::Revise),
    /// Rolls a planner out on fresh tables, and clones what it does into a fast policy.
    Distil(learning::Revise),
}

/// The kind of instruction. The evaluator is told it too, so that an agent cannot pick an easier one.
#[derive(clap::Args)]
struct Asked {
    /// The colours that the instruction names.
    #[arg(long, value_enum, default_value = "new")]
    colours: Colours,
    /// How many cups it names.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=i64::from(MOST_PUSHES)))]
    pushes: u8,
}

fn number(text: &str, range: RangeInclusive<f64>) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("give a number from {} to {}", range.start(), range.end()))
}

fn run(command: Command) -> Result<Value> {
    match command {
        Command::Start(options) => learning::start(options),
        Command::Rollout { model, seed, asked: Asked { colours, pushes }, general_weight, attempt } => {
            let scene = Scene { seed, colours, pushes };
            let mut session = scene.start();
            let instruction = session.instruction();
            let plan =
                learning::load(&model)?.carry_out(&instruction, &mut session, general_weight as f32, seed)?;
            attempt::write(&attempt, scene, session, &plan)?;
            Ok(json!({"note": instruction}))
        }
        Command::Evaluate { asked, attempt } => Ok(attempt::evaluate(&attempt, &asked)),
        Command::Judge { attempt } if attempt::is_seed(&attempt) => {
            Ok(json!({"success": false, "reason": "There is no rollout."}))
        }
        Command::Judge { attempt } => {
            let outcome = files::read_strip(&attempt.join(attempt::OUTCOME))?;
            let (success, reason) =
                judge::judge(&outcome[0], &files::read_text(&attempt.join(attempt::INSTRUCTION))?);
            Ok(json!({"success": success, "reason": reason}))
        }
        Command::Learn(options) => learning::learn(options),
        Command::Distil(options) => learning::distil(options),
    }
}

/// The `dreamlog-cups` command.
pub fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(line) => {
            println!("{line}");
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
