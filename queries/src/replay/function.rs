//! The table function `replay(task, policy [, options as JSON])`.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableFunctionArgs, TableFunctionImpl, TableProvider};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use dreamlog_schemas::{Error, LimitOverrides, Result, Seed, suggest};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::exec::ReplayExec;
use super::{Detail, Replay, ReplayOptions, Which};
use crate::errors::carry;
use crate::{Beyond, Catalog, Policy, library};

const USAGE: &str = r#"write replay('TASK', 'halving', '{"budget": 50, "params": {"keep": [0.25, 0.5]}}')"#;

#[derive(Debug)]
pub(crate) struct ReplayFunction;

impl ReplayFunction {
    pub const NAME: &str = "replay";
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct JsonOptions {
    params: Map<String, Value>,
    workers: Option<u32>,
    budget: Option<u32>,
    max_rounds: Option<u32>,
    beyond: Beyond,
    seed: Option<Seed>,
    world: Option<String>,
    trace: bool,
}

impl TableFunctionImpl for ReplayFunction {
    fn call_with_args(&self, args: TableFunctionArgs) -> datafusion::common::Result<Arc<dyn TableProvider>> {
        Ok(Arc::new(Call::read(args.exprs()).map_err(carry)?))
    }
}

#[derive(Debug)]
struct Call {
    task: String,
    policy: String,
    options: ReplayOptions,
    detail: Detail,
}

impl Call {
    fn read(args: &[Expr]) -> Result<Self> {
        let texts: Option<Vec<_>> = args.iter().map(|arg| arg.as_literal()?.try_as_str()?).collect();
        let (task, policy, json) = match texts.as_deref() {
            Some(&[task, policy]) => (task, policy, "{}"),
            Some(&[task, policy, json]) => (task, policy, json),
            _ => return Err(Error::failed("replay() takes two or three constant strings").hint(USAGE)),
        };
        let JsonOptions { params, workers, budget, max_rounds, beyond, seed, world, trace } =
            serde_json::from_str(json).map_err(|cause| {
                Error::failed(format!("the options of replay() cannot be read: {cause}")).hint(USAGE)
            })?;
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let values = |value: Value| {
            value.as_array().map_or_else(|| vec![text(&value)], |all| all.iter().map(text).collect())
        };
        let params = params.into_iter().map(|(name, value)| (name, values(value))).collect();
        Ok(Self {
            task: task.into(),
            policy: policy.into(),
            options: ReplayOptions {
                params,
                limits: LimitOverrides { workers, budget, max_rounds },
                beyond,
                seed,
                worlds: world.map_or(Which::All, Which::Named),
            },
            detail: if trace { Detail::Attempts } else { Detail::Episodes },
        })
    }

    async fn replay(&self, catalog: &Catalog) -> Result<Replay> {
        let policy = match catalog.policy(&self.task, &self.policy).await? {
            Some(policy) => policy,
            None if self.policy.trim().contains(char::is_whitespace) => {
                Policy::compile("inline", &self.policy)?
            }
            None => {
                let problem =
                    format!("`{}` is not a shipped policy, an id from `policies` or a query", self.policy);
                return Err(Error::failed(problem).hint(suggest(&self.policy, library::names())));
            }
        };
        Replay::of_task(catalog, &self.task, &[policy], &self.options).await
    }
}

#[async_trait]
impl TableProvider for Call {
    fn schema(&self) -> SchemaRef {
        self.detail.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        session: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> datafusion::common::Result<Arc<dyn ExecutionPlan>> {
        let replay = self.replay(&Catalog::of_session(session).map_err(carry)?).await.map_err(carry)?;
        let schema = datafusion::common::project_schema(&self.schema(), projection)?;
        Ok(Arc::new(ReplayExec::new(Arc::new(replay), self.detail, schema)))
    }
}
