//! One try at some tasks, as a stage of datafusion-distributed.

use std::sync::Arc;

use datafusion::common::{Result, internal_err};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::prelude::SessionConfig;
use datafusion_distributed::{
    DistributedExec, DistributedExt, DistributedLeafExec, NetworkBoundary, NetworkCoalesceExec,
    RouteTasksEvent, RouteTasksEventResponse, Stage,
};
use dreamlog_queries::Plan;
use futures::{StreamExt, TryStreamExt};
use url::Url;

use super::links::cause_of;
use super::task::{Answer, Task, Work, read_answer};

/// What came of a stage. It ends at the first broken call, and the answers that were in by then stand.
pub(super) struct Outcome {
    pub answers: Vec<Option<Answer>>,
    /// Why some are missing.
    pub trouble: String,
}

/// Gives each of `works` to the worker at that place in `urls`.
pub(super) async fn run(config: &SessionConfig, works: Vec<Work>, urls: Vec<Url>) -> Outcome {
    let mut answers: Vec<_> = works.iter().map(|_| None).collect();
    let gather = async {
        let (mut missing, mut rows) = (works.len(), start(config, works, urls)?);
        while missing > 0
            && let Some(row) = rows.try_next().await?
        {
            let (number, answer) = read_answer(&row)?;
            let Some(place @ None) = answers.get_mut(number) else {
                return internal_err!("an answer fits no task");
            };
            (*place, missing) = (Some(answer), missing - 1);
        }
        // The stage's goodbyes take another round trip.
        tokio::spawn(rows.count());
        Ok(())
    };
    let trouble = gather.await.map_or_else(|error| cause_of(&error), |()| "an answer was cut short".into());
    Outcome { answers, trouble }
}

#[expect(clippy::disallowed_methods, reason = "a worker tells the stages of all its callers apart by this")]
fn start(config: &SessionConfig, works: Vec<Work>, urls: Vec<Url>) -> Result<SendableRecordBatchStream> {
    let tasks: Vec<_> =
        (0..).zip(works).map(|(number, work)| Arc::new(Task { number, work }) as Plan).collect();
    let leaf = DistributedLeafExec::try_new(tasks[0].clone(), tasks)?;
    let boundary = NetworkCoalesceExec::try_new(Arc::new(leaf), urls.len(), 1)?;
    let mut stage = boundary.input_stage().clone();
    if let Stage::Local(stage) = &mut stage {
        stage.query_id = uuid::Uuid::new_v4();
    }
    let gathered = CoalescePartitionsExec::new(boundary.with_input_stage(stage)?);
    let route = move |_: RouteTasksEvent<'_>| Some(Ok(RouteTasksEventResponse::new(urls.clone())));
    let config = config.clone().with_distributed_route_tasks_handler(route);
    DistributedExec::new(Arc::new(gathered))
        .execute(0, Arc::new(TaskContext::default().with_session_config(config)))
}
