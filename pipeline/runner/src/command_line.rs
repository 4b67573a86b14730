//! A command from a task's settings.

use std::path::Path;

use serde::Deserialize;

/// A program and its arguments. In settings it is a list of words, or a line as a shell would read it.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Written")]
pub struct CommandLine {
    words: Vec<String>,
    /// Set for a line that only a shell can run, such as one with a pipe.
    script: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a command, as a line of text or a list of words")]
enum Written {
    Line(String),
    Words(Vec<String>),
}

impl TryFrom<Written> for CommandLine {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let (words, line) = match written {
            Written::Words(words) => (words, None),
            Written::Line(line) => {
                (shlex::split(&line).ok_or("the command has a quote that is not closed")?, Some(line))
            }
        };
        let sets_a_variable = words.first().ok_or("the command is empty")?.contains('=');
        let script =
            line.filter(|line| sets_a_variable || line.trim().contains(|c| "|&;<>$`*~(\n".contains(c)));
        Ok(Self { words, script })
    }
}

impl CommandLine {
    /// The command of these `words`, of which there is at least one.
    pub fn of(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { words: words.into_iter().map(Into::into).collect(), script: None }
    }

    /// Its words as they were written, any of which may name a program or a file.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// The name of its program, without its folder.
    pub fn name(&self) -> String {
        self.words[0].rsplit('/').next().unwrap_or_default().into()
    }

    /// The words to run it by. More can be added as its last arguments.
    pub fn argv(&self) -> Vec<String> {
        match &self.script {
            Some(script) => ["sh", "-c", &format!("{} \"$@\"", script.trim().trim_end_matches(';')), "sh"]
                .map(String::from)
                .into(),
            None => self.words.clone(),
        }
    }

    /// The same arguments for `program`, unless a shell has to read them.
    pub(crate) fn with_program(&self, program: &Path) -> Option<Self> {
        let words = [program.display().to_string()].into_iter().chain(self.words[1..].iter().cloned());
        self.script.is_none().then(|| Self::of(words))
    }

    /// The same command with each word that `change` gives a new one for replaced.
    pub(crate) fn with_words(&self, change: impl Fn(&str) -> Option<String>) -> Self {
        let words = self.words.iter().map(|word| change(word).unwrap_or_else(|| word.clone())).collect();
        let quoted = |word: &str| {
            change(word).and_then(|new| shlex::try_quote(&new).map(String::from).ok()).unwrap_or(word.into())
        };
        let script =
            self.script.as_ref().map(|script| script.split(' ').map(quoted).collect::<Vec<_>>().join(" "));
        Self { words, script }
    }
}
