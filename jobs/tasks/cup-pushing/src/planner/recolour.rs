//! Teaches a model that, when it knows no colour in the instruction, any cup is as good as another.
//!
//! Otherwise it has accidental favourites among strange cups. One that it never tries gives no success to
//! learn from, and stays unlearnt for good.

use std::f32::consts::TAU;

use rand::Rng;

use super::text::without_colours;
use crate::random::stream;
use crate::senses::{Clip, Frame};

/// Adds a copy of every third clip, with its hues turned by a random angle and no colour in its caption.
pub fn with_recoloured(mut clips: Vec<Clip>, seed: u64) -> Vec<Clip> {
    let random = &mut stream(seed, "hues");
    let copy = |clip: &Clip| {
        let angle = random.random_range(0.0..TAU);
        let frames = clip.frames.iter().map(|frame| turn_hues(frame, angle)).collect();
        Clip { text: without_colours(&clip.text), frames, actions: clip.actions.clone() }
    };
    let copies: Vec<_> = clips.iter().step_by(3).map(copy).collect();
    clips.extend(copies);
    clips
}

/// Rotates every colour about the axis of greys.
fn turn_hues(frame: &Frame, angle: f32) -> Frame {
    let shares = [0.0, 1.0, 2.0].map(|third| (1.0 + 2.0 * libm::cosf(angle + third * TAU / 3.0)) / 3.0);
    Frame::from_fn(|x, y| {
        let pixel = frame.at(x, y);
        std::array::from_fn(|channel| (0..3).map(|next| shares[next] * pixel[(channel + next) % 3]).sum())
    })
}
