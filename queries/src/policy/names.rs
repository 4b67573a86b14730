//! Qualifies the bare names that the planner would misread. It does not merge the columns that USING names,
//! and within an aggregate or an ORDER BY's window it takes an output's alias for the input's column.

use std::convert::Infallible;
use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::{
    ExcludeSelectItem, Expr, ObjectName, OrderBy, OrderByKind, Query, ReplaceSelectElement,
    ReplaceSelectItem, Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr, VisitMut, VisitorMut,
    WildcardAdditionalOptions, With,
};

use super::ast::{last_name_of, name_of, quoted};
use super::inputs::{Input, Names, WithQueries, column_named_by, excluded_by};
use super::planner;

pub(super) fn qualify(query: &mut Query) {
    let ControlFlow::Continue(()) = query.visit(&mut Resolver::default());
}

#[derive(Default)]
struct Resolver {
    in_scope: WithQueries,
    queries: Vec<OpenQuery>,
    selects: Vec<OpenSelect>,
}

/// The clauses that it holds are out of the tree, so as to be visited at the right moment.
struct OpenQuery {
    around: WithQueries,
    with: Option<With>,
    order_by: Option<OrderBy>,
    is_select: bool,
}

struct OpenSelect {
    input: Input,
    outputs: Names,
    aliases: Names,
    /// HAVING and QUALIFY, until they are visited.
    late_clauses: [Option<Expr>; 2],
    clause: Clause,
    /// How many of the calls around the present expression read the input.
    readers: usize,
}

#[derive(PartialEq)]
enum Clause {
    /// Those that cannot name an alias, or prefer a column.
    Early,
    Late,
    OrderBy,
}

impl OpenSelect {
    fn reads_input(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Function(call) if call.over.is_some() => self.clause == Clause::OrderBy,
            Expr::Function(call) => planner::is_aggregate(&last_name_of(&call.name)),
            _ => false,
        }
    }
}

impl VisitorMut for Resolver {
    type Break = Infallible;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Infallible> {
        let (around, mut with) = (self.in_scope.clone(), query.with.take());
        if let Some(With { recursive, cte_tables, .. }) = &mut with {
            for named in cte_tables {
                let mut after = self.in_scope.clone();
                after.define(named);
                if *recursive {
                    self.in_scope = after.clone();
                }
                named.query.visit(self)?;
                self.in_scope = after;
            }
        }
        let is_select = matches!(*query.body, SetExpr::Select(_));
        self.queries.push(OpenQuery { around, with, order_by: query.order_by.take(), is_select });
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &mut Query) -> ControlFlow<Infallible> {
        if let Some(open) = self.queries.pop() {
            (self.in_scope, query.with, query.order_by) = (open.around, open.with, open.order_by);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Infallible> {
        let alias = |item: &SelectItem| match item {
            SelectItem::ExprWithAlias { alias, .. } => Some(name_of(alias)),
            _ => None,
        };
        let aliases: Names = select.projection.iter().filter_map(alias).collect();
        let trial = self.in_scope.read(&mut select.from.clone(), false);
        let (joins, shadows) =
            (trial.has_merged(), trial.columns.iter().any(|column| aliases.contains(&column.name)));
        let input = self.in_scope.read(&mut select.from, joins || shadows);
        let outputs = input.outputs(select);
        if joins {
            select.projection =
                select.projection.drain(..).flat_map(|item| spelt_out(item, &input)).collect();
        }
        let late_clauses = [select.having.take(), select.qualify.take()];
        self.selects.push(OpenSelect {
            input,
            outputs,
            aliases,
            late_clauses,
            clause: Clause::Early,
            readers: 0,
        });
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<Infallible> {
        let (Some(open), Some(query)) = (self.selects.last_mut(), self.queries.last_mut()) else {
            return ControlFlow::Continue(());
        };
        open.clause = Clause::Late;
        [select.having, select.qualify] = std::mem::take(&mut open.late_clauses);
        let (outputs, is_ours) = (std::mem::take(&mut open.outputs), query.is_select);
        let mut order_by = query.order_by.take();
        select.having.visit(self)?;
        select.qualify.visit(self)?;
        self.selects.last_mut().into_iter().for_each(|open| open.clause = Clause::OrderBy);
        if is_ours && let Some(OrderBy { kind: OrderByKind::Expressions(keys), .. }) = &mut order_by {
            for key in keys {
                if !matches!(&key.expr, Expr::Identifier(name) if outputs.contains(&name_of(name))) {
                    key.expr.visit(self)?;
                }
            }
        }
        if let Some(query) = self.queries.last_mut() {
            query.order_by = order_by;
        }
        self.selects.pop();
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Infallible> {
        if let Some(open) = self.selects.last_mut() {
            open.readers += usize::from(open.reads_input(expr));
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Infallible> {
        if let Some(open) = self.selects.last_mut() {
            open.readers -= usize::from(open.reads_input(expr));
        }
        if let Expr::Identifier(name) = expr
            && let Some(meaning) = self.meaning(&name_of(name))
        {
            *expr = meaning;
        }
        ControlFlow::Continue(())
    }
}

impl Resolver {
    /// None where the planner reads `name` rightly.
    fn meaning(&self, name: &str) -> Option<Expr> {
        let is_alias = |open: &OpenSelect| open.clause != Clause::Early && open.aliases.contains(name);
        let has_column = |open: &OpenSelect| open.input.columns.iter().any(|column| column.name == name);
        let open = self.selects.iter().rfind(|open| is_alias(open) || has_column(open))?;
        let column = &open.input.columns[open.input.only(name)?];
        if is_alias(open) { (open.readers > 0).then(|| column.value()) } else { column.merged.clone() }
    }
}

/// An item of a select list over merged columns. One that is such a column keeps its name.
fn spelt_out(item: SelectItem, input: &Input) -> Vec<SelectItem> {
    match item {
        SelectItem::Wildcard(options) => {
            input.tables.iter().filter_map(|(table, names)| all_of(table, names, &options, input)).collect()
        }
        SelectItem::UnnamedExpr(expr) => vec![match column_named_by(&expr).cloned() {
            Some(alias) => SelectItem::ExprWithAlias { expr, alias },
            None => SelectItem::UnnamedExpr(expr),
        }],
        other => vec![other],
    }
}

/// What `*` takes of one table. A merged column stands where its left side does.
fn all_of(
    table: &Option<String>,
    names: &Names,
    options: &WildcardAdditionalOptions,
    input: &Input,
) -> Option<SelectItem> {
    let (columns, excluded) =
        (input.columns.iter().filter(|column| column.table == *table), excluded_by(options));
    let hidden =
        |name: &&String| excluded.contains(*name) || columns.clone().all(|column| column.name != **name);
    let hidden: Vec<_> =
        names.iter().filter(hidden).map(|name| ObjectName::from(vec![quoted(name)])).collect();
    let mut items = options.opt_replace.clone().map_or_else(Vec::new, |own| own.items);
    items.extend(columns.filter(|column| column.value() != column.own()).map(|column| {
        Box::new(ReplaceSelectElement {
            expr: column.value(),
            column_name: quoted(&column.name),
            as_keyword: true,
        })
    }));
    let options = WildcardAdditionalOptions {
        opt_exclude: (!hidden.is_empty()).then_some(ExcludeSelectItem::Multiple(hidden)),
        opt_except: None,
        opt_replace: (!items.is_empty()).then_some(ReplaceSelectItem { items }),
        ..options.clone()
    };
    let table = ObjectName::from(vec![quoted(table.as_ref()?)]);
    Some(SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options))
}
