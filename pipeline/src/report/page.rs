//! Puts the facts, the scripts and Plotly into one HTML file.

use dreamlog_schemas::{Error, Result};
use minijinja::{Environment, context};
use serde::Serialize;

use super::Report;

/// The scripts of these names in a folder of `templates`, one after the other.
macro_rules! scripts {
    ($folder:literal: $($name:literal),*) => {
        concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/", $folder, "/", $name, ".js")), "\n"),*)
    };
}
pub(super) use scripts;

/// They share one scope, and each uses only those before it.
const SCRIPTS: &str = scripts!(
    "report/js":
    "facts",
    "text",
    "scales",
    "charts",
    "page",
    "diff",
    "tree",
    "verdict",
    "progress",
    "best",
    "strips",
    "node",
    "worlds",
    "outcomes",
    "success",
    "models",
    "judges",
    "rollouts",
    "player",
    "revisions",
    "costs",
    "main"
);

impl Report {
    /// The whole page.
    pub fn html(&self) -> Result<String> {
        let mut blocks = vec![
            block("facts", &self.facts),
            block("diffs", &self.diffs.texts),
            block("strips", &self.pictures.strips),
        ];
        blocks.extend(
            self.remarks.iter().enumerate().map(|(world, nodes)| block(&format!("remarks-{world}"), nodes)),
        );
        render(&self.facts.task, "", blocks, SCRIPTS)
    }
}

/// A page with the usual style and this one, whose `scripts` draw its `blocks`.
pub fn render(
    title: &str,
    style: &str,
    blocks: Vec<serde_json::Result<String>>,
    scripts: &str,
) -> Result<String> {
    let failed = |cause: &dyn std::fmt::Display| Error::failed(format!("the page cannot be made: {cause}"));
    let blocks = blocks.into_iter().collect::<Result<String, _>>().map_err(|cause| failed(&cause))?;
    // The crate offers Plotly only as an element, and with MathJax behind it, which would add 2 MB.
    let libraries = plotly::Plot::offline_js_sources();
    let plotly = libraries.split_once('>').and_then(|(_, rest)| rest.split("</script>").next());
    let style = [include_str!("../../templates/report/style.css"), style].concat();
    let (template, parts) = (
        include_str!("../../templates/report/page.html"),
        context! { title, style, blocks, plotly, scripts },
    );
    Environment::new().render_named_str("page.html", template, parts).map_err(|cause| failed(&cause))
}

/// `value` as an element of data. It has no `<`, so no text in it can end the element or open a comment.
pub fn block(id: &str, value: &impl Serialize) -> serde_json::Result<String> {
    let json = serde_json::to_string(value)?.replace('<', r"\u003c");
    Ok(format!("<script type=\"application/json\" id=\"{id}\">{json}</script>\n"))
}
