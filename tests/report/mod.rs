//! `report`: what the page holds, and in `with_chromium` what a reader sees of it.

mod facts;
mod models;
mod portfolios;
mod stores;
mod with_chromium;

use serde_json::Value;

use crate::support::Project;

/// The text of a report.
struct Page(String);

impl Page {
    /// Writes `report.html` in `project`.
    #[track_caller]
    fn of(project: &Project, args: &[&str]) -> Self {
        project.run(&[&["report"], args].concat()).success();
        Self(project.read("report.html"))
    }

    /// The data element `id`.
    fn block(&self, id: &str) -> Value {
        let (_, rest) = self.0.split_once(&format!(r#"<script type="application/json" id="{id}">"#)).unwrap();
        serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
    }

    fn facts(&self) -> Value {
        self.block("facts")
    }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}
