//! Which rows a scan needs, going by its filters.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use arrow::compute::prep_null_mask_filter;
use arrow::datatypes::SchemaRef;
use datafusion::catalog::Session;
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::utils::{collect_columns, reassign_expr_columns};
use datafusion::physical_optimizer::pruning::{PruningPredicate, PruningPredicateBuilder};
use dreamlog_schemas::rows;

use super::Stretch;
use super::tally::{KEY, extents};
use crate::errors::carry;

/// The columns that are most of a stretch's bytes.
const WIDE: [&str; 2] = ["attrs", "blob"];

pub(super) fn support(filter: &Expr) -> TableProviderFilterPushDown {
    let needs_more_than_a_row = |part: &Expr| {
        use Expr::{Exists, InSubquery, OuterReferenceColumn, Placeholder, ScalarSubquery, SetComparison};
        let subquery = matches!(part, Exists(_) | InSubquery(_) | ScalarSubquery(_) | SetComparison(_));
        Ok(subquery || matches!(part, OuterReferenceColumn(..) | Placeholder(_)))
    };
    if filter.is_volatile() || filter.exists(needs_more_than_a_row).unwrap_or(true) {
        TableProviderFilterPushDown::Unsupported
    } else if reads_only(filter, |name| KEY.contains(&name)) {
        TableProviderFilterPushDown::Exact
    } else {
        TableProviderFilterPushDown::Inexact
    }
}

fn reads_only(filter: &Expr, allowed: impl Fn(&str) -> bool) -> bool {
    filter.column_refs().iter().all(|column| allowed(column.name()))
}

/// A scan's filters, by how early each can be applied.
#[derive(Debug, Clone)]
pub(super) struct Choice {
    /// Each over these columns of the [`KEY`]. They are applied here alone.
    on_keys: Vec<(Vec<String>, Arc<dyn PhysicalExpr>)>,
    on_commits: Option<PruningPredicate>,
    /// Over these columns, which are read first to spare the reading of the wide ones.
    on_narrow_columns: Option<(Vec<usize>, Arc<dyn PhysicalExpr>)>,
    /// The scan's columns that are worth sparing.
    wide: Vec<&'static str>,
}

impl Choice {
    /// Every row, for a scan of `columns`.
    pub fn all(columns: &[usize]) -> Self {
        let schema = rows::schema();
        let wide =
            WIDE.into_iter().filter(|name| columns.iter().any(|&column| schema.field(column).name() == name));
        Self { on_keys: Vec::new(), on_commits: None, on_narrow_columns: None, wide: wide.collect() }
    }

    /// For a scan of `columns`.
    pub fn new(session: &dyn Session, filters: &[Expr], columns: &[usize]) -> Result<Self> {
        let schema = rows::schema();
        let compile = |filter: Expr, schema: SchemaRef| {
            session.create_physical_expr(filter, &DFSchema::try_from(schema)?)
        };
        let (on_keys, others): (Vec<_>, Vec<_>) =
            filters.iter().cloned().partition(|filter| support(filter) == TableProviderFilterPushDown::Exact);
        let on_a_key = |filter: Expr| {
            let mut names: Vec<_> =
                filter.column_refs().into_iter().map(|column| column.name.clone()).collect();
            names.sort();
            names.dedup();
            // A constant still needs rows to be true of.
            names.extend(names.is_empty().then(|| KEY[0].into()));
            let places = names.iter().map(|name| schema.index_of(name)).collect::<Result<Vec<_>, _>>()?;
            Ok((names, compile(filter, schema.project(&places)?.into())?))
        };
        let on_keys = on_keys.into_iter().map(on_a_key).collect::<Result<_>>()?;
        let on_commits = others.iter().filter(|filter| reads_only(filter, |name| name == "commit"));

        let mut choice = Self { on_keys, ..Self::all(columns) };
        if let Some(filter) = conjunction(on_commits.cloned()) {
            let builder = PruningPredicateBuilder::new().with_file_schema(schema.clone());
            choice.on_commits = builder.try_build(compile(filter, schema.clone())?).ok();
        }
        for filter in others {
            choice.narrow_by(compile(filter, schema.clone())?)?;
        }
        Ok(choice)
    }

