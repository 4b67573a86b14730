//! Experiment 3: how many new methods that work does thinking find in sixteen tests?
//!
//! The operators, their choice by yield and their second parents are those of a lap.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use dreamlog_runner::agents::{
    Answer, Edits, Endpoint, LlmAgent, LlmConfig, Model, PromptConfig, Prompter, Request, Space, Step,
};
use dreamlog_runner::{Agent, Program, Secrets, Section, Thinker};
use dreamlog_schemas::event::{Details, Making, Node, Operator, Thinking};
use dreamlog_schemas::{Digest, Error, Outcome, Result, Seed};
use tokio::runtime::Runtime;

use crate::Comparison;
use crate::simulator::rules::{CYCLES, FAMILIES, Method, Rule, SIZES, TESTS_A_CYCLE, space};

/// How many hypotheses may be dropped as duplicates before a test goes unused. A model's each cost a call.
const DRAWS: u64 = 50;
const CALLS: u64 = 3;

/// The model of the two further arms, its server, and its key.
const MODEL_VARIABLES: [&str; 3] = ["DREAMLOG_MODEL_NAME", "DREAMLOG_BASE_URL", "DREAMLOG_API_KEY"];

#[derive(Clone, Copy)]
enum Mind<'a> {
    Operators(&'a [Operator]),
    Model(&'a LlmConfig),
    /// Draws one or two fields afresh.
    Chance,
    /// Only repeats what it knows.
    Habit,
}

/// One learner under one rule. With feedback it is told after each cycle which tests worked.
struct Learner<'a> {
    mind: Mind<'a>,
    agent: Box<dyn Agent>,
    thinker: Thinker,
    /// What it has been told of, the known method first.
    told: Vec<(Node, Method)>,
    tested: HashSet<Method>,
    runtime: &'a Runtime,
}

fn node(number: usize, method: Method, outcome: Outcome) -> Node {
    Node { node: number as u32, blob: Some(Digest::of(method.text())), outcome, ..Node::default() }
}

fn model_agent(config: &LlmConfig, known: &Program) -> Result<LlmAgent> {
    let description = format!(
        "The program is a method of moving an object, as JSON with these fields: {}. A hidden rule decides which methods \
         work. Give a method that has not been tried, and that you expect to work.",
        space()
    );
    let prompt = PromptConfig {
        template: None,
        description,
        minimize: false,
        edits: Edits::Whole,
        file_name: "method.json".into(),
        most_bytes: 100_000,
        secrets: Secrets::new(config.key.clone()),
    };
    LlmAgent::new(config.clone(), Prompter::new(prompt, known)?)
}

impl<'a> Learner<'a> {
    fn new(mind: Mind<'a>, known: Method, runtime: &'a Runtime) -> Result<Self> {
        let program = Program::single(known.text());
        let agent: Box<dyn Agent> = match mind {
            Mind::Model(config) => Box::new(model_agent(config, &program)?),
            _ => Box::new(Space::new(&space().to_string(), &program, false)?),
        };
        let operators = if let Mind::Operators(operators) = mind { operators } else { &Operator::ALL };
        let root = node(0, known, Outcome::scored(0.0));
        let thinker = Thinker::new(Thinking { operators: operators.into(), ..Thinking::default() }, &root);
        Ok(Self { mind, agent, thinker, told: vec![(root, known)], tested: [known].into(), runtime })
    }

    /// A method that is made from one that works, unless what was made is no method.
    fn hypothesis(&self, seed: Seed) -> Result<Option<(u32, Making, Method)>> {
        let working: Vec<_> = self.told.iter().filter(|(node, _)| node.outcome.score().is_some()).collect();
        let (parent, mut method) = working[seed.named("parent").below(working.len())].clone();
        let making = self.thinker.making(parent.node, None, seed.named("operator"));
        let program = |method: Method| Program::single(method.text());
        match self.mind {
            Mind::Habit => {}
            Mind::Chance => {
                for turn in 0..1 + seed.named("fields").below(2) as u64 {
                    let field = seed.at(turn).below(SIZES.len());
                    method.0[field] = seed.at(turn).named("value").below(SIZES[field]);
                }
            }
            Mind::Operators(_) | Mind::Model(_) => {
                let step = |(node, method): &(Node, Method)| {
                    Arc::new(Step::new(
                        node.node,
                        node.outcome.clone(),
                        &Details::default(),
                        Some(method.text()),
                        "",
                    ))
                };
                let request = Request {
                    node: self.tested.len() as u32,
                    seed,
                    parent: program(method),
                    branch: self.told.iter().filter(|_| !self.agent.is_free()).map(step).collect(),
                    operator: making.operator,
                    second: making.second.as_ref().map(|second| program(self.told[second.node as usize].1)),
                    ..Request::default()
                };
                let made = match self
                    .runtime
                    .block_on(self.agent.call(&request, &self.agent.order(&request)?))
                    .answer
                {
                    Answer::Program(made) => made.sole().and_then(|file| Method::read(&file.bytes)),
                    Answer::Unusable(..) => None,
                    Answer::Unanswered(outage) => return Err(outage.error),
                };
                let Some(made) = made else { return Ok(None) };
                method = made;
            }
        }
        Ok(Some((parent.node, making, method)))
    }

