//! A portfolio's history as one page. The scripts in `templates/portfolio` word and draw it.
//!
//! It holds no task's data, folder or program, but for the packings that it draws.

mod history;
mod tasks;

use dreamlog_schemas::Result;
use dreamlog_schemas::event::{Chooser, Finding};
use serde::Serialize;
use serde_json::Value;

use self::history::{History, Point, Weight};
use self::tasks::Task;
use super::page::{self, scripts};
use crate::Log;

/// They share one scope, and each uses only those before it.
const SCRIPTS: &str = concat!(
    scripts!("report/js": "text", "scales", "charts", "page", "best"),
    scripts!("portfolio": "facts", "forest", "task", "graph", "repertoire", "growth", "priority", "main"),
);

/// A portfolio's page, ready to be written.
#[derive(Serialize)]
pub struct PortfolioReport {
    portfolio: String,
    commit: u64,
    /// The start of its hash.
    hash: String,
    chooser: Chooser,
    choices: u32,
    random_choices: u32,
    /// The row of the view.
    diversity: Option<Value>,
    /// The rows of the view.
    growth: Vec<Value>,
    course: Vec<Point>,
    weights: Vec<Weight>,
    tasks: Vec<Task>,
    /// With scores as their tasks' users know them.
    results: Vec<Finding>,
    troubles: Vec<String>,
}

impl PortfolioReport {
    /// The names of the store's portfolios.
    pub async fn names(log: &Log) -> Result<Vec<String>> {
        let rules = log.catalog().events("kind = 'rules'", &[]).await?;
        let mut names: Vec<_> =
            rules.iter().map(|event| event.task.trim_end_matches('/').to_owned()).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// Reads all that the page shows of the portfolio `name`, with its `packings` or without.
    pub async fn gather(log: &Log, name: &str, packings: bool) -> Result<Self> {
        let (catalog, owner) = (log.catalog(), format!("{name}/"));
        let (by_name, by_owner) = ([name], [owner.as_str()]);
        let (events, mut diversity, growth) = futures::try_join!(
            catalog.events("task = $1", &by_owner),
            catalog.records("SELECT * FROM diversity WHERE portfolio = $1", &by_name),
            catalog.records(include_str!("../../../templates/portfolio/growth.sql"), &by_name),
        )?;
        let history = History::of(events)?;
        let mut troubles = Vec::new();
        Ok(Self {
            portfolio: name.into(),
            commit: log.head(),
            hash: log.last_commit().hash.short().into(),
            chooser: history.portfolio.rules().chooser,
            choices: history.choices.len() as u32,
            random_choices: history.choices.iter().filter(|(choice, _)| choice.explored).count() as u32,
            diversity: diversity.pop(),
            growth,
            tasks: tasks::describe(log, &history, packings, &mut troubles).await,
            results: tasks::results(&history.portfolio),
            course: history.course,
            weights: history.weights.into_values().collect(),
            troubles,
        })
    }

    /// Why parts of the page are missing.
    pub fn troubles(&self) -> &[String] {
        &self.troubles
    }

    /// The whole page.
    pub fn html(&self) -> Result<String> {
        let style = include_str!("../../../templates/portfolio/style.css");
        page::render(&self.portfolio, style, vec![page::block("facts", self)], SCRIPTS)
    }
}
