//! `explore`, on portfolios whose agents and evaluators are scripts.

mod faults;
mod limits;
mod unlocking;
mod validation;
mod variants;

use std::process::Command;

use crate::learning::list;
use crate::support::{Output, Project};

/// A program is a number, and an attempt adds 1 to it.
const AGENT: &str = "read n < n.txt; echo $((n + 1)) > n.txt\n";

const EVALUATOR: &str = r#"read n < "$1"; echo "{\"score\": $n}""#;

const DEFAULTS: &str = "[explore]
solved = 'never'
[task]
description = 'Count.'
seed = '../n.txt'
evaluate = 'sh evaluate.sh'
[agent]
command = 'sh ../agent.sh'
[deploy]
budget = 2
workers = 1
fixed = true
policy = 'greedy'
";

/// A portfolio in the folder `p`. Each lap adds 2 to its task's best, which starts at 10.
pub struct Folio(pub Project);

impl Folio {
    /// Each task has a name, and the lines of its section `task`.
    pub fn of(tasks: &[(&str, &str)]) -> Self {
        let folio = Self(Project::new());
        for (name, text) in [("dreamlog.toml", DEFAULTS), ("agent.sh", AGENT), ("n.txt", "10\n")] {
            folio.0.write(&format!("p/{name}"), text);
        }
        for (name, settings) in tasks {
            folio.0.write(&format!("p/{name}/dreamlog.toml"), format!("[task]\n{settings}\n"));
            folio.0.write(&format!("p/{name}/evaluate.sh"), EVALUATOR);
        }
        folio
    }

    /// Gives `task` an evaluator that runs `script` with the program's number in `$n`. It may write in `$outside`.
    pub fn evaluator(&self, task: &str, script: &str) {
        self.0.write("outside/.keep", "");
        let (outside, settings) = (self.0.path("outside"), format!("p/{task}/dreamlog.toml"));
        self.0.write(
            &format!("p/{task}/evaluate.sh"),
            format!("read n < \"$1\"; outside={outside:?}\n{script}\n"),
        );
        self.0.write(&settings, format!("{}[sandbox]\nwrite = {outside:?}\n", self.0.read(&settings)));
    }

    pub fn command(&self, words: &str) -> Command {
        self.0.command(&["explore", "p"].into_iter().chain(words.split_whitespace()).collect::<Vec<_>>())
    }

    pub fn run(&self, words: &str) -> Output {
        Output::of(&mut self.command(words))
    }

    /// The first column of a query, with commas between.
    #[track_caller]
    pub fn list(&self, query: &str) -> String {
        list(&self.0, query)
    }

    pub fn chosen(&self) -> String {
        self.list("SELECT task FROM choices ORDER BY step")
    }

    pub fn results(&self) -> String {
        self.list("SELECT task || ' ' || status FROM results ORDER BY result")
    }

    #[track_caller]
    pub fn audit(&self) {
        let rows = self.0.rows(&["audit"]);
        assert!(rows.iter().any(|row| row["check"] == "choices" && row["result"] == "ok"), "{rows:?}");
    }
}