    /// How many of its tests find a new method that works.
    fn finds(mut self, rule: Rule, feedback: bool, seed: Seed) -> Result<usize> {
        let (mut finds, draws) = (0, if matches!(self.mind, Mind::Model(_)) { CALLS } else { DRAWS });
        for cycle in 0..CYCLES {
            let mut tests = Vec::new();
            for test in 0..TESTS_A_CYCLE {
                for draw in 0..draws {
                    let hypothesis =
                        self.hypothesis(seed.at((cycle * TESTS_A_CYCLE + test) as u64).at(draw))?;
                    if let Some(new) = hypothesis.filter(|(.., method)| self.tested.insert(*method)) {
                        tests.push(new);
                        break;
                    }
                }
            }
            for (parent, making, method) in tests {
                finds += usize::from(rule.allows(method));
                // The score is the count of finds, so that the latest are the ones to combine.
                let outcome = match rule.allows(method) {
                    true => Outcome::scored(finds as f64),
                    false => Outcome::failed("error", "it does not work"),
                };
                if feedback {
                    let told = Node {
                        parent: Some(parent),
                        making,
                        improved: Some(rule.allows(method)),
                        ..node(self.told.len(), method, outcome)
                    };
                    self.thinker.learn(&told);
                    self.told.push((told, method));
                }
            }
        }
        Ok(finds)
    }
}

/// The model that the environment names, if any.
fn model() -> Result<Option<LlmConfig>> {
    let [name, base_url, key] = MODEL_VARIABLES.map(|variable| std::env::var(variable).ok());
    let Some(name) = name else { return Ok(None) };
    let (endpoint, timeout) =
        (Endpoint::new(Section::Agent, base_url.as_deref(), &name, None)?, Duration::from_secs(600));
    let models = vec![Model { name, weight: 1.0 }];
    Ok(Some(LlmConfig { endpoint, key, models, max_tokens: 2_048, temperature: None, timeout, price: None }))
}

/// New methods that work, as the mean over the six families.
pub fn compare(seeds: u64) -> Result<Comparison<1>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let (runtime, model) = (runtime.map_err(|cause| Error::failed(cause.to_string()))?, model()?);
    let mut arms = vec![
        ("Operators, with feedback", None, Mind::Operators(&Operator::ALL), true),
        ("Operators, without", None, Mind::Operators(&Operator::ALL), false),
        ("Exact reuse", None, Mind::Habit, false),
        ("Transfer only", None, Mind::Operators(&[Operator::Transfer]), false),
        ("Random mutation", Some(2.65), Mind::Chance, false),
        ("Random mutation, with feedback", None, Mind::Chance, true),
    ];
    if let Some(model) = &model {
        arms.push(("A model, with feedback", Some(3.95), Mind::Model(model), true));
        arms.push(("A model, without", Some(3.25), Mind::Model(model), false));
    }
    let mut comparison = Comparison::new([("Valid new finds", 2)], seeds);
    for (name, paper, mind, feedback) in arms {
        let run = |seed: Seed| {
            let finds = (0..FAMILIES).map(|family| {
                let rule = Rule { family, seed: seed.named("rule").at(family as u64) };
                Learner::new(mind, rule.known(), &runtime)?.finds(
                    rule,
                    feedback,
                    seed.named("learner").at(family as u64),
                )
            });
            Ok(finds.sum::<Result<usize>>()? as f64 / FAMILIES as f64)
        };
        let runs = (1..=seeds).map(Seed).map(run).collect::<Result<Vec<_>>>()?;
        comparison = comparison.with(name, [paper], |seed| [runs[seed.0 as usize - 1]]);
    }
    Ok(comparison)
}
