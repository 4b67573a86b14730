//! A judge that has only the last frame and the instruction, and knows nothing of the simulator.
//!
//! It names each vivid pixel in the far third of the picture by the nearest CSS colour. So it can mistake a
//! shade, does not know just where the line is, and overlooks the order of pushes and cups that were jostled.

use crate::senses::{Frame, Rgb, SIDE, contrast, pushes};

const CSS: [(&str, Rgb); 8] = [
    ("red", [1.0, 0.0, 0.0]),
    ("green", [0.0, 0.5, 0.0]),
    ("blue", [0.0, 0.0, 1.0]),
    ("yellow", [1.0, 1.0, 0.0]),
    ("pink", [1.0, 0.75, 0.8]),
    ("orange", [1.0, 0.65, 0.0]),
    ("purple", [0.5, 0.0, 0.5]),
    ("cyan", [0.0, 1.0, 1.0]),
];

/// The least difference between a vivid pixel's channels.
const VIVID: f32 = 0.25;
/// So many pixels of one colour are taken for a cup.
const CUP_PIXELS: usize = 4;

fn name(pixel: Rgb) -> Option<&'static str> {
    let range = pixel.into_iter().fold(0.0, f32::max) - pixel.into_iter().fold(1.0, f32::min);
    let nearest = CSS.iter().min_by(|a, b| contrast(pixel, a.1).total_cmp(&contrast(pixel, b.1)));
    nearest.filter(|_| range >= VIVID).map(|colour| colour.0)
}

/// Whether the far end seems to have each cup that `instruction` names, and why.
pub fn judge(outcome: &Frame, instruction: &str) -> (bool, String) {
    let far = (0..SIDE).flat_map(|x| (0..SIDE / 3).map(move |y| outcome.at(x, y)));
    let names: Vec<_> = far.filter_map(name).collect();
    let is_cup = |colour: &&str| names.iter().filter(|name| *name == colour).count() >= CUP_PIXELS;
    let seen: Vec<_> = CSS.iter().map(|colour| colour.0).filter(is_cup).collect();
    let success = pushes(instruction).iter().all(|push| push.split(' ').any(|word| seen.contains(&word)));
    let cups = if seen.is_empty() { "no cup".into() } else { seen.join(" and ") };
    (success, format!("I see {cups} at the far end."))
}
