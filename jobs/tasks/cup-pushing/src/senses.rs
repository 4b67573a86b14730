//! All that passes between the world and the planner: pixels, text and actions.

use serde::{Deserialize, Serialize};

/// A frame's width and height, in pixels.
pub const SIDE: usize = 24;

/// The numbers in one column of a frame.
pub const COLUMN: usize = SIDE * 3;

/// The actions in one push, and so the frames that a plan adds to the current one.
pub const MOVES: usize = 3;

/// Red, green and blue, from 0 to 1.
pub type Rgb = [f32; 3];

/// The squared distance between two colours.
pub fn contrast(a: Rgb, b: Rgb) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// A picture with eight bits to a channel, stored column by column.
#[derive(Clone, PartialEq, Debug)]
pub struct Frame(pub [[[u8; 3]; SIDE]; SIDE]);

impl Frame {
    /// The frame whose pixel at `x`, `y` is nearest to `colour(x, y)`.
    pub fn from_fn(colour: impl Fn(usize, usize) -> Rgb) -> Self {
        let pixel = |x, y| colour(x, y).map(|value| (value * 255.0 + 0.5) as u8);
        Self(std::array::from_fn(|x| std::array::from_fn(|y| pixel(x, y))))
    }

    /// The pixel `x` from the left and `y` from the top.
    pub fn at(&self, x: usize, y: usize) -> Rgb {
        self.0[x][y].map(|value| f32::from(value) / 255.0)
    }

    /// The numbers of column `x`, from 0 to 1.
    pub fn column(&self, x: usize) -> impl Iterator<Item = f32> {
        self.0[x].as_flattened().iter().map(|&value| f32::from(value) / 255.0)
    }
}

/// Where the paddle is to go, in a straight line, in pixels from the top left corner.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub struct Action {
    /// To the right.
    pub x: f32,
    /// Downwards.
    pub y: f32,
}

/// A video of one push, with its caption.
#[derive(Clone)]
pub struct Clip {
    /// What was asked for.
    pub text: String,
    /// The first frame, and the one after each of the [`MOVES`].
    pub frames: Vec<Frame>,
    /// Empty for video that came without actions.
    pub actions: Vec<Action>,
}

impl Clip {
    /// The same, with left and right exchanged.
    pub fn mirrored(&self) -> Self {
        let mut clip = self.clone();
        clip.frames.iter_mut().for_each(|frame| frame.0.reverse());
        clip.actions.iter_mut().for_each(|action| action.x = SIDE as f32 - action.x);
        clip
    }
}

/// A camera and a paddle.
pub trait Robot {
    /// What the camera sees now.
    fn look(&self) -> Frame;
    /// Moves the paddle, and whatever is in its way.
    fn act(&mut self, action: Action);
    /// Lifts the paddle and puts it back where it began.
    fn retract(&mut self);
}

/// The instruction for one push.
pub fn push(colour: &str) -> String {
    format!("push the {colour} cup")
}

/// The single pushes of an instruction such as "red, then green, then blue".
pub fn pushes(instruction: &str) -> Vec<String> {
    let clauses = instruction.trim().split(", then ");
    clauses.map(|clause| if clause.contains(' ') { clause.into() } else { push(clause) }).collect()
}

/// A rollout as a clip for each push, if it has the frames and actions that `instruction` takes.
pub fn clips(instruction: &str, frames: &[Frame], actions: &[Action]) -> Option<Vec<Clip>> {
    let texts = pushes(instruction);
    let fits = frames.len() == texts.len() * (MOVES + 1) && actions.len() == texts.len() * MOVES;
    let parts = texts.into_iter().zip(frames.chunks(MOVES + 1)).zip(actions.chunks(MOVES));
    let clip = |((text, frames), actions): ((_, &[_]), &[_])| Clip {
        text,
        frames: frames.into(),
        actions: actions.into(),
    };
    fits.then(|| parts.map(clip).collect())
}
