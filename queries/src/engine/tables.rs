//! The two tables that a policy reads, and how each column is built from an episode.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, Float64Array, Int64Array, StringViewArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::Result;
use datafusion::logical_expr::TableSource;

use super::rows::{Block, Operator, Rows, Segments};
use super::{Episode, Node};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Table {
    Tree,
    Frontier,
}

type Build = fn(&Offered) -> Result<ArrayRef>;

/// Name, type, whether it can be NULL, and how to build it.
const COLUMNS: [(&str, DataType, bool, Build); 27] = {
    use DataType::{Float64, Int64, Utf8View};
    [
        ("node", Int64, false, |rows| rows.counts(|node| node.id)),
        ("parent", Int64, true, |rows| rows.counts_below_root(|node| node.parent)),
        ("depth", Int64, false, |rows| rows.counts(|node| node.depth)),
        ("branch", Int64, true, |rows| rows.counts_below_root(|node| node.branch)),
        ("children", Int64, false, |rows| integers(rows.children())),
        ("score", Float64, true, |rows| floats(rows.each(|node| node.score))),
        ("status", Utf8View, false, |rows| rows.status()),
        ("fail_class", Utf8View, true, |rows| rows.fail_class()),
        ("path_best", Float64, true, |rows| floats(rows.each(|node| node.path_best))),
        ("gain", Float64, true, |rows| floats(rows.in_episode(gain))),
        ("stale", Int64, false, |rows| rows.counts(|node| node.stale)),
        ("failures", Int64, false, |rows| rows.counts(|node| node.failures)),
        ("successes", Int64, false, |rows| rows.counts(|node| node.successes)),
        ("peer_rank", Float64, false, |rows| floats(rows.in_episode(Episode::peer_rank))),
        ("waited", Int64, false, |rows| {
            integers(rows.in_episode(|episode, node| (episode.rounds - node.round).into()))
        }),
        ("noise", Float64, false, |rows| floats(rows.noise())),
        ("round", Int64, false, |rows| rows.shared_counts(|episode| episode.rounds + 1)),
        ("probes", Int64, false, |rows| rows.shared_counts(Episode::probes)),
        ("opened", Int64, false, |rows| rows.shared_counts(|episode| episode.nodes[0].children)),
        ("baseline", Float64, true, |rows| floats(rows.shared(|episode| episode.nodes[0].score))),
        ("best", Float64, true, |rows| floats(rows.shared(|episode| episode.best))),
        ("stalled", Int64, false, |rows| rows.shared_counts(|episode| episode.rounds - episode.rose_in)),
        ("workers", Int64, false, |rows| rows.shared_counts(|episode| episode.limits.workers)),
        ("budget", Int64, false, |rows| rows.shared_counts(|episode| episode.limits.budget)),
        ("seconds", Float64, true, |rows| floats(rows.each(|node| rows.block.facts.of(node).seconds))),
        ("usd", Float64, true, |rows| floats(rows.each(|node| rows.block.facts.of(node).usd))),
        ("spent_usd", Float64, true, |rows| floats(rows.shared(|episode| episode.spent_usd))),
    ]
};

impl Table {
    /// Each episode's rows come in the order of these columns, `node` and `children`, and no two agree on both.
    pub(super) const ORDER: [usize; 2] = [0, 4];
    pub(super) const PEER_RANK: usize = 13;
    pub(super) const SPENT_USD: usize = 26;

    pub fn named(name: &str) -> Option<Self> {
        match name {
            "tree" => Some(Self::Tree),
            "frontier" => Some(Self::Frontier),
            _ => None,
        }
    }
}

/// It takes no filters, so the optimiser leaves each one in the plan.
impl TableSource for Table {
    fn schema(&self) -> SchemaRef {
        static SCHEMA: LazyLock<SchemaRef> = LazyLock::new(|| {
            Arc::new(Schema::new(Vec::from(
                COLUMNS.map(|(name, kind, nullable, _)| Field::new(name, kind, nullable)),
            )))
        });
        SCHEMA.clone()
    }
}

#[derive(Debug)]
pub(super) struct Scan {
    pub table: Table,
    pub needed: Vec<bool>,
}

impl Operator for Scan {
    fn run(&self, block: Block) -> Result<Rows> {
        let offered = Offered::new(self.table, block);
        let column = |(index, needed): (usize, &bool)| needed.then(|| COLUMNS[index].3(&offered)).transpose();
        let columns = self.needed.iter().enumerate().map(column).collect::<Result<_>>()?;
        Ok(Rows { columns, segments: offered.segments })
    }
}

/// The node behind each row of a table.
struct Offered<'a> {
    block: Block<'a>,
    nodes: Vec<&'a Node>,
    segments: Segments,
}

