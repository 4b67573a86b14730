//! Finds a SEARCH text in a file and replaces it. A match must be the only one of its kind.

use std::ops::Range;

/// Where a SEARCH text is in a file.
pub(super) struct Match {
    range: Range<usize>,
    /// For a match of whole lines: the indentation of the first in the SEARCH text, and in the file.
    indents: Option<(String, String)>,
}

/// The ways to look, the strictest first. Texts have no carriage returns.
pub(super) const WAYS: [fn(&str, &str) -> Vec<Match>; 3] = [
    |text, search| whole_lines(text, search, |line| Some(line.into())),
    |text, search| {
        whole_lines(text, search, |line| {
            Some(line.split_whitespace().collect()).filter(|line: &String| !line.is_empty())
        })
    },
    within_lines,
];

/// The runs of lines whose keys are those of `search`. A line with no key is passed over.
fn whole_lines(text: &str, search: &str, key: impl Fn(&str) -> Option<String>) -> Vec<Match> {
    let keyed = |text| -> (Vec<String>, Vec<&str>) {
        str::split_inclusive(text, '\n')
            .filter_map(|line| Some((key(line.trim_end_matches('\n'))?, line)))
            .unzip()
    };
    let ((keys, lines), (wanted, wanted_lines)) = (keyed(text), keyed(search));
    let offset = |line: &str| line.as_ptr().addr() - text.as_ptr().addr();
    let indent = |lines: &[&str]| {
        let line = lines.iter().find(|line| !line.trim().is_empty()).unwrap_or(&"");
        line[..line.len() - line.trim_start().len()].to_owned()
    };
    let found = keys.windows(wanted.len().max(1)).enumerate().filter(|(_, window)| *window == wanted).take(2);
    let at = |(first, _)| {
        let lines: &[&str] = &lines[first..first + wanted.len()];
        let last = lines[lines.len() - 1];
        Match {
            range: offset(lines[0])..offset(last) + last.len(),
            indents: Some((indent(&wanted_lines), indent(lines))),
        }
    };
    found.map(at).collect()
}

fn within_lines(text: &str, search: &str) -> Vec<Match> {
    let search = search.trim();
    // `x = 1` is not in `max = 10`.
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let splits_a_word = |at: usize| text[..at].ends_with(is_word) && text[at..].starts_with(is_word);
    let ranges = text.match_indices(search).map(|(start, _)| start..start + search.len());
    ranges
        .filter(|range| !splits_a_word(range.start) && !splits_a_word(range.end))
        .take(2)
        .map(|range| Match { range, indents: None })
        .collect()
}

impl Match {
    /// Replaces the match in `text`. Where the SEARCH text had the wrong indentation, so has its replacement.
    pub fn replace(&self, text: &mut String, replacement: &str) {
        let replacement = match &self.indents {
            None => replacement.trim().into(),
            Some((written, real)) => {
                let lines = || replacement.split_inclusive('\n');
                let shifted = |line: &str| match line.strip_prefix(written.as_str()) {
                    Some(rest) if !line.trim().is_empty() => format!("{real}{rest}"),
                    _ => line.into(),
                };
                let first = lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
                let already_right =
                    first.len() - first.trim_start().len() == real.len() && first.starts_with(real.as_str());
                if already_right { replacement.into() } else { lines().map(shifted).collect::<String>() }
            }
        };
        text.replace_range(self.range.clone(), &replacement);
    }
}
