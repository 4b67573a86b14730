//! Turns a page into one Bash script, in which each command is on the line that it has in the page.
//!
//! A command that ends in `# needs …` is left out, as is a block that begins with `# Needs …`. A block of another
//! language whose first line is a comment with a file's path is written to that file.

use std::collections::HashMap;
use std::net::TcpListener;

use super::{Block, Page};

/// Stops at the first failure, names its line, and ends whatever was started with `&`.
const PROLOGUE: &str = r#"set -euo pipefail; trap 'echo "line $LINENO failed"' ERR; trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT"#;

/// A command with one of these builds, installs, or may reach another host, and is never run.
const NEEDS_A_MARK: [&str; 10] =
    ["://", "0.0.0.0", "…", "benches/", "cargo ", "curl ", "docker ", "git ", "pip ", "sudo "];

const LOOPBACK: &str = "127.0.0.1:";

pub struct Command {
    pub line: usize,
    /// With the lines that continue it.
    pub text: String,
    pub is_marked: bool,
}

pub fn commands(page: &Page) -> Vec<Command> {
    let mut commands: Vec<Command> = Vec::new();
    for block in page.blocks().iter().filter(|block| is_shell(block)) {
        for (line, text) in (block.line..).zip(block.text.lines()) {
            let is_marked = block.text.starts_with("# Needs ") || text.contains(" # needs ");
            match commands.last_mut().filter(|last| last.text.ends_with('\\')) {
                Some(last) => {
                    *last = Command { line: last.line, text: format!("{}\n{text}", last.text), is_marked }
                }
                None => commands.push(Command { line, text: text.into(), is_marked }),
            }
        }
    }
    commands
}

fn is_shell(block: &Block) -> bool {
    ["sh", "bash"].contains(&block.language.as_str())
}

/// The path that `block` gives itself.
fn path_of(block: &Block) -> Option<&str> {
    let first = block.text.lines().next().filter(|_| !is_shell(block))?;
    let path = ["# ", "-- "].iter().find_map(|comment| first.strip_prefix(comment))?;
    (path.contains('.') && !path.contains(' ') && !path.ends_with('.')).then_some(path)
}

/// The script of `page`, or nothing if it has no command to run.
pub fn of(page: &Page) -> Result<Option<String>, String> {
    let commands: Vec<_> = commands(page).into_iter().filter(|command| !command.is_marked).collect();
    if commands.is_empty() {
        return Ok(None);
    }
    let (mut parts, mut ports) = (vec![(1, PROLOGUE.to_owned())], Ports::default());
    for Command { line, text, .. } in commands {
        if let Some(sign) = NEEDS_A_MARK.iter().find(|sign| text.replace("://127.0.0.1", "").contains(**sign))
        {
            return Err(format!("line {line} has `{sign}`: end it with `# needs …`, and say what"));
        }
        parts.push((line, awaited(ports.replace_in(&text))));
    }
    for block in page.blocks() {
        if let Some(path) = path_of(&block) {
            let write = format!("mkdir -p \"$(dirname {path})\"; cat >{path} <<'END'\n{}END", block.text);
            parts.push((block.line - 1, write));
        }
    }
    parts.sort();
    let mut script = String::new();
    for (line, text) in parts {
        script += &"\n".repeat(line - 1 - script.matches('\n').count());
        script += &text;
    }
    Ok(Some(script))
}

/// `command`, and if it starts a server in the background, the wait that a person's typing would be.
fn awaited(command: String) -> String {
    match command.split_once(LOOPBACK).filter(|_| command.ends_with('&')) {
        Some((_, rest)) => {
            let port = split_port(rest).0;
            format!(
                "{command} until (: </dev/tcp/127.0.0.1/{port}) 2>/dev/null; do kill -0 $!; sleep 0.05; done"
            )
        }
        None => command,
    }
}

fn split_port(text: &str) -> (&str, &str) {
    text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()))
}

/// A free port for each that a page names, on which someone else's server may be listening.
#[derive(Default)]
struct Ports(HashMap<String, TcpListener>);

impl Ports {
    fn replace_in(&mut self, command: &str) -> String {
        let mut parts = command.split(LOOPBACK);
        let mut replaced = parts.next().unwrap().to_owned();
        for (port, rest) in parts.map(split_port) {
            let free = self.0.entry(port.into()).or_insert_with(|| TcpListener::bind("127.0.0.1:0").unwrap());
            replaced += &format!("{}{rest}", free.local_addr().unwrap());
        }
        replaced
    }
}
