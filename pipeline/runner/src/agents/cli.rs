//! An agent that is a command. It runs in a copy of the parent's files, and what it leaves is the attempt.

use std::collections::BTreeMap;
use std::path::Path;

use async_trait::async_trait;
use dreamlog_schemas::event::Operator;
use dreamlog_schemas::{Error, Result};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::presets::Report;
use super::{
    Agent, Answer, Known, Order, Outage, Preset, Price, Prompter, Reply, Request, blocks, price, reply,
};
use crate::Program;
use crate::sandbox::{Ending, Finished, Job, Launch, Sandbox, broken};
use crate::text::abridged;

const TRANSCRIPT_BYTES: usize = 256 << 10;

/// How to call a command.
#[derive(Debug, Clone)]
pub struct CliConfig {
    /// Its words.
    pub argv: Vec<String>,
    /// Which CLI it is, if one that we know.
    pub preset: Option<Preset>,
    /// The name under which its calls are logged.
    pub model: String,
    /// What tokens cost.
    pub price: Option<Price>,
    /// What to reserve for a call.
    pub most_usd: Option<f64>,
}

/// An agent that is a command.
pub struct CliAgent {
    /// How to call it.
    pub config: CliConfig,
    /// Writes what it reads on standard input.
    pub prompter: Prompter,
    /// Where it runs.
    pub sandbox: Sandbox,
    /// A permit for each of the sandbox's slots.
    pub turns: Semaphore,
}

impl CliAgent {
    /// The command's own variables. The programs that they name are written in `scratch`.
    fn variables(&self, request: &Request, scratch: &Path) -> std::io::Result<BTreeMap<String, String>> {
        let mut variables =
            vec![("SEED", request.seed.0.to_string()), ("OPERATOR", request.operator.name().into())];
        if let Some(second) = &request.second {
            let path = scratch.join("second");
            second.write(&path)?;
            variables.push(("SECOND", path.display().to_string()));
        }
        if !request.known.is_empty() {
            let path = scratch.join("known");
            Known::write_all(&request.known, &path)?;
            variables.push(("KNOWN", path.display().to_string()));
        }
        Ok(variables.into_iter().map(|(name, value)| (format!("DREAMLOG_{name}"), value)).collect())
    }

    /// How the command ended, and the program that it left.
    async fn run(&self, request: &Request, order: &Order) -> Result<(Finished, Result<Program>)> {
        let mut slot = self.sandbox.slot().await?;
        let place = if request.parent.sole().is_some() {
            slot.work().join(self.prompter.file_name())
        } else {
            slot.work()
        };
        let stdin = slot.scratch().join("prompt.md");
        let prompt = format!("{}\n\n{}\n", order.prompt.shared, order.prompt.own);
        request
            .parent
            .write(&place)
            .and_then(|()| std::fs::write(&stdin, prompt.trim_start()))
            .map_err(broken)?;
        let env = self.variables(request, slot.scratch()).map_err(broken)?;
        let launch = Launch::Program { program: self.config.argv[0].clone(), stdin: Some(stdin), env };
        let finished = slot.run(&Job { launch, args: self.config.argv[1..].to_vec() }).await?;
        // We read with all our own rights, so a link in the place of the folder must not be followed.
        let left = match slot.work().is_symlink() {
            true => Err(Error::failed("the working folder was replaced")),
            false => Program::read(&place),
        };
        Ok((
            finished,
            left.map_err(|error| {
                Error::failed(error.message.replace(&format!("{}/", slot.scratch().display()), ""))
            }),
        ))
    }

    fn answer(&self, parent: &Program, finished: &Finished, left: Result<Program>) -> Answer {
        let secrets = self.prompter.secrets();
        match (self.sandbox.failure(finished), left) {
            // With nothing done, the likely cause is a bad key or an outage, and that must not become a score.
            (Some((_, error)), Ok(child))
                if child == *parent && matches!(finished.ending, Ending::Exited(_)) =>
            {
                let error = Error::failed(format!("the agent's command failed: {error}"))
                    .hint("check its key and its arguments");
                Answer::Unanswered(Outage { crashed: true, ..Outage::new(error, Some(3)) })
            }
            (Some((_, error)), _) => {
                Answer::Unusable("agent", format!("the agent's command failed: {error}"))
            }
            (None, Err(error)) => Answer::Unusable("agent", error.message),
            (None, Ok(child)) if child.sole().is_some() != parent.sole().is_some() => Answer::Unusable(
                "agent",
                "the program's file was replaced by a folder, or its folder by a file".into(),
            ),
            (None, Ok(child))
                if child
                    .files
                    .iter()
                    .any(|(path, file)| secrets.are_in(path.as_bytes()) || secrets.are_in(&file.bytes)) =>
            {
                Answer::Unusable("agent", "the program holds a key, and was thrown away".into())
            }
            (None, Ok(child)) => blocks::check(parent, &child)
                .map_or_else(|problem| Answer::Unusable("patch", problem), |()| Answer::Program(child)),
        }
    }
}

#[async_trait]
impl Agent for CliAgent {
    fn operators(&self) -> Vec<Operator> {
        Operator::ALL.into()
    }

    fn order(&self, request: &Request) -> Result<Order> {
        Ok(Order {
            model: self.config.model.clone(),
            prompt: self.prompter.write(request)?,
            most_usd: self.config.most_usd,
        })
    }

    async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.turns.acquire().await.ok()
    }

    async fn call(&self, request: &Request, order: &Order) -> Reply {
        let (mut finished, left) = match self.run(request, order).await {
            Ok(ran) => ran,
            Err(error) => {
                return Answer::Unanswered(Outage::new(error, Some(1))).into();
            }
        };
        for output in [&mut finished.stdout, &mut finished.stderr] {
            *output = self.prompter.secrets().redact(output);
        }
        let Report { tokens, usd, message } = Report::read(self.config.preset, &finished.stdout);
        Reply {
            answer: self.answer(&request.parent, &finished, left),
            text: Some(abridged(&finished.stdout, TRANSCRIPT_BYTES)).filter(|text| !text.is_empty()),
            note: message.as_deref().and_then(reply::note),
            usage: price::usage(tokens, usd, self.config.price, order.most_usd),
        }
    }

    async fn close(&self) {
        self.sandbox.close().await;
    }
}
