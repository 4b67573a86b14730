//! Text as a bag of words, which steers every layer of a network.

/// A word that a network never trained on keeps its weights of zero, and so means nothing to it.
const WORDS: [&str; 17] = [
    "push", "touch", "lift", "cup", "block", "diamond", "bottle", "red", "green", "blue", "yellow", "pink",
    "orange", "purple", "cyan", "brown", "lime",
];

/// The colours come last, from here on.
const FIRST_COLOUR: usize = 7;

/// Time is given as its nearness to each of so many even steps from 0 to 1.
const TIMES: usize = 7;

/// The length of a [`condition`].
pub const CONDITION: usize = WORDS.len() + TIMES;

/// The words of `text` that `keep` lets through, and a `time` from 0 to 1.
pub fn condition(text: &str, time: f32, mut keep: impl FnMut() -> bool) -> [f32; CONDITION] {
    let mut condition = [0.0; CONDITION];
    for index in text.split(' ').filter_map(|word| WORDS.iter().position(|known| *known == word)) {
        condition[index] = if keep() { 1.0 } else { 0.0 };
    }
    for (step, nearness) in condition[WORDS.len()..].iter_mut().enumerate() {
        *nearness = (1.0 - (time * (TIMES - 1) as f32 - step as f32).abs()).max(0.0);
    }
    condition
}

/// `text`, less its colours.
pub fn without_colours(text: &str) -> String {
    text.split(' ').filter(|word| !WORDS[FIRST_COLOUR..].contains(word)).collect::<Vec<_>>().join(" ")
}
