//! Models' replies, and the markers that limit them.

use dreamlog_runner::agents::reply;
use dreamlog_runner::{File, Program};

use super::{MESSAGE_BYTES, Verdict, fuzz};

const HEAD: &str = "# Edit from EVOLVE-BLOCK-START to EVOLVE-BLOCK-END.\nimport math\n# EVOLVE-BLOCK-START\n";
const BODY: &str =
    "def f(x):\n    y = 1\n    if x:\n        y = 2\n\n    y = y * y\n    return y + max(x, 10)\n";
const TAIL: &str = "# EVOLVE-BLOCK-END\nprint(f(0))\n";

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "<<<<<<< SEARCH\n", "=======\n", ">>>>>>> REPLACE\n", "```\n", "````", "<think>", "</think>", "./", "/x.py",
    "# EVOLVE-BLOCK-START\n", "# EVOLVE-BLOCK-END\n", "import math\n", "print(f(0))\n", "    y = 1\n", "lib/a.py\n",
];

fn block(search: &str, replacement: &str) -> String {
    format!("<<<<<<< SEARCH\n{search}=======\n{replacement}>>>>>>> REPLACE\n")
}

fn samples() -> [String; 4] {
    let (exact, loose) =
        (block("    y = 1\n", "    y = 5\n"), block("if x :\n  y=2\n", "if x:\n    y = 3\n"));
    [
        format!("<think>Hm.</think>Five is more.\nlib/a.py\n```\n{exact}```\n{loose}"),
        format!("Within a line:\n{}", block("max(x, 10)\n", "x\n")),
        format!("**lib/a.py**\n```python\n{HEAD}f = abs\n{TAIL}```\nnew/b.py\n```\nb\n```\n"),
        format!("{}lib/c.py\n{}", block("    y = y * y\n", ""), block("", "c = 1\n")),
    ]
}

/// Blank lines, and blanks at the end of a line, may change anywhere.
fn significant(text: &str) -> Vec<&str> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect()
}

#[test]
fn a_reply_gives_a_program_that_can_be_written_and_changes_nothing_outside_the_markers() {
    let check = |(reply, path, line_end): &(String, &str, &str)| {
        let file = |text: &str| File { bytes: text.replace('\n', line_end).into(), executable: false };
        let mut parent = Program { files: [(path.to_string(), file(&[HEAD, BODY, TAIL].concat()))].into() };
        parent.files.extend(parent.sole().is_none().then(|| ("notes.txt".into(), file("y = 1\n"))));
        assert!(reply::note(reply).is_none_or(|note| note.len() < 500 && !note.contains('\n')));
        let child = match reply::apply(reply, &parent) {
            Ok(child) => child,
            Err(problem) => {
                assert!((1..MESSAGE_BYTES).contains(&problem.len()), "{problem}");
                return Verdict::Refused;
            }
        };
        let lines = significant(child.files[*path].text().unwrap());
        assert!(lines.starts_with(&significant(HEAD)) && lines.ends_with(&significant(TAIL)), "{lines:?}");
        assert!(child.files.values().map(|file| file.bytes.len()).sum::<usize>() < 1_000 + 10 * reply.len());
        assert!(child.files.values().all(|file| file.text().is_some()));
        if !child.files.keys().eq(parent.files.keys()) {
            let folder = tempfile::tempdir().unwrap();
            child.write(folder.path()).unwrap();
            assert_eq!(Program::read(folder.path()).unwrap(), child);
        }
        Verdict::Accepted
    };
    fuzz(
        3_000,
        WORDS,
        |mutator| {
            let sample = mutator.pick(&samples());
            (mutator.text(&sample), mutator.pick(&[Program::SOLE, "lib/a.py"]), mutator.pick(&["\n", "\r\n"]))
        },
        check,
    );
}

#[derive(Debug)]
struct Edit {
    parent: Vec<String>,
    search: Vec<String>,
    replacement: String,
    line_end: &'static str,
}

#[test]
fn lines_that_are_there_once_are_replaced_as_a_naive_search_would_and_others_are_refused() {
    let make = |mutator: &mut super::Mutator| {
        // What would be taken for part of the reply's own form is left to the other test.
        let mut lines = || {
            let text = mutator.text(BODY).replace(['\r', '\0', '='], "~");
            text.lines().take(2_000).map(|line| format!("{line}\n")).collect::<Vec<_>>()
        };
        let (mut parent, replacement) = (lines(), lines().concat());
        parent.push("    y ~ 1\n".into());
        let has_text: Vec<_> = (0..parent.len()).filter(|&at| !parent[at].trim().is_empty()).collect();
        let start = mutator.pick(&has_text).saturating_sub(mutator.below(2));
        let search = parent[start..].iter().take(2 + mutator.below(3)).cloned().collect();
        Edit { parent, search, replacement, line_end: mutator.pick(&["\n", "\r\n"]) }
    };
    fuzz(2_000, &["    y = 1\n", "```\n", "y"], make, |Edit { parent, search, replacement, line_end }| {
        let program = |text: String| Program::single(text.replace('\n', line_end));
        let child = reply::apply(&block(&search.concat(), replacement), &program(parent.concat()));
        let places: Vec<_> = (0..parent.len()).filter(|&at| parent[at..].starts_with(search)).collect();
        let [at] = places[..] else {
            assert!(child.unwrap_err().contains("more than once"));
            return Verdict::Refused;
        };
        assert_eq!(
            child,
            Ok(program(parent[..at].concat() + replacement + &parent[at + search.len()..].concat()))
        );
        Verdict::Accepted
    });
}
