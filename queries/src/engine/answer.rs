//! The top of a compiled policy: checks the query's result, and takes each episode's picks from it.

use std::sync::Arc;

use arrow::array::{Array, AsArray, Int64Array, StringViewArray};
use arrow::datatypes::Int64Type;
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr};
use dreamlog_schemas::event::Operator;
use dreamlog_schemas::{Error, suggest};

use super::block::Block;
use super::derived::Needs;
use super::plan::{self, Bounds, Keys, Lowering, Scope, is_revealed_node};
use super::rows::filled;
use super::{Episode, Facts, Threshold, thresholds};
use crate::errors::{carry, query_error};

/// A policy's plan, with its outermost ORDER BY and LIMIT taken off.
pub(crate) struct Shape {
    /// Its columns are `node`, `copies` and `operator` if it has them, and then the keys to sort by.
    pub plan: LogicalPlan,
    pub has_copies: bool,
    pub has_operator: bool,
    /// For each key: whether it descends, and whether NULLs come first.
    pub order: Vec<(bool, bool)>,
    pub skip: Option<Box<Expr>>,
    pub fetch: Option<Box<Expr>>,
}

pub(crate) struct Answer {
    input: plan::Operator,
    has_copies: bool,
    pub has_operator: bool,
    /// Whether a row could name a node that is not revealed, or have bad `copies`.
    can_be_wrong: bool,
    keys: Keys,
    bounds: Option<Bounds>,
    needs: Needs,
    /// Whether it reads all the revealed nodes, and not just the leaves.
    pub reads_tree: bool,
    pub thresholds: Vec<Threshold>,
}

impl std::fmt::Debug for Answer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Answer").field("needs", &self.needs).finish_non_exhaustive()
    }
}

/// The nodes that each episode of a block extends in one round.
#[derive(Debug, Default)]
pub(crate) struct Picks {
    nodes: Vec<u32>,
    /// One for each node, if the policy returns the column.
    operators: Vec<Option<Operator>>,
    ends: Vec<usize>,
    /// The episodes for which the policy failed. They pick nothing.
    pub failures: Vec<(usize, Error)>,
}

impl Picks {
    #[inline]
    pub fn of(&self, episode: usize) -> &[u32] {
        &self.nodes[self.ends[episode]..self.ends[episode + 1]]
    }

    /// The operator that the policy named for each of those, if any.
    pub fn operators(&self, episode: usize) -> impl Iterator<Item = Option<Operator>> {
        (self.ends[episode]..self.ends[episode + 1]).map(|pick| self.operators.get(pick).copied().flatten())
    }
}

impl Answer {
    pub fn lower(shape: &Shape) -> Result<Self> {
        let Shape { plan, has_copies, has_operator, order, skip, fetch } = shape;
        let (outputs, mut lowering, mut scope) =
            (1 + usize::from(*has_copies) + usize::from(*has_operator), Lowering::default(), Scope::of(plan));
        scope.read[..outputs].fill(true);
        let key = |(column, (descending, nulls_first)): (_, (bool, bool))| {
            SortExpr::new(Expr::Column(column), !descending, nulls_first)
        };
        let keys: Vec<_> =
            plan.schema().columns().into_iter().skip(outputs).zip(order.iter().copied()).map(key).collect();
        let keys = lowering.keys(&[], &keys, plan, &mut scope)?;
        let bounds = (skip.is_some() || fetch.is_some())
            .then(|| lowering.bounds(skip.as_deref(), fetch.as_deref()))
            .transpose()?;
        let (input, can_be_wrong) =
            (lowering.lower(plan, scope.read)?, *has_copies || *has_operator || !is_revealed_node(plan));
        Ok(Self {
            input,
            has_copies: *has_copies,
            has_operator: *has_operator,
            can_be_wrong,
            keys,
            bounds,
            needs: lowering.needs,
            reads_tree: lowering.reads_tree,
            thresholds: thresholds::of(shape)?,
        })
    }

    pub fn reads_standing(&self) -> bool {
        self.needs.standing
    }

    /// Works out what the policy reads of each episode's last round. No round may be passed over.
    pub fn prepare(&self, episodes: &mut [Episode], facts: &Facts) {
        episodes.iter_mut().for_each(|episode| episode.derive(self.needs, facts));
    }

    /// Runs the policy once on each of `episodes`. Once it fails for one, it is not run for the later ones
    /// of the same candidate, which get the same error.
    pub fn decide(&self, episodes: &mut [Episode], facts: &Facts, picks: &mut Picks) {
        self.prepare(episodes, facts);
        picks.nodes.clear();
        picks.operators.clear();
        picks.ends.clear();
        picks.ends.push(0);
        picks.failures.clear();
        self.decide_apart(episodes, episodes.len(), facts, picks);
    }

