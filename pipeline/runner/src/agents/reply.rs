//! Turns a model's reply into a program: SEARCH and REPLACE blocks if it has any, or else whole files.
//! An error is written for the model, which sees it in its next prompt.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{blocks, patch};
use crate::text::abridged;
use crate::{File, Program};

const NOTE_BYTES: usize = 400;
const MOST_BLOCKS: usize = 500;

/// What a reply says after any reasoning that the server has left in it.
fn answer(reply: &str) -> String {
    let thinking = reply.trim_start().starts_with("<think>");
    reply
        .split_once("</think>")
        .filter(|_| thinking)
        .map_or(reply, |(_, answer)| answer)
        .replace("\r\n", "\n")
}

/// The words before the code.
pub fn note(reply: &str) -> Option<String> {
    let answer = answer(reply);
    let prose: Vec<_> =
        answer.lines().take_while(|line| fence(line).is_none() && !is_marker(line, '<', "SEARCH")).collect();
    Some(abridged(&prose.join(" "), NOTE_BYTES).replace('\n', " ")).filter(|note| !note.is_empty())
}

/// The program that `reply` makes of `parent`, or why there is none.
pub fn apply(reply: &str, parent: &Program) -> Result<Program, String> {
    if parent.sole().is_some_and(|file| file.text().is_none()) {
        return Err("the current program is not text".into());
    }
    let answer = answer(reply);
    let lines: Vec<_> = answer.split_inclusive('\n').collect();
    let text = |(path, file): (&String, &File)| {
        let text = file.text()?;
        Some((path.clone(), if is_from_windows(text) { text.replace("\r\n", "\n") } else { text.into() }))
    };
    let before: BTreeMap<_, _> = parent.files.iter().filter_map(text).collect();
    let mut texts = before.clone();
    if lines.iter().any(|line| is_marker(line, '<', "SEARCH")) {
        apply_blocks(&lines, &mut texts)?;
    } else {
        apply_files(&lines, &mut texts)?;
    }
    let mut child = parent.clone();
    for (path, text) in texts.into_iter().filter(|(path, text)| before.get(path) != Some(text)) {
        if text.contains('\0') {
            return Err("the reply's code has a NUL character; write it as an escape".into());
        }
        let inside =
            |outer: &str, inner: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
        if let Some(other) = child.files.keys().find(|other| inside(other, &path) || inside(&path, other)) {
            return Err(format!("`{path}` and `{other}` cannot both be files"));
        }
        let file = child.files.entry(path).or_insert(File { bytes: Vec::new(), executable: false });
        let windows = file.text().is_some_and(is_from_windows);
        file.bytes = if windows { text.replace('\n', "\r\n") } else { text }.into_bytes();
    }
    blocks::check(parent, &child).map(|()| child)
}

/// Whether all of its lines end in CRLF. A file with a stray one must not get more, least of all after `#!`.
fn is_from_windows(text: &str) -> bool {
    text.contains('\n') && text.matches('\n').count() == text.matches("\r\n").count()
}

fn is_marker(line: &str, sign: char, word: &str) -> bool {
    let (line, rest) = (line.trim(), line.trim().trim_start_matches(sign));
    line.len() - rest.len() >= 5 && rest.trim_start() == word
}

/// The backticks that `line` starts with, if they are enough for a fence and are not closed on the same line.
fn fence(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let (ticks, rest) = line.split_at(line.len() - line.trim_start_matches('`').len());
    (ticks.len() >= 3 && !rest.contains('`')).then_some(ticks)
}

/// The file that the last of `before` names, not counting blank lines and fences.
fn named_file(before: &[&str], texts: &BTreeMap<String, String>) -> Option<String> {
    if texts.contains_key(Program::SOLE) {
        return Some(Program::SOLE.into());
    }
    let line = before.iter().rfind(|line| !line.trim().is_empty() && fence(line).is_none())?;
    let name = line.trim_matches(|c: char| c.is_whitespace() || "#*`:\"'".contains(c));
    let is_a_word = !name.ends_with(['.', '/']) && !name.contains(char::is_whitespace);
    // `lib//a.py` is `lib/a.py`, with its markers.
    let path: PathBuf = Path::new(name).components().collect();
    let path = path.strip_prefix(".").unwrap_or(&path).to_str()?;
    (texts.contains_key(path) || is_a_word && path.contains(['.', '/'])).then(|| path.into())
}

fn put(texts: &mut BTreeMap<String, String>, path: String, text: String) -> Result<(), String> {
    if !texts.contains_key(&path) && !Program::can_hold(&path) {
        return Err(format!("`{}` cannot be a file of the program", abridged(&path, 300)));
    }
    texts.insert(path, text);
    Ok(())
}

