//! Works out the columns of a FROM clause, and gives each join by USING or NATURAL an ON instead.

use datafusion::logical_expr::TableSource;
use datafusion::sql::sqlparser::ast::{
    Cte, Expr, Ident, JoinConstraint, JoinOperator, Query, Select, SelectItem,
    SelectItemQualifiedWildcardKind, SetExpr, Spanned, TableAlias, TableFactor, TableWithJoins,
    WildcardAdditionalOptions,
};
use indexmap::IndexSet;

use super::ast::{constraint_of, expression, last_name_of, name_of, quoted};
use super::shorthand::alias_of;
use crate::engine::Table;

/// A table's columns, but for those that have no name.
pub(super) type Names = IndexSet<String>;

/// A column that a bare name can mean.
pub(super) struct Column {
    pub name: String,
    pub table: Option<String>,
    /// What a join by USING has made of it.
    pub merged: Option<Expr>,
}

impl Column {
    /// The column as its own table has it.
    pub fn own(&self) -> Expr {
        match &self.table {
            Some(table) => Expr::CompoundIdentifier(vec![quoted(table), quoted(&self.name)]),
            None => Expr::Identifier(quoted(&self.name)),
        }
    }

    pub fn value(&self) -> Expr {
        self.merged.clone().unwrap_or_else(|| self.own())
    }
}

/// What a FROM clause gives its SELECT.
#[derive(Default)]
pub(super) struct Input {
    pub tables: Vec<(Option<String>, Names)>,
    pub columns: Vec<Column>,
}

impl Input {
    pub fn has_merged(&self) -> bool {
        self.columns.iter().any(|column| column.merged.is_some())
    }

    /// The place of the column `name`, if there is just one.
    pub fn only(&self, name: &str) -> Option<usize> {
        let mut places = (0..self.columns.len()).filter(|&place| self.columns[place].name == name);
        places.next().filter(|_| places.next().is_none())
    }

    fn beside(mut self, other: Self) -> Self {
        self.tables.extend(other.tables);
        self.columns.extend(other.columns);
        self
    }

    fn join(mut self, mut right: Self, operator: &mut JoinOperator) -> Self {
        use JoinOperator::{FullOuter, LeftAnti, LeftSemi, Right, RightAnti, RightOuter, RightSemi};
        let names: Names = match constraint_of(operator) {
            Some(JoinConstraint::Using(names)) => names.iter().map(last_name_of).collect(),
            Some(JoinConstraint::Natural) => {
                let shared = |name: &String| right.columns.iter().any(|column| column.name == *name);
                self.columns.iter().map(|column| column.name.clone()).filter(shared).collect()
            }
            _ => Names::new(),
        };
        // If a name is missing or ambiguous, the join stays as it is, and the planner says so.
        let pairs: Option<Vec<_>> = names.iter().map(|name| self.only(name).zip(right.only(name))).collect();
        let pairs = pairs.unwrap_or_default();
        let sides =
            |&(ours, theirs): &(usize, usize)| [self.columns[ours].value(), right.columns[theirs].value()];
        let sides: Vec<_> = pairs.iter().map(sides).collect();
        let equalities = sides.iter().map(|sides| expression("$1 = $2", sides));
        if let Some(condition) = equalities.reduce(|all, next| expression("$1 AND $2", &[all, next]))
            && let Some(constraint) = constraint_of(operator)
        {
            *constraint = JoinConstraint::On(condition);
        }
        let merged = match operator {
            LeftSemi(_) | LeftAnti(_) => return self,
            RightSemi(_) | RightAnti(_) => return right,
            Right(_) | RightOuter(_) => "$2",
            FullOuter(_) => "coalesce($1, $2)",
            _ => "$1",
        };
        for ((ours, _), sides) in pairs.iter().zip(&sides) {
            self.columns[*ours].merged = Some(expression(merged, sides));
        }
        right.columns.retain(|column| pairs.is_empty() || !names.contains(&column.name));
        self.beside(right)
    }

    /// The names that `select` gives its columns, where this is its input.
    pub fn outputs(&self, select: &Select) -> Names {
        let names = |item: &SelectItem| match item {
            SelectItem::ExprWithAlias { alias, .. } => vec![name_of(alias)],
            SelectItem::UnnamedExpr(expr) => column_named_by(expr).map(name_of).into_iter().collect(),
            SelectItem::Wildcard(options) => {
                let (all, excluded) = (self.columns.iter().map(|column| &column.name), excluded_by(options));
                all.filter(|name| !excluded.contains(*name)).cloned().collect()
            }
            SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(table), options) => {
                let (table, excluded) = (Some(last_name_of(table)), excluded_by(options));
                let own = self.tables.iter().filter(|(name, _)| *name == table);
                own.flat_map(|(_, names)| names.difference(&excluded)).cloned().collect()
            }
            _ => Vec::new(),
        };
        select.projection.iter().flat_map(names).collect()
    }
}

