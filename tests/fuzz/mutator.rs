//! Makes a few changes to a sample, at the level of its bytes, characters, tokens, lines or JSON values.
//!
//! Many changes put one part of the sample in the place of another, which is how cycles and duplicate ids arise.

use dreamlog_schemas::{Seed, SeededRng};
use rand::Rng;
use serde_json::{Value, json};

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "0", "-0.0", "1", "-1", "2", "1.0", ".5", "1,5", "1e308", "-1e308", "5e-324", "1e999", "NaN", "-Infinity", "inf",
    "4294967296", "9223372036854775807", "-9223372036854775808", "18446744073709551616",
];

#[rustfmt::skip]
const TEXTS: &[&str] = &[
    "", " ", "\t", "\n", "\r", "\r\n", "\r\r\n", "\0", "\"", "'", "\\", ",", ";", "/", ".", "..", "[", "{", "null",
    "é", "İ", "語", "🦀", "\u{feff}", "\u{a0}", "\u{2028}", "\\ud83d",
];

/// The most that a repetition adds.
const MOST_REPEATED_BYTES: usize = 200_000;

pub struct Mutator {
    rng: SeededRng,
    words: &'static [&'static str],
}

impl Mutator {
    pub fn new(seed: Seed, words: &'static [&'static str]) -> Self {
        Self { rng: seed.rng(), words }
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.rng.random_range(0..count.max(1))
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// Any bytes at all, from any kind of file.
    pub fn bytes(&mut self, sample: &[u8]) -> Vec<u8> {
        if let Some(text) = str::from_utf8(sample).ok().filter(|_| !self.one_in(8)) {
            return self.text(text).into();
        }
        let mut bytes = sample.to_vec();
        if self.one_in(6) {
            self.rearrange(&mut bytes, |_| 1);
        }
        // Most of a database's page is zeros that nothing reads.
        let used: Vec<_> =
            (0..bytes.len()).filter(|&at| bytes[at] != 0 || at > 0 && bytes[at - 1] != 0).collect();
        for _ in 0..self.changes().min(used.len()) {
            let (at, any) = (self.pick(&used), self.rng.random());
            bytes[at] = self.pick(&[0, 0x7F, 0xFF, bytes[at] ^ 1, bytes[at].wrapping_add(2), any]);
        }
        bytes
    }

    pub fn text(&mut self, sample: &str) -> String {
        (0..self.changes()).fold(sample.into(), |text, _| self.change_text(&text))
    }

    pub fn json(&mut self, sample: &Value) -> Value {
        let mut value = sample.clone();
        (0..self.changes()).for_each(|_| self.change_json(&mut value));
        value
    }

    fn changes(&mut self) -> usize {
        self.pick(&[1, 1, 1, 2, 2, 3, 6])
    }

    fn oddity(&mut self) -> &'static str {
        let sort = self.pick(&[NUMBERS, TEXTS, self.words]);
        self.pick(sort)
    }

    fn change_text(&mut self, text: &str) -> String {
        let mut pieces: Vec<_> = match self.below(4) {
            0 => text.split_inclusive(|_| true).collect(),
            1 => text.split_inclusive('\n').collect(),
            _ => tokens(text),
        };
        let (at, oddity) = (self.below(pieces.len()), self.oddity());
        match self.below(4) {
            0 if !pieces.is_empty() => pieces[at] = oddity,
            0 | 1 => pieces.insert(at, oddity),
            _ => self.rearrange(&mut pieces, |piece| piece.len()),
        }
        pieces.concat()
    }

    fn change_json(&mut self, whole: &mut Value) {
        let all = pointers(whole, "");
        let pointer = self.pick(&all);
        // A value under the same key, or for a parent's id under any key that is one.
        let key = |pointer: &str| pointer.rsplit('/').next().unwrap().to_owned();
        let is_id = |key: &str| ["id", "node", "parent", "parent_id", "child_id"].contains(&key);
        let is_kin =
            |other: &&String| key(other) == key(&pointer) || is_id(&key(other)) && is_id(&key(&pointer));
        let kin: Vec<_> = all.iter().filter(is_kin).collect();
        let kin = whole.pointer(kin[self.below(kin.len())]).unwrap().clone();
        let value = whole.pointer_mut(&pointer).unwrap();
        match (self.below(8), value) {
            (0..5, Value::Array(items)) => self.rearrange(items, |item| 10 * item.to_string().len()),
            (0..5, Value::Object(fields)) => {
                let at = self.below(fields.len());
                let removed = fields.keys().nth(at).cloned().and_then(|name| fields.shift_remove(&name));
                fields.extend(removed.filter(|_| self.one_in(2)).map(|value| (self.oddity().into(), value)));
            }
            (0..3, Value::String(text)) => *text = self.text(text),
            (0..3, value) => *value = serde_json::from_str(self.pick(NUMBERS)).unwrap_or_default(),
            (3..6, value) => *value = kin,
            (6, value) => *value = self.pick(&[json!(null), json!(true), json!(""), json!([]), json!({})]),
            // Around the depth at which JSON is refused.
            (_, value) => {
                *value = (0..122 + self.below(6)).fold(json!(1), |inner, _| Value::Array(vec![inner]))
            }
        }
    }

    fn rearrange<T: Clone>(&mut self, items: &mut Vec<T>, size: impl Fn(&T) -> usize) {
        let (at, other) = (self.below(items.len()), self.below(items.len()));
        let Some(item) = items.get(other).cloned() else { return };
        match self.below(12) {
            0..3 => drop(items.remove(at)),
            3..6 => items[at] = item,
            6..8 => items.insert(at, item),
            8..10 => items.swap(at, other),
            10 => items.truncate(at),
            _ => {
                let times = self.pick(&[2, 100, 20_000]).min(MOST_REPEATED_BYTES / size(&item).max(1));
                items.splice(other..other, vec![item; times]);
            }
        }
    }
}

/// Words, numbers and single signs.
fn tokens(text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || "_.-".contains(c);
    let pieces = text
        .split_inclusive(|c| !is_word(c))
        .map(|piece| piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len()));
    pieces.flat_map(<[_; 2]>::from).filter(|token| !token.is_empty()).collect()
}

/// The JSON pointers of `value` and of what is in it, to a depth at which one odd value does not crowd out the others.
fn pointers(value: &Value, own: &str) -> Vec<String> {
    let parts: Vec<_> = match value {
        _ if own.matches('/').count() == 6 => Vec::new(),
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (key.replace('~', "~0").replace('/', "~1"), field)).collect()
        }
        _ => Vec::new(),
    };
    let within = parts.into_iter().flat_map(|(key, part)| pointers(part, &format!("{own}/{key}")));
    within.chain([own.to_owned()]).collect()
}
