//! Seeded random policies. Each comes twice: as a user would write it, and for stock DataFusion, with
//! the rules of arithmetic and of ties spelled out.

mod expressions;
mod relations;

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
    /// Its columns from left to right, as far as they can break a tie.
    ties: String,
}

impl Scope {
    fn of_a_table() -> Self {
        Self { integers: INTEGERS.into(), floats: FLOATS.into(), ties: "node, children".into() }
    }
}

pub struct Generator<R> {
    rng: R,
    scope: Scope,
}

/// A policy with the parameters `$k` (int) and `$x` (float). The stock query gives `node` and `copies`.
pub fn policy(seed: u64) -> Sql {
    let scope = Scope::of_a_table();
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

    fn query(&mut self) -> Sql {
        let depth = self.rng.random_range(0..5usize).div_ceil(2);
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