fn apply_blocks(mut lines: &[&str], texts: &mut BTreeMap<String, String>) -> Result<(), String> {
    for number in 1..=MOST_BLOCKS {
        let Some(start) = lines.iter().position(|line| is_marker(line, '<', "SEARCH")) else { return Ok(()) };
        let (named, body) = (named_file(&lines[..start], texts), &lines[start + 1..]);
        let mut own_lines = body.iter().take_while(|line| !is_marker(line, '<', "SEARCH"));
        let end = own_lines.position(|line| is_marker(line, '>', "REPLACE"));
        // A heading may be underlined with a longer row of the same sign.
        let middle = end.and_then(|end| {
            let body = &body[..end];
            body.iter()
                .position(|line| line.trim() == "=======")
                .or_else(|| body.iter().position(|line| is_marker(line, '=', "")))
        });
        let (Some(middle), Some(end)) = (middle, end) else {
            return Err(format!("block {number} lacks its ======= or its >>>>>>> REPLACE line"));
        };
        let (search, replacement) = (body[..middle].concat(), body[middle + 1..end].concat());
        apply_block(texts, named, &search, replacement)
            .map_err(|problem| format!("block {number}: {problem}"))?;
        lines = &body[end + 1..];
    }
    Err(format!("the reply has {MOST_BLOCKS} blocks or more"))
}

fn apply_block(
    texts: &mut BTreeMap<String, String>,
    named: Option<String>,
    search: &str,
    replacement: String,
) -> Result<(), String> {
    if search.trim().is_empty() {
        let new = named.filter(|path| texts.get(path).is_none_or(|text| text.trim().is_empty()));
        return put(texts, new.ok_or("its SEARCH text is empty, and it names no new file")?, replacement);
    }
    let named = named.filter(|path| texts.contains_key(path));
    let quoted = || abridged(search, 600);
    for way in patch::WAYS {
        let files = texts.iter().filter(|(path, _)| named.as_ref().is_none_or(|named| named == *path));
        let found: Vec<_> = files
            .flat_map(|(path, text)| way(text, search).into_iter().map(|found| (path.clone(), found)))
            .collect();
        match &found[..] {
            [] => continue,
            [(path, only)] => {
                texts.get_mut(path).into_iter().for_each(|text| only.replace(text, &replacement))
            }
            _ => {
                return Err(format!(
                    "its SEARCH text was found more than once; add lines until it is unique:\n{}",
                    quoted()
                ));
            }
        }
        return Ok(());
    }
    Err(format!("its SEARCH text was not found in the current program:\n{}", quoted()))
}

