//! The learner. It imports [`crate::senses`] and nothing of the world, so it has only pixels and text to go by.

mod actor;
mod layers;
mod model;
mod network;
mod recolour;
mod text;
mod training;
mod video;

pub use model::{Kind, Model};
pub use recolour::with_recoloured;
pub use training::Lessons;

/// The share of words hidden in training, so that a model can also act on a word that it does not know.
const HIDDEN_WORDS: f64 = 0.1;

/// A pixel's channel as a network takes it.
fn centred(value: f32) -> f32 {
    3.0 * (value - 0.25)
}
