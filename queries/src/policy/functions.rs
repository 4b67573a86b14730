//! A policy's arithmetic. It never raises, `/` divides as floats, whatever is undefined or overflows is
//! NULL, and `libm` makes every machine agree.
//!
//! DataFusion's own operators raise or not according to the other rows of a batch, and those belong to
//! other episodes.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{ArrowPrimitiveType, DataType, Float64Type, Int64Type};
use datafusion::common::{DFSchema, Result, internal_err, plan_err};
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use datafusion::sql::sqlparser::ast::BinaryOperator;

type Unary = fn(f64) -> f64;

const UNARY: [(&str, Unary); 19] = [
    ("acos", libm::acos),
    ("acosh", libm::acosh),
    ("asin", libm::asin),
    ("asinh", libm::asinh),
    ("atan", libm::atan),
    ("atanh", libm::atanh),
    ("cbrt", libm::cbrt),
    ("cos", libm::cos),
    ("cosh", libm::cosh),
    ("cot", |x| 1.0 / libm::tan(x)),
    ("exp", libm::exp),
    ("ln", libm::log),
    ("log10", libm::log10),
    ("log2", libm::log2),
    ("sin", libm::sin),
    ("sinh", libm::sinh),
    ("sqrt", f64::sqrt),
    ("tan", libm::tan),
    ("tanh", libm::tanh),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Atan2,
    /// `log(x)` to base 10, or `log(base, x)`.
    Log,
    /// An index into [`UNARY`].
    Unary(usize),
}

impl Operation {
    pub fn call(self, args: Vec<Expr>) -> Expr {
        let name = match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            _ => "%",
        };
        self.function(name).call(args)
    }

    fn function(self, name: &'static str) -> ScalarUDF {
        Arithmetic { name, operation: self, signature: Signature::user_defined(Volatility::Immutable) }.into()
    }
}

/// The functions that are called by name.
pub(super) fn all() -> impl Iterator<Item = Arc<ScalarUDF>> {
    use Operation::{Atan2, Log, Power, Remainder};
    let unary = UNARY.iter().enumerate().map(|(index, (name, _))| (*name, Operation::Unary(index)));
    let others = [("power", Power), ("pow", Power), ("atan2", Atan2), ("log", Log), ("mod", Remainder)];
    unary.chain(others).map(|(name, operation)| Arc::new(operation.function(name)))
}

/// Plans `+ - * / %` as ours, so that their types are right from the start.
#[derive(Debug)]
pub(super) struct ArithmeticPlanner;

impl ExprPlanner for ArithmeticPlanner {
    fn plan_binary_op(&self, expr: RawBinaryExpr, _: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        let operation = match expr.op {
            BinaryOperator::Plus => Operation::Add,
            BinaryOperator::Minus => Operation::Subtract,
            BinaryOperator::Multiply => Operation::Multiply,
            BinaryOperator::Divide => Operation::Divide,
            BinaryOperator::Modulo => Operation::Remainder,
            _ => return Ok(PlannerResult::Original(expr)),
        };
        Ok(PlannerResult::Planned(operation.call(vec![expr.left, expr.right])))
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
        use Operation::{Add, Log, Multiply, Remainder, Subtract, Unary};
        if !matches!((self.operation, types.len()), (Unary(_) | Log, 1) | (_, 2))
            || matches!((self.operation, types.len()), (Unary(_), 2))
        {
            return plan_err!("`{}` cannot take {} arguments", self.name, types.len());
        }
        if let Some(other) = types.iter().find(|kind| !kind.is_numeric() && !kind.is_null()) {
            return plan_err!("`{}` needs numbers, not {other}: use CAST or CASE", self.name);
        }
        let whole = matches!(self.operation, Add | Subtract | Multiply | Remainder)
            && types.iter().all(|kind| kind.is_integer() || kind.is_null());
        Ok(vec![if whole { DataType::Int64 } else { DataType::Float64 }; types.len()])
    }

