//! The learn stage, on tasks whose agents, trainers and judges are scripts or a scripted server.

mod datasets;
mod faults;
mod judges;
mod laps;
mod llms;

use std::process::Command;

use serde_json::Value;

use crate::support::{Output, Project};

/// A rollout succeeds if the last digit of its seed is below its model's `level`.
const ROLLOUT: &str = r#"digit=${DREAMLOG_SEED#"${DREAMLOG_SEED%?}"}
read level < "$DREAMLOG_MODEL/level"
echo $((digit < level)) > hit.txt
echo "$DREAMLOG_SEED" > seed.txt
printf '\211PNG\r\n\032\n\000' > outcome.png
"#;

const EVALUATE: &str = r#"read hit < "$1/hit.txt"
echo "{\"score\": $hit, \"private\": {\"answer\": \"hidden-42\"}}"
"#;

/// The level starts at 3, and each training adds its argument.
const TRAIN: &str = r#"level=3
[ -z "$DREAMLOG_MODEL" ] || read level < "$DREAMLOG_MODEL/level"
echo $((level + $1)) > "$DREAMLOG_OUTPUT/level"
[ -z "$DREAMLOG_DATASET" ] || cp -r "$DREAMLOG_DATASET" "$DREAMLOG_OUTPUT/seen"
echo "{\"note\": \"from $level\", \"loss\": 0.5}"
"#;

const SETTINGS: &str = "[task]
description = 'Hit it.'
seed = 'seed'
evaluate = 'sh evaluate.sh'
rollouts = true
[agent]
command = 'sh rollout.sh'
[deploy]
budget = 12
workers = 12
[learn]
start = 'sh train.sh 0'
command = 'sh train.sh 3'
trials = 12
";

/// A task of rollouts in the folder `t`.
pub struct Range(pub Project);

impl Range {
    pub fn new() -> Self {
        let project = Project::new();
        let files =
            [("rollout.sh", ROLLOUT), ("evaluate.sh", EVALUATE), ("train.sh", TRAIN), ("seed/empty", "")];
        for (name, text) in files.into_iter().chain([("dreamlog.toml", SETTINGS)]) {
            project.write(&format!("t/{name}"), text);
        }
        Self(project)
    }

    pub fn command(&self, words: &str, settings: &[&str]) -> Command {
        let mut command = self.0.command(&words.split(' ').collect::<Vec<_>>());
        command.args(["--task", "t"]).args(settings.iter().flat_map(|setting| ["--set", setting]));
        command
    }

    pub fn run(&self, words: &str, settings: &[&str]) -> Output {
        Output::of(&mut self.command(words, settings))
    }

    /// The first column of a query, with commas between.
    #[track_caller]
    pub fn list(&self, query: &str) -> String {
        list(&self.0, query)
    }
}

#[track_caller]
pub fn list(project: &Project, query: &str) -> String {
    let text = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
    project.column(query).iter().map(text).collect::<Vec<_>>().join(", ")
}
