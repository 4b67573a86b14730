//! EVOLVE-BLOCK markers. In a file that has them, only what lies between them may change.

use crate::text::abridged;
use crate::{File, Program};

const START: &str = "EVOLVE-BLOCK-START";
const END: &str = "EVOLVE-BLOCK-END";

pub(super) fn is_marked(program: &Program) -> bool {
    program.files.values().any(|file| frozen(file).is_some())
}

/// A line with both markers speaks of them, as a program's opening comment may.
fn opens(line: &str) -> bool {
    line.contains(START) && !line.contains(END)
}

fn closes(line: &str) -> bool {
    line.contains(END) && !line.contains(START)
}

/// The lines outside the blocks, with the markers, if there are any. Blank lines and blanks at the end of a
/// line do not count.
fn frozen(file: &File) -> Option<Vec<&str>> {
    let (text, mut inside) = (file.text().filter(|text| text.lines().any(opens))?, false);
    let outside = |line: &&str| {
        let was_inside = inside;
        inside = opens(line) || (inside && !closes(line));
        !(line.is_empty() || was_inside && inside)
    };
    Some(text.lines().map(str::trim_end).filter(outside).collect())
}

/// Fails, with what to tell the agent, if `child` changes what `parent` protects.
pub(super) fn check(parent: &Program, child: &Program) -> Result<(), String> {
    for (path, before) in parent.files.iter().filter_map(|(path, file)| Some((path, frozen(file)?))) {
        let file = if path.is_empty() { "the program".into() } else { format!("`{path}`") };
        let Some(after) = child.files.get(path).and_then(frozen) else {
            return Err(format!(
                "{file} has lost its {START} and {END} lines; keep them, and all that is outside them"
            ));
        };
        let same = before.iter().zip(&after).take_while(|(before, after)| before == after).count();
        if let Some(line) = before.get(same).or(after.get(same)) {
            return Err(format!(
                "{file} was changed outside the EVOLVE-BLOCK markers, near: {}",
                abridged(line, 200)
            ));
        }
    }
    Ok(())
}
