//! Seeded random policies. Each comes twice: as a user would write it, and for stock DataFusion, with
//! the rules of arithmetic and of ties spelled out.

use dreamlog_schemas::Seed;
use rand::Rng;
use rand::seq::IndexedRandom;

/// A piece of SQL as a policy has it, and as the oracle needs it.
#[derive(Clone)]
pub struct Sql {
    pub policy: String,
    pub stock: String,
}

/// Fills `{0}`, `{1}`… in the two templates.
fn both(policy: &str, stock: &str, parts: &[&Sql]) -> Sql {
    let fill = |template: &str, side: fn(&Sql) -> &str| {
        parts.iter().enumerate().fold(template.to_owned(), |text, (index, part)| {
            text.replace(&format!("{{{index}}}"), side(part))
        })
    };
    Sql { policy: fill(policy, |sql| &sql.policy), stock: fill(stock, |sql| &sql.stock) }
}

fn same(template: &str, parts: &[&Sql]) -> Sql {
    both(template, template, parts)
}

const INTEGERS: [&str; 15] = [
    "node",
    "parent",
    "depth",
    "branch",
    "children",
    "stale",
    "failures",
    "successes",
    "waited",
    "round",
    "probes",
    "opened",
    "stalled",
    "workers",
    "budget",
];
const FLOATS: [&str; 7] = ["score", "path_best", "gain", "peer_rank", "noise", "baseline", "best"];

/// The columns that an expression may name.
#[derive(Clone)]
struct Scope {
    integers: Vec<&'static str>,
    floats: Vec<&'static str>,
}

pub struct Generator<R> {
    rng: R,
    scope: Scope,
}

/// A policy with the parameters `$k` (int) and `$x` (float). The stock query gives `node` and `copies`.
pub fn policy(seed: u64) -> Sql {
    let scope = Scope { integers: INTEGERS.into(), floats: FLOATS.into() };
    let query = Generator { rng: Seed(seed).rng(), scope }.query();
    Sql { policy: format!("-- param k int 2\n-- param x float 0.5\n{}", query.policy), ..query }
}

