//! The two tables that a policy reads, and how each column is built from an episode.

use std::cell::OnceCell;
use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, Int64Array, StringViewArray, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::Result;
use datafusion::logical_expr::TableSource;

use super::block::Block;
use super::derived::{Needs, Path};
use super::kernels::{finite_or_null, wide};
use super::rows::{Rows, Segments};
use super::{Episode, Node};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Table {
    Tree,
    Frontier,
}

type Build = fn(&Offered) -> Result<ArrayRef>;

const COLUMNS: [(&str, DataType, Build); 31] = {
    use DataType::{Float64, Int64, Utf8View};
    [
        ("node", Int64, |rows| rows.counts(|node| node.id)),
        ("parent", Int64, |rows| rows.below_the_root(rows.each(|node| node.parent.into()))),
        ("depth", Int64, |rows| rows.counts(|node| node.depth)),
        ("branch", Int64, |rows| rows.below_the_root(rows.on_path(|path| path.branch.into()))),
        ("children", Int64, |rows| integers(rows.children())),
        ("score", Float64, |rows| floats(rows.each(|node| node.score))),
        ("status", Utf8View, |rows| rows.status()),
        ("fail_class", Utf8View, |rows| rows.fail_class()),
        ("path_best", Float64, |rows| floats(rows.on_path(|path| path.best))),
        ("gain", Float64, |rows| floats(rows.in_episode(gain))),
        ("stale", Int64, |rows| integers(rows.on_path(|path| path.stale.into()))),
        ("failures", Int64, |rows| integers(rows.on_path(|path| path.failures.into()))),
        ("successes", Int64, |rows| integers(rows.on_path(|path| path.successes.into()))),
        ("peer_rank", Float64, |rows| floats(rows.peer_ranks())),
        ("waited", Int64, |rows| {
            integers(rows.in_episode(|episode, node| (episode.rounds - node.round).into()))
        }),
        ("noise", Float64, |rows| floats(rows.noise())),
        ("round", Int64, |rows| integers(rows.shared(|episode| (episode.rounds + 1).into()))),
        ("probes", Int64, |rows| integers(rows.shared(|episode| episode.probes().into()))),
        ("opened", Int64, |rows| integers(rows.shared(|episode| episode.nodes[0].children.into()))),
        ("baseline", Float64, |rows| floats(rows.shared(|episode| episode.nodes[0].score))),
        ("best", Float64, |rows| floats(rows.shared(|episode| episode.best))),
        ("stalled", Int64, |rows| integers(rows.shared(|episode| (episode.rounds - episode.rose_in).into()))),
        ("workers", Int64, |rows| integers(rows.shared(|episode| episode.limits.workers.into()))),
        ("budget", Int64, |rows| integers(rows.shared(|episode| episode.limits.budget.into()))),
        ("seconds", Float64, |rows| floats(rows.each(|node| rows.block.facts.of(node).seconds))),
        ("usd", Float64, |rows| floats(rows.each(|node| rows.block.facts.of(node).usd))),
        ("spent_usd", Float64, |rows| floats(rows.shared(|episode| episode.derived.spent_usd))),
        ("max_rounds", Int64, |rows| integers(rows.shared(|episode| episode.limits.max_rounds.into()))),
        ("record", Float64, |rows| {
            floats(rows.shared(|episode| episode.standing.record.unwrap_or(f64::NEG_INFINITY)))
        }),
        ("laps_stalled", Int64, |rows| integers(rows.shared(|episode| episode.standing.laps_stalled.into()))),
        ("made_by", Utf8View, |rows| rows.made_by()),
    ]
};

impl Table {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "tree" => Some(Self::Tree),
            "frontier" => Some(Self::Frontier),
            _ => None,
        }
    }

    /// An episode's rows come in the order of these columns, and no two agree on them all.
    pub(super) fn order(self) -> &'static [&'static str] {
        if self == Self::Tree { &["node"] } else { &["node", "children"] }
    }

    /// Adds to `needs` what the `needed` columns are built from.
    pub(super) fn note_needs(self, needed: &[bool], needs: &mut Needs) {
        let reads = |names: &[&str]| {
            COLUMNS.iter().zip(needed).any(|((name, ..), needed)| *needed && names.contains(name))
        };
        needs.leaves |= self == Self::Frontier;
        needs.paths |= reads(&["branch", "path_best", "gain", "stale", "failures", "successes"]);
        needs.peers |= reads(&["peer_rank"]);
        needs.costs |= reads(&["spent_usd"]);
        needs.standing |= reads(&["record", "laps_stalled"]);
    }

    pub(super) fn scan(self, needed: &[bool], block: Block) -> Result<Rows> {
        let offered = Offered::new(self, block);
        let column = |(index, needed): (usize, &bool)| needed.then(|| COLUMNS[index].2(&offered)).transpose();
        let columns = needed.iter().enumerate().map(column).collect::<Result<_>>()?;
        Ok(Rows { columns, segments: offered.segments })
    }
}

impl TableSource for Table {
    fn schema(&self) -> SchemaRef {
        static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
            Arc::new(Schema::new(Vec::from(COLUMNS.map(|(name, kind, _)| Field::new(name, kind, true)))))
        });
        SCHEMA.clone()
    }
}

/// The node behind each row of a table.
struct Offered<'a> {
    table: Table,
    block: Block<'a>,
    nodes: Vec<&'a Node>,
    paths: OnceCell<Vec<&'a Path>>,
    segments: Segments,
}

