//! Our arithmetic as the planner sees it: `/` divides as floats, and every number is a BIGINT or a DOUBLE.
//! `kernels` has the loops.

use std::any::Any;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::{DFSchema, Result, internal_err, plan_err};
use datafusion::logical_expr::planner::{
    ExprPlanner, PlannerResult, RawAggregateExpr, RawBinaryExpr, RawWindowExpr,
};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::sql::sqlparser::ast::BinaryOperator;

use super::{Operation, UNARY};

/// The functions that carry a frame's computed start and end through the planner.
pub(crate) const FRAME_BOUNDS: [&str; 2] = ["frame start", "frame end"];

fn function(name: &'static str, operation: Operation) -> ScalarUDF {
    Arithmetic { name, operation, signature: Signature::user_defined(Volatility::Immutable) }.into()
}

/// What `function` does, if it is one of ours.
pub(super) fn operation_of(function: &ScalarUDF) -> Option<Operation> {
    (&**function.inner() as &dyn Any).downcast_ref::<Arithmetic>().map(|arithmetic| arithmetic.operation)
}

/// The functions that are called by name.
pub(crate) fn all() -> impl Iterator<Item = Arc<ScalarUDF>> {
    use Operation::{Abs, Atan2, Log, Number, Power, Remainder, Sign, Sqrt};
    let unary = UNARY.iter().enumerate().map(|(index, (name, _))| (*name, Operation::Unary(index)));
    let others = [
        ("power", Power),
        ("pow", Power),
        ("atan2", Atan2),
        ("log", Log),
        ("mod", Remainder),
        ("abs", Abs),
        ("sqrt", Sqrt),
        ("sign", Sign),
        (FRAME_BOUNDS[0], Number),
        (FRAME_BOUNDS[1], Number),
    ];
    unary.chain(others).map(|(name, operation)| Arc::new(function(name, operation)))
}

/// Plans `+ - * / // %` as ours, so that their types are right from the start.
#[derive(Debug)]
pub(crate) struct ArithmeticPlanner;

impl ExprPlanner for ArithmeticPlanner {
    fn plan_binary_op(&self, expr: RawBinaryExpr, _: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        let function = match expr.op {
            BinaryOperator::Plus => function("+", Operation::Add),
            BinaryOperator::Minus => function("-", Operation::Subtract),
            BinaryOperator::Multiply => function("*", Operation::Multiply),
            BinaryOperator::Divide => function("/", Operation::Divide),
            BinaryOperator::DuckIntegerDivide => function("//", Operation::Quotient),
            BinaryOperator::Modulo => function("%", Operation::Remainder),
            _ => return Ok(PlannerResult::Original(expr)),
        };
        Ok(PlannerResult::Planned(function.call(vec![expr.left, expr.right])))
    }

    fn plan_aggregate(&self, mut call: RawAggregateExpr) -> Result<PlannerResult<RawAggregateExpr>> {
        count_truths(call.func.name(), &mut call.args);
        Ok(PlannerResult::Original(call))
    }

    fn plan_window(&self, mut call: RawWindowExpr) -> Result<PlannerResult<RawWindowExpr>> {
        count_truths(call.func_def.name(), &mut call.args);
        Ok(PlannerResult::Original(call))
    }
}

/// Lets `sum` and `avg` take a condition, as 1 or 0.
fn count_truths(aggregate: &str, arguments: &mut [Expr]) {
    if let ("sum" | "avg", [only]) = (aggregate, arguments) {
        *only = function("number", Operation::Number).call(vec![std::mem::take(only)]);
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Arithmetic {
    name: &'static str,
    operation: Operation,
    signature: Signature,
}

impl ScalarUDFImpl for Arithmetic {
    fn name(&self) -> &str {
        self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        if !self.operation.takes(types.len()) {
            return plan_err!("`{}` cannot take {} arguments", self.name, types.len());
        }
        if self.operation == Operation::Number {
            if types[0].is_string() || types[0].is_nested() {
                return plan_err!("a number is needed, not {}: use CAST or CASE", types[0]);
            }
            return Ok(vec![if types[0] == DataType::Boolean { DataType::Int64 } else { types[0].clone() }]);
        }
        if let Some(other) = types.iter().find(|kind| !kind.is_numeric() && !kind.is_null()) {
            return plan_err!("`{}` needs numbers, not {other}: use CAST or CASE", self.name);
        }
        let whole =
            self.operation.keeps_whole() && types.iter().all(|kind| kind.is_integer() || kind.is_null());
        // Dialects disagree on whether it would round.
        if self.operation == Operation::Quotient && !whole {
            return plan_err!("`//` needs whole numbers: write floor(a / b)");
        }
        Ok(vec![if whole { DataType::Int64 } else { DataType::Float64 }; types.len()])
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(self.coerce_types(types)?.swap_remove(0))
    }

    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> Result<ColumnarValue> {
        internal_err!("`{}` is evaluated by the replay engine", self.name)
    }
}
