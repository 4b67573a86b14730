//! Finds a SEARCH text in a file and replaces it. A match must be the only one of its kind.

use std::ops::Range;

use memchr::memmem::Finder;

/// Parts the keys of pieces of text. UTF-8 never has this byte.
const BOUNDARY: u8 = 0xFF;

/// Where a SEARCH text is in a file.
pub(super) struct Match {
    range: Range<usize>,
    /// For a match of whole lines: the indentation of the first in the SEARCH text, and in the file.
    indents: Option<(String, String)>,
}

/// The ways to look, the strictest first. Each gives at most two matches.
pub(super) const WAYS: [fn(&str, &str) -> Vec<Match>; 3] = [
    |text, search| whole_lines(text, search, |line| Some(line.trim_end_matches(['\r', '\n']).into())),
    |text, search| {
        whole_lines(text, search, |line| {
            Some(line.split_whitespace().collect()).filter(|line: &String| !line.is_empty())
        })
    },
    within_lines,
];

/// The runs of lines whose keys are those of `search`. A line with no key is passed over.
fn whole_lines(text: &str, search: &str, key: impl Fn(&str) -> Option<String>) -> Vec<Match> {
    let keyed = |text| str::split_inclusive(text, '\n').filter_map(|line| Some((key(line)?, line)));
    let indent = |text: &str| {
        let line = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        line[..line.len() - line.trim_start().len()].to_owned()
    };
    let at =
        |range: Range<usize>| Match { indents: Some((indent(search), indent(&text[range.clone()]))), range };
    runs(text, search, keyed).into_iter().map(at).collect()
}

/// Words are matched whole, since `x = 1` is not in `max = 10`.
fn within_lines(text: &str, search: &str) -> Vec<Match> {
    let keyed = |text| words_and_signs(text).map(|piece| (piece, piece));
    runs(text, search.trim(), keyed).into_iter().map(|range| Match { range, indents: None }).collect()
}

fn words_and_signs(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let word = text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len());
        let (piece, rest) = text.split_at(word.max(text.chars().next()?.len_utf8()));
        text = rest;
        Some(piece)
    })
}

/// The first two places, which may overlap, where pieces of `text` have the keys of all the pieces of `search`.
/// `keyed` cuts a text into slices of itself. The keys are joined, so that repetitive text takes linear time too.
fn runs<'a, Key: AsRef<str>, Pieces: Iterator<Item = (Key, &'a str)>>(
    text: &'a str,
    search: &'a str,
    keyed: impl Fn(&'a str) -> Pieces,
) -> Vec<Range<usize>> {
    let [keys, wanted] = [text, search].map(|text| {
        let mut joined = vec![BOUNDARY];
        keyed(text).for_each(|(key, _)| joined.extend(key.as_ref().bytes().chain([BOUNDARY])));
        joined
    });
    let finder = Finder::new(&wanted);
    let first = finder.find(&keys);
    let second = first.and_then(|first| Some(first + 1 + finder.find(&keys[first + 1..])?));
    let count = |keys: &[u8]| memchr::memchr_iter(BOUNDARY, keys).count();
    let offset = |piece: &str| piece.as_ptr().addr() - text.as_ptr().addr();
    let range = |at: usize| {
        let pieces = keyed(text).skip(count(&keys[..at])).take(count(&wanted) - 1);
        let ranges = pieces.map(|(_, piece)| offset(piece)..offset(piece) + piece.len());
        ranges.reduce(|first, last| first.start..last.end)
    };
    first.into_iter().chain(second).filter_map(range).collect()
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