impl<'a> Offered<'a> {
    fn new(table: Table, block: Block<'a>) -> Self {
        let mut nodes = Vec::with_capacity(4096);
        let segments = Segments::from_lengths(block.episodes.iter().map(|episode| {
            let (start, root) = (nodes.len(), &episode.nodes[0]);
            match table {
                Table::Tree => {
                    nodes.extend(episode.nodes.iter().filter(|node| node.children < node.capacity))
                }
                Table::Frontier => {
                    nodes.resize(
                        start + (root.capacity - root.children).min(episode.limits.workers) as usize,
                        root,
                    );
                    nodes.extend(episode.leaves.iter().map(|&leaf| &episode.nodes[leaf as usize]));
                }
            }
            nodes.len() - start
        }));
        Self { block, nodes, segments }
    }

    fn each<T>(&self, value: impl Fn(&Node) -> T) -> Vec<T> {
        self.nodes.iter().map(|node| value(node)).collect()
    }

    fn in_episode<T>(&self, value: impl Fn(&Episode, &Node) -> T) -> Vec<T> {
        let mut values = Vec::with_capacity(self.nodes.len());
        for (episode, rows) in self.block.episodes.iter().zip(self.segments.iter()) {
            values.extend(self.nodes[rows].iter().map(|node| value(episode, node)));
        }
        values
    }

    fn shared<T: Copy>(&self, value: impl Fn(&Episode) -> T) -> Vec<T> {
        self.segments.spread(self.block.episodes.iter().map(value))
    }

    fn shared_counts(&self, count: impl Fn(&Episode) -> u32) -> Result<ArrayRef> {
        integers(self.shared(|episode| count(episode).into()))
    }

    fn counts(&self, count: impl Fn(&Node) -> u32) -> Result<ArrayRef> {
        integers(self.each(|node| count(node).into()))
    }

    fn counts_below_root(&self, count: impl Fn(&Node) -> u32) -> Result<ArrayRef> {
        let values = self.each(|node| i64::from(count(node)));
        Ok(Arc::new(Int64Array::new(values.into(), Some(self.valid(|node| node.id > 0)))))
    }

    fn valid(&self, test: impl Fn(&Node) -> bool) -> NullBuffer {
        BooleanBuffer::collect_bool(self.nodes.len(), |row| test(self.nodes[row])).into()
    }

    /// The root's rows count upwards, one for each branch that it could open.
    fn children(&self) -> Vec<i64> {
        let mut children = self.each(|node| i64::from(node.children));
        for rows in self.segments.iter() {
            let roots = self.nodes[rows.clone()].iter().take_while(|node| node.id == 0);
            for (offset, (count, _)) in children[rows].iter_mut().zip(roots).enumerate() {
                *count += offset as i64;
            }
        }
        children
    }

    fn noise(&self) -> Vec<f64> {
        let rounds = self.shared(|episode| episode.seed.at((episode.rounds + 1).into()));
        let rows = rounds.into_iter().zip(&self.nodes).zip(self.children());
        rows.map(|((round, node), children)| round.at(u64::from(node.id) << 32 | children as u64).unit())
            .collect()
    }

    fn status(&self) -> Result<ArrayRef> {
        static NAMES: LazyLock<StringViewArray> = LazyLock::new(|| vec!["ok", "failed", "none"].into());
        let numbers = self.each(|node| u32::from(node.score.is_nan()) * (1 + u32::from(node.id == 0)));
        Ok(take(&*NAMES, &UInt32Array::from(numbers), None)?)
    }

    fn fail_class(&self) -> Result<ArrayRef> {
        let class =
            |node: &&Node| (node.score.is_nan() && node.id > 0).then(|| self.block.facts.class_of(node));
        Ok(Arc::new(StringViewArray::from_iter(self.nodes.iter().map(class))))
    }
}

fn gain(episode: &Episode, node: &Node) -> f64 {
    let before = if node.best_before.is_finite() { node.best_before } else { episode.nodes[0].score };
    if node.id == 0 { f64::NAN } else { node.score - before }
}

fn integers(values: Vec<i64>) -> Result<ArrayRef> {
    Ok(Arc::new(Int64Array::from(values)))
}

/// What is not finite is NULL.
fn floats(values: Vec<f64>) -> Result<ArrayRef> {
    let all_finite = values.iter().fold(true, |all, value| all & value.is_finite());
    let valid = (!all_finite)
        .then(|| BooleanBuffer::collect_bool(values.len(), |row| values[row].is_finite()).into());
    Ok(Arc::new(Float64Array::new(values.into(), valid)))
}
