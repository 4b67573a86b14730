//! Networks that give an action: the inverse dynamics model, and the policy that clones behaviour.
//!
//! Each column says how likely the paddle is to go to it, and just where in it. So two good actions stay two,
//! where a regression would give the useless one between them.

use candle_core::{Result, Tensor};
use candle_nn::ops::log_softmax;
use rand::Rng;
use rand::seq::SliceRandom;

use super::centred;
use super::layers::numbers;
use super::network::{Network, Size, matrix};
use super::text::{CONDITION, condition};
use super::training::{self, BATCH, Lessons, Schedule};
use crate::random::Stream;
use crate::senses::{Action, COLUMN, Clip, Frame, MOVES, SIDE};

pub const INVERSE: Size = Size { input: 2 * COLUMN, width: 24, hidden: 48, blocks: 2, output: 3 };
pub const POLICY: Size = Size { input: COLUMN, width: 32, hidden: 64, blocks: 2, output: 3 };

const MIDDLE: f32 = SIDE as f32 / 2.0;
/// The pixels to one unit of a network's height.
const HEIGHT: f32 = 4.0;

/// What a network is shown.
struct Sight {
    frames: Vec<Frame>,
    condition: [f32; CONDITION],
}

fn forward(network: &Network, sights: &[Sight]) -> Result<Tensor> {
    let mut columns = Vec::new();
    for sight in sights {
        for x in 0..SIDE {
            sight.frames.iter().for_each(|frame| columns.extend(frame.column(x).map(centred)));
        }
    }
    let conditions = sights.iter().flat_map(|sight| sight.condition).collect();
    network.forward(&matrix(columns, sights[0].frames.len() * COLUMN)?, &matrix(conditions, CONDITION)?)
}

/// The action in the column whose log-odds are highest once `luck` is added to each.
fn choose(network: &Network, sight: Sight, mut luck: impl FnMut() -> f32) -> Result<Action> {
    let output = numbers(&forward(network, &[sight])?)?;
    let odds = output.chunks_exact(3).map(|column| column[0] + luck());
    let x = odds.enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(x, _)| x);
    Ok(Action { x: x as f32 + 0.5 + output[3 * x + 1], y: MIDDLE + HEIGHT * output[3 * x + 2] })
}

/// Trains on one move of each clip drawn, as `show` presents it.
fn train(
    network: &mut Network,
    lessons: Lessons,
    schedule: Schedule,
    random: &mut Stream,
    show: impl Fn(&Clip, usize, &mut Stream) -> Sight,
) -> Result<f32> {
    training::train(network, schedule, |network| {
        let (mut sights, mut shares, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..BATCH {
            let (clip, step) = (lessons.draw(random), random.random_range(0..MOVES));
            sights.push(show(&clip, step, random));
            let Action { x, y } = clip.actions[step];
            // The two nearest columns share the action.
            for across in (0..SIDE).map(|column| x - (column as f32 + 0.5)) {
                shares.push((1.0 - across.abs()).max(0.0));
                places.extend([across, (y - MIDDLE) / HEIGHT]);
            }
        }
        let output = forward(network, &sights)?;
        let odds = log_softmax(&output.narrow(1, 0, 1)?.reshape((BATCH, SIDE))?, 1)?;
        let misses = (output.narrow(1, 1, 2)? - matrix(places, 2)?)?.sqr()?.sum(1)?.reshape((BATCH, SIDE))?;
        ((misses - odds)? * matrix(shares, SIDE)?)?.sum_all()? / BATCH as f64
    })
}

fn between(now: Frame, next: Frame) -> Sight {
    Sight { frames: vec![now, next], condition: condition("", 0.0, || true) }
}

/// The action that leads from `now` to `next`.
pub fn infer(network: &Network, now: Frame, next: Frame) -> Result<Action> {
    choose(network, between(now, next), || 0.0)
}

/// Trains the inverse dynamics model. It will be shown cups of any colour, and frames that were generated,
/// so channels are shuffled, and the next frame is made faint and grainy.
pub fn train_inverse(
    network: &mut Network,
    clips: &[Clip],
    schedule: Schedule,
    random: &mut Stream,
) -> Result<f32> {
    train(network, Lessons::of(clips), schedule, random, |clip, step, random| {
        let mut order = [0, 1, 2];
        order.shuffle(random);
        let shuffled =
            |frame: &Frame| Frame(frame.0.map(|column| column.map(|pixel| order.map(|c| pixel[c]))));
        let (now, mut next) = (shuffled(&clip.frames[step]), shuffled(&clip.frames[step + 1]));
        let (strength, grain) = (random.random_range(0.4..1.2_f32).min(1.0), random.random_range(0.0..40.0));
        for (pixel, bare) in next.0.as_flattened_mut().iter_mut().zip(clip.frames[0].0.as_flattened()) {
            let speck = grain * (random.random::<f32>() - 0.5);
            for (value, bare) in pixel.iter_mut().zip(order.map(|c| f32::from(bare[c]))) {
                *value = (bare + strength * (f32::from(*value) - bare) + speck) as u8;
            }
        }
        between(now, next)
    })
}

/// Draws an action from the policy, by the Gumbel trick.
pub fn act(network: &Network, now: Frame, text: &str, random: &mut Stream) -> Result<Action> {
    let sight = Sight { frames: vec![now], condition: condition(text, 0.0, || true) };
    choose(network, sight, || -libm::logf(-libm::logf(random.random())))
}

/// Trains the policy to do as the clips do.
pub fn clone_behaviour(
    network: &mut Network,
    lessons: Lessons,
    schedule: Schedule,
    random: &mut Stream,
) -> Result<f32> {
    train(network, lessons, schedule, random, |clip, step, random| Sight {
        frames: vec![clip.frames[step].clone()],
        condition: condition(&clip.text, 0.0, || !random.random_bool(super::HIDDEN_WORDS)),
    })
}
