//! `sql`: one query, a file of them, or a prompt.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use dreamlog_pipeline::{Log, read_text};
use dreamlog_queries::script::{Statement, statements};
use dreamlog_queries::views::{Definition, NAMED};
use dreamlog_schemas::{Error, Result, suggest};

use super::prompt;
use crate::activity;
use crate::args::Common;
use crate::messages::note;
use crate::output::{Format, reader_left};

const MOST_MIB: u64 = 16;

#[derive(Args)]
#[command(after_help = named_queries())]
pub struct SqlArgs {
    /// SQL, or the name of a query below [default: standard input, with a prompt on a terminal]
    #[arg(allow_hyphen_values = true)]
    query: Option<String>,
    /// Run the statements of this file
    #[arg(short, long, conflicts_with = "query")]
    file: Option<PathBuf>,
    /// A value for $NAME. $task is --task
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_value)]
    param: Vec<(String, String)>,
}

fn parse_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE")?;
    Ok((name.trim().trim_start_matches('$').into(), value.trim().into()))
}

pub(super) fn named_queries() -> String {
    let lines = NAMED.iter().map(|query| format!("\n  {:21} {}", query.name, query.summary()));
    format!("Named queries:{}", lines.collect::<String>())
}

pub async fn sql(common: &Common, SqlArgs { query, file, param }: SqlArgs) -> Result<()> {
    let session = Session { common, log: common.log().await?, values: param };
    let text = match (query, &file) {
        (Some(query), _) => query,
        (_, Some(file)) if file != Path::new("-") => read_text(file, MOST_MIB)?,
        (_, None) if std::io::stdin().is_terminal() => return prompt::converse(session).await,
        _ => {
            activity::rest();
            read_text(Path::new("/dev/stdin"), MOST_MIB)?
        }
    };
    let script = statements(&text);
    match script.len() {
        0 => return Err(Error::usage("there is no query to run").hint("try `dreamlog sql \"SHOW TABLES\"`")),
        2.. if common.format == Format::Parquet => {
            return Err(Error::usage("one Parquet file cannot hold the answers to several statements")
                .hint("run them one at a time"));
        }
        _ => {}
    }
    let ignores_task = |statement: &Statement| !statement.names_task && named(statement).is_none();
    if common.task.is_some()
        && script.iter().all(ignores_task)
        && session.log.catalog().tasks().await?.len() > 1
    {
        note("--task only sets $task: without `WHERE task = $task`, a query reads every task");
    }
    for statement in &script {
        session.print(statement).await.map_err(|error| match &file {
            _ if error == reader_left() => error,
            Some(file) => {
                error.at(format_args!("{}, the statement on line {}", file.display(), statement.line))
            }
            None if script.len() > 1 => error.at(format_args!("the statement on line {}", statement.line)),
            None => error,
        })?;
    }
    Ok(())
}

pub(super) struct Session<'a> {
    pub common: &'a Common,
    pub log: Arc<Log>,
    pub values: Vec<(String, String)>,
}

impl Session<'_> {
    /// Prints the answer to SQL, or to a named query, which `name=value`s may follow.
    pub async fn print(&self, statement: &Statement<'_>) -> Result<()> {
        let (mut words, mut values) = (statement.sql.split_whitespace(), self.values.clone());
        let first = words.next().unwrap_or_default();
        let (sql, names_task) = match named(statement) {
            Some(query) => {
                for word in words.take_while(|word| !word.starts_with("--")) {
                    values.push(
                        parse_value(word)
                            .map_err(|hint| Error::usage(format!("`{word}` is no value")).hint(hint))?,
                    );
                }
                (query.sql, true)
            }
            None if first == statement.sql && !first.contains(['(', '*', '\'', '"']) => {
                return Err(lone_word(first));
            }
            None => (statement.sql, statement.names_task),
        };
        if names_task && !values.iter().any(|(name, _)| name == "task") {
            values.push(("task".into(), format!("'{}'", self.common.logged_task(&self.log).await?.name)));
        }
        activity::show("querying");
        let batches = self.log.catalog().stream_with(sql, &values).await?;
        self.common.format.printer(batches.schema())?.write_all(batches).await
    }
}

fn named(statement: &Statement) -> Option<&'static Definition> {
    let first = statement.sql.split_whitespace().next()?;
    NAMED.iter().find(|query| query.name.eq_ignore_ascii_case(first))
}

fn lone_word(word: &str) -> Error {
    let hint = match word {
        _ if Path::new(word).is_file() => format!("run that file with `dreamlog sql -f {word}`"),
        _ if dreamlog_queries::views::all().any(|view| view.name == word) => {
            format!("write SELECT * FROM {word}")
        }
        _ => suggest(word, NAMED.iter().map(|query| query.name)),
    };
    Error::usage(format!("`{word}` is neither SQL nor a named query")).hint(hint)
}
