//! Finds out what a plan or an expression depends on.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{BinaryExpr, Expr, Join, LogicalPlan, Operator};

use super::table_of;

pub(super) fn subquery_in(expr: &Expr) -> Option<&LogicalPlan> {
    match expr {
        Expr::ScalarSubquery(subquery) => Some(&subquery.subquery),
        Expr::Exists(exists) => Some(&exists.subquery.subquery),
        Expr::InSubquery(test) => Some(&test.subquery.subquery),
        _ => None,
    }
}

pub(super) fn has_subquery(expr: &Expr) -> bool {
    expr.exists(|part| Ok(subquery_in(part).is_some())).unwrap_or(true)
}

/// The right side of `join`, if it may name the columns of the left.
pub(super) fn lateral_side(join: &Join) -> Option<&LogicalPlan> {
    let mut side = &*join.right;
    while let LogicalPlan::SubqueryAlias(alias) = side {
        side = &alias.input;
    }
    matches!(side, LogicalPlan::Subquery(_)).then_some(&join.right)
}

/// The two sides of `condition`, if it says that one that is `first` equals one that is `second`.
pub(super) fn equality(
    condition: &Expr,
    first: impl Fn(&Expr) -> bool,
    second: impl Fn(&Expr) -> bool,
) -> Option<(Expr, Expr)> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) = condition else { return None };
    [(left, right), (right, left)]
        .into_iter()
        .find(|(a, b)| first(a) && second(b))
        .map(|(a, b)| ((**a).clone(), (**b).clone()))
}

/// Whether `plan` reads a column of a query around it, or the last step of a recursion around it.
pub(super) fn reaches_out(plan: &LogicalPlan) -> Result<bool> {
    Bound::default().is_left_by(plan)
}

/// What the plan that is being looked at defines for its own parts.
#[derive(Default)]
struct Bound {
    schemas: Vec<DFSchema>,
    recursions: Vec<String>,
}

impl Bound {
    fn is_left_by(&mut self, plan: &LogicalPlan) -> Result<bool> {
        let mut left = matches!(plan, LogicalPlan::TableScan(scan) if table_of(scan).is_none() && !self.recursions.iter().any(|name| name == scan.table_name.table()));
        if !matches!(plan, LogicalPlan::Subquery(_)) {
            plan.apply_expressions(|expr| {
                expr.apply(|part| {
                    if let Expr::OuterReferenceColumn(_, column) = part {
                        left |= !self.schemas.iter().any(|schema| schema.has_column(column));
                    } else if let Some(subquery) = subquery_in(part) {
                        left |= self.is_left_within(merge_schema(&plan.inputs()), subquery)?;
                    }
                    Ok(TreeNodeRecursion::Continue)
                })
            })?;
        }
        match plan {
            _ if left => Ok(true),
            LogicalPlan::Join(join) if lateral_side(join).is_some() => Ok(self.is_left_by(&join.left)?
                || self.is_left_within((**join.left.schema()).clone(), &join.right)?),
            _ => {
                let before = self.recursions.len();
                self.recursions.extend(if let LogicalPlan::RecursiveQuery(query) = plan {
                    Some(query.name.clone())
                } else {
                    None
                });
                let left = plan
                    .inputs()
                    .into_iter()
                    .try_fold(false, |left, input| Ok(left || self.is_left_by(input)?));
                self.recursions.truncate(before);
                left
            }
        }
    }

    fn is_left_within(&mut self, schema: DFSchema, subquery: &LogicalPlan) -> Result<bool> {
        self.schemas.push(schema);
        let left = self.is_left_by(subquery);
        self.schemas.pop();
        left
    }
}
