//! Keys, and keeping them out of whatever comes back from those who were given them.

/// A shorter "key" is a placeholder such as `EMPTY`, and removing it would damage ordinary text.
const SHORTEST: usize = 8;

/// Text that must reach no log, prompt or candidate.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Guards each of `keys`.
    pub fn new(keys: impl IntoIterator<Item = String>) -> Self {
        let keys = keys.into_iter().map(|key| key.trim().to_owned());
        let mut keys: Vec<_> = keys.filter(|key| key.len() >= SHORTEST).collect();
        // One that is a part of another must go last, or the rest of the other would be left.
        keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
        Self(keys)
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

#[cfg(test)]
mod tests {
    use super::Secrets;

    #[test]
    fn a_key_that_holds_another_is_removed_whole() {
        let secrets = Secrets::new(["project-7", "project-7:the-secret"].map(String::from));
        assert_eq!(secrets.redact("project-7:the-secret, project-7"), "[redacted], [redacted]");
    }
}
