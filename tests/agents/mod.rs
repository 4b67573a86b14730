//! Real agents on a user's own task. The model is a scripted server, and all else is real.

mod calls;
mod cli;
mod evaluators;
mod ledger;
mod peers;
mod prompts;
mod sandbox;
mod versions;
mod with_llama;

use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::server::{Request, Response, Server};
use crate::support::{Output, Project};

pub const KEY: &str = "sk-test-0123456789abcdef";

/// The score is the program's `score`. It can add to the result with `result`.
const EVALUATOR: &str = r#"import json, runpy, sys
program = runpy.run_path(sys.argv[-1])
print("\n" + json.dumps({"score": program.get("score"), **program.get("result", {})}))
"#;

/// A task in the folder `t`, with a model behind it.
pub struct Lab {
    pub project: Project,
    pub server: Server,
}

impl Lab {
    pub fn new(script: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let (project, server) = (Project::new(), Server::start(script));
        project.write("t/seed.py", "score = 1\n");
        project.write("t/evaluate.py", EVALUATOR);
        let task =
            "[task]\ndescription = 'Raise the score.'\nseed = 'seed.py'\nevaluate = 'python3 evaluate.py'";
        let agent = format!(
            "[agent]\nkind = 'llm'\nmodel = 'm'\nbase_url = '{}'\napi_key_env = 'TEST_KEY'",
            server.url()
        );
        project.write("t/dreamlog.toml", format!("{task}\n{agent}\n[dream]\ncandidates = 4\n"));
        Self { project, server }
    }

    /// Attempt N scores N + 1.
    pub fn rising() -> Self {
        Self::new(|request| Response::program(&format!("score = {}", request.node() + 1)))
    }

    /// Attempt N is the Nth of `programs`.
    pub fn of_programs(programs: &[&str]) -> Self {
        let programs: Vec<_> = programs.iter().map(|code| code.to_string()).collect();
        Self::new(move |request| Response::program(&programs[request.node() - 1]))
    }

    /// `run`, until there are `laps` of `budget` attempts by `workers`.
    pub fn command(&self, [laps, budget, workers]: [usize; 3], settings: &[&str]) -> Command {
        let mut command =
            self.project.command(&["run", "--task", "t", "--fixed", "--laps", &laps.to_string()]);
        let shape = [format!("deploy.budget={budget}"), format!("deploy.workers={workers}")];
        command.args(
            shape
                .iter()
                .map(String::as_str)
                .chain(settings.iter().copied())
                .flat_map(|setting| ["--set", setting]),
        );
        command.env("TEST_KEY", KEY);
        command
    }

    pub fn run(&self, shape: [usize; 3], settings: &[&str]) -> Output {
        Output::of(&mut self.command(shape, settings))
    }

    pub fn nodes(&self) -> Vec<Value> {
        attempts(&self.project)
    }
}

pub fn attempts(project: &Project) -> Vec<Value> {
    project.sql("SELECT * FROM nodes WHERE node > 0 ORDER BY lap, node")
}

#[track_caller]
pub fn assert_failed(node: &Value, class: &str, error: &str) {
    assert!(
        node["fail_class"] == class
            && node["score"].is_null()
            && node["error"].as_str().unwrap().contains(error),
        "{node:#}"
    );
}

#[track_caller]
pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// How many processes have `marker` in their command line.
pub fn processes_with(marker: &str) -> usize {
    let lines = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| std::fs::read(entry.path().join("cmdline")).ok());
    lines.filter(|line| String::from_utf8_lossy(line).contains(marker)).count()
}

/// All the text of a store: its events and its blobs.
pub fn everything_stored(project: &Project) -> String {
    let blobs = std::fs::read_dir(project.path("store/blobs")).unwrap().flatten();
    let blobs = blobs.map(|blob| zstd::decode_all(std::fs::File::open(blob.path()).unwrap()).unwrap());
    let events = project.run(&["sql", "SELECT * FROM events", "--format", "json"]).success().stdout;
    blobs.fold(events, |all, blob| all + &String::from_utf8_lossy(&blob))
}
