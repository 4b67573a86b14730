//! Shortens text without splitting a character.

/// `text` in about `most` bytes: its start and its end, which is where a traceback has its cause.
pub fn abridged(text: &str, most: usize) -> String {
    let text = text.trim();
    if text.len() <= most {
        return text.into();
    }
    let (head, tail) =
        (text.floor_char_boundary(most / 3), text.ceil_char_boundary(text.len() - most * 2 / 3));
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..])
}