impl<R: Rng> Generator<R> {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices.choose(&mut self.rng).unwrap()
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.random_ratio(1, count)
    }

    fn integer(&mut self, depth: u32) -> Sql {
        if depth == 0 || self.one_in(3) {
            let choices =
                if self.one_in(4) { vec!["0", "1", "2", "3", "$k"] } else { self.scope.integers.clone() };
            return same(self.pick(&choices), &[]);
        }
        let (a, b) = (self.integer(depth - 1), self.integer(depth - 1));
        match self.rng.random_range(0..6) {
            0 => both("({0} % {1})", "({0} % nullif({1}, 0))", &[&a, &b]),
            1 => same("CASE WHEN {2} THEN {0} ELSE {1} END", &[&a, &b, &self.condition(depth - 1)]),
            2 => same(
                self.pick(&["coalesce({0}, {1})", "greatest({0}, {1})", "nullif({0}, {1})", "abs({0})"]),
                &[&a, &b],
            ),
            3 => same("CASE {0} WHEN 1 THEN {1} WHEN 2 THEN 5 END", &[&a, &b]),
            _ => same(self.pick(&["({0} + {1})", "({0} - {1})", "({0} * {1})", "(-({0}))"]), &[&a, &b]),
        }
    }

    fn float(&mut self, depth: u32) -> Sql {
        if depth == 0 || self.one_in(3) {
            let choices =
                if self.one_in(4) { vec!["0.0", "0.5", "1.5", "$x"] } else { self.scope.floats.clone() };
            return same(self.pick(&choices), &[]);
        }
        let (a, b) = (self.number(depth - 1), self.float(depth - 1));
        // Adding zero makes -0 and 0 one value for the oracle's sorts, as they are for SQL's comparisons.
        match self.rng.random_range(0..7) {
            0 | 1 => both(
                "({0} / {1})",
                "(CAST({0} AS DOUBLE) / nullif(CAST({1} AS DOUBLE) + 0.0, 0.0))",
                &[&a, &self.number(depth - 1)],
            ),
            2 => both("sqrt({0})", "sqrt(CASE WHEN {0} >= 0 THEN {0} END)", &[&b]),
            3 => same("CASE WHEN {2} THEN {0} ELSE {1} END", &[&a, &b, &self.condition(depth - 1)]),
            4 => same(
                self.pick(&["coalesce({0}, {1})", "least({0}, {1})", "floor({1})", "abs({1})"]),
                &[&a, &b],
            ),
            _ => same(self.pick(&["({0} + {1})", "({0} - {1})", "({0} * {1})"]), &[&a, &b]),
        }
    }

    fn number(&mut self, depth: u32) -> Sql {
        if self.one_in(2) { self.integer(depth) } else { self.float(depth) }
    }

    fn condition(&mut self, depth: u32) -> Sql {
        match self.rng.random_range(0..if depth == 0 { 6 } else { 10 }) {
            0 => same(
                self.pick(&[
                    "(status = 'ok')",
                    "(status <> 'failed')",
                    "(fail_class LIKE '%n%')",
                    "(fail_class IS NULL)",
                ]),
                &[],
            ),
            1 => same(
                self.pick(&[
                    "({0} IS NULL)",
                    "({0} IS NOT NULL)",
                    "({0} IN (0, 2, 3))",
                    "({0} BETWEEN 1 AND 4)",
                ]),
                &[&self.integer(depth)],
            ),
            2..6 => {
                let operator = self.pick(&["<", "<=", ">", ">=", "=", "<>", "IS DISTINCT FROM"]);
                same(
                    &format!("({{0}} {operator} {{1}})"),
                    &[&self.number(depth), &self.number(depth.saturating_sub(1))],
                )
            }
            _ => {
                let (a, b, c) = (self.condition(depth - 1), self.condition(depth - 1), self.condition(0));
                same(
                    self.pick(&[
                        "({0} AND {1})",
                        "({0} OR {1})",
                        "({0} OR NOT {1})",
                        "CASE WHEN {0} THEN {1} ELSE {2} END",
                    ]),
                    &[&a, &b, &c],
                )
            }
        }
    }

    /// Sort keys, each with a comma after it.
    fn keys(&mut self) -> Sql {
        (0..self.rng.random_range(0..4)).fold(same("", &[]), |keys, _| {
            let direction = self.pick(&["", " DESC", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]);
            // A bare constant would be read as a column's position.
            let key = match self.rng.random_range(0..6) {
                0 => self.condition(1),
                1 => same(self.pick(&["status", "fail_class"]), &[]),
                2 => same("({0} + depth)", &[&self.integer(1)]),
                _ => both("({0} + 0.0 * depth)", "({0} + 0.0 * depth + 0.0)", &[&self.float(2)]),
            };
            same(&format!("{{0}}{{1}}{direction}, "), &[&keys, &key])
        })
    }

    fn limit(&mut self) -> Sql {
        same(self.pick(&["LIMIT 1", "LIMIT 3", "LIMIT $k", "LIMIT $k + 1 OFFSET 1", "LIMIT 6"]), &[])
    }

    /// Lets the root through, so that most episodes get somewhere.
    fn filter(&mut self) -> Sql {
        same(
            self.pick(&["{0} OR depth = 0", "{0} OR probes < 4", "{0} OR round % 2 = 1"]),
            &[&self.condition(2)],
        )
    }

    /// A relation that has `node`, `depth`, `round`, `probes`, `status`, `fail_class` and the columns of the new scope.
    fn relation(&mut self, depth: u32) -> Sql {
        if depth == 0 {
            self.scope = Scope { integers: INTEGERS.into(), floats: FLOATS.into() };
            return same(self.pick(&["tree", "frontier"]), &[]);
        }
        let from = self.relation(depth - 1);
        let (i, f, filter) = (self.integer(2), self.float(2), self.filter());
        let columns = "node, depth, round, probes, status, fail_class";
        let select = both(
            &format!("SELECT {columns}, {{0}} AS i{depth}, {{1}} AS f{depth} FROM {{2}} WHERE {{3}}"),
            &format!("SELECT {columns}, {{0}} AS i{depth}, {{1}} + 0.0 AS f{depth} FROM {{2}} WHERE {{3}}"),
            &[&i, &f, &from, &filter],
        );
        let (keys, limit) = (self.keys(), self.limit());
        let (i, f) = (["i1", "i2", "i3"][depth as usize - 1], ["f1", "f2", "f3"][depth as usize - 1]);
        self.scope = Scope { integers: vec!["node", "depth", "round", "probes", i], floats: vec![f] };
        let inner = match self.rng.random_range(0..3) {
            0 => select,
            1 => both("{0} ORDER BY depth DESC", "{0}", &[&select]),
            _ => both(
                "{0} ORDER BY {1} round {2}",
                &format!(
                    "{{0}} ORDER BY {{1}} round, node, depth, probes, status, fail_class, {i}, {f} {{2}}"
                ),
                &[&select, &keys, &limit],
            ),
        };
        same(self.pick(&["({0})", "({0}) AS q", "(WITH named AS ({0}) SELECT * FROM named)"]), &[&inner])
    }

    fn query(&mut self) -> Sql {
        let depth = self.rng.random_range(0..3);
        let (from, filter, keys) = (self.relation(depth), self.filter(), self.keys());
        let limit = if self.one_in(3) { self.limit() } else { same("", &[]) };
        let node = same(self.pick(&["node", "node", "node", "node - node % 2 AS node"]), &[]);
        let copies = match self.one_in(3) {
            true => same(", abs(coalesce({0}, 1)) % 3 AS copies", &[&self.integer(1)]),
            false => both("", ", 1 AS copies", &[]),
        };
        let order = match keys.policy.strip_suffix(", ") {
            Some(keys) => format!("ORDER BY {keys}"),
            None => String::new(),
        };
        both(
            &format!("SELECT {{0}}{{1}} FROM {{2}} WHERE {{3}} {order} {{5}}"),
            "SELECT {0}{1} FROM {2} WHERE {3} ORDER BY {4} 1, 2 {5}",
            &[&node, &copies, &from, &filter, &keys, &limit],
        )
    }
}
