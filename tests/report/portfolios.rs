//! A portfolio's page.

use serde_json::json;

use super::{Page, items};
use crate::portfolio::CIRCLES;
use crate::support::Project;

const MARKUP: &str = "<img src=x onerror=alert(1)></script>";

/// `base` has 40 dependants, of which the first has one more. `far` cannot be solved, and keeps `beyond` locked.
fn wide_portfolio() -> Project {
    let project = Project::new();
    let shared = "[task]\nbuiltin = 'circle-packing'\ndata = { n = 2 }\n[deploy]\nworkers = 1\nbudget = 1\nfixed = true";
    project.write("wide/dreamlog.toml", shared);
    let task = |name: &str, settings: &str| {
        project.write(&format!("wide/{name}/dreamlog.toml"), format!("[task]\n{settings}"))
    };
    task("base", &format!("goal = 0.4\nsalience = 1\ncategory = '{MARKUP}'"));
    (0..40).for_each(|leaf| task(&format!("leaf-{leaf}"), "goal = 0.4\nrequires = ['base']"));
    task("twig", "goal = 0.4\nrequires = ['leaf-0']");
    task("far", "goal = 9\nsalience = 0");
    task("beyond", "requires = ['far']");
    project.run(&["explore", "wide", "--laps", "6"]).success();
    project
}

#[test]
fn a_portfolios_page_agrees_with_the_views() {
    let project = Project::new();
    project.run(&["explore", CIRCLES, "--calls", "60"]).success();
    let facts = Page::of(&project, &[]).facts();
    let (start, end) = (&facts["course"][0], items(&facts["course"]).last().unwrap());
    assert_eq!(*start, json!({"calls": 0, "repertoire": 0, "scope": 2, "depth": 0}));
    assert_eq!(
        *end,
        project.sql("SELECT 60 AS calls, validated AS repertoire, reachable AS scope, depth FROM scope")[0]
    );
    assert_eq!(items(&facts["growth"]).last().unwrap()["size"], end["repertoire"]);
    let unlocks: usize = items(&facts["tasks"]).iter().map(|task| items(&task["unlocks"]).len()).sum();
    assert_eq!(project.value("SELECT count(*) FROM unlocks"), unlocks);
    let bias = items(&facts["weights"]).iter().find(|weight| weight["name"] == "bias").unwrap();
    let latest = project.value("SELECT bias FROM priorities ORDER BY revision DESC LIMIT 1");
    assert_eq!(items(&bias["values"]).last(), Some(&latest));
    assert_eq!(items(&facts["tasks"][0]["circles"]).len(), 5);

    assert_eq!(Page::of(&project, &["--portfolio", CIRCLES]).facts(), facts);
    assert!(Page::of(&project, &["--diff-mb", "0"]).facts()["tasks"][0]["circles"].is_null());
    assert_eq!(Page::of(&project, &["--task", "circles-05"]).facts()["task"], "circles-05");
    project.run(&["report", "--portfolio", "circle"]).fails(1, &["no portfolio `circle`", "circles"]);
}

mod with_chromium {
    use super::super::with_chromium::{says, visit};
    use super::*;

    #[test]
    #[ignore = "needs Chromium"]
    fn a_wide_graph_is_folded_and_any_task_can_be_found() {
        let project = wide_portfolio();
        Page::of(&project, &[]);
        let [page, fold, first, found, all] = visit(
            &project,
            json!([
                ["text", "body"],
                ["chart_text", ".graph"],
                ["text", "#task"],
                ["enter", "input[type=search]", "beyond"],
                ["text", "#task"],
                ["click", "text=Unfold all"],
                ["count", ".graph .box"],
                ["choose", "#growth select", "by week"],
                ["choose", "#priority select", "weights of each category"],
                ["wait_for", "#priority .legendtext:has-text('onerror')"]
            ]),
        );
        let validated = project.value("SELECT validated FROM scope");
        says(&page, &[&format!("{validated} of 44 tasks"), MARKUP]);
        says(&fold, &["base", "twig", "+ 21 more"]);
        says(&first, &["base", "Unlocked", "leaf-0", "and 16 more"]);
        says(&found, &["beyond", "it requires a validated result of far"]);
        assert_eq!(all, 44);
    }
}
