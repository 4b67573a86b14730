//! Queries, replays and dreams on many machines.
