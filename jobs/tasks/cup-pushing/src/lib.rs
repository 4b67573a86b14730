//! A visual planner that learns to push cups.

/// The task's `dreamlog.toml`.
pub const SETTINGS: &str = "";

/// The name and the text of its seed.
pub const SEED: (&str, &str) = ("rollout.json", "{}");

/// The `dreamlog-cups` command.
pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
