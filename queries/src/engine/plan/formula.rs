//! Expressions. Those that policies spend their time in have kernels of ours, and DataFusion does the rest.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array, Int64Array, new_null_array};
use arrow::compute::{is_not_null, is_null};
use arrow::datatypes::DataType;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::logical_expr::expr::{Placeholder, ScalarFunction};
use datafusion::logical_expr::{BinaryExpr, Case, Cast, Expr, ExprSchemable, Operator, TryCast, lit};

use super::{Formula, Lowering, Scope, evaluate};
use crate::Value;
use crate::engine::Operation;
use crate::engine::functions::operation_of;
use crate::engine::kernels::{and_or, cast, compare, not, select, work};

impl Lowering {
    pub(super) fn formulas<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr>,
        scope: &mut Scope,
    ) -> Result<Vec<Formula>> {
        exprs.into_iter().map(|expr| self.formula(expr, scope)).collect()
    }

    /// Compiles `expr`, and marks the columns that it reads in `scope`.
    pub(super) fn formula(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Formula> {
        let formula = self.operation(expr, scope)?;
        if matches!(expr, Expr::Alias(_) | Expr::Column(_) | Expr::Literal(..)) {
            return Ok(formula);
        }
        Ok(Box::new(move |rows, block| {
            work::spend(rows.len())?;
            formula(rows, block)
        }))
    }

    fn operation(&mut self, expr: &Expr, scope: &mut Scope) -> Result<Formula> {
        use Operator::{And, Eq, Gt, GtEq, Lt, LtEq, NotEq, Or};
        match expr {
            Expr::Alias(alias) => self.formula(&alias.expr, scope),
            Expr::Column(column) => {
                let index = scope.schema.index_of_column(column)?;
                scope.read[index] = true;
                Ok(Box::new(move |rows, _| rows.column(index).cloned()))
            }
            Expr::Literal(value, _) => {
                let value = value.to_array()?;
                Ok(Box::new(move |_, _| Ok(value.clone())))
            }
            Expr::Placeholder(placeholder) => param(placeholder),
            Expr::OuterReferenceColumn(_, column) => self.outer_reference(column),
            Expr::Cast(Cast { expr, field }) | Expr::TryCast(TryCast { expr, field }) => {
                self.typed(expr, field.data_type(), scope)
            }
            &Expr::BinaryExpr(BinaryExpr { ref left, op: op @ (And | Or), ref right }) => {
                self.call([&**left, right], scope, move |sides| and_or(op, &sides[0], &sides[1]))
            }
            &Expr::BinaryExpr(BinaryExpr {
                ref left,
                op: op @ (Eq | NotEq | Lt | LtEq | Gt | GtEq),
                ref right,
            }) => self.call([&**left, right], scope, move |sides| compare(op, &sides[0], &sides[1])),
            Expr::Not(operand) => self.call([&**operand], scope, |operand| not(&operand[0])),
            Expr::IsNull(operand) => {
                self.call([&**operand], scope, |operand| Ok(Arc::new(is_null(&operand[0])?)))
            }
            Expr::IsNotNull(operand) => self.call([&**operand], scope, |operand| has_value(&operand[0])),
            Expr::Negative(operand) if operand.get_type(&scope.schema)? == DataType::Int64 => {
                self.call([&lit(0i64), operand], scope, |sides| Ok(Operation::Subtract.apply(sides)))
            }
            Expr::Case(case) => self.case(case, &expr.get_type(&scope.schema)?, scope),
            Expr::ScalarFunction(function) => self.function(function, expr, scope),
            Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_) => self.subquery(expr, scope),
            _ => self.stock(expr, scope),
        }
    }

    /// `expr` as a `data_type`. A value that does not fit is NULL.
    pub(super) fn typed(&mut self, expr: &Expr, data_type: &DataType, scope: &mut Scope) -> Result<Formula> {
        let (formula, data_type) = (self.formula(expr, scope)?, data_type.clone());
        Ok(Box::new(move |rows, block| cast(&formula(rows, block)?, &data_type)))
    }

    fn call<'a>(
        &mut self,
        arguments: impl IntoIterator<Item = &'a Expr>,
        scope: &mut Scope,
        kernel: impl Fn(&[ArrayRef]) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Result<Formula> {
        let arguments = self.formulas(arguments, scope)?;
        Ok(Box::new(move |rows, block| kernel(&evaluate(&arguments, rows, block)?)))
    }

    fn case(&mut self, case: &Case, data_type: &DataType, scope: &mut Scope) -> Result<Formula> {
        let subject = case.expr.as_ref().map(|subject| self.formula(subject, scope)).transpose()?;
        let otherwise =
            case.else_expr.as_ref().map(|otherwise| self.typed(otherwise, data_type, scope)).transpose()?;
        let branches = case
            .when_then_expr
            .iter()
            .map(|(when, then)| Ok((self.formula(when, scope)?, self.typed(then, data_type, scope)?)));
        let (branches, null) = (branches.collect::<Result<Vec<_>>>()?, new_null_array(data_type, 1));
        Ok(Box::new(move |rows, block| {
            let subject = subject.as_ref().map(|subject| subject(rows, block)).transpose()?;
            let otherwise =
                otherwise.as_ref().map_or(Ok(null.clone()), |otherwise| otherwise(rows, block))?;
            branches.iter().rev().try_fold(otherwise, |otherwise, (when, then)| {
                let when = when(rows, block)?;
                let condition = subject
                    .as_ref()
                    .map_or(Ok(when.clone()), |subject| compare(Operator::Eq, subject, &when))?;
                select(&condition, &then(rows, block)?, &otherwise)
            })
        }))
    }

    fn function(&mut self, function: &ScalarFunction, expr: &Expr, scope: &mut Scope) -> Result<Formula> {
        if let Some(operation) = operation_of(&function.func) {
            return self.call(&function.args, scope, move |arguments| Ok(operation.apply(arguments)));
        }
        let data_type = expr.get_type(&scope.schema)?;
        let keeps_first: fn(&ArrayRef, &ArrayRef) -> Result<ArrayRef> = match function.name() {
            "coalesce" | "nvl" => |first, _| has_value(first),
            "greatest" => |first, next| beats(Operator::GtEq, first, next),
            "least" => |first, next| beats(Operator::LtEq, first, next),
            name @ ("ceil" | "floor") if function.args.len() == 1 && data_type == DataType::Float64 => {
                let operation = if name == "ceil" { Operation::Ceil } else { Operation::Floor };
                return self.call(&function.args, scope, move |only| {
                    Ok(operation.apply(&[cast(&only[0], &data_type)?]))
                });
            }
            "nvl2" => {
                return self.call(&function.args, scope, |parts| {
                    select(&has_value(&parts[0])?, &parts[1], &parts[2])
                });
            }
            "arrow_cast" | "arrow_try_cast" | "cast_to_type" | "try_cast_to_type" => {
                return self.typed(&function.args[0], &data_type, scope);
            }
            _ => return self.stock(expr, scope),
        };
        self.call(&function.args, scope, move |arguments| {
            let choose = |first: ArrayRef, next| {
                let next = cast(next, &data_type)?;
                select(&keeps_first(&first, &next)?, &first, &next)
            };
            arguments[1..].iter().try_fold(cast(&arguments[0], &data_type)?, choose)
        })
    }
}

