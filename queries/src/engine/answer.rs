//! The top of a compiled policy: checks the query's result, and takes each episode's picks from it.

use arrow::array::{Array, AsArray, Int64Array};
use arrow::datatypes::Int64Type;
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};
use dreamlog_schemas::Error;

use super::arrange::{Bounds, Keys};
use super::lower::{Lowering, none_of, sort_keys};
use super::rows::{Block, Operator};
use super::{Episode, Facts};
use crate::errors::{carry, query_error};

/// A policy's plan, with its outermost ORDER BY and LIMIT taken off.
pub(crate) struct Shape {
    /// Its columns are `node`, `copies` if it has them, and then the keys to sort by.
    pub plan: LogicalPlan,
    pub has_copies: bool,
    /// For each key: whether it descends, and whether NULLs come first.
    pub order: Vec<(bool, bool)>,
    pub skip: Option<Box<Expr>>,
    pub fetch: Option<Box<Expr>>,
}

#[derive(Debug)]
pub(crate) struct Answer {
    input: Box<dyn Operator>,
    has_copies: bool,
    keys: Keys,
    bounds: Option<Bounds>,
    reads: Lowering,
}

/// The nodes that each episode of a block extends in one round.
#[derive(Debug, Default)]
pub(crate) struct Picks {
    nodes: Vec<u32>,
    ends: Vec<usize>,
    /// The episodes for which the policy failed. They pick nothing.
    pub failures: Vec<(usize, Error)>,
}

impl Picks {
    pub fn of(&self, episode: usize) -> &[u32] {
        &self.nodes[episode.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[episode]]
    }
}

impl Answer {
    pub fn lower(shape: &Shape) -> Result<Self> {
        let Shape { plan, has_copies, order, skip, fetch } = shape;
        let outputs = 1 + usize::from(*has_copies);
        let mut read = none_of(plan);
        read[..outputs].fill(true);
        let key = |(column, (descending, nulls_first)): (_, (bool, bool))| {
            SortExpr::new(Expr::Column(column), !descending, nulls_first)
        };
        let keys: Vec<_> =
            plan.schema().columns().into_iter().skip(outputs).zip(order.iter().copied()).map(key).collect();
        let keys = sort_keys(&keys, plan, &mut read)?;
        let limited = skip.is_some() || fetch.is_some();
        let bounds = limited.then(|| Bounds::new(skip.as_deref(), fetch.as_deref())).transpose()?;
        let mut reads = Lowering::default();
        Ok(Self { input: reads.lower(plan, read)?, has_copies: *has_copies, keys, bounds, reads })
    }

    /// Whether it reads all the revealed nodes, and not just the leaves.
    pub fn reads_tree(&self) -> bool {
        self.reads.reads_tree
    }

    /// Runs the policy once on each of `episodes`.
    pub fn decide(&self, episodes: &mut [Episode], facts: &Facts, picks: &mut Picks) {
        if self.reads.reads_peer_rank {
            episodes.iter_mut().for_each(Episode::rank_peers);
        }
        if self.reads.reads_spent_usd {
            episodes.iter_mut().for_each(|episode| episode.add_up_costs(facts));
        }
        picks.nodes.clear();
        picks.ends.clear();
        picks.failures.clear();
        self.decide_apart(Block { episodes, facts }, picks);
    }

    /// After an error, halves the block until only the episodes that fail on their own are left.
    fn decide_apart(&self, block: Block, picks: &mut Picks) {
        let (nodes, episodes) = (picks.nodes.len(), picks.ends.len());
        let Err(error) = self.decide_together(block, picks) else { return };
        picks.nodes.truncate(nodes);
        picks.ends.truncate(episodes);
        if block.episodes.len() > 1 {
            let (left, right) = block.episodes.split_at(block.episodes.len() / 2);
            self.decide_apart(Block { episodes: left, ..block }, picks);
            self.decide_apart(Block { episodes: right, ..block }, picks);
        } else {
            picks.failures.push((episodes, query_error(error)));
            picks.ends.push(nodes);
        }
    }

    fn decide_together(&self, block: Block, picks: &mut Picks) -> Result<()> {
        let rows = self.input.run(block)?;
        let nodes = rows.column(0)?.as_primitive::<Int64Type>();
        let copies = self
            .has_copies
            .then(|| rows.column(1))
            .transpose()?
            .map(|copies| copies.as_primitive::<Int64Type>());
        let (selected, segments) = match &self.bounds {
            Some(bounds) => self.keys.select(&rows, block, bounds.places(block)?.into_iter())?,
            None => {
                // A row with no copies takes no seat, so any row may be reached.
                let reach =
                    |episode: &Episode| if self.has_copies { usize::MAX } else { episode.seats() as usize };
                self.keys.select(&rows, block, block.episodes.iter().map(|episode| 0..reach(episode)))?
            }
        };
        for ((episode, all), chosen) in block.episodes.iter().zip(rows.segments.iter()).zip(segments.iter()) {
            let chosen = selected[chosen].iter().map(|&row| row as usize);
            match self.bounds {
                Some(_) => check(episode, nodes, copies, chosen.clone())?,
                None => check(episode, nodes, copies, all)?,
            }
            let (node, seats) = (|row| nodes.values()[row] as u32, episode.seats() as usize);
            match copies {
                None => picks.nodes.extend(chosen.take(seats).map(node)),
                Some(copies) => {
                    let repeated =
                        chosen.flat_map(|row| std::iter::repeat_n(node(row), copies.value(row) as usize));
                    picks.nodes.extend(repeated.take(seats));
                }
            }
            picks.ends.push(picks.nodes.len());
        }
        Ok(())
    }
}

/// Every row of the result must make sense, whether or not it gets a seat.
#[inline]
fn check(
    episode: &Episode,
    nodes: &Int64Array,
    copies: Option<&Int64Array>,
    mut rows: impl Iterator<Item = usize> + Clone,
) -> Result<()> {
    let fault = |problem: String, hint| {
        Err(carry(
            Error::failed(format!("in round {} the policy returned {problem}", episode.rounds + 1))
                .hint(hint),
        ))
    };
    let shown = |column: &Int64Array, row| {
        if column.is_null(row) { "NULL".into() } else { column.value(row).to_string() }
    };
    let revealed = |row| nodes.is_valid(row) && (nodes.values()[row] as u64) < episode.nodes.len() as u64;
    if let Some(row) = rows.clone().find(|&row| !revealed(row)) {
        let problem = format!("node {}, which was never revealed", shown(nodes, row));
        return fault(problem, "return a `node` of `tree` or `frontier`; the root's `parent` is NULL");
    }
    match copies
        .and_then(|copies| Some((copies, rows.find(|&row| copies.is_null(row) || copies.value(row) < 0)?)))
    {
        Some((copies, row)) => {
            fault(format!("{} copies", shown(copies, row)), "keep `copies` at 0 or more, and not NULL")
        }
        None => Ok(()),
    }
}
