//! The `recorded` task: the real loop, online, on outcomes from a CSV of worlds.
//!
//! A program only names a recorded node. An attempt on the seed draws a child of any root, and any other
//! attempt draws a child of its parent's node.

use std::path::Path;
use std::sync::Arc;

use dreamlog_runner::agents::{Answer, Order, Reply, Request};
use dreamlog_runner::{Agent, Evaluation, Evaluator, Program, async_trait};
use dreamlog_schemas::{Digest, Error, Outcome, Result};
use serde::{Deserialize, Serialize};

use crate::import::Import;
use crate::settings::AgentKind;
use crate::{Scoring, Shipped, Task};

/// A recorded node.
struct Step {
    world: String,
    name: Option<String>,
    outcome: Outcome,
    children: Vec<usize>,
}

/// The first step stands for all the roots.
struct Recording {
    steps: Vec<Step>,
    digest: Digest,
}

/// The program of an attempt.
#[derive(Serialize, Deserialize)]
struct Place {
    /// An edited file is a new version of the task, in which the old places mean nothing.
    recording: String,
    /// None once the chain has ended.
    step: Option<usize>,
    /// For people.
    world: Option<String>,
    node: Option<String>,
}

impl Recording {
    fn read(path: &Path) -> Result<Self> {
        let root = Step { world: String::new(), name: None, outcome: Outcome::None, children: Vec::new() };
        let (mut steps, mut roots) = (vec![root], Vec::new());
        for nodes in Import::table(path)? {
            let before = steps.len() - 1;
            for node in nodes {
                let Some(parent) = node.parent else {
                    roots.extend(node.outcome.score());
                    continue;
                };
                let place = steps.len();
                steps[if parent == 0 { 0 } else { before + parent as usize }].children.push(place);
                steps.push(Step {
                    world: node.world,
                    name: node.name,
                    outcome: node.outcome,
                    children: Vec::new(),
                });
            }
        }
        if steps.len() == 1 {
            return Err(Error::failed(format!("{} has only roots", path.display()))
                .hint("add the attempts that followed them"));
        }
        if !roots.is_empty() {
            steps[0].outcome = Outcome::scored(crate::statistics::quantile(&mut roots, 0.5));
        }
        let content: Vec<_> = steps.iter().map(|step| (step.outcome.score(), &step.children)).collect();
        Ok(Self { digest: Digest::of(serde_json::json!(content).to_string()), steps })
    }

    fn program(&self, step: Option<usize>) -> String {
        let recorded = step.filter(|step| *step > 0).map(|step| &self.steps[step]);
        let (world, node) =
            (recorded.map(|step| step.world.clone()), recorded.and_then(|step| step.name.clone()));
        serde_json::json!(Place { recording: self.digest.short().into(), step, world, node }).to_string()
    }

    fn step_of(&self, program: &Program) -> Option<&Step> {
        let place: Place = serde_json::from_slice(&program.sole()?.bytes).ok()?;
        self.steps.get(place.step.filter(|_| place.recording == self.digest.short())?)
    }
}

#[async_trait]
impl Agent for Recording {
    fn is_free(&self) -> bool {
        true
    }

    fn order(&self, _: &Request) -> Result<Order> {
        Ok(Order { model: "recorded".into(), ..Order::default() })
    }

    async fn call(&self, request: &Request, _: &Order) -> Reply {
        let children = self.step_of(&request.parent).map_or(&[][..], |step| &step.children);
        let child = children.get(request.seed.below(children.len())).copied();
        Answer::Program(Program::single(self.program(child))).into()
    }
}

#[async_trait]
impl Evaluator for Recording {
    async fn evaluate(&self, program: &Program) -> Result<Evaluation> {
        let outcome = self.step_of(program).map(|step| step.outcome.clone());
        Ok(outcome
            .unwrap_or_else(|| Outcome::failed("ended", "the recorded chain has no more attempts"))
            .into())
    }
}

impl Shipped {
    /// The task that replays the CSV which the `task.file` of `task` names.
    pub fn recorded(task: &Task) -> Result<Self> {
        let file = task.settings.file.as_ref().ok_or_else(|| {
            Error::usage("the task `recorded` needs a file of runs")
                .hint("add --set task.file=FILE.csv, with the columns world,node,parent,step,score,status")
        })?;
        if task.settings.agent.kind() != AgentKind::Builtin {
            return Err(Error::usage(
                "the task `recorded` draws its attempts from task.file, and takes no agent",
            )
            .hint(
                "set agent.kind = \"builtin\"; with dream.writer = \"llm\" the model still writes policies",
            ));
        }
        let recording = Arc::new(Recording::read(&task.folder.clone().unwrap_or_default().join(file))?);
        Ok(Self {
            description: String::new(),
            file_name: "place.json",
            seed: recording.program(Some(0)),
            minimize: false,
            agent: recording.clone(),
            scoring: Scoring::Data { checker: recording, python_seed: String::new() },
        })
    }
}
