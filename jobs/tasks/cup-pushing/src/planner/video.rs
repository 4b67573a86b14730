//! A flow model of how the next frames differ from the current one, given text.
//!
//! At time 0 the change is noise, at 1 it is clean, and between it lies on the straight line. The network
//! predicts the clean change, which is sparse and fits through narrow layers, as noise would not.

use candle_core::Result;
use rand::Rng;
use rand_distr::StandardNormal;

use super::layers::numbers;
use super::network::{Network, Size, matrix};
use super::text::{CONDITION, condition};
use super::training::{self, BATCH, Lessons, Schedule};
use super::{HIDDEN_WORDS, centred};
use crate::random::Stream;
use crate::senses::{COLUMN, Frame, MOVES, SIDE};

/// The numbers in one column of a change.
const CHANGE: usize = MOVES * COLUMN;

pub const SIZE: Size = Size { input: COLUMN + CHANGE, width: 96, hidden: 128, blocks: 3, output: CHANGE };

/// The noise's standard deviation. It is high, so that which cup moves stays open for several steps.
const NOISE: f32 = 1.5;

/// The steps of sampling.
pub const STEPS: usize = 12;

/// By this time the prediction has settled, so the last step goes straight to it.
const SETTLED: f32 = 0.8;

fn noise(random: &mut Stream) -> f32 {
    NOISE * random.sample::<f32, _>(StandardNormal)
}

/// Adds the network's input for `frame` and its `noisy` change.
fn add_columns(columns: &mut Vec<f32>, frame: &Frame, noisy: &[f32], time: f32) {
    let scale = 0.5 / (NOISE * (1.0 - time) + 0.3 * time);
    for (x, noisy) in noisy.chunks_exact(CHANGE).enumerate() {
        columns.extend(frame.column(x).map(centred));
        columns.extend(noisy.iter().map(|value| value * scale));
    }
}

pub fn train(
    network: &mut Network,
    lessons: Lessons,
    schedule: Schedule,
    random: &mut Stream,
) -> Result<f32> {
    training::train(network, schedule, |network| {
        let (mut columns, mut conditions, mut changes) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..BATCH {
            let clip = lessons.draw(random);
            let (first, start) = (&clip.frames[0], changes.len());
            for x in 0..SIDE {
                for later in &clip.frames[1..] {
                    changes.extend(later.column(x).zip(first.column(x)).map(|(later, first)| later - first));
                }
            }
            // Text matters only early, before the noisy change gives the cup away.
            let even: f32 = random.random();
            let time = even * even.sqrt();
            let noisy: Vec<_> =
                changes[start..].iter().map(|x| time * x + (1.0 - time) * noise(random)).collect();
            add_columns(&mut columns, first, &noisy, time);
            conditions.extend(condition(&clip.text, time, || !random.random_bool(HIDDEN_WORDS)));
        }
        let predicted = network.forward(&matrix(columns, SIZE.input)?, &matrix(conditions, CONDITION)?)?;
        (predicted - matrix(changes, CHANGE)?)?.sqr()?.sum_all()? / BATCH as f64
    })
}

/// One term of the weighted sum that sampling follows.
pub struct Term<'a> {
    pub network: &'a Network,
    pub text: &'a str,
    pub weight: f32,
    /// How many of the first steps it takes part in.
    pub steps: usize,
}

/// Draws the [`MOVES`] frames after `frame`. Each step goes towards the weighted sum of the terms' predictions.
pub fn sample(terms: &[Term], frame: &Frame, random: &mut Stream) -> Result<Vec<Frame>> {
    let time_of = |step: usize| if step == STEPS { 1.0 } else { SETTLED * step as f32 / STEPS as f32 };
    let mut change: Vec<f32> = (0..SIDE * CHANGE).map(|_| noise(random)).collect();
    for step in 0..STEPS {
        let time = time_of(step);
        let mut columns = Vec::new();
        add_columns(&mut columns, frame, &change, time);
        let columns = matrix(columns, SIZE.input)?;
        let stride = (time_of(step + 1) - time) / (1.0 - time);
        change.iter_mut().for_each(|value| *value *= 1.0 - stride);
        for term in terms.iter().filter(|term| step < term.steps && term.weight != 0.0) {
            let conditions = matrix(condition(term.text, time, || true).into(), CONDITION)?;
            let clean = numbers(&term.network.forward(&columns, &conditions)?)?;
            change.iter_mut().zip(clean).for_each(|(value, clean)| *value += stride * term.weight * clean);
        }
    }
    let pixel = |later: usize, x: usize, y: usize| {
        let (now, change) = (frame.at(x, y), &change[x * CHANGE + later * COLUMN + y * 3..]);
        std::array::from_fn(|channel| now[channel] + change[channel])
    };
    Ok((0..MOVES).map(|later| Frame::from_fn(|x, y| pixel(later, x, y))).collect())
}