    /// Decides the next `count` episodes. After an error, halves them until those that fail alone are found.
    fn decide_apart(&self, all: &[Episode], count: usize, facts: &Facts, picks: &mut Picks) {
        let (nodes, first) = (picks.nodes.len(), picks.ends.len() - 1);
        let doomed =
            picks.failures.last().filter(|(failed, _)| Arc::ptr_eq(&all[*failed].params, &all[first].params));
        let error = match doomed.map(|(_, error)| error.clone()) {
            Some(error) => error,
            None => match self.decide_together(Block::new(&all[first..first + count], facts), picks) {
                Ok(()) => return,
                Err(error) => query_error(error),
            },
        };
        picks.nodes.truncate(nodes);
        picks.operators.truncate(nodes);
        picks.ends.truncate(first + 1);
        if count > 1 {
            self.decide_apart(all, count / 2, facts, picks);
            self.decide_apart(all, count - count / 2, facts, picks);
        } else {
            picks.failures.push((first, error));
            picks.ends.push(nodes);
        }
    }

    fn decide_together(&self, block: Block, picks: &mut Picks) -> Result<()> {
        let rows = (self.input)(block)?;
        let column = |index| -> Result<_> {
            Ok(filled(rows.column(index)?, rows.len())?.as_primitive::<Int64Type>().clone())
        };
        let (nodes, copies) = (column(0)?, self.has_copies.then(|| column(1)).transpose()?);
        let (values, copies) = (nodes.values(), copies.as_ref());
        let named =
            self.has_operator.then(|| filled(rows.column(1 + usize::from(self.has_copies))?, rows.len()));
        let named = named.transpose()?;
        let named = named.as_ref().map(|names| names.as_string_view());
        let mut take = |episode: &Episode, chosen: &[u32]| {
            let (node, seats) = (|&row: &u32| values[row as usize] as u32, episode.seats() as usize);
            match copies {
                None => picks.nodes.extend(chosen[..seats.min(chosen.len())].iter().map(node)),
                Some(copies) => {
                    let repeated = chosen
                        .iter()
                        .flat_map(|row| std::iter::repeat_n(node(row), copies.value(*row as usize) as usize));
                    picks.nodes.extend(repeated.take(seats));
                }
            }
            if let Some(named) = named {
                let of_row = |&row: &u32| {
                    let operator =
                        named.is_valid(row as usize).then(|| Operator::named(named.value(row as usize)));
                    std::iter::repeat_n(
                        operator.flatten(),
                        copies.map_or(1, |copies| copies.value(row as usize) as usize),
                    )
                };
                picks.operators.extend(chosen.iter().flat_map(of_row).take(seats));
            }
            picks.ends.push(picks.nodes.len());
        };
        if let Some(bounds) = &self.bounds {
            let (selected, segments) = self.keys.select(&rows, block, bounds.places(block)?.into_iter())?;
            for (episode, chosen) in block.episodes.iter().zip(segments.iter()) {
                check(
                    episode,
                    &nodes,
                    copies,
                    named,
                    selected[chosen.clone()].iter().map(|&row| row as usize),
                )?;
                take(episode, &selected[chosen]);
            }
            return Ok(());
        }
        if self.can_be_wrong {
            block
                .episodes
                .iter()
                .zip(rows.segments.iter())
                .try_for_each(|(episode, rows)| check(episode, &nodes, copies, named, rows))?;
        }
        if self.keys.is_empty() && copies.is_none() && named.is_none() {
            for (episode, rows) in block.episodes.iter().zip(rows.segments.iter()) {
                picks
                    .nodes
                    .extend(values[rows].iter().take(episode.seats() as usize).map(|&node| node as u32));
                picks.ends.push(picks.nodes.len());
            }
            return Ok(());
        }
        // A row with no copies takes no seat, so more rows than seats may be reached.
        let idle = |rows: std::ops::Range<usize>| {
            copies
                .map_or(0, |copies| copies.values()[rows].iter().filter(|&&count: &&i64| count == 0).count())
        };
        let reach = block
            .episodes
            .iter()
            .zip(rows.segments.iter())
            .map(|(episode, rows)| 0..episode.seats() as usize + idle(rows));
        let (selected, segments) = self.keys.select(&rows, block, reach)?;
        block
            .episodes
            .iter()
            .zip(segments.iter())
            .for_each(|(episode, chosen)| take(episode, &selected[chosen]));
        Ok(())
    }
}

/// Every row of the result must make sense, whether or not it gets a seat.
#[inline]
fn check(
    episode: &Episode,
    nodes: &Int64Array,
    copies: Option<&Int64Array>,
    operators: Option<&StringViewArray>,
    mut rows: impl Iterator<Item = usize> + Clone,
) -> Result<()> {
    let fault = |problem: String, hint: &str| {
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
    if let Some(operators) = operators
        && let Some(name) = rows
            .clone()
            .filter(|&row| operators.is_valid(row))
            .map(|row| operators.value(row))
            .find(|name| Operator::named(name).is_none())
    {
        return fault(format!("the operator '{name}'"), &suggest(name, Operator::ALL.map(Operator::name)));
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
