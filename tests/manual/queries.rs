//! The manual's queries and policies answer, and its page of views is the glossary.

use std::fmt::Write;

use super::{Page, in_repository};
use crate::support::{Project, trees};

fn two_laps() -> Project {
    let project = Project::new();
    project.quick(&["run", "--laps", "2"]).success();
    project.run(&["export"]).success();
    project
}

#[test]
fn the_page_of_views_is_the_glossary_and_no_column_lacks_a_meaning() {
    let glossary = Project::with_worlds(&trees::csv(&trees::random(1, 1, 5))).sql("SELECT * FROM glossary");
    let written = Page::open("docs/views.md").text;
    let mut text = written.split("\n## ").next().unwrap().trim_end().to_owned() + "\n";
    for view in glossary.chunk_by(|a, b| a["view"] == b["view"]) {
        let cell = |row: &serde_json::Value, name: &str| {
            row[name].as_str().unwrap_or_else(|| panic!("{row}")).to_owned()
        };
        let is_inherited = |row: &&serde_json::Value| {
            let same = |event: &serde_json::Value| {
                event["name"] == row["name"] && event["meaning"] == row["meaning"]
            };
            row["view"] != "events" && glossary.iter().take_while(|event| event["view"] == "events").any(same)
        };
        let (inherited, own): (Vec<_>, Vec<_>) = view[1..].iter().partition(is_inherited);
        write!(text, "\n## `{}`\n\n{}\n", cell(&view[0], "view"), cell(&view[0], "meaning")).unwrap();
        if !inherited.is_empty() {
            let names: Vec<_> = inherited.iter().map(|row| cell(row, "name")).collect();
            writeln!(text, "It has `{}` as in `events`.", names.join(", ")).unwrap();
        }
        text += if own.is_empty() { "" } else { "\n| Column | Type | Meaning |\n|---|---|---|\n" };
        for row in own {
            writeln!(text, "| `{}` | {} | {} |", cell(row, "name"), cell(row, "type"), cell(row, "meaning"))
                .unwrap();
        }
    }
    if std::env::var_os("DREAMLOG_TEST_REWRITE").is_some() {
        return std::fs::write(in_repository("docs/views.md"), text).unwrap();
    }
    assert!(written == text, "docs/views.md is stale: run this test with DREAMLOG_TEST_REWRITE=1");
}

#[test]
fn every_policy_replays_and_every_query_answers() {
    let project = two_laps();
    for page in Page::all() {
        for sql in page.examples("sql") {
            if sql.contains("FROM frontier") || sql.contains("FROM tree") {
                project.write("policy.sql", &sql);
                assert!(project.rows(&["replay", "policy.sql"])[0]["probes"].as_f64() > Some(0.0), "{sql}");
            } else {
                // These laps have had no executor.
                assert!(!project.sql(&sql).is_empty() || sql.contains("FROM jobs"), "{sql}");
            }
        }
    }
}

mod with_python {
    use super::*;
    use crate::support::{Output, python};

    #[test]
    #[ignore = "needs Python with DuckDB and Polars"]
    fn the_duckdb_and_polars_examples_give_each_laps_best() {
        let project = two_laps();
        let in_duckdb = |query| format!("import duckdb\nbests = duckdb.sql('''{query} ''').pl()");
        let [duckdb, polars] =
            ["duckdb", "python"].map(|language| Page::open("docs/analysis.md").examples(language));
        assert!(!duckdb.is_empty() && !polars.is_empty());
        for script in duckdb.into_iter().map(in_duckdb).chain(polars) {
            let mut command = python();
            command
                .args(["-c", &format!("{script}\nprint(bests.write_json())")])
                .current_dir(project.path("."));
            let expected = project.sql("SELECT lap, best FROM laps ORDER BY lap");
            assert_eq!(Output::of(&mut command).success().rows(), expected, "{script}");
        }
    }
}
