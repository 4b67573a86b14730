//! The commands of the `learn` stage. Each writes a model's folder, and returns its line of JSON.

use std::path::{Path, PathBuf};
use std::time::Instant;

use rand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::planner::{Kind, Lessons, Model, with_recoloured};
use crate::random::stream;
use crate::senses::{Clip, clips};
use crate::world::demonstrations::{Quality, demonstrations};
use crate::world::elsewhere;
use crate::world::scene::{Colours, MOST_PUSHES, Scene};
use crate::{ADVICE, Result, attempt, files};

const DEMONSTRATIONS: usize = 1000;
const GENERAL_VIDEOS: usize = 20_000;
const TEACHER_ROLLOUTS: f64 = 1000.0;
const TIMED_ROLLOUTS: usize = 101;

/// What every training command takes.
#[derive(clap::Args)]
pub struct Training {
    /// The folder for the new model.
    #[arg(long, env = "DREAMLOG_OUTPUT")]
    output: PathBuf,
    /// Decides the initial weights, the data and its order.
    #[arg(long, env = "DREAMLOG_SEED", default_value_t = 0)]
    seed: u64,
    /// Multiplies the number of training steps.
    #[arg(long, default_value_t = 1.0, value_parser = |text: &str| crate::number(text, 0.001..=100.0))]
    effort: f64,
}

/// How to make the first model.
#[derive(clap::Args)]
pub struct Start {
    #[command(flatten)]
    training: Training,
    /// How well the teacher pushes.
    #[arg(long, value_enum, default_value = "good")]
    demonstrations: Quality,
    /// Takes the general model from this planner's folder, instead of training one.
    #[arg(long, value_name = "FOLDER", conflicts_with = "policy")]
    general: Option<PathBuf>,
    /// Clones the demonstrations into a policy, with no video model: the baseline.
    #[arg(long)]
    policy: bool,
}

/// What to make a later model from.
#[derive(clap::Args)]
pub struct Revise {
    #[command(flatten)]
    training: Training,
    /// The parent model's folder.
    #[arg(long, env = "DREAMLOG_MODEL")]
    model: PathBuf,
    /// A folder whose `attempts` folder holds the rollouts to learn from.
    #[arg(long, env = "DREAMLOG_DATASET")]
    dataset: PathBuf,
}

/// A model's `model.json`. Its demonstrations are made again from this, to be rehearsed.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Card {
    kind: Kind,
    demonstrations: Quality,
    seed: u64,
}

impl Card {
    const FILE: &str = "model.json";

    fn read(folder: &Path) -> Result<Self> {
        let hint = "give the folder of a model that `dreamlog-cups start` or `learn` wrote";
        files::read_json(&folder.join(Self::FILE)).map_err(|error| format!("{error}\nhint: {hint}").into())
    }

    fn clips(self) -> Vec<Clip> {
        with_recoloured(demonstrations(self.seed, self.demonstrations, DEMONSTRATIONS), self.seed)
    }

    fn save(self, model: &Model, folder: &Path) -> Result<()> {
        files::make_folder(folder)?;
        model.save(folder)?;
        files::write_json(&folder.join(Self::FILE), &Self { kind: model.kind(), ..self })
    }
}

pub fn load(folder: &Path) -> Result<Model> {
    Ok(Model::load(Card::read(folder)?.kind, folder)?)
}

pub fn start(options: Start) -> Result<Value> {
    let Training { output, seed, effort } = options.training;
    // A wrong path is told before the training, not after it.
    files::make_folder(&output)?;
    let ready = options.general.as_deref().map(Model::load_general).transpose()?;
    let card = Card { kind: Kind::Planner, demonstrations: options.demonstrations, seed };
    let model = if options.policy {
        Model::policy(Lessons::of(&card.clips()), seed, effort)?
    } else {
        let train = || Model::train_general(&elsewhere::videos(seed, GENERAL_VIDEOS), seed, effort);
        Model::planner(&card.clips(), || ready.map_or_else(train, Ok), seed, effort)?
    };
    card.save(&model, &output)?;
    Ok(json!({"note": format!("Trained on {DEMONSTRATIONS} demonstrations.")}))
}

pub fn learn(Revise { training, model: parent, dataset }: Revise) -> Result<Value> {
    let (card, mut model, clips) = (Card::read(&parent)?, load(&parent)?, experience(&dataset)?);
    let lessons = Lessons { clips: &clips, rehearsed: &card.clips() };
    let loss = model.fine_tune(lessons, training.seed, training.effort)?;
    card.save(&model, &training.output)?;
    Ok(json!({"note": format!("Fine-tuned on {} pushes.", clips.len()), "loss": loss}))
}

pub fn distil(Revise { training, model: parent, dataset }: Revise) -> Result<Value> {
    let (card, teacher, kept) = (Card::read(&parent)?, load(&parent)?, experience(&dataset)?);
    let clips = taught_by(&teacher, training.seed, (TEACHER_ROLLOUTS * training.effort).ceil() as usize)?;
    let policy = Model::policy(Lessons { clips: &clips, rehearsed: &kept }, training.seed, training.effort)?;
    card.save(&policy, &training.output)?;
    Ok(json!({
        "note": format!("A policy, cloned from {} of its parent's pushes and the dataset's {}.", clips.len(), kept.len()),
        "parent_ms": milliseconds(&teacher)?,
        "policy_ms": milliseconds(&policy)?,
    }))
}

/// What `teacher` does on fresh tables, with every kind of instruction. None of it is scored.
fn taught_by(teacher: &Model, seed: u64, rollouts: usize) -> Result<Vec<Clip>> {
    let random = &mut stream(seed, "teacher's tables");
    let mut all = Vec::new();
    for colours in [Colours::New, Colours::Demonstrated].into_iter().cycle().take(rollouts) {
        let scene = Scene { seed: random.random(), colours, pushes: random.random_range(1..=MOST_PUSHES) };
        let mut session = scene.start();
        let instruction = session.instruction();
        teacher.carry_out(&instruction, &mut session, ADVICE as f32, scene.seed)?;
        all.extend(clips(&instruction, &session.frames, &session.actions).into_iter().flatten());
    }
    Ok(all)
}

/// The pushes of a dataset's attempts, in the order of its rows.
fn experience(dataset: &Path) -> Result<Vec<Clip>> {
    let attempts = dataset.join("attempts");
    let entries =
        attempts.read_dir().map_err(|error| format!("cannot read {}: {error}", attempts.display()))?;
    let mut folders = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    folders.sort();
    let clips =
        folders.iter().map(|folder| attempt::experience(folder)).collect::<Result<Vec<_>>>()?.concat();
    if clips.is_empty() {
        return Err(format!("{} has no rollout to learn from", attempts.display()).into());
    }
    Ok(clips)
}

/// The median time of a rollout with a model that is loaded, simulation included.
fn milliseconds(model: &Model) -> Result<f64> {
    let mut times = Vec::new();
    for seed in 0..TIMED_ROLLOUTS as u64 {
        let mut session = Scene { seed, colours: Colours::New, pushes: 1 }.start();
        let began = Instant::now();
        model.carry_out(&session.instruction(), &mut session, ADVICE as f32, seed)?;
        times.push(began.elapsed());
    }
    times.sort();
    Ok(times[TIMED_ROLLOUTS / 2].as_secs_f64() * 1e3)
}
