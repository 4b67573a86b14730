//! The events that an explorer reads and writes.

use dreamlog_schemas::event::{
    Check, Choice, Finding, Harvest, Opening, Priority, Reach, Refusal, Rules, Thought, Unlock,
};

/// An event of a portfolio.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "each variant's type says what it is")]
pub enum Fact {
    Rules(Rules),
    Opening(Opening),
    Reach(Reach),
    Unlock(Unlock),
    Choice(Choice),
    Harvest(Harvest),
    Finding(Finding),
    Check(Check),
    Priority(Priority),
    Thought(Thought),
    Refusal(Refusal),
}