impl<'a> Offered<'a> {
    fn new(table: Table, block: Block<'a>) -> Self {
        let mut nodes = Vec::with_capacity(4096);
        let segments = Segments::from_ends(block.episodes.iter().map(|episode| {
            let root = &episode.nodes[0];
            match table {
                Table::Tree if episode.hides => {
                    nodes.extend(episode.nodes.iter().filter(|node| block.facts.children_left(node) > 0))
                }
                Table::Tree => nodes.extend(&episode.nodes),
                Table::Frontier => {
                    let unopened = if episode.hides { block.facts.children_left(root) } else { u32::MAX };
                    nodes.resize(nodes.len() + unopened.min(episode.limits.workers) as usize, root);
                    nodes.extend(episode.derived.leaves.iter().map(|&leaf| &episode.nodes[leaf as usize]));
                }
            }
            nodes.len()
        }));
        Self { table, block, nodes, paths: OnceCell::new(), segments }
    }

    #[inline]
    fn each<T>(&self, value: impl Fn(&Node) -> T) -> Vec<T> {
        self.nodes.iter().map(|node| value(node)).collect()
    }

    #[inline]
    fn in_episode<T>(&self, value: impl Fn(&'a Episode, &Node) -> T) -> Vec<T> {
        wide(
            #[inline(always)]
            || {
                let mut values = Vec::with_capacity(self.nodes.len());
                for (episode, rows) in self.block.episodes.iter().zip(self.segments.iter()) {
                    values.extend(self.nodes[rows].iter().map(|node| value(episode, node)));
                }
                values
            },
        )
    }

    #[inline]
    fn on_path<T>(&self, value: impl Fn(&Path) -> T) -> Vec<T> {
        let paths = self
            .paths
            .get_or_init(|| self.in_episode(|episode, node| &episode.derived.paths[node.id as usize]));
        paths.iter().map(|path| value(path)).collect()
    }

    #[inline]
    fn shared<T: Copy + PartialEq>(&self, value: impl Fn(&Episode) -> T + Clone) -> Vec<T> {
        self.segments.spread_unless_same(self.block.episodes.iter().map(value))
    }

    #[inline]
    fn counts(&self, count: impl Fn(&Node) -> u32) -> Result<ArrayRef> {
        integers(self.each(|node| count(node).into()))
    }

    fn below_the_root(&self, values: Vec<i64>) -> Result<ArrayRef> {
        let valid = BooleanBuffer::collect_bool(self.nodes.len(), |row| self.nodes[row].id > 0);
        Ok(Arc::new(Int64Array::new(values.into(), Some(valid.into()))))
    }

    /// In `frontier`, the root's rows count upwards, one for each branch that it could open.
    fn children(&self) -> Vec<i64> {
        if self.table == Table::Tree {
            return self.each(|node| node.children.into());
        }
        let mut children = vec![0; self.nodes.len()];
        for (episode, rows) in self.block.episodes.iter().zip(self.segments.iter()) {
            let roots = &mut children[rows.start..rows.end - episode.derived.leaves.len()];
            roots
                .iter_mut()
                .zip(i64::from(episode.nodes[0].children)..)
                .for_each(|(children, count)| *children = count);
        }
        children
    }

    fn peer_ranks(&self) -> Vec<f64> {
        wide(
            #[inline(always)]
            || {
                let mut ranks = Vec::with_capacity(self.nodes.len());
                for (episode, rows) in self.block.episodes.iter().zip(self.segments.iter()) {
                    episode.derived.add_peer_ranks(&self.nodes[rows], &mut ranks);
                }
                ranks
            },
        )
    }

    fn noise(&self) -> Vec<f64> {
        let rounds = self
            .segments
            .spread(self.block.episodes.iter().map(|episode| episode.seed.at((episode.rounds + 1).into())));
        let rows = rounds.into_iter().zip(&self.nodes).zip(self.children());
        rows.map(|((round, node), children)| round.at(u64::from(node.id) << 32 | children as u64).unit())
            .collect()
    }

    fn status(&self) -> Result<ArrayRef> {
        static NAMES: LazyLock<StringViewArray> = LazyLock::new(|| vec!["ok", "failed", "none"].into());
        let numbers = self.each(|node| u32::from(node.score.is_nan()) * (1 + u32::from(node.id == 0)));
        Ok(take(&*NAMES, &UInt32Array::from(numbers), None)?)
    }

    fn made_by(&self) -> Result<ArrayRef> {
        let operator = |episode: &Episode, node: &Node| {
            let named = episode.operators.get(node.id as usize).copied().flatten();
            (node.id > 0).then(|| named.unwrap_or(self.block.facts.of(node).operator).name())
        };
        Ok(Arc::new(StringViewArray::from(self.in_episode(operator))))
    }

    fn fail_class(&self) -> Result<ArrayRef> {
        let class =
            |node: &&Node| (node.score.is_nan() && node.id > 0).then(|| self.block.facts.class_of(node));
        Ok(Arc::new(StringViewArray::from_iter(self.nodes.iter().map(class))))
    }
}

fn gain(episode: &Episode, node: &Node) -> f64 {
    let before = episode.derived.paths[node.parent as usize].best;
    if node.id == 0 {
        f64::NAN
    } else {
        node.score - if before.is_finite() { before } else { episode.nodes[0].score }
    }
}

fn integers(values: Vec<i64>) -> Result<ArrayRef> {
    Ok(Arc::new(Int64Array::from(values)))
}

fn floats(values: Vec<f64>) -> Result<ArrayRef> {
    Ok(finite_or_null(values, None))
}
