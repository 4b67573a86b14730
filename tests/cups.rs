//! The task `cup-pushing`.
