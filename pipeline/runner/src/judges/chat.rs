//! A judge that is a text or vision model behind a chat API.

use async_trait::async_trait;
use dreamlog_schemas::{Digest, Result};

use super::{REASON_BYTES, answer, undecided};
use crate::agents::{Answer, Chat, Order, Part, Prompt, Reply, Request, fenced};
use crate::{Agent, File, Program, abridged};

/// How much of one text file is shown.
const TEXT_BYTES: usize = 50_000;

/// More than any provider bills for one image.
const IMAGE_TOKENS: u64 = 50_000;

/// How each kind of image that the APIs take begins.
const IMAGES: [(&[u8], &str); 3] =
    [(b"\x89PNG\r\n\x1a\n", "image/png"), (b"\xff\xd8\xff", "image/jpeg"), (b"GIF8", "image/gif")];

/// A judge that is a model.
pub struct ChatJudge {
    /// The server, and the model as its only one.
    pub chat: Chat,
    /// What it is asked, after the files.
    pub question: String,
    /// The files that it sees. With none named, it sees all that are text or images.
    pub show: Vec<String>,
    /// The name of a program's sole file.
    pub file_name: String,
}

fn media_type(file: &File) -> Option<&'static str> {
    let is_webp = file.bytes.starts_with(b"RIFF") && file.bytes.get(8..12) == Some(b"WEBP");
    let known = IMAGES.iter().find(|(start, _)| file.bytes.starts_with(start) && file.text().is_none());
    known.map(|(_, kind)| *kind).or(is_webp.then_some("image/webp"))
}

impl ChatJudge {
    /// What the model is shown of `attempt`, or why it cannot be.
    fn parts<'a>(&self, attempt: &'a Program) -> Result<Vec<Part<'a>>, String> {
        let named =
            |path: &'a String| if path == Program::SOLE { self.file_name.clone() } else { path.clone() };
        let files: Vec<_> = attempt.files.iter().map(|(path, file)| (named(path), file)).collect();
        let part = |(name, file): &(String, &'a File)| match media_type(file) {
            Some(media_type) => Some(Part::Image { media_type, bytes: &file.bytes }),
            None => {
                let text = self.chat.secrets().redact(file.text()?);
                Some(Part::Text(format!("{name}\n{}\n", fenced(&abridged(&text, TEXT_BYTES), ""))))
            }
        };
        if self.show.is_empty() {
            return Ok(files.iter().filter_map(part).collect());
        }
        let shown = |name: &String| match files.iter().find(|(own, _)| own == name) {
            Some(file) => part(file).ok_or(format!("`{name}` of judge.show is neither text nor an image")),
            None => {
                let names: Vec<_> = files.iter().map(|(name, _)| name.as_str()).collect();
                Err(format!("`{name}` of judge.show is not among {}", abridged(&names.join(", "), 300)))
            }
        };
        self.show.iter().map(shown).collect()
    }
}

/// The answer in `text`: its first word, or else its last, unless it was `cut_short`.
fn read(text: &str, cut_short: bool) -> Option<bool> {
    let text = text.rsplit("</think>").next().unwrap_or(text).to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let said: Vec<_> = words.map(|word| ["no", "yes"].contains(&word).then_some(word == "yes")).collect();
    // "No doubt it worked" and "there is no error" are not answers, so a bare "no" in the middle never counts.
    let opens = text.trim_start_matches(|c: char| !c.is_alphanumeric());
    let stands_alone = !opens.starts_with("no ") || said.len() == 1;
    said.first()?.filter(|_| stands_alone).or(said.last()?.filter(|_| !cut_short))
}

#[async_trait]
impl Agent for ChatJudge {
    fn order(&self, request: &Request) -> Result<Order> {
        let parts = self.parts(&request.parent).unwrap_or_default();
        let logged = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Image { media_type, bytes } => format!("[{media_type} {}]\n", Digest::of(bytes)),
        };
        let prompt = Prompt { shared: self.question.clone(), own: parts.iter().map(logged).collect() };
        let images = parts.iter().filter(|part| matches!(part, Part::Image { .. })).count() as u64;
        let most_usd = self.chat.most_usd(prompt.len() as u64 + images * IMAGE_TOKENS);
        Ok(Order { model: self.chat.config().models[0].name.clone(), prompt, most_usd })
    }

    async fn call(&self, request: &Request, order: &Order) -> Reply {
        let mut parts = match self.parts(&request.parent) {
            Ok(parts) => parts,
            Err(problem) => return undecided(problem).into(),
        };
        parts.push(Part::Text(self.question.clone()));
        let completion = match self.chat.complete(&order.model, "", &parts).await {
            Ok(completion) => completion,
            Err(outage) => return Answer::Unanswered(outage).into(),
        };
        let said = abridged(&completion.text, REASON_BYTES);
        Reply {
            answer: match read(&completion.text, completion.cut_short) {
                Some(success) => answer(success),
                None if completion.cut_short => undecided("the reply was cut off at judge.max_tokens"),
                None => undecided(format!("the reply is neither yes nor no: {said}")),
            },
            note: Some(said),
            usage: self.chat.usage(&completion, order),
            text: Some(completion.text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::read;

    #[test]
    fn only_a_plain_yes_or_no_is_an_answer() {
        for yes in [" Yes.", "**YES**, no cup fell", "No cup fell. Answer: yes", "<think>no</think>yes"] {
            assert_eq!(read(yes, false), Some(true), "{yes}");
        }
        for no in ["no", "No, though yes is close", "It is off the mark, so: no."] {
            assert_eq!(read(no, false), Some(false), "{no}");
        }
        for neither in [
            "",
            "Nothing moved",
            "There is no error in it",
            "No doubt it moved",
            "I cannot say yes from this",
        ] {
            assert_eq!(read(neither, false), None, "{neither}");
        }
        assert_eq!(read("Yes, because", true), Some(true));
        for unfinished in ["<think>Yes, it might have, but", "It is hard to say yes"] {
            assert_eq!(read(unfinished, true), None, "{unfinished}");
        }
    }
}
