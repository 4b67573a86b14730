//! The values of a user's `$name`s. One that reads as a number is one, unless it is in quotes or text is wanted.

use std::collections::HashMap;
use std::ops::ControlFlow;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::LogicalPlan;
use datafusion::sql::parser::Statement;
use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, TableFactor, Value, VisitMut, VisitorMut,
};
use dreamlog_schemas::{Error, Result};

use crate::query_error;

/// Names without their `$`, and texts. The last of a name counts.
#[derive(Clone, Copy)]
pub(crate) struct Params<'a>(pub &'a [(String, String)]);

fn unquoted(text: &str) -> &str {
    text.strip_prefix('\'').and_then(|text| text.strip_suffix('\'')).unwrap_or(text)
}

impl Params<'_> {
    fn text(&self, placeholder: &str) -> Result<&str> {
        let name = placeholder.trim_start_matches('$');
        let given = self.0.iter().rfind(|(given, _)| given == name).map(|(_, text)| text.as_str());
        given.ok_or_else(|| {
            Error::usage(format!("`${name}` has no value")).hint(format!("add --param {name}=VALUE"))
        })
    }

    /// Writes them into the arguments of table functions, which the planner needs before there is a plan.
    pub fn fill_table_functions(mut self, statement: &mut Statement) -> Result<()> {
        match statement {
            Statement::Explain(explain) => self.fill_table_functions(&mut explain.statement),
            Statement::Statement(statement) => statement.visit(&mut self).break_value().map_or(Ok(()), Err),
            _ => Ok(()),
        }
    }

    /// A value for each that is left in `plan`.
    pub fn for_plan(self, plan: &LogicalPlan) -> Result<HashMap<String, ScalarValue>> {
        let mut values = HashMap::new();
        for (name, wanted) in plan.get_parameter_types().map_err(query_error)? {
            let text = self.text(&name)?;
            let number = text
                .parse::<i64>()
                .map(ScalarValue::from)
                .or_else(|_| text.parse::<f64>().map(ScalarValue::from));
            let number = number.ok().filter(|_| !wanted.is_some_and(|wanted| wanted.is_string()));
            values
                .insert(name.trim_start_matches('$').into(), number.unwrap_or_else(|| unquoted(text).into()));
        }
        Ok(values)
    }
}

impl VisitorMut for Params<'_> {
    type Break = Error;

    fn pre_visit_table_factor(&mut self, table: &mut TableFactor) -> ControlFlow<Error> {
        let TableFactor::Table { args: Some(call), .. } = table else { return ControlFlow::Continue(()) };
        for argument in &mut call.args {
            if let FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(literal))) = argument
                && let Value::Placeholder(name) = &literal.value
            {
                match self.text(name) {
                    Ok(text) => literal.value = Value::SingleQuotedString(unquoted(text).into()),
                    Err(error) => return ControlFlow::Break(error),
                }
            }
        }
        ControlFlow::Continue(())
    }
}
