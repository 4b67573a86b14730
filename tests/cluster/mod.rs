//! `worker` and `--cluster`.
