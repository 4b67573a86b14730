//! A portfolio's events in the log.

use std::path::Path;
use std::sync::Arc;

use dreamlog_explorer::Fact;
use dreamlog_schemas::event::{Budget, Claim, Folder};
use dreamlog_schemas::{Body, Error, Event, Result};
use serde::Deserialize;

use super::PortfolioFolder;
use crate::Log;
use crate::log::Right;

macro_rules! conversions {
    ($($kind:ident)*) => {
        /// `body`, if an explorer reads it.
        pub(crate) fn fact_of(body: Body) -> Option<Fact> {
            match body {
                $(Body::$kind(fields) => Some(Fact::$kind(*fields)),)*
                _ => None,
            }
        }

        fn body_of(fact: Fact) -> Body {
            match fact {
                $(Fact::$kind(fields) => Body::$kind(fields.into()),)*
            }
        }
    };
}

conversions!(Rules Opening Reach Unlock Choice Harvest Finding Check Priority Thought Refusal);

pub(super) struct Journal {
    pub log: Arc<Log>,
    /// What its events have for their `task`.
    pub name: String,
    /// The commit that the limits count from.
    pub start: u64,
}

/// With no lap, it would count as an import.
fn event(name: &str, body: Body) -> Event {
    Event { task: name.into(), lap: Some(0), version: 1, body }
}

impl Journal {
    /// Takes the portfolio from any other run, and opens the budget of `key` unless it is open.
    pub async fn claim(log: Arc<Log>, folder: &PortfolioFolder, key: Option<String>) -> Result<Self> {
        let (name, here) = (format!("{}/", folder.name), Folder { path: folder.path.display().to_string() });
        let logged = log.catalog().events("task = $1 AND kind = 'folder'", &[&name]).await?.pop();
        let moved = match logged.map(|event| event.body) {
            Some(Body::Folder(logged)) if logged == here => None,
            Some(Body::Folder(Folder { path })) if Path::new(&path).is_dir() => {
                return Err(Error::usage(format!(
                    "the store's portfolio `{}` is a different one, in {path}",
                    folder.name
                ))
                .hint("give this one another --store"));
            }
            _ => Some(Body::Folder(here)),
        };
        let claim: Vec<_> =
            [Body::Claim(Claim::ours())].into_iter().chain(moved).map(|body| event(&name, body)).collect();
        log.append_drafted(&name, Right::Anyone, move |_| claim.clone()).await?;
        let mut journal = Self { log, name, start: 0 };
        let Some(key) = key else {
            journal.start = journal.commit("min", "kind = 'claim'", &[]).await?.unwrap_or(0);
            return Ok(journal);
        };
        let of_the_key = "kind = 'budget' AND json_get_str(attrs, 'key') = $2";
        journal.start = match journal.commit("min", of_the_key, &[&key]).await? {
            Some(start) => start,
            None => {
                journal.log.append(vec![event(&journal.name, Body::Budget(Budget { key }))]).await?;
                journal.log.head()
            }
        };
        Ok(journal)
    }

    /// The `min` or the `max` of the commits that have such an event of the portfolio.
    pub async fn commit(&self, which: &str, condition: &str, values: &[&str]) -> Result<Option<u64>> {
        #[derive(Deserialize)]
        struct Row {
            found: Option<u64>,
        }
        let sql = format!(r#"SELECT {which}("commit") AS found FROM events WHERE task = $1 AND {condition}"#);
        let rows: Vec<Row> =
            self.log.catalog().records(&sql, &[&[self.name.as_str()], values].concat()).await?;
        Ok(rows.first().and_then(|row| row.found))
    }

    pub async fn facts(&self) -> Result<impl Iterator<Item = Fact>> {
        let events = self.log.catalog().events("task = $1", &[&self.name]).await?;
        Ok(events.into_iter().filter_map(|event| fact_of(event.body)))
    }

    pub async fn append(&self, facts: impl Iterator<Item = Fact>) -> Result<()> {
        self.log.append(facts.map(|fact| event(&self.name, body_of(fact))).collect()).await
    }
}
