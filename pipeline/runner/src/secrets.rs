//! Keys, and keeping them out of whatever comes back from those who were given them.

/// A shorter "key" is a placeholder such as `EMPTY`, and removing it would damage ordinary text.
const SHORTEST: usize = 8;

/// Text that must reach no log, prompt or candidate.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Guards each of `keys`.
    pub fn new(keys: impl IntoIterator<Item = String>) -> Self {
        Self(keys.into_iter().map(|key| key.trim().to_owned()).filter(|key| key.len() >= SHORTEST).collect())
    }

    /// `text` with each key replaced.
    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text: String, key| text.replace(key, "[redacted]"))
    }

    /// Whether there is nothing to guard.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `bytes` hold a key.
    pub fn are_in(&self, bytes: &[u8]) -> bool {
        self.0.iter().any(|key| memchr::memmem::find(bytes, key.as_bytes()).is_some())
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} secrets", self.0.len())
    }
}
