//! Read-only SQL over the events, their views and `replay(…)`.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use datafusion::catalog::Session;
use datafusion::common::ScalarValue;
use datafusion::error::DataFusionError;
use datafusion::execution::{SendableRecordBatchStream, SessionState, SessionStateBuilder};
use datafusion::prelude::{DataFrame, SQLOptions, SessionConfig, SessionContext};
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast;
use dreamlog_schemas::{Error, Event, Result, rows, suggest};
use futures::TryStreamExt;
use futures::future::BoxFuture;
use serde::de::DeserializeOwned;

use crate::EventTable;
use crate::answers::Answers;
use crate::blobs::{BlobFunction, BlobSource};
use crate::crew::Crew;
use crate::errors::query_error;
use crate::event_table::TallyTable;
use crate::params::Params;
use crate::replay::ReplayFunction;
use crate::spread::Spread;
use crate::views::{self, EVENTS, GLOSSARY, VIEWS};

/// The views of one log.
#[derive(Clone)]
pub struct Catalog {
    context: SessionContext,
    answers: Option<Arc<Answers>>,
}

impl Catalog {
    /// Views of `events`, whose queries and replays use up to `threads` cores.
    pub fn new(events: Arc<EventTable>, threads: usize) -> Result<Self> {
        let config = SessionConfig::new().with_target_partitions(threads).with_information_schema(true);
        let mut context = SessionContext::new_with_config(config);
        datafusion_functions_json::register_all(&mut context).map_err(query_error)?;
        context.register_udtf(ReplayFunction::NAME, Arc::new(ReplayFunction));
        context.register_udtf(TallyTable::NAME, Arc::new(TallyTable(events.clone())));
        context.register_table(EVENTS.name, events.clone()).map_err(query_error)?;
        Ok(Self { context, answers: Some(Answers::of(events).into()) })
    }

    /// Adds `blob(hash)`.
    #[must_use]
    pub fn with_blobs(self, source: Arc<dyn BlobSource>) -> Self {
        self.context.register_udf(BlobFunction::new(source).into());
        self
    }

    /// Has `crew` run the replays on the worlds that it loads, and the queries of [`Self::stream_with`].
    pub fn set_crew(&self, crew: Arc<dyn Crew>) {
        self.context.state_ref().write().config_mut().set_extension(Arc::new(crew));
    }

    pub(crate) fn crew(&self) -> Option<Arc<dyn Crew>> {
        self.context.state_ref().read().config().get_extension::<Arc<dyn Crew>>().as_deref().cloned()
    }

    /// The catalog that a running query belongs to.
    pub(crate) fn of_session(session: &dyn Session) -> Result<Self> {
        let state = session.as_any().downcast_ref::<SessionState>();
        let state = state.ok_or_else(|| Error::failed("replay() needs a SessionState"))?;
        let rules = state.physical_optimizers().iter().filter(|rule| rule.name() != Spread::NAME).cloned();
        let state = SessionStateBuilder::new_from_existing(state.clone())
            .with_physical_optimizer_rules(rules.collect());
        Ok(Self { context: SessionContext::new_with_state(state.build()), answers: None })
    }

    /// How many cores a query may use.
    pub fn threads(&self) -> usize {
        self.context.copied_config().target_partitions()
    }

    /// Streams the answer to `sql`, in which `$1`, `$2`… stand for `values`.
    pub async fn stream(&self, sql: &str, values: &[&str]) -> Result<SendableRecordBatchStream> {
        let mut frame = self.plan(sql).await?;
        if !values.is_empty() {
            let values: Vec<_> = values.iter().copied().map(ScalarValue::from).collect();
            frame = frame.with_param_values(values).map_err(query_error)?;
        }
        frame.execute_stream().await.map_err(query_error)
    }

    /// As [`Self::stream`] for a user's query, where `$name` stands for the value of that name.
    pub async fn stream_with(
        &self,
        sql: &str,
        values: &[(String, String)],
    ) -> Result<SendableRecordBatchStream> {
        let (params, mut statement) = (Params(values), self.parse(sql)?);
        params.fill_table_functions(&mut statement)?;
        let frame = self.plan_statement(statement).await?;
        let typed = params.for_plan(frame.logical_plan())?;
        let (mut state, plan) = frame.with_param_values(typed).map_err(query_error)?.into_parts();
        if let Some(crew) = self.crew() {
            let rule = Arc::new(Spread { cores: crew.cores().await?, crew });
            state = SessionStateBuilder::new_from_existing(state).with_physical_optimizer_rule(rule).build();
        }
        DataFrame::new(state, plan).execute_stream().await.map_err(query_error)
    }

    /// The names of the functions that a query can call.
    pub fn functions(&self) -> Vec<String> {
        let state = self.context.state();
        let names = state.scalar_functions().keys().chain(state.aggregate_functions().keys());
        names.chain(state.window_functions().keys()).chain(state.table_functions().keys()).cloned().collect()
    }

    /// The whole of [`Self::stream`].
    pub async fn rows(&self, sql: &str, values: &[&str]) -> Result<Vec<RecordBatch>> {
        let query = async { self.stream(sql, values).await?.try_collect().await.map_err(query_error) };
        match &self.answers {
            Some(answers) => answers.get_or(sql, values, query).await,
            None => query.await,
        }
    }

