//! What `explore` records. These events belong to the portfolio, and name a task as their `subject`.
//! Times are seconds since 1970 began, and scores are as stored: higher is better.

mod choices;
mod results;
mod rules;
mod tasks;

pub use self::choices::*;
pub use self::results::*;
pub use self::rules::*;
pub use self::tasks::*;
