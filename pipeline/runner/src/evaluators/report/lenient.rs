//! JSON as Python and C print it, which is not quite JSON.

use serde::de::DeserializeOwned;

/// Reads JSON that may hold bare non-numbers, which become strings, and halves of surrogate pairs.
pub fn lenient_json<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&mended(text)))
}

fn mended(text: &str) -> String {
    let (mut mended, mut in_string, mut rest) = (String::with_capacity(text.len()), false, text);
    while let Some(first) = rest.chars().next() {
        let (length, replacement) = match first {
            '"' => (1, None),
            '\\' if in_string => escape(rest),
            _ if in_string => (rest.find(['"', '\\']).unwrap_or(rest.len()), None),
            '-' | '0'..='9' | 'a'..='z' | 'A'..='Z' => word(rest),
            _ => (first.len_utf8(), None),
        };
        mended += replacement.as_deref().unwrap_or(&rest[..length]);
        (in_string, rest) = (in_string ^ (first == '"'), &rest[length..]);
    }
    mended
}

/// The length of the word that `text` starts with, and what must stand for it. Python prints `NaN`, `Infinity` and
/// `-Infinity` bare, and C prints `nan` and `inf`.
fn word(text: &str) -> (usize, Option<String>) {
    let length = text.find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c)).unwrap_or(text.len());
    let non_number = text[..length].parse().ok().filter(|number: &f64| !number.is_finite());
    (length, non_number.map(|number| format!("\"{number}\"")))
}

/// The same for an escape. Python keeps a byte that is not UTF-8 as half of a pair, which is no character.
fn escape(text: &str) -> (usize, Option<String>) {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    match (unit(0), unit(6)) {
        (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, None),
        (Some(0xD800..=0xDFFF), _) => (6, Some("\\ufffd".into())),
        _ => (text.ceil_char_boundary(2), None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_is_replaced_and_a_whole_one_is_kept() {
        let texts: Vec<String> = lenient_json(r#"["\udc80\ud83d\ud83d\ude00", "\\ud83d", NaN]"#).unwrap();
        assert_eq!(texts, ["\u{fffd}\u{fffd}😀", "\\ud83d", "NaN"]);
    }
}
