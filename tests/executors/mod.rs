//! Evaluations as jobs on other machines.

mod command;
mod slurm;
mod with_slurm;

use std::process::{Child, Command};

use serde_json::Value;

use crate::agents::{Lab, wait_until};
use crate::support::Output;
use crate::support::server::Response;

/// The trees of a store, without what differs from run to run.
const TREES: &str = "SELECT lap, node, parent, status, score, fail_class, error, feedback, metrics, blob FROM nodes ORDER BY lap, node";

/// A lab whose attempt N scores N + 1. Each evaluation of an attempt signs in at `gate`, and waits until that is opened.
struct Gated(Lab);

impl Gated {
    fn new() -> Self {
        let program = |node| {
            format!(
                "import os, time\ngate = os.environ['GATE']\nopen(gate + '/begun', 'a').write('{node}\\n')\n\
                 while not os.path.exists(gate + '/open'): time.sleep(0.02)\nscore = {node} + 1"
            )
        };
        let lab = Lab::new(move |request| Response::program(&program(request.node())));
        lab.project.write("gate/begun", "");
        Self(lab)
    }

    /// One round of `attempts`.
    fn command(&self, attempts: usize, settings: &[&str]) -> Command {
        let gate = self.0.project.path("gate").display().to_string();
        let opening = [format!("sandbox.write={gate}"), format!("sandbox.env=GATE={gate}")];
        self.0.command([1, attempts, attempts], &[&opening.each_ref().map(String::as_str), settings].concat())
    }

    fn start(&self, attempts: usize, settings: &[&str]) -> Child {
        self.command(attempts, settings).spawn().unwrap()
    }

    /// The attempts whose evaluations have begun, in order of their numbers.
    fn begun(&self) -> Vec<String> {
        let mut begun: Vec<_> = self.0.project.read("gate/begun").lines().map(String::from).collect();
        begun.sort();
        begun
    }

    #[track_caller]
    fn wait_for(&self, evaluations: usize) {
        wait_until("the evaluations had begun", || self.begun().len() >= evaluations);
    }

    fn open(&self) {
        self.0.project.write("gate/open", "");
    }

    /// Opens the gate, and expects `run` to end with every attempt scored.
    #[track_caller]
    fn finish(&self, run: Child, attempts: usize) -> Output {
        self.open();
        let output = Output::from(run.wait_with_output().unwrap()).success();
        let scores: Vec<_> = self.0.nodes().iter().map(|node| node["score"].as_f64()).collect();
        assert_eq!(
            scores,
            (1..=attempts).map(|node| Some(node as f64 + 1.0)).collect::<Vec<_>>(),
            "{output}"
        );
        assert_eq!(self.0.project.value("SELECT count(*) FROM calls"), attempts, "no call is made again");
        assert_eq!(self.jobs("status IN ('ordered', 'submitted')"), [] as [Value; 0]);
        self.0.project.run(&["audit"]).success();
        output
    }

    fn jobs(&self, condition: &str) -> Vec<Value> {
        self.0.project.sql(&format!("SELECT * FROM jobs WHERE {condition} ORDER BY ordered, node"))
    }

    /// The ids of the attempts' open jobs, once there are `count`.
    #[track_caller]
    fn submitted(&self, count: usize) -> Vec<String> {
        let jobs = || self.jobs("node > 0 AND status = 'submitted'");
        wait_until("the jobs were logged", || self.0.project.commits() > 0 && jobs().len() == count);
        jobs().iter().map(|job| job["id"].as_str().unwrap().into()).collect()
    }
}

fn kill(mut run: Child) {
    run.kill().and_then(|()| run.wait()).unwrap();
}