/// Of several code blocks for one file, the last is the file, unless it is so short that it is an example.
fn apply_files(mut lines: &[&str], texts: &mut BTreeMap<String, String>) -> Result<(), String> {
    let mut files = BTreeMap::<String, String>::new();
    while let Some((start, opening)) =
        lines.iter().enumerate().find_map(|(at, line)| Some((at, fence(line)?)))
    {
        let (body, indent) = (&lines[start + 1..], lines[start].find('`').unwrap_or(0));
        let closes = |line: &&str| {
            line.trim().starts_with(opening)
                && line.trim().bytes().all(|byte| byte == b'`')
                && line.find('`') < Some(indent + 4)
        };
        let end = body.iter().position(closes).ok_or("a code block is not closed")?;
        let only_file = texts.keys().next().filter(|_| texts.len() == 1).cloned();
        if let Some(path) = named_file(&lines[..start], texts).or(only_file) {
            let (earlier, text) = (files.entry(path).or_default(), body[..end].concat());
            if 3 * text.len() >= earlier.len() {
                *earlier = text;
            }
        }
        if files.len() == MOST_BLOCKS {
            return Err(format!("the reply has {MOST_BLOCKS} files or more"));
        }
        lines = &body[end + 1..];
    }
    if files.values().all(|text| text.trim().is_empty()) {
        return Err(
            "the reply has no SEARCH and REPLACE block, and no code block that is a file of the program"
                .into(),
        );
    }
    files.into_iter().try_for_each(|(path, text)| put(texts, path, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARENT: &str = "import math\n# EVOLVE-BLOCK-START\ndef f(x):\n    y = 1\n    if x:\n        y = 2\n\n    return y + max(x, 10)\n# EVOLVE-BLOCK-END\nprint(f(0))\n";

    fn block(search: &str, replacement: &str) -> String {
        format!("<<<<<<< SEARCH\n{search}\n=======\n{replacement}\n>>>>>>> REPLACE\n")
    }

    fn applied(reply: &str, parent: &str) -> Result<String, String> {
        apply(reply, &Program::single(parent)).map(|child| child.sole().unwrap().text().unwrap().into())
    }

    #[test]
    fn a_unique_match_applies_whatever_its_blanks_and_line_ends() {
        let expected = PARENT.replace("y = 2\n\n", "y = 3\n");
        let exact = block("    if x:\n        y = 2\n", "    if x:\n        y = 3");
        assert_eq!(applied(&exact, PARENT).unwrap(), expected);
        assert_eq!(applied(&exact.replace('\n', "\r\n"), PARENT).unwrap(), expected);
        assert_eq!(applied(&exact, &PARENT.replace('\n', "\r\n")).unwrap(), expected.replace('\n', "\r\n"));
        let tail = "return y + max(x, 10)";
        assert_eq!(
            applied(
                &block(&format!("if x :  \n    y=2\n{tail}"), &format!("if x:\n    y = 3\n{tail}")),
                PARENT
            )
            .unwrap(),
            expected
        );
        assert_eq!(applied(&block("max(x, 10)", "x"), PARENT).unwrap(), PARENT.replace("max(x, 10)", "x"));
    }

    #[test]
    fn a_block_that_cannot_apply_says_why() {
        let problem = |reply: &str| applied(reply, PARENT).unwrap_err();
        assert!(problem(&block("y = 7", "y = 8")).contains("was not found"));
        assert!(problem(&block("max(x, 1", "min(x, 1")).contains("was not found"));
        assert!(problem(&block("y =", "z =")).contains("more than once"));
        assert!(
            problem(&block("print(f(0))", "print(9)"))
                .contains("outside the EVOLVE-BLOCK markers, near: print(f(0))")
        );
        assert!(problem(&block("# EVOLVE-BLOCK-END", "")).contains("outside the EVOLVE-BLOCK"));
        assert!(problem("<<<<<<< SEARCH\ny = 1\n=======\n").contains("lacks"));
        assert!(problem("I would rather not.").contains("no SEARCH"));
    }

    #[test]
    fn a_whole_file_is_the_last_sizeable_code_block_after_the_reasoning() {
        let child = PARENT.replace("y = 1", "y = 5");
        let reply = format!(
            "<think>\n```\n{PARENT}{PARENT}```\n</think>Five is more.\n```\n{PARENT}# not this\n```\n```python\n{child}```\nRun:\n```\npython f.py\n```"
        );
        assert_eq!(
            (applied(&reply, PARENT).unwrap(), note(&reply).unwrap()),
            (child, "Five is more.".into())
        );
    }

    #[test]
    fn matches_that_overlap_are_two() {
        assert!(applied(&block("x * x", "y"), "z = x * x * x\n").unwrap_err().contains("more than once"));
    }

    #[test]
    fn a_long_search_in_a_repetitive_program_is_quick() {
        let (parent, search) = ("0,\n".repeat(200_000), "0,\n".repeat(100_000) + "1,");
        let start = std::time::Instant::now();
        assert!(applied(&block(&search, ""), &parent).unwrap_err().contains("was not found"));
        assert!(start.elapsed().as_secs() < 20);
    }

    #[test]
    fn a_block_that_is_not_closed_does_not_take_in_the_next() {
        let reply = format!("<<<<<<< SEARCH\n    y = 1\n=======\n    y = 4\n{}", block("y = 2", "y = 3"));
        assert!(applied(&reply, PARENT).unwrap_err().contains("block 1 lacks"));
    }

    #[test]
    fn code_within_a_line_opens_no_block() {
        assert_eq!(applied("```x = 2``` is better:\n```python\nx = 2\n```", "x = 1\n").unwrap(), "x = 2\n");
    }

    #[test]
    fn a_line_that_names_both_markers_opens_no_block() {
        let parent = format!("# Edit between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END.\n{PARENT}");
        assert!(applied(&block("import math", "import os"), &parent).unwrap_err().contains("outside"));
    }

    #[test]
    fn a_stray_carriage_return_does_not_spread() {
        assert_eq!(applied(&block("b", "c"), "#!/bin/sh\na\r\nb\n").unwrap(), "#!/bin/sh\na\r\nc\n");
    }

    #[test]
    fn a_program_stays_text_and_one_file_stays_one() {
        assert!(applied(&block("x", "'\0'"), "x\n").unwrap_err().contains("NUL"));
        assert!(applied("a.py\n```\nx\n```", "\0").unwrap_err().contains("not text"));
    }

    #[test]
    fn another_spelling_of_a_path_is_the_same_file() {
        let file = File { bytes: PARENT.into(), executable: false };
        let parent = Program { files: [("lib/a.py".into(), file)].into() };
        for (path, problem) in [("lib//a.py", "has lost its"), ("././lib/./a.py/b.py", "cannot both")] {
            assert!(apply(&format!("{path}\n```\nx\n```"), &parent).unwrap_err().contains(problem), "{path}");
        }
    }

    #[test]
    fn files_of_a_folder_are_named_or_found_and_stay_inside_it() {
        let file = |text: &str| File { bytes: text.into(), executable: false };
        let parent = Program {
            files: [("a.py".into(), file("x = 1\ny = 1\n")), ("lib/b.py".into(), file("x = 1\n"))].into(),
        };
        let reply = format!(
            "**lib/b.py**\n```\n{}```\nAlso:\n{}new.py\n{}",
            block("x = 1", "x = 2"),
            block("y = 1", "y = 3"),
            block("", "z")
        );
        let expected = [("a.py", "x = 1\ny = 3\n"), ("lib/b.py", "x = 2\n"), ("new.py", "z\n")]
            .map(|(path, text)| (path.into(), file(text)));
        assert_eq!(apply(&reply, &parent).unwrap().files, expected.into());
        assert!(apply(&block("x = 1", "x = 2"), &parent).unwrap_err().contains("more than once"));
        for path in ["../up.py", "/etc/x.conf", ".git/config", "a.py/x.py"] {
            assert!(
                apply(&format!("{path}\n```\nx\n```"), &parent).unwrap_err().contains("cannot"),
                "{path}"
            );
        }
    }
}