pub(super) fn column_named_by(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Identifier(name) => Some(name),
        Expr::CompoundIdentifier(parts) => parts.last(),
        Expr::Nested(inner) => column_named_by(inner),
        _ => None,
    }
}

pub(super) fn excluded_by(options: &WildcardAdditionalOptions) -> Names {
    use datafusion::sql::sqlparser::ast::ExcludeSelectItem::{Multiple, Single};
    let excluded = match &options.opt_exclude {
        Some(Single(name)) => std::slice::from_ref(name),
        Some(Multiple(names)) => names,
        None => &[],
    };
    let excepted = options.opt_except.iter();
    let excepted =
        excepted.flat_map(|list| [&list.first_element].into_iter().chain(&list.additional_elements));
    excluded.iter().map(last_name_of).chain(excepted.map(name_of)).collect()
}

/// The WITH queries in scope, the nearest last.
#[derive(Default, Clone)]
pub(super) struct WithQueries(Vec<(String, Names)>);

impl WithQueries {
    pub fn define(&mut self, named: &Cte) {
        let names = renamed(Some(&named.alias), || self.outputs(&named.query));
        self.0.push((name_of(&named.alias.name), names));
    }

    /// With `name_all`, a subquery that has no alias is given one, so that its columns can be qualified.
    pub fn read(&self, from: &mut [TableWithJoins], name_all: bool) -> Input {
        let joined = |tables: &mut TableWithJoins| {
            let first = self.table(&mut tables.relation, name_all);
            tables.joins.iter_mut().fold(first, |left, join| {
                left.join(self.table(&mut join.relation, name_all), &mut join.join_operator)
            })
        };
        from.iter_mut().map(joined).fold(Input::default(), Input::beside)
    }

    fn table(&self, factor: &mut TableFactor, name_all: bool) -> Input {
        let alias_name = |alias: &Option<TableAlias>| alias.as_ref().map(|alias| name_of(&alias.name));
        let (table, names) = match factor {
            TableFactor::NestedJoin { table_with_joins, .. } => {
                return self.read(std::slice::from_mut(table_with_joins), name_all);
            }
            TableFactor::Table { name, alias, .. } => {
                let name = last_name_of(name);
                let names = renamed(alias.as_ref(), || self.columns_of(&name));
                (alias_name(alias).or(Some(name)), names)
            }
            TableFactor::Derived { subquery, alias, .. } => {
                if name_all && alias.is_none() {
                    let start = subquery.span().start;
                    *alias = Some(alias_of(quoted(format!("subquery at {}:{}", start.line, start.column))));
                }
                (alias_name(alias), renamed(alias.as_ref(), || self.outputs(subquery)))
            }
            TableFactor::UNNEST { alias, .. } => (alias_name(alias), renamed(alias.as_ref(), Names::new)),
            _ => return Input::default(),
        };
        let column = |name: &String| Column { name: name.clone(), table: table.clone(), merged: None };
        Input { columns: names.iter().map(column).collect(), tables: vec![(table, names)] }
    }

    fn columns_of(&self, table: &str) -> Names {
        match (self.0.iter().rfind(|(name, _)| name == table), Table::named(table)) {
            (Some((_, names)), _) => names.clone(),
            (_, Some(table)) => table.schema().fields().iter().map(|field| field.name().clone()).collect(),
            _ => Names::new(),
        }
    }

    fn outputs(&self, query: &Query) -> Names {
        let mut in_scope = self.clone();
        query.with.iter().flat_map(|with| &with.cte_tables).for_each(|named| in_scope.define(named));
        let mut body = &*query.body;
        while let SetExpr::SetOperation { left, .. } = body {
            body = left;
        }
        match body {
            SetExpr::Select(select) => in_scope.read(&mut select.from.clone(), false).outputs(select),
            SetExpr::Query(query) => in_scope.outputs(query),
            SetExpr::Values(values) => {
                (1..=values.rows.first().map_or(0, |row| row.len())).map(|at| format!("column{at}")).collect()
            }
            _ => Names::new(),
        }
    }
}

/// The names that `alias` gives a table's columns, or else their `own`.
fn renamed(alias: Option<&TableAlias>, own: impl FnOnce() -> Names) -> Names {
    match alias.filter(|alias| !alias.columns.is_empty()) {
        Some(alias) => alias.columns.iter().map(|column| name_of(&column.name)).collect(),
        None => own(),
    }
}