fn has_value(column: &ArrayRef) -> Result<ArrayRef> {
    Ok(Arc::new(is_not_null(column)?))
}

/// `greatest` and `least` pass over NULL.
fn beats(operator: Operator, first: &ArrayRef, next: &ArrayRef) -> Result<ArrayRef> {
    and_or(Operator::Or, &compare(operator, first, next)?, &not(&has_value(next)?)?)
}

/// In a plan, the parameters are the typed placeholders `$1`, `$2`…
fn param(Placeholder { id, field }: &Placeholder) -> Result<Formula> {
    let index = id[1..].parse::<usize>().map_err(|_| internal_datafusion_err!("{id} is not numbered"))? - 1;
    let whole = field.as_ref().is_some_and(|field| field.data_type().is_integer());
    Ok(Box::new(move |rows, block| {
        // A block's episodes are in order of candidate.
        let one_candidate =
            matches!(block.episodes, [first, .., last] if Arc::ptr_eq(&first.params, &last.params));
        let episodes = if one_candidate { &block.episodes[..1] } else { block.episodes };
        let (values, segments) =
            (episodes.iter().map(|episode| episode.params[index]), block.by_episode(&rows.segments));
        let as_whole = |value| match value {
            Value::Int(value) => value,
            Value::Float(value) => value as i64,
        };
        Ok(match whole {
            true => Arc::new(Int64Array::from(segments.spread_unless_same(values.map(as_whole)))),
            false => Arc::new(Float64Array::from(segments.spread_unless_same(values.map(Value::as_f64)))),
        })
    }))
}