    /// Each row of the answer to `sql` as a `T`, whose fields are named like the columns.
    pub async fn records<T: DeserializeOwned>(&self, sql: &str, values: &[&str]) -> Result<Vec<T>> {
        let batches = self.rows(sql, values).await?;
        let read = || -> Result<_, Box<dyn std::error::Error>> {
            let mut writer = arrow::json::ArrayWriter::new(Vec::new());
            batches.iter().try_for_each(|batch| writer.write(batch))?;
            writer.finish()?;
            Ok(serde_json::from_slice(&writer.into_inner())?)
        };
        read().map_err(|cause| Error::failed(format!("a view has rows that this build cannot read: {cause}")))
    }

    /// The first column of the answer to `sql`, which is text.
    pub async fn names(&self, sql: &str, values: &[&str]) -> Result<Vec<String>> {
        let batches = self.rows(sql, values).await?;
        let names = batches.iter().flat_map(|batch| batch.column(0).as_string::<i32>().iter().flatten());
        Ok(names.map(String::from).collect())
    }

    /// The events that meet the SQL `condition`, in the order of the log.
    pub async fn events(&self, condition: &str, values: &[&str]) -> Result<Vec<Event>> {
        let sql = &format!(r#"SELECT * FROM events WHERE {condition} ORDER BY "commit", seq"#);
        let mut events = Vec::new();
        for batch in self.rows(sql, values).await? {
            events.extend(rows::decode(&batch)?);
        }
        Ok(events)
    }

    /// The names of the store's tasks.
    pub async fn tasks(&self) -> Result<Vec<String>> {
        self.names("SELECT DISTINCT task FROM events WHERE kind = 'task' ORDER BY task", &[]).await
    }

    /// Fails unless the store knows `task`.
    pub async fn expect_task(&self, task: &str) -> Result<()> {
        let tasks = self.tasks().await?;
        let hint = match tasks.as_slice() {
            known if known.iter().any(|name| name == task) => return Ok(()),
            [] => "record some history with `dreamlog run` or `dreamlog import`, or check --store".into(),
            known => suggest(task, known.iter().map(String::as_str)),
        };
        Err(Error::failed(format!("the store has no task `{task}`")).hint(hint))
    }

    /// Plans the views that `statement` names, since planning them all takes longer than most commands.
    async fn add_views_for(&self, state: &SessionState, statement: &Statement) -> Result<()> {
        let named = state.resolve_table_references(statement).map_err(query_error)?;
        let lists_all = named.iter().any(|table| table.schema() == Some("information_schema"));
        let is_due = |name: &str| {
            (lists_all || named.iter().any(|table| table.table() == name))
                && !self.context.table_exist(name).unwrap_or_default()
        };
        for view in VIEWS.iter().filter(|view| is_due(view.name)) {
            let plan = self.plan(view.sql).await?.into_view();
            // A query beside this one may have added it meanwhile.
            self.context.register_table(view.name, plan).ok();
        }
        if is_due(GLOSSARY) {
            let mut schemas = Vec::new();
            for view in views::all() {
                schemas.push((
                    view,
                    self.plan(&format!("SELECT * FROM {}", view.name)).await?.schema().inner().clone(),
                ));
            }
            self.context.register_batch(GLOSSARY, views::glossary(&schemas)?).ok();
        }
        Ok(())
    }

    /// Boxed, because views are planned by planning their own queries.
    fn plan<'a>(&'a self, sql: &'a str) -> BoxFuture<'a, Result<DataFrame>> {
        Box::pin(async { self.plan_statement(self.parse(sql)?).await })
    }

    fn parse(&self, sql: &str) -> Result<Statement> {
        let state = self.context.state_ref();
        let state = state.read();
        state.sql_to_statement(sql, &state.config().options().sql_parser.dialect).map_err(query_error)
    }

    async fn plan_statement(&self, statement: Statement) -> Result<DataFrame> {
        let state = self.context.state();
        // Planning a statement that names a file may already look at it, so it is refused before that too.
        if !only_reads(&statement) {
            return Err(read_only());
        }
        self.add_views_for(&state, &statement).await?;
        let plan = state.statement_to_plan(statement).await.map_err(planning_error)?;
        let nothing_but_queries = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false);
        nothing_but_queries.with_allow_statements(false).verify_plan(&plan).map_err(|_| read_only())?;
        Ok(DataFrame::new(state, plan))
    }
}

fn only_reads(statement: &Statement) -> bool {
    use ast::Statement::{Explain, ExplainTable, Query, ShowColumns, ShowFunctions, ShowTables};
    match statement {
        Statement::Explain(explain) => only_reads(&explain.statement),
        Statement::Statement(statement) => matches!(
            **statement,
            Query(_)
                | Explain { .. }
                | ExplainTable { .. }
                | ShowTables { .. }
                | ShowColumns { .. }
                | ShowFunctions { .. }
        ),
        _ => false,
    }
}

fn read_only() -> Error {
    Error::failed("`sql` only reads, and reads only the store")
        .hint("use SELECT, EXPLAIN, DESCRIBE or SHOW TABLES; save a result with `--format parquet > FILE`")
}

fn planning_error(error: DataFusionError) -> Error {
    let error = query_error(error);
    let table = error
        .message
        .strip_prefix("table 'datafusion.public.")
        .and_then(|rest| rest.strip_suffix("' not found"));
    match table {
        Some(table) => Error::failed(format!("there is no view `{table}`"))
            .hint(suggest(table, views::all().map(|view| view.name).chain([GLOSSARY]))),
        None => error,
    }
}
