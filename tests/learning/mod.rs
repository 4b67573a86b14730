//! The `learn` stage.
