//! Runs a shipped task's Python program as a lap would, to see what it prints. The log keeps only the score.

use std::sync::{Arc, OnceLock};

use dreamlog_runner::{Evaluation, Evaluator, Program, async_trait};
use dreamlog_schemas::{Error, Outcome, Result};

use crate::{Log, Scoring, Setup, Shipped, Task};

/// A checker that keeps what it is shown.
struct Witness {
    checker: Arc<dyn Evaluator>,
    shown: OnceLock<Program>,
}

#[async_trait]
impl Evaluator for Witness {
    async fn evaluate(&self, printed: &Program) -> Result<Evaluation> {
        self.shown.get_or_init(|| printed.clone());
        self.checker.evaluate(printed).await
    }
}

/// What `program` prints in the sandbox, if the checker of `shipped` accepts that.
pub async fn printed_by(program: &Program, log: &Log, task: &Task, shipped: &Shipped) -> Result<Program> {
    let Scoring::Data { checker, python_seed } = shipped.scoring.clone() else {
        return Ok(Program::default());
    };
    let witness = Arc::new(Witness { checker, shown: OnceLock::new() });
    let scoring = Scoring::Data { checker: witness.clone(), python_seed };
    let shipped = Some(Shipped { scoring, ..shipped.clone() });
    let evaluator = Setup::evaluator_alone(task, shipped, false, log.store().folder())?;
    let evaluation = evaluator.evaluate(program).await;
    evaluator.close().await;
    match evaluation?.outcome {
        Outcome::Failed { fail_class, error } => {
            let problem = format!("the best program fails now ({fail_class}): {}", error.unwrap_or_default());
            Err(Error::failed(problem)
                .hint("give the settings that it was run with, or leave out --run-best"))
        }
        _ => Ok(witness.shown.get().cloned().unwrap_or_default()),
    }
}
