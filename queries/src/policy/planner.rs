//! Plans a policy in a world that has only its two tables, its parameters and our arithmetic.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, Field, SchemaRef};
use datafusion::common::{Result, TableReference};
use datafusion::config::ConfigOptions;
use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::planner::{ContextProvider, ExprPlanner};
use datafusion::logical_expr::{
    AggregateUDF, HigherOrderUDF, LogicalPlan, LogicalTableSource, ScalarUDF, TableSource, WindowUDF,
};
use datafusion::sql::planner::{NullOrdering, ParserOptions, PlannerContext, SqlToRel};
use dreamlog_schemas::Error;

use super::syntax::Source;
use super::{Param, aggregates};
use crate::engine::{Table, functions};
use crate::errors::carry;

struct Scope {
    options: ConfigOptions,
    planners: Vec<Arc<dyn ExprPlanner>>,
    scalars: HashMap<String, Arc<ScalarUDF>>,
    aggregates: HashMap<String, Arc<AggregateUDF>>,
    windows: HashMap<String, Arc<WindowUDF>>,
}

static SCOPE: LazyLock<Scope> = LazyLock::new(|| {
    let mut planners = SessionStateDefaults::default_expr_planners();
    planners.insert(0, Arc::new(functions::ArithmeticPlanner));
    // Ours come last, and so replace those of the same name.
    let scalars = SessionStateDefaults::default_scalar_functions().into_iter().chain(functions::all());
    let folds = SessionStateDefaults::default_aggregate_functions().into_iter().chain(aggregates::extremes());
    let windows = SessionStateDefaults::default_window_functions().into_iter().chain(aggregates::ranks());
    Scope {
        options: ConfigOptions::new(),
        planners,
        scalars: by_name(scalars, |f| (f.name(), f.aliases())),
        aggregates: by_name(folds, |f| (f.name(), f.aliases())),
        windows: by_name(windows, |f| (f.name(), f.aliases())),
    }
});

/// Other dialects' names for functions that we have.
const SYNONYMS: [(&str, &str); 9] = [
    ("argmax", "arg_max"),
    ("max_by", "arg_max"),
    ("argmin", "arg_min"),
    ("min_by", "arg_min"),
    ("first", "first_value"),
    ("last", "last_value"),
    ("list", "array_agg"),
    ("len", "array_length"),
    ("ceiling", "ceil"),
];

fn by_name<F>(
    functions: impl IntoIterator<Item = Arc<F>>,
    names: impl Fn(&F) -> (&str, &[String]),
) -> HashMap<String, Arc<F>> {
    let mut map = HashMap::new();
    for function in functions {
        let (name, aliases) = names(&function);
        map.extend(
            aliases.iter().map(String::as_str).chain([name]).map(|name| (name.into(), function.clone())),
        );
    }
    for (synonym, name) in SYNONYMS {
        map.extend(map.get(name).cloned().map(|function| (synonym.into(), function)));
    }
    map
}

pub(super) fn function(name: &str) -> Option<Arc<ScalarUDF>> {
    SCOPE.scalars.get(name).cloned()
}

pub(super) fn is_aggregate(name: &str) -> bool {
    SCOPE.aggregates.contains_key(name)
}

/// In the plan, the parameters are the typed placeholders `$1`, `$2`… in the header's order.
pub(super) fn plan(source: &Source, params: &[Param]) -> Result<LogicalPlan> {
    let options = ParserOptions::new()
        .with_collect_spans(true)
        .with_map_string_types_to_utf8view(true)
        .with_default_null_ordering(NullOrdering::NullsLast);
    let fields =
        params.iter().map(|param| Some(Arc::new(Field::new(&param.name, param.default.data_type(), false))));
    let mut context = PlannerContext::new().with_prepare_param_data_types(fields.collect());
    SqlToRel::new_with_options(&*SCOPE, options)
        .sql_statement_to_plan_with_context(source.statement.clone(), &mut context)
}

impl ContextProvider for Scope {
    fn get_table_source(&self, name: TableReference) -> Result<Arc<dyn TableSource>> {
        match Table::named(&name.to_string()) {
            Some(table) => Ok(Arc::new(table)),
            None => Err(carry(no_table(&name.to_string()))),
        }
    }

    fn get_table_function_source(
        &self,
        name: &str,
        _: Vec<datafusion::prelude::Expr>,
    ) -> Result<Arc<dyn TableSource>> {
        Err(carry(no_table(name)))
    }

    fn create_cte_work_table(&self, _: &str, schema: SchemaRef) -> Result<Arc<dyn TableSource>> {
        Ok(Arc::new(LogicalTableSource::new(schema)))
    }

    fn get_expr_planners(&self) -> &[Arc<dyn ExprPlanner>] {
        &self.planners
    }

    fn get_function_meta(&self, name: &str) -> Option<Arc<ScalarUDF>> {
        function(name)
    }

    fn get_higher_order_meta(&self, _: &str) -> Option<Arc<HigherOrderUDF>> {
        None
    }

    fn get_aggregate_meta(&self, name: &str) -> Option<Arc<AggregateUDF>> {
        self.aggregates.get(name).cloned()
    }

    fn get_window_meta(&self, name: &str) -> Option<Arc<WindowUDF>> {
        self.windows.get(name).cloned()
    }

    fn get_variable_type(&self, _: &[String]) -> Option<DataType> {
        None
    }

    fn options(&self) -> &ConfigOptions {
        &self.options
    }

    fn udf_names(&self) -> Vec<String> {
        self.scalars.keys().cloned().collect()
    }

    fn higher_order_function_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn udaf_names(&self) -> Vec<String> {
        self.aggregates.keys().cloned().collect()
    }

    fn udwf_names(&self) -> Vec<String> {
        self.windows.keys().cloned().collect()
    }
}

fn no_table(name: &str) -> Error {
    Error::failed(format!("a policy cannot read `{name}`"))
        .hint("read `frontier` (the leaves and the root) or `tree` (every revealed node)")
}
