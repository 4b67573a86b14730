//! `status`.

use dreamlog_pipeline::TaskState;
use dreamlog_schemas::Result;
use serde_json::json;

use super::rows::print_query;
use crate::args::Common;
use crate::messages::note;

pub async fn status(common: &Common) -> Result<()> {
    let log = common.log().await?;
    let (named, states) = match common.task {
        Some(_) => {
            let task = common.logged_task(&log).await?.name;
            (task.clone(), [(task.clone(), TaskState::load(log.catalog(), &task).await?)].into())
        }
        None => (String::new(), TaskState::load_all(log.catalog()).await?),
    };
    if states.is_empty() {
        note(&format!("the store at {} has no tasks yet", common.store));
        return Ok(());
    }
    let line = |(task, state): (&String, &TaskState)| {
        let (policy, stage) = (state.next_policy(), state.next_stage().name());
        let open = (state.lap > state.finished_laps).then_some(state.lap);
        json!({"task": task, "laps": state.finished_laps, "open": open, "policy": policy, "stage": stage, "forecast": state.forecast}).to_string()
    };
    let states = states.iter().map(line).collect::<Vec<_>>().join("\n");
    print_query(common, &log, include_str!("../../tables/status.sql"), &[&named, &states]).await
}
