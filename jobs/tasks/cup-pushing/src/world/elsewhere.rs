//! The general model's video: hands that push, touch and lift things on patterned floors.
//!
//! It is drawn from key frames and has no actions. It uses nothing of the table: no cup, paddle, surface
//! or physics. It does have the table's colour names, among others, as the web would.

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::paint::{Canvas, Colour, DEMONSTRATED, NEW, length, shade};
use crate::random::{Stream, stream};
use crate::senses::{Clip, MOVES, Rgb, SIDE};

const MORE_COLOURS: [Colour; 2] = [("brown", [0.55, 0.3, 0.1]), ("lime", [0.6, 0.95, 0.3])];

/// A name, and a point's distance from the centre as that shape measures it.
type Shape = (&'static str, fn(f32, f32) -> f32);
const SHAPES: [Shape; 3] = [
    ("block", |x, y| x.abs().max(y.abs()) * 1.15),
    ("diamond", |x, y| (x.abs() + y.abs()) * 0.8),
    ("bottle", |x, y| (x.abs() * 1.4).max(y.abs() * 0.85)),
];

struct Thing {
    name: &'static str,
    rgb: Rgb,
    shape: Shape,
    size: f32,
    x: f32,
    y: f32,
}

/// `count` captioned clips.
pub fn videos(seed: u64, count: usize) -> Vec<Clip> {
    let random = &mut stream(seed, "elsewhere");
    (0..count).map(|_| video(random)).collect()
}

fn floor(random: &mut Stream) -> Canvas {
    let base = shade([random.random_range(0.05..0.4); 3], 0.06, random);
    let other = shade(base, 0.06, random);
    let (across, down) = [(1, 0), (0, 1), (1, 1)][random.random_range(0..3)];
    let width = random.random_range(2..8);
    Canvas::new(|x, y| if (across * x / width + down * y / width) % 2 == 0 { base } else { other })
}

/// Two to six things, anywhere that they do not overlap.
fn things(random: &mut Stream) -> Vec<Thing> {
    let mut colours = [&DEMONSTRATED[..], &NEW, &MORE_COLOURS].concat();
    colours.shuffle(random);
    let mut things: Vec<Thing> = Vec::new();
    let count = random.random_range(2..=6);
    while things.len() < count {
        let [x, y] = [(); 2].map(|()| random.random_range(2.0..SIDE as f32 - 2.0));
        if things.iter().all(|other| length(other.x - x, other.y - y) > 4.5) {
            let ((name, rgb), shape) = (colours[things.len()], SHAPES[random.random_range(0..SHAPES.len())]);
            let (rgb, size) = (shade(rgb, 0.12, random), random.random_range(1.3..2.0));
            things.push(Thing { name, rgb, shape, size, x, y });
        }
    }
    things
}

fn video(random: &mut Stream) -> Clip {
    let (floor, mut things) = (floor(random), things(random));
    let verb = *["push", "push", "push", "touch", "lift"].choose(random).unwrap_or(&"push");
    let skin = shade([0.9, 0.85, 0.8], 0.1, random);
    // The hand comes in from any edge, and pushes away from that edge, for any distance.
    let (along, far) = (random.random_range(1.0..SIDE as f32 - 1.0), SIDE as f32 - 1.5);
    let edges = [
        ((along, far), (0.0, -1.0)),
        ((along, 1.5), (0.0, 1.0)),
        ((far, along), (-1.0, 0.0)),
        ((1.5, along), (1.0, 0.0)),
    ];
    let (mut hand, (across, down)) = edges[random.random_range(0..edges.len())];
    let speed = random.random_range(1.5..5.0);
    let mut frames = Vec::new();
    for step in 0..=MOVES {
        let thing = &mut things[0];
        match (verb, step) {
            (_, 0 | 1) => {}
            ("push", _) => (thing.x, thing.y) = (thing.x + speed * across, thing.y + speed * down),
            ("lift", _) => thing.size *= 1.15,
            _ => {}
        }
        if step > 0 {
            let behind = if step == 1 { 4.5 } else { 2.8 };
            hand = (thing.x - behind * across, thing.y - behind * down);
        }
        let mut canvas = floor.clone();
        for thing in &things {
            canvas.fill((thing.x, thing.y), thing.rgb, |x, y| thing.shape.1(x, y) - thing.size);
        }
        canvas.fill(hand, skin, |x, y| length(x, y) - 1.3);
        frames.push(canvas.frame());
    }
    let Thing { name, shape, .. } = &things[0];
    Clip { text: format!("{verb} the {name} {}", shape.0), frames, actions: Vec::new() }
}
