//! Writes an attempt's prompt from a template, within a limit on size.

use dreamlog_schemas::event::Details;
use dreamlog_schemas::{Error, Outcome, Result};
use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::Deserialize;

use super::{Request, Step, blocks};
use crate::evaluators::report::OPENS;
use crate::text::abridged;
use crate::{Program, Secrets};

const DEFAULT_TEMPLATE: &str = include_str!("../../templates/prompt.jinja");

const OPERATOR_TEMPLATE: &str = include_str!("../../templates/operator.jinja");

/// Parts a template into what stays the same through a lap, and what does not.
const PER_ATTEMPT: &str = "{# per attempt #}";

const CHANGE_BYTES: usize = 1_500;
const TEXT_BYTES: usize = 3_000;

/// How an agent gives its change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Edits {
    /// As SEARCH and REPLACE blocks.
    Diff,
    /// As whole files.
    Whole,
    /// By changing files in its working folder.
    #[serde(skip_deserializing)]
    Files,
}

/// What an agent is sent.
#[derive(Debug, Clone, Default)]
pub struct Prompt {
    /// The same for every attempt of a lap, so that a provider can cache it.
    pub shared: String,
    /// This attempt's own.
    pub own: String,
}

impl Prompt {
    pub(crate) fn len(&self) -> usize {
        self.shared.len() + self.own.len()
    }
}

/// What goes into every prompt of a task.
#[derive(Debug, Clone)]
pub struct PromptConfig {
    /// A template to use in place of ours.
    pub template: Option<String>,
    /// What the program is for.
    pub description: String,
    /// Whether a lower score is better.
    pub minimize: bool,
    /// How to answer.
    pub edits: Edits,
    /// The name of a program's sole file.
    pub file_name: String,
    /// The size that history must leave room within.
    pub most_bytes: usize,
    /// What to remove from it.
    pub secrets: Secrets,
}

/// Writes prompts.
pub struct Prompter {
    config: PromptConfig,
    templates: Environment<'static>,
    marked: bool,
}

impl Prompter {
    /// Fails if the template is wrong, or if `seed` alone does not fit.
    pub fn new(config: PromptConfig, seed: &Program) -> Result<Self> {
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.set_trim_blocks(true);
        let template = config.template.as_deref().unwrap_or(DEFAULT_TEMPLATE);
        let (shared, own) = template.split_once(PER_ATTEMPT).unwrap_or(("", template));
        // Blank lines keep the line numbers of errors true.
        let own = format!("{}{own}", "\n".repeat(shared.matches('\n').count()));
        for (name, source) in
            [("shared", shared.to_owned()), ("own", own), ("operator", OPERATOR_TEMPLATE.into())]
        {
            templates.add_template_owned(name, source).map_err(template_error)?;
        }
        let prompter = Self { config, templates, marked: blocks::is_marked(seed) };
        let root = Step { score: Some(0.0), ..Step::default() };
        let trial =
            Request { node: 1, parent: seed.clone(), branch: vec![root.into()], ..Request::default() };
        match prompter.write(&trial)?.len() {
            length if length > prompter.config.most_bytes => {
                let problem = format!("a prompt with only the task and the seed has {length} bytes");
                Err(Error::usage(problem)
                    .hint(format!("raise agent.prompt_bytes from {}", prompter.config.most_bytes)))
            }
            _ => Ok(prompter),
        }
    }

    pub(super) fn file_name(&self) -> &str {
        &self.config.file_name
    }

    pub(super) fn secrets(&self) -> &Secrets {
        &self.config.secrets
    }