    /// Leaves out the rows that `filter` is false for, if that spares the reading of a wide column. Returns whether it does.
    pub fn narrow_by(&mut self, filter: Arc<dyn PhysicalExpr>) -> Result<bool> {
        let (schema, names) = (rows::schema(), collect_columns(&filter));
        let reads = |wide: &&str| names.iter().any(|column| column.name() == *wide);
        if names.is_empty() || reads(&WIDE[0]) || self.wide.iter().all(reads) {
            return Ok(false);
        }
        let (mut columns, earlier) = self
            .on_narrow_columns
            .take()
            .map(|(columns, filter)| (columns, Some(filter)))
            .unwrap_or_default();
        columns.extend(
            names.iter().map(|column| schema.index_of(column.name())).collect::<Result<Vec<_>, _>>()?,
        );
        columns.sort_unstable();
        columns.dedup();
        let all = datafusion::physical_expr::conjunction(earlier.into_iter().chain([filter]));
        self.on_narrow_columns =
            Some((columns.clone(), reassign_expr_columns(all, &schema.project(&columns)?)?));
        Ok(true)
    }

    /// Which of the runs of `stretch` are needed.
    pub fn runs(&self, stretch: &(dyn Stretch + 'static)) -> Result<BooleanArray> {
        let mut chosen = match &self.on_commits {
            Some(filter) => filter
                .prune(&Commits(stretch.tallies(&["first_commit", "last_commit"]).map_err(carry)?))?
                .into(),
            None => BooleanArray::from(BooleanBuffer::new_set(
                stretch.tallies(&["events"]).map_err(carry)?.num_rows(),
            )),
        };
        for (names, filter) in &self.on_keys {
            if chosen.true_count() > 0 {
                let passed = filter
                    .evaluate_selection(&stretch.tallies(names).map_err(carry)?, &chosen)?
                    .into_array(chosen.len())?;
                chosen = (chosen.values() & &true_ones(passed.as_boolean())).into();
            }
        }
        Ok(chosen)
    }

    /// The rows of those runs.
    pub fn rows(&self, stretch: &(dyn Stretch + 'static)) -> Result<Vec<Range<usize>>> {
        let (chosen, lengths) = (self.runs(stretch)?, stretch.tallies(&["events"]).map_err(carry)?);
        Ok(joined(extents(&lengths).zip(chosen.values()).filter_map(|(rows, chosen)| chosen.then_some(rows))))
    }

    /// The filter by which [`Self::narrowed`] leaves rows out.
    pub fn narrowing(&self) -> Option<Arc<dyn PhysicalExpr>> {
        self.on_narrow_columns.as_ref().map(|(_, filter)| filter.clone())
    }

    /// That filter as it was given to [`Self::narrow_by`].
    pub fn over_all_columns(filter: Arc<dyn PhysicalExpr>) -> Result<Arc<dyn PhysicalExpr>> {
        reassign_expr_columns(filter, &rows::schema())
    }

    /// Those of `rows` that the filters on narrow columns do not rule out.
    pub async fn narrowed(
        &self,
        stretch: &dyn Stretch,
        rows: Vec<Range<usize>>,
    ) -> Result<Vec<Range<usize>>> {
        let Some((columns, filter)) = &self.on_narrow_columns else { return Ok(rows) };
        let (mut numbers, mut kept) = (rows.clone().into_iter().flatten(), Vec::new());
        for batch in stretch.read(&rows, columns).await.map_err(carry)? {
            let batch = batch.map_err(carry)?;
            // A filter on a wide column may be there to keep this one from failing.
            let Ok(passed) = filter.evaluate(&batch).and_then(|passed| passed.into_array(batch.num_rows()))
            else {
                return Ok(rows);
            };
            let passed = true_ones(passed.as_boolean());
            kept.extend(
                passed.iter().zip(&mut numbers).filter_map(|(passed, row)| passed.then_some(row..row + 1)),
            );
        }
        Ok(joined(kept))
    }
}

fn true_ones(verdicts: &BooleanArray) -> BooleanBuffer {
    match arrow::array::Array::nulls(verdicts) {
        Some(_) => prep_null_mask_filter(verdicts).values().clone(),
        None => verdicts.values().clone(),
    }
}

fn joined(ranges: impl IntoIterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut joined: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match joined.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => joined.push(range),
        }
    }
    joined
}

/// The bounds of `commit` in each run of these tallies.
struct Commits(RecordBatch);

impl PruningStatistics for Commits {
    fn min_values(&self, _: &Column) -> Option<ArrayRef> {
        Some(self.0["first_commit"].clone())
    }

    fn max_values(&self, _: &Column) -> Option<ArrayRef> {
        Some(self.0["last_commit"].clone())
    }

    fn num_containers(&self) -> usize {
        self.0.num_rows()
    }

    fn null_counts(&self, _: &Column) -> Option<ArrayRef> {
        None
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        None
    }

    fn contained(&self, _: &Column, _: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
