//! The experiments of "From Minimal Innate Skills to Open-Ended Competence", on simulators of our own.

pub mod simulator;
