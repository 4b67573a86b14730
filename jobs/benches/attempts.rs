//! What an attempt costs beside its model and its evaluator: the same OpenEvolve folder and the same
//! instant server, under dreamlog and, if `DREAMLOG_BENCH_PYTHON` has it installed, under OpenEvolve.
#![expect(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../../tests/support/server.rs"]
mod server;
#[expect(dead_code, reason = "the other benchmark uses more of it")]
mod support;

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use self::server::{Response, Server};
use self::support::{dreamlog, measure};

const EVALUATOR: &str = "def evaluate(path):
    program = {}
    with open(path) as file:
        exec(file.read(), program)
    return {'combined_score': program['score']()}
";

/// About 2 KB.
fn program(value: f64) -> String {
    let helpers: String = (0..36)
        .map(|n| format!("def helper_{n}(x):\n    return x * {n} + {} % 7  # step {n}\n\n", n * n))
        .collect();
    format!("# EVOLVE-BLOCK-START\n{helpers}def score():\n    return {value}\n# EVOLVE-BLOCK-END\n")
}

/// CPU milliseconds and kilobytes of files an attempt, for the command that `make` gives.
fn cost(attempts: usize, make: impl Fn(&Path) -> Command) -> String {
    let server = Server::start(|request| {
        let value = dreamlog_schemas::Seed(0).at(request.index as u64).unit();
        Response::program(&program(value))
    });
    let folder = TempDir::new().unwrap();
    let llm = format!("llm:\n  api_base: {}\n  api_key: no-key\n  primary_model: m", server.url());
    let config = format!(
        "diff_based_evolution: false\n{llm}\nevaluator:\n  parallel_evaluations: 10\n  cascade_evaluation: false\n"
    );
    std::fs::create_dir(folder.path().join("task")).unwrap();
    for (name, text) in
        [("initial_program.py", &*program(0.0)), ("evaluator.py", EVALUATOR), ("config.yaml", &config)]
    {
        std::fs::write(folder.path().join("task").join(name), text).unwrap();
    }
    let cpu = measure(make(folder.path()).current_dir(folder.path())).cpu;
    assert_eq!(server.count(), attempts);
    let files = walkdir::WalkDir::new(folder.path().join("out"))
        .into_iter()
        .map(|entry| entry.unwrap().metadata().unwrap());
    let bytes: u64 = files.filter(std::fs::Metadata::is_file).map(|file| file.len()).sum();
    format!("{:.1} ms, {:.1} KB", 1e3 * cpu / attempts as f64, bytes as f64 / 1e3 / attempts as f64)
}

fn main() {
    let most = std::env::args().find_map(|arg| arg.parse().ok()).unwrap_or(usize::MAX);
    println!("| Attempts | dreamlog | dreamlog with `--fixed` | OpenEvolve |\n|---|---|---|---|");
    for attempts in [200, 2_000, 20_000].into_iter().filter(|attempts| *attempts <= most) {
        let [ours, fixed] = [&[][..], &["--fixed"]].map(|flags| {
            cost(attempts, |folder| {
                // A dreamt policy may leave some of a lap's budget, so the cap on calls ends the run.
                let (mut command, cap) = (dreamlog(folder), format!("limits.calls={attempts}"));
                command
                    .args(["run", "--task", "./task", "--store", "out", "--laps", "9999", "--set", &cap])
                    .args(flags);
                command
            })
        });
        let theirs = std::env::var_os("DREAMLOG_BENCH_PYTHON").filter(|_| attempts <= 2_000).map(|python| {
            cost(attempts, |_| {
                let mut command = Command::new(&python);
                command.args([
                    "-m",
                    "openevolve.cli",
                    "task/initial_program.py",
                    "task/evaluator.py",
                    "--config",
                    "task/config.yaml",
                ]);
                command.args(["--output", "out", "--iterations", &attempts.to_string()]);
                command
            })
        });
        println!("| {attempts} | {ours} | {fixed} | {} |", theirs.as_deref().unwrap_or("not run"));
    }
}
