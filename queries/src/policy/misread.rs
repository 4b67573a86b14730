//! Refuses SQL that DataFusion's planner accepts, but gives another meaning than the standard does.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    Function, JoinConstraint, JoinOperator, NamedWindowExpr, Select, SelectItem, SetExpr, SetOperator,
    SetQuantifier, Spanned, TableFactor, TableWithJoins, WindowSpec, WindowType,
};
use datafusion::sql::sqlparser::tokenizer::Span;

use super::Fault;

fn refuse(place: Span, problem: &str, hint: &str) -> ControlFlow<Fault> {
    ControlFlow::Break(Fault::new((place.start.line as usize).max(1), problem, hint))
}

/// The planner would ignore how often a row occurs.
pub(super) fn check_set_operations(body: &SetExpr) -> ControlFlow<Fault> {
    let SetExpr::SetOperation { op, set_quantifier, left, right } = body else {
        return ControlFlow::Continue(());
    };
    if *op != SetOperator::Union && matches!(set_quantifier, SetQuantifier::All | SetQuantifier::AllByName) {
        let hint = "leave out ALL, or write WHERE node [NOT] IN (…)";
        return refuse(right.span(), &format!("a policy cannot use {op} ALL"), hint);
    }
    check_set_operations(left)?;
    check_set_operations(right)
}

pub(super) fn check_call(call: &Function) -> ControlFlow<Fault> {
    match &call.over {
        Some(WindowType::WindowSpec(window)) => check_window(window),
        _ => ControlFlow::Continue(()),
    }
}

/// The planner would drop the window that this one builds on.
fn check_window(window: &WindowSpec) -> ControlFlow<Fault> {
    window.window_name.iter().try_for_each(|base| {
        let hint = format!("write the window out in full, or use it as it is: OVER {base}");
        refuse(base.span, &format!("a window cannot build on `{base}`"), &hint)
    })
}

pub(super) fn check_select(select: &Select) -> ControlFlow<Fault> {
    for named in &select.named_window {
        if let NamedWindowExpr::WindowSpec(window) = &named.1 {
            check_window(window)?;
        }
    }
    let star = select.projection.iter().any(|item| matches!(item, SelectItem::Wildcard(_)));
    select.from.iter().try_for_each(|tables| check_joins(tables, star))
}

/// The planner does not merge the columns that USING names. By name it takes the left one, and for `*` either.
fn check_joins(tables: &TableWithJoins, star: bool) -> ControlFlow<Fault> {
    use JoinOperator::{FullOuter, Left, LeftOuter, Right, RightOuter};
    for join in &tables.joins {
        let (constraint, problem) = match &join.join_operator {
            Right(by) | RightOuter(by) | FullOuter(by) => {
                (by, "a RIGHT or FULL JOIN cannot have USING or NATURAL")
            }
            Left(by) | LeftOuter(by) if star => {
                (by, "`*` cannot stand over a LEFT JOIN with USING or NATURAL")
            }
            _ => continue,
        };
        if matches!(constraint, JoinConstraint::Using(_) | JoinConstraint::Natural) {
            return refuse(
                join.relation.span(),
                problem,
                "join with ON, and name the columns that you select",
            );
        }
    }
    let mut relations = tables.joins.iter().map(|join| &join.relation).chain([&tables.relation]);
    relations.try_for_each(|relation| match relation {
        TableFactor::NestedJoin { table_with_joins, .. } => check_joins(table_with_joins, star),
        _ => ControlFlow::Continue(()),
    })
}