    fn return_type(&self, types: &[DataType]) -> Result<DataType> {
        Ok(self.coerce_types(types)?.swap_remove(0))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        use Operation::{Add, Atan2, Divide, Log, Multiply, Power, Remainder, Subtract, Unary};
        let (Some(first), Some(last)) = (call.args.first(), call.args.last()) else {
            return internal_err!("`{}` has no arguments", self.name);
        };
        let pair = Pair::new(first, last, call.number_rows)?;
        let whole = first.data_type().is_integer();
        Ok(ColumnarValue::Array(match self.operation {
            Add if whole => pair.integers(i64::checked_add),
            Subtract if whole => pair.integers(i64::checked_sub),
            Multiply if whole => pair.integers(i64::checked_mul),
            Remainder if whole => pair.integers(i64::checked_rem),
            Add => pair.floats(|a, b| a + b),
            Subtract => pair.floats(|a, b| a - b),
            Multiply => pair.floats(|a, b| a * b),
            Divide => pair.floats(|a, b| a / b),
            Remainder => pair.floats(libm::fmod),
            Power => pair.floats(remembering(libm::pow)),
            Atan2 => pair.floats(remembering(libm::atan2)),
            Log if call.args.len() == 1 => pair.floats(remembering(|x, _| libm::log10(x))),
            Log => {
                pair.floats(remembering(
                    |base, x| if base > 0.0 { libm::log(x) / libm::log(base) } else { f64::NAN },
                ))
            }
            Unary(index) => pair.floats(remembering(|x, _| UNARY[index].1(x))),
        }))
    }
}

/// Keeps recent results. Arguments are mostly depths, counts and parameters, which repeat.
fn remembering(function: impl Fn(f64, f64) -> f64) -> impl FnMut(f64, f64) -> f64 {
    let mut memory = [(0, 0, function(0.0, 0.0)); 256];
    move |a, b| {
        let (left, right) = (a.to_bits(), b.to_bits());
        let hash = (left.rotate_left(29) ^ right ^ (right >> 32)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        let slot = &mut memory[(hash >> 56) as usize];
        if (slot.0, slot.1) != (left, right) {
            *slot = (left, right, function(a, b));
        }
        slot.2
    }
}

/// Two operands, each of `rows` values or of one that stands for all.
struct Pair {
    left: ArrayRef,
    right: ArrayRef,
    rows: usize,
}

impl Pair {
    fn new(left: &ColumnarValue, right: &ColumnarValue, rows: usize) -> Result<Self> {
        Ok(Self { left: left.to_array(1)?, right: right.to_array(1)?, rows })
    }

    fn map<T: ArrowPrimitiveType, O: Clone>(
        &self,
        mut function: impl FnMut(T::Native, T::Native) -> O,
    ) -> Vec<O> {
        let values = |array| -> &[T::Native] { PrimitiveArray::<T>::values(AsArray::as_primitive(array)) };
        match (values(&self.left), values(&self.right)) {
            (&[left], &[right]) => vec![function(left, right); self.rows],
            (&[left], right) => right.iter().map(|&right| function(left, right)).collect(),
            (left, &[right]) => left.iter().map(|&left| function(left, right)).collect(),
            (left, right) => left.iter().zip(right).map(|(&left, &right)| function(left, right)).collect(),
        }
    }

    fn nulls(&self, defined: Option<BooleanBuffer>) -> Option<NullBuffer> {
        let of = |array: &ArrayRef| match array.len() {
            1 => array.is_null(0).then(|| NullBuffer::new_null(self.rows)),
            _ => array.nulls().cloned(),
        };
        let operands = NullBuffer::union(of(&self.left).as_ref(), of(&self.right).as_ref());
        NullBuffer::union(operands.as_ref(), defined.map(NullBuffer::new).as_ref())
    }

    fn floats(&self, function: impl FnMut(f64, f64) -> f64) -> ArrayRef {
        let values = self.map::<Float64Type, _>(function);
        let all_defined = values.iter().fold(true, |all, value| all & value.is_finite());
        let defined =
            (!all_defined).then(|| BooleanBuffer::collect_bool(self.rows, |row| values[row].is_finite()));
        Arc::new(Float64Array::new(values.into(), self.nulls(defined)))
    }

    fn integers(&self, function: impl Fn(i64, i64) -> Option<i64>) -> ArrayRef {
        let mut all_defined = true;
        let values = self.map::<Int64Type, _>(|a, b| {
            let value = function(a, b);
            all_defined &= value.is_some();
            value.unwrap_or(0)
        });
        let defined =
            (!all_defined).then(|| self.map::<Int64Type, _>(|a, b| function(a, b).is_some()).into());
        Arc::new(Int64Array::new(values.into(), self.nulls(defined)))
    }
}
