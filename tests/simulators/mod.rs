//! Other simulators, and a real vision judge.
