//! The prompt of `sql`, with history and completion.

use std::collections::BTreeSet;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use dreamlog_queries::script::{KEYWORDS, statements};
use dreamlog_queries::views::{self, GLOSSARY, NAMED};
use dreamlog_schemas::{Error, Result};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor};

use super::rows::print_query;
use super::sql::{Session, named_queries};
use crate::messages::note;
use crate::output::print_text;
use crate::{activity, messages};

const GREETING: &str = "End a query with `;`. Tab completes, `help` lists the views, and Ctrl-D leaves.";

/// What the prompt answers itself, with no need of a semicolon.
const HELP: &str = "help";
const LEAVE: [&str; 3] = ["quit", "exit", "\\q"];

pub(super) async fn converse(mut session: Session<'_>) -> Result<()> {
    let unusable = |cause: ReadlineError| {
        Error::failed(format!("cannot use the terminal: {cause}"))
            .hint("give the query as an argument, or with -f")
    };
    let config =
        Config::builder().completion_type(CompletionType::List).max_history_size(1000).map_err(unusable)?;
    let mut editor = Editor::<Words, FileHistory>::with_config(config.build()).map_err(unusable)?;
    editor.set_helper(Some(Words::of(&session).await?));
    // A prompt that cannot keep its history is still of use.
    let history = history_file().inspect(|file| drop(editor.load_history(file)));
    note(GREETING);
    loop {
        activity::rest();
        let text = match tokio::task::block_in_place(|| editor.readline("dreamlog> ")) {
            Ok(text) => text,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(cause) => return Err(unusable(cause)),
        };
        if LEAVE.contains(&first_word(&text).as_str()) {
            return Ok(());
        }
        editor.add_history_entry(&text).ok();
        history.as_ref().map(|file| editor.append_history(file));
        tokio::select! {
            answered = answer(&mut session, &text) => drop(answered.inspect_err(messages::report)),
            _ = tokio::signal::ctrl_c() => note("stopped"),
        }
    }
}

async fn answer(session: &mut Session<'_>, text: &str) -> Result<()> {
    if first_word(text) == HELP {
        return help(session, text.trim_end().trim_end_matches(';').split_whitespace().nth(1)).await;
    }
    // A run beside us may have gone on.
    if session.common.at.is_none() && session.log.is_behind().await? {
        session.log = session.common.log().await?;
    }
    for statement in statements(text) {
        session.print(&statement).await?;
    }
    Ok(())
}

async fn help(Session { common, log, .. }: &Session<'_>, view: Option<&str>) -> Result<()> {
    if let Some(view) = view.filter(|name| views::all().any(|view| view.name == *name)) {
        let sql = "SELECT name, type, meaning FROM glossary WHERE view = $1 AND name IS NOT NULL";
        return print_query(common, log, sql, &[view]).await;
    }
    let lines = views::all().map(|view| format!("  {:21} {}\n", view.name, view.summary()));
    let views = lines.collect::<String>();
    print_text(&format!("Views, whose columns `help VIEW` explains:\n{views}\n{}", named_queries()))?;
    print_text("\nValues follow a name, as in `calls_to_reach score=2.6;`.")
}

fn first_word(text: &str) -> String {
    text.split_whitespace().next().unwrap_or_default().trim_end_matches(';').to_lowercase()
}

fn history_file() -> Option<PathBuf> {
    let named = |variable| std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
    let folder =
        named("XDG_STATE_HOME").or_else(|| Some(named("HOME")?.join(".local/state")))?.join("dreamlog");
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    Some(folder.join("history"))
}

/// What can be completed. The store's own names come before SQL's thousand.
struct Words {
    tables: BTreeSet<String>,
    ours: BTreeSet<String>,
    of_sql: BTreeSet<String>,
}

impl Words {
    async fn of(session: &Session<'_>) -> Result<Self> {
        let catalog = session.log.catalog();
        let tables: BTreeSet<_> =
            views::all().map(|view| view.name).chain([GLOSSARY, "replay"]).map(String::from).collect();
        let columns = catalog.names("SELECT name FROM glossary", &[]).await?;
        let named = NAMED.iter().map(|query| query.name.to_owned());
        let keywords = KEYWORDS.iter().map(|word| word.to_lowercase());
        Ok(Self {
            ours: tables.iter().cloned().chain(columns).chain(named).collect(),
            of_sql: keywords.chain(catalog.functions()).collect(),
            tables,
        })
    }
}

impl Completer for Words {
    type Candidate = String;

    fn complete(&self, line: &str, at: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let before = line[..at].trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
        let (typed, previous) = (&line[before.len()..at], before.split_whitespace().next_back());
        let (start, shouts) = (typed.to_lowercase(), typed.starts_with(char::is_uppercase));
        let wants_a_table =
            ["from", "join", "describe", HELP].contains(&&*previous.unwrap_or_default().to_lowercase());
        let choices = match (wants_a_table, shouts) {
            (true, _) => [&self.tables; 2],
            (_, true) => [&self.of_sql, &self.ours],
            _ => [&self.ours, &self.of_sql],
        };
        let matching = |words: &BTreeSet<String>| {
            let cased = |word: &String| {
                if shouts && !self.ours.contains(word) { word.to_uppercase() } else { word.clone() }
            };
            words.iter().filter(|word| word.starts_with(&start)).map(cased).collect::<Vec<_>>()
        };
        Ok((
            before.len(),
            choices.into_iter().map(matching).find(|words| !words.is_empty()).unwrap_or_default(),
        ))
    }
}

impl Validator for Words {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let (text, first) = (context.input(), first_word(context.input()));
        let is_short =
            first == HELP || LEAVE.contains(&&*first) || NAMED.iter().any(|query| query.name == first);
        Ok(match is_short || statements(text).last().is_none_or(|last| last.is_closed) {
            true => ValidationResult::Valid(None),
            false => ValidationResult::Incomplete,
        })
    }
}

impl rustyline::hint::Hinter for Words {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Words {}

impl rustyline::Helper for Words {}
