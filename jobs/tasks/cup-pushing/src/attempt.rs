//! An attempt's folder: how a rollout is written, scored, and read back as experience.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::senses::{Action, Clip, Frame, MOVES, clips};
use crate::world::scene::{Scene, Session};
use crate::world::verdict;
use crate::{Asked, Result, SEED, files};

pub const INSTRUCTION: &str = "instruction.txt";
pub const OUTCOME: &str = "outcome.png";
const PLAN: &str = "plan.png";
const EXECUTION: &str = "execution.png";
const ROLLOUT: &str = SEED.0;

const STRIP_ZOOM: usize = 3;
/// Vision models are made for larger pictures.
const OUTCOME_ZOOM: usize = 8;

#[derive(Serialize, Deserialize)]
struct Rollout {
    scene: Scene,
    actions: Vec<Action>,
}

/// What a learner may read of a [`Rollout`].
#[derive(Deserialize)]
struct Actions {
    actions: Vec<Action>,
}

pub fn write(folder: &Path, scene: Scene, session: Session, plan: &[Frame]) -> Result<()> {
    files::make_folder(folder)?;
    files::write(&folder.join(INSTRUCTION), session.instruction() + "\n")?;
    files::write_strip(&folder.join(EXECUTION), &session.frames, STRIP_ZOOM)?;
    files::write_strip(&folder.join(OUTCOME), &session.frames[session.frames.len() - 1..], OUTCOME_ZOOM)?;
    if !plan.is_empty() {
        files::write_strip(&folder.join(PLAN), plan, STRIP_ZOOM)?;
    } else if folder.join(PLAN).exists() {
        // An agent starts in a copy of its parent attempt, whose plan this is.
        std::fs::remove_file(folder.join(PLAN))?;
    }
    files::write_json(&folder.join(ROLLOUT), &Rollout { scene, actions: session.actions })
}

/// The attempt's pushes, as the robot saw and did them. The seed has none.
pub fn experience(folder: &Path) -> Result<Vec<Clip>> {
    if is_seed(folder) {
        return Ok(Vec::new());
    }
    let instruction = files::read_text(&folder.join(INSTRUCTION))?;
    let frames = files::read_strip(&folder.join(EXECUTION))?;
    let Actions { actions } = files::read_json(&folder.join(ROLLOUT))?;
    let misfit =
        || format!("the frames and actions in {} do not fit its instruction", folder.display()).into();
    clips(&instruction, &frames, &actions).ok_or_else(misfit)
}

pub fn is_seed(folder: &Path) -> bool {
    files::read_text(&folder.join(ROLLOUT)).is_ok_and(|text| text == SEED.1)
}

/// The evaluator's line of JSON.
pub fn evaluate(folder: &Path, asked: &Asked) -> Value {
    if is_seed(folder) {
        return json!({"score": 0, "feedback": "The seed is a placeholder: no rollout has been made."});
    }
    score(folder, asked).unwrap_or_else(|error| json!({"error": error.to_string()}))
}

fn score(folder: &Path, asked: &Asked) -> Result<Value> {
    let Rollout { scene, actions } = files::read_json(&folder.join(ROLLOUT))?;
    let pushes = usize::from(scene.pushes);
    if (scene.colours, scene.pushes) != (asked.colours, asked.pushes) {
        return Err("this is another kind of instruction: give `rollout` and `evaluate` the same --colours and --pushes".into());
    }
    if actions.len() != pushes * MOVES {
        return Err(format!("a rollout has {MOVES} actions for each push").into());
    }
    let plan = if folder.join(PLAN).exists() { files::read_strip(&folder.join(PLAN))? } else { Vec::new() };
    let verdict::Verdict { session, done, planned_well } = verdict::repeat(&scene, &actions, &plan);
    // These become training data, or are all that a judge sees.
    let true_to_life = [
        (INSTRUCTION, files::read_text(&folder.join(INSTRUCTION))?.trim() == session.instruction()),
        (EXECUTION, files::read_strip(&folder.join(EXECUTION))? == session.frames),
        (OUTCOME, files::read_strip(&folder.join(OUTCOME))? == session.frames[session.frames.len() - 1..]),
    ];
    if let Some((name, _)) = true_to_life.iter().find(|(_, matches)| !matches) {
        return Err(format!("{name} is not what the scene and actions of {ROLLOUT} give").into());
    }
    let mut result = json!({
        "score": u8::from(done == pushes),
        "instruction": session.instruction(),
        "scene": scene.seed.to_string(),
        "pushes_done": done,
    });
    if let Some(planned_well) = planned_well {
        result["failure"] = if planned_well { "execution" } else { "plan" }.into();
    }
    Ok(result)
}
