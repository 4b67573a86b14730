//! Keeps small answers until the next commit. The stages of a lap ask the same few things again and again, and
//! planning a query costs far more than running it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::RecordBatch;
use dreamlog_schemas::Result;

use crate::EventTable;

const MOST_ANSWERS: usize = 32;
const MOST_ROWS: usize = 256;

/// A query, and then its values.
type Question = Vec<String>;

pub(crate) struct Answers {
    events: Arc<EventTable>,
    /// Each with the table's count of changes when it was asked.
    kept: Mutex<HashMap<Question, (u64, Vec<RecordBatch>)>>,
}

impl Answers {
    pub fn of(events: Arc<EventTable>) -> Self {
        Self { events, kept: Mutex::default() }
    }

    /// The kept answer to `sql` with `values`, or else that of `query`.
    pub async fn get_or(
        &self,
        sql: &str,
        values: &[&str],
        query: impl Future<Output = Result<Vec<RecordBatch>>>,
    ) -> Result<Vec<RecordBatch>> {
        let question: Question = [&[sql], values].concat().into_iter().map(String::from).collect();
        let (now, kept) =
            (self.events.changes(), || self.kept.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some((_, answer)) = kept().get(&question).filter(|(asked, _)| *asked == now) {
            return Ok(answer.clone());
        }
        let answer = query.await?;
        let mut kept = kept();
        kept.retain(|_, (asked, _)| *asked >= now);
        if kept.len() < MOST_ANSWERS && answer.iter().map(RecordBatch::num_rows).sum::<usize>() <= MOST_ROWS {
            kept.insert(question, (now, answer.clone()));
        }
        Ok(answer)
    }
}
