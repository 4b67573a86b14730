//! The manual says what the program does: its commands run, its queries answer and its links lead somewhere.

mod commands;
mod links;
mod queries;
mod script;

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// A Markdown file of the repository.
struct Page {
    /// Its path in the repository.
    name: String,
    text: String,
}

/// A fenced block of code.
struct Block {
    language: String,
    /// The page's line that has its first, from 1.
    line: usize,
    text: String,
}

impl Page {
    fn open(name: &str) -> Self {
        Self { name: name.into(), text: std::fs::read_to_string(in_repository(name)).unwrap() }
    }

    /// Those of the manual.
    fn all() -> Vec<Self> {
        let files = std::fs::read_dir(in_repository("docs")).unwrap();
        let mut names: Vec<_> =
            files.map(|file| format!("docs/{}", file.unwrap().file_name().display())).collect();
        names.retain(|name| name.ends_with(".md"));
        names.extend(["README.md".into(), "CONTRIBUTING.md".into()]);
        names.sort();
        names.iter().map(|name| Self::open(name)).collect()
    }

    /// Its parts as GitHub reads them, each with the line that it begins on.
    fn events(&self) -> Vec<(Event<'_>, usize)> {
        let events = Parser::new_ext(&self.text, Options::ENABLE_TABLES).into_offset_iter();
        events.map(|(event, range)| (event, 1 + self.text[..range.start].matches('\n').count())).collect()
    }

    fn blocks(&self) -> Vec<Block> {
        let events = self.events();
        let block = |(place, (event, line)): (usize, &(Event, usize))| match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => Some(Block {
                language: language.to_string(),
                line: line + 1,
                text: text_within(&events[place..]),
            }),
            _ => None,
        };
        events.iter().enumerate().filter_map(block).collect()
    }

    /// The text of its blocks in `language`.
    fn examples(&self, language: &str) -> Vec<String> {
        self.blocks().into_iter().filter(|block| block.language == language).map(|block| block.text).collect()
    }
}

/// The words of the heading or block that the first of `events` begins.
fn text_within(events: &[(Event, usize)]) -> String {
    let Event::Start(tag) = &events[0].0 else { panic!("{:?} begins nothing", events[0]) };
    let within = events.iter().take_while(|(event, _)| *event != Event::End(tag.to_end()));
    let words = within.filter_map(|(event, _)| match event {
        Event::Text(text) | Event::Code(text) => Some(&**text),
        _ => None,
    });
    words.collect()
}
