//! Draws shapes with soft edges, so that a frame shows positions finer than its pixels.

use rand::Rng;

use crate::random::Stream;
use crate::senses::{Frame, Rgb, SIDE};

/// A colour's name, and its usual shade.
pub type Colour = (&'static str, Rgb);

/// The colours of the cups in demonstrations.
pub const DEMONSTRATED: [Colour; 5] = [
    ("red", [0.9, 0.1, 0.1]),
    ("green", [0.1, 0.75, 0.15]),
    ("blue", [0.1, 0.25, 0.95]),
    ("yellow", [0.95, 0.9, 0.1]),
    ("pink", [0.95, 0.5, 0.7]),
];

/// The colours that no demonstration names or shows.
pub const NEW: [Colour; 3] =
    [("orange", [0.95, 0.52, 0.05]), ("purple", [0.6, 0.12, 0.8]), ("cyan", [0.1, 0.8, 0.85])];

/// `rgb`, with each channel off by up to `spread`.
pub fn shade(rgb: Rgb, spread: f32, random: &mut Stream) -> Rgb {
    rgb.map(|value| (value + random.random_range(-spread..spread)).clamp(0.0, 1.0))
}

/// `count` places across the frame, from left to right and at least `gap` apart.
pub fn spread_out(count: usize, gap: f32, random: &mut Stream) -> Vec<f32> {
    let slack = SIDE as f32 - gap * count as f32;
    let mut shifts: Vec<f32> = (0..count).map(|_| random.random_range(0.0..slack)).collect();
    shifts.sort_by(f32::total_cmp);
    shifts.iter().enumerate().map(|(index, shift)| gap * (index as f32 + 0.5) + shift).collect()
}

/// The length of a vector.
pub fn length(x: f32, y: f32) -> f32 {
    (x * x + y * y).sqrt()
}

/// A frame that is being drawn.
#[derive(Clone)]
pub struct Canvas([[Rgb; SIDE]; SIDE]);

impl Canvas {
    pub fn new(background: impl Fn(usize, usize) -> Rgb) -> Self {
        Self(std::array::from_fn(|x| std::array::from_fn(|y| background(x, y))))
    }

    /// Fills a shape of up to three pixels' radius. `outside` is the distance to its edge, negative within.
    pub fn fill(&mut self, centre: (f32, f32), rgb: Rgb, outside: impl Fn(f32, f32) -> f32) {
        let around = |middle: f32| (middle - 3.0) as usize..SIDE.min((middle + 4.0) as usize);
        for x in around(centre.0) {
            for y in around(centre.1) {
                let distance = outside(x as f32 + 0.5 - centre.0, y as f32 + 0.5 - centre.1);
                let cover = (0.5 - distance).clamp(0.0, 1.0);
                for (old, new) in self.0[x][y].iter_mut().zip(rgb) {
                    *old += cover * (new - *old);
                }
            }
        }
    }

    pub fn frame(&self) -> Frame {
        Frame::from_fn(|x, y| self.0[x][y])
    }
}
