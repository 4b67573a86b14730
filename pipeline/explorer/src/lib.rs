//! Chooses what to learn next, validates it, and lets it unlock more.
//!
//! An [`Explorer`] is a seeded state machine with no I/O. Its [`Portfolio`] is a fold of [`Fact`]s and nothing else,
//! so it resumes from a log, and an audit can make each choice again. All work is done by a [`Lab`]: real laps for
//! `dreamlog explore`, or a simulation.
//!
//! One [`Explorer::step`] chooses a task, has the lab run a lap of it, and then does the checks that are due. A score
//! that reaches the goal is a tentative result. Fresh evaluations validate it, which opens the tasks that require it
//! and those that its evaluator announces, and asks for variants. All of that is credited to the choice.
//!
//! | To simulate | Do |
//! |---|---|
//! | A few opportunities at each step | [`Lab::offers`] |
//! | Days | Move [`Lab::now`] between steps. [`Explorer::tend`] does the checks that are due, with no lap. |
//! | Noise, or success and failure | Draw each [`Reading`] afresh. With scores of 0 and 1, the goal is a rate. |
//! | A late outcome | [`Reading::pending`], from the lap and from each check until it is there |
//! | Hidden importance | [`Reading::worth`] |
//! | Prerequisites | `Charter::requires`; or [`Reading::opens`], if the learner is not to know of them |
//! | Thinking | [`Lab::propose`] |
//! | Baselines and ablations | `Rules::chooser`, and `reuse`, `environmental`, `temporal` and `thinking` |
//! | Measures | [`Portfolio::repertoire`], [`Portfolio::families`], [`Portfolio::scope`], [`Portfolio::depth`], or the facts that [`Lab::record`] gets |
//!
//! ```
//! use dreamlog_explorer::{Attempt, Explorer, Lab, Lap, Order, Reading, Stop, Turn, at_once};
//! use dreamlog_schemas::event::{Charter, Finding, Rules};
//!
//! struct Easy;
//!
//! impl Lab for Easy {
//!     fn now(&self) -> f64 {
//!         0.0
//!     }
//!     async fn lap(&mut self, _: Order<'_>, step: u32) -> Result<Lap, Stop> {
//!         Ok(Lap::of(Attempt::numbered(step, Reading::scored(3.0))))
//!     }
//!     async fn check(&mut self, _: Order<'_>, _: &Finding) -> Result<Reading, Stop> {
//!         Ok(Reading::scored(3.0))
//!     }
//! }
//!
//! let walk = Charter { goal: Some(2.0), ..Charter::default() };
//! let run = Charter { requires: vec!["walk".into()], ..walk.clone() };
//! let mut explorer = Explorer::default();
//! explorer.begin(Rules::default(), vec![("run".into(), run), ("walk".into(), walk)]).unwrap();
//! for task in ["walk", "run"] {
//!     assert_eq!(at_once(explorer.step(&mut Easy)), Ok(Turn::Lap(task.into())));
//! }
//! assert_eq!((explorer.portfolio().repertoire().count(), explorer.portfolio().depth()), (2, 1));
//! ```

mod announcing;
mod choosing;
mod confidence;
mod explorer;
mod fact;
mod harvesting;
mod lab;
mod portfolio;
mod priority;
mod reaching;
mod requirements;
mod review;
#[cfg(test)]
mod tests;
mod validating;

pub use self::announcing::Announcement;
pub use self::explorer::{Explorer, Turn};
pub use self::fact::Fact;
pub use self::lab::{Attempt, Lab, Lap, Order, Reading, Stop, Variant, at_once};
pub use self::portfolio::{Entry, Family, Portfolio};
