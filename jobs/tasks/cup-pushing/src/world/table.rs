//! A table from above, with cups that slide when the paddle or another cup presses on them.

use rand::Rng;

use super::paint::{Canvas, Colour, length, shade, spread_out};
use crate::random::Stream;
use crate::senses::{Action, Frame, Rgb, SIDE};

pub const CUPS: usize = 5;
/// A cup is pushed once its centre is above this row, on the paler end of the table.
pub const LINE: f32 = 7.0;
/// Where a good push leaves its cup.
pub const GOAL: f32 = 4.0;
/// How far a cup's centre is from the paddle's when they touch head on.
pub const REACH: f32 = CUP_RADIUS + PADDLE_RADIUS;

const CUP_RADIUS: f32 = 1.7;
/// The paddle is all within its radius of a level bar.
const PADDLE_RADIUS: f32 = 0.9;
const HALF_BAR: f32 = 0.7;
/// The paddle moves this far at a time, so that it cannot jump over a cup.
const STRIDE: f32 = 0.1;

#[derive(Clone)]
pub struct Cup {
    pub name: &'static str,
    pub rgb: Rgb,
    pub x: f32,
    pub y: f32,
}

impl Cup {
    /// Slides straight away from a point, until it is `clearance` from it.
    fn give_way(&mut self, (x, y): (f32, f32), clearance: f32) {
        let distance = length(self.x - x, self.y - y);
        if distance < clearance && distance > 0.0 {
            self.x = x + (self.x - x) * clearance / distance;
            self.y = y + (self.y - y) * clearance / distance;
        }
    }
}

#[derive(Clone)]
pub struct Table {
    pub cups: Vec<Cup>,
    pub paddle: Action,
}

/// The colour of the bare table in row `y`.
pub fn surface(y: usize) -> Rgb {
    if (y as f32) < LINE { [0.3, 0.28, 0.25] } else { [0.22, 0.2, 0.18] }
}

impl Table {
    /// Cups of these colours from left to right, in a ragged row, and the paddle at the near edge.
    pub fn laid(colours: &[Colour], random: &mut Stream) -> Self {
        let places = spread_out(colours.len(), 3.9, random);
        let cup = |(&(name, rgb), x): (&Colour, f32)| Cup {
            name,
            rgb: shade(rgb, 0.08, random),
            x,
            y: random.random_range(12.5..16.0),
        };
        let cups = colours.iter().zip(places).map(cup).collect();
        Self { cups, paddle: Action { x: random.random_range(2.0..22.0), y: 22.5 } }
    }

    pub fn act(&mut self, action: Action) {
        let within = |place: f32| place.clamp(0.5, SIDE as f32 - 0.5);
        let from = self.paddle;
        let (across, down) = (within(action.x) - from.x, within(action.y) - from.y);
        let strides = (length(across, down) / STRIDE).ceil();
        for stride in 1..=strides as usize {
            let part = stride as f32 / strides;
            self.paddle = Action { x: from.x + part * across, y: from.y + part * down };
            self.settle();
        }
    }

    fn settle(&mut self) {
        let Action { x, y } = self.paddle;
        for index in 0..self.cups.len() {
            let cup = &mut self.cups[index];
            cup.give_way((cup.x.clamp(x - HALF_BAR, x + HALF_BAR), y), REACH);
            let centre = (cup.x, cup.y);
            self.cups.iter_mut().for_each(|other| other.give_way(centre, 2.0 * CUP_RADIUS));
        }
    }

    pub fn frame(&self) -> Frame {
        let mut canvas = Canvas::new(|_, y| surface(y));
        for cup in &self.cups {
            canvas.fill((cup.x, cup.y), cup.rgb, |x, y| length(x, y) - CUP_RADIUS);
        }
        let paddle = |x: f32, y| length((x.abs() - HALF_BAR).max(0.0), y) - PADDLE_RADIUS;
        canvas.fill((self.paddle.x, self.paddle.y), [1.0; 3], paddle);
        canvas.frame()
    }
}
