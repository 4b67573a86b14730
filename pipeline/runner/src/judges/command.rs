//! A judge that is a command. It gets the attempt's path, and prints `{"success": true, "reason": "…"}` last.

use std::path::PathBuf;

use async_trait::async_trait;
use dreamlog_schemas::event::Usage;
use dreamlog_schemas::{Error, Result};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{REASON_BYTES, answer, undecided};
use crate::agents::{Answer, Order, Outage, Reply, Request};
use crate::sandbox::broken;
use crate::{Agent, Printed, Tool, abridged};

/// A judge that is a command.
pub struct CommandJudge {
    /// The command.
    pub tool: Tool,
    /// A permit for each of its slots.
    pub turns: Semaphore,
    /// The name under which its calls are logged.
    pub name: String,
    /// The name that an attempt is given.
    pub file_name: PathBuf,
    /// What to reserve for a call.
    pub most_usd: Option<f64>,
}

impl CommandJudge {
    async fn run(&self, request: &Request) -> Result<Result<Printed>> {
        let mut slot = self.tool.slot().await?;
        let folder = slot.scratch().join("candidate");
        let path = folder.join(&self.file_name);
        std::fs::create_dir(folder).and_then(|()| request.parent.write(&path)).map_err(broken)?;
        let env = [("DREAMLOG_SEED".into(), request.seed.0.to_string())].into();
        self.tool.run(&mut slot, &[path.display().to_string()], env).await
    }
}

#[async_trait]
impl Agent for CommandJudge {
    fn order(&self, _: &Request) -> Result<Order> {
        Ok(Order { model: self.name.clone(), most_usd: self.most_usd, ..Order::default() })
    }

    async fn turn(&self) -> Option<SemaphorePermit<'_>> {
        self.turns.acquire().await.ok()
    }

    async fn call(&self, request: &Request, order: &Order) -> Reply {
        let Printed { stdout, report } = match self.run(request).await {
            Ok(Ok(printed)) => printed,
            // One odd attempt may crash a judge that works, but a judge that never works must not be taken at its word.
            Ok(Err(cause)) => {
                let error = Error::failed(format!("judge.command failed: {cause}")).hint("mend the judge");
                let outage = Outage { of_this_prompt: true, ..Outage::new(error, Some(3)) };
                let usage = Usage { usd: order.most_usd, ..Usage::default() };
                return Reply { usage, ..Answer::Unanswered(outage).into() };
            }
            Err(error) => return Answer::Unanswered(Outage::new(error, Some(1))).into(),
        };
        let usd = report.get("usd").and_then(|usd| usd.as_f64()).filter(|usd| *usd >= 0.0);
        Reply {
            answer: match report.get("success").and_then(|success| success.as_bool()) {
                Some(success) => answer(success),
                None => undecided(format!(
                    r#"the judge's last line is not like {{"success": true}}: {}"#,
                    abridged(&stdout, REASON_BYTES)
                )),
            },
            text: None,
            note: report.get("reason").and_then(|reason| Some(abridged(reason.as_str()?, REASON_BYTES))),
            usage: Usage { usd: usd.or(order.most_usd), ..Usage::default() },
        }
    }

    async fn close(&self) {
        self.tool.close().await;
    }
}