    /// The current program is always whole, and so is a second parent. Known results and earlier laps get up to a third of the size, and the oldest
    /// steps of the branch give way first.
    pub(super) fn write(&self, request: &Request) -> Result<Prompt> {
        let config = &self.config;
        let mut room = config.most_bytes / 3;
        let known = request.known.iter().map(|known| {
            let listing = self.listing(&known.program);
            let listing = room.checked_sub(listing.len()).inspect(|left| room = *left).map(|_| listing);
            context! { task => known.task, score => known.score, listing }
        });
        let (known, second) =
            (known.collect::<Vec<_>>(), request.second.as_ref().map(|second| self.listing(second)));
        let instruction = self.templates.get_template("operator").and_then(|template| {
            template.render(context! { operator => request.operator.name(), second => second.is_some() })
        });
        let instruction = instruction.map_err(template_error)?;
        let earlier = request.earlier.iter().filter_map(|(score, program)| {
            let listing = self.listing(program);
            room = room.checked_sub(listing.len())?;
            Some(context! { score, listing })
        });
        let earlier: Vec<_> = earlier.collect();
        let (program, steps) = (
            self.listing(&request.parent),
            request.branch.iter().map(|step| Value::from_serialize(&**step)).collect::<Vec<_>>(),
        );
        let render = |steps: &[Value], earlier: &[Value]| {
            let values = context! {
                description => config.description.trim(), minimize => config.minimize, edits => config.edits, marked => self.marked,
                folder => request.parent.sole().is_none(), node => request.node, program, earlier, branch => steps,
                known, second, operator => request.operator.name(), instruction => instruction.trim(),
            };
            let part = |name| {
                self.templates
                    .get_template(name)?
                    .render(&values)
                    .map(|text| config.secrets.redact(text.trim()))
            };
            Ok(Prompt {
                shared: part("shared").map_err(template_error)?,
                own: part("own").map_err(template_error)?,
            })
        };
        let last = steps.len().saturating_sub(1);
        let fewer =
            (0..=last).map(|first| (&steps[first..], &earlier[..])).chain([(&steps[last..], &[][..])]);
        for (steps, earlier) in fewer {
            let prompt = render(steps, earlier)?;
            if prompt.len() <= config.most_bytes {
                return Ok(prompt);
            }
        }
        render(&[], &[])
    }

    fn listing(&self, program: &Program) -> String {
        let file = |(path, file): (&String, &crate::File)| {
            let name = if path == Program::SOLE { &self.config.file_name } else { path };
            match file.text() {
                Some(text) if path == Program::SOLE => {
                    fenced(text, name.rsplit_once('.').map_or("", |(_, extension)| extension))
                }
                Some(text) => format!("{name}\n{}", fenced(text, "")),
                None => format!("{name} ({} bytes that are not text)", file.bytes.len()),
            }
        };
        program.files.iter().map(file).collect::<Vec<_>>().join("\n\n")
    }
}

impl Step {
    /// Attempt `node`, which made the diff `change`. Its private results are left out.
    pub fn new(node: u32, outcome: Outcome, details: &Details, note: Option<String>, change: &str) -> Self {
        let short = |text: &str| abridged(text, TEXT_BYTES);
        let mut metrics = details.metrics.clone();
        metrics.retain(|name, value| name != OPENS || !value.is_array());
        Self {
            node,
            score: outcome.score(),
            fail_class: outcome.fail_class().map(String::from),
            error: if let Outcome::Failed { error, .. } = &outcome {
                error.as_deref().map(short)
            } else {
                None
            },
            feedback: details.feedback.as_deref().map(short),
            metrics: (metrics.len() > 1).then(|| short(&serde_json::json!(metrics).to_string())),
            note,
            change: (!change.is_empty()).then(|| fenced(&abridged(change, CHANGE_BYTES), "diff")),
        }
    }
}

/// `text` in a code block that nothing in it can close.
pub(crate) fn fenced(text: &str, language: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    let language = if language == "py" { "python" } else { language };
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches(['\r', '\n']))
}

fn template_error(cause: minijinja::Error) -> Error {
    let problem = format!(
        "agent.prompt, line {}: {} {}",
        cause.line().unwrap_or(1),
        cause.kind(),
        cause.detail().unwrap_or_default()
    );
    Error::usage(problem.trim_end()).hint("docs/agents.md lists what a template can use")
}
