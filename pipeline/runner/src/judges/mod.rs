//! What says whether an attempt succeeded, without its score.
//!
//! A judge is an [`Agent`](crate::Agent), so that its calls are reserved, logged and retried like any other. The
//! attempt is its request's `parent`, and the program that it gives is the word `yes` or `no`.

mod chat;
mod command;

use dreamlog_schemas::event::Verdict;

pub use self::chat::ChatJudge;
pub use self::command::CommandJudge;
use crate::Program;
use crate::agents::Answer;

/// How much of a judge's reason is kept.
const REASON_BYTES: usize = 1_000;

fn answer(success: bool) -> Answer {
    Answer::Program(Program::single(Verdict::answer(success)))
}

fn undecided(problem: impl Into<String>) -> Answer {
    Answer::Unusable("judge", problem.into())
}

/// Whether the `program` of a judge's reply says that the attempt succeeded.
pub fn says_yes(program: &Program) -> bool {
    program.sole().is_some_and(|file| file.bytes == Verdict::answer(true).as_bytes())
}
