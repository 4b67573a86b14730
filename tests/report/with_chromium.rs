//! What a reader sees, in headless Chromium with no network and no WebGL. `browser.py` has the steps.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use super::stores::{HOSTILE, dreamt_runs, hostile_lab, wasteful_runs, with_programs};
use super::{Page, items, number};
use crate::agents::Lab;
use crate::support::{Output, Project, python};

const NODE_NUMBER: &str = "#worlds input[type=number]";

/// What `steps` read in the `report.html` of `project`.
#[track_caller]
pub fn visit<const READINGS: usize>(project: &Project, steps: Value) -> [Value; READINGS] {
    let mut browser = python();
    browser.args(["-c", include_str!("browser.py")]).arg(project.path("report.html"));
    let mut browser =
        browser.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    write!(browser.stdin.take().unwrap(), "{steps}").unwrap();
    Output::from(browser.wait_with_output().unwrap()).success().rows().try_into().unwrap()
}

#[track_caller]
pub fn says(reading: &Value, parts: &[&str]) {
    let text = reading.as_str().unwrap();
    assert!(parts.iter().all(|part| text.contains(part)), "expected {parts:?} in {text}");
    assert!(!["undefined", "NaN", "[object"].iter().any(|slip| text.contains(slip)), "{text}");
}

/// The numbers in `reading` that have a decimal point.
fn decimals(reading: &Value) -> Vec<f64> {
    let words = reading.as_str().unwrap().split([' ', ',', '\n']);
    words.filter(|word| word.contains('.')).filter_map(|word| word.parse().ok()).collect()
}

#[test]
#[ignore = "needs Chromium"]
fn after_an_import_and_a_dream_the_top_says_which_strategy_is_better_and_by_how_much() {
    let project = dreamt_runs();
    let facts = Page::of(&project, &[]).facts();
    let [headline, page] = visit(
        &project,
        json!([
            ["click", "#verdict summary"],
            ["wait_for", "#verdict table"],
            ["text", "h2 >> nth=0"],
            ["text", "body"]
        ]),
    );
    let winner = project.value("SELECT policy FROM events WHERE kind = 'dream'");
    let (family, _) = winner.as_str().unwrap().split_once('-').unwrap();
    says(&headline, &[&format!("The {family} strategy"), "have served you better", "after 30 attempts"]);
    let own = project.value(
        "SELECT avg(best) FROM (SELECT max(score) AS best FROM nodes WHERE node <= 30 GROUP BY world)",
    );
    let theirs =
        items(&facts["rematch"]["runs"]).iter().map(|run| number(&run["bests"][2])).sum::<f64>() / 6.0;
    let [shown_theirs, shown_own] = decimals(&headline)[..] else { panic!("{headline}") };
    assert!((shown_own - number(&own)).abs() < 0.06 && (shown_theirs - theirs).abs() < 0.06, "{headline}");
    says(
        &page,
        &[
            "6 imported runs · 480 attempts",
            "This is an estimate",
            "Island sampling",
            "not run yet",
            "imported and not measured here",
            "--task FOLDER --store STORE",
            "no calls",
        ],
    );
}

#[test]
#[ignore = "needs Chromium"]
fn runs_that_no_strategy_beats_are_not_told_otherwise() {
    let chain = (1..=20).map(|node| format!("w,n{node},n{},{node},{node},ok\n", node - 1));
    let project = Project::with_worlds(&format!(
        "world,node,parent,step,score,status\nw,n0,,0,0,ok\n{}",
        String::from_iter(chain)
    ));
    project.run(&["dream", "--set", "dream.candidates=24"]).success();
    Page::of(&project, &[]);
    let [verdict] = visit(&project, json!([["text", "#verdict"]]));
    says(&verdict, &["would not have beaten your 20", "One run is little to go on"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_click_shows_a_nodes_score_error_and_diff_as_text_whatever_they_hold() {
    let lab = hostile_lab();
    Page::of(&lab.project, &[]);
    let steps = json!([
        ["text", "#node"],
        ["click_node", "node 1:"],
        ["text", "#node"],
        ["text", "#node .added"],
        ["press", "ArrowDown"],
        ["text", "#node"],
        ["text", "body"],
        ["count", "img, main i"]
    ]);
    let [best, first, added, failed, page, elements] = visit(&lab.project, steps);
    says(&best, &["Node 3 of lap-1", "0.25 0.75 better than its parent"]);
    says(
        &first,
        &["Node 1 of", "0.5 0.5 better", &format!("Trying {HOSTILE}"), &format!("so {HOSTILE}"), "<i>speed"],
    );
    says(&added, &[&format!("score = 0.5  # {HOSTILE}")]);
    says(&failed, &["Node 2 of", "failed: error", &format!("Error\n{HOSTILE}")]);
    let usd = format!("${:.2}", number(&lab.project.value("SELECT sum(usd) FROM calls")));
    says(
        &page,
        &["lower is better", "The best: 0.25", "No strategies have been compared", "agent\tm\t3", &usd],
    );
    assert_eq!(elements, 0);
}

#[test]
#[ignore = "needs Chromium"]
fn names_are_text_in_the_title_the_tables_and_the_charts() {
    let (project, task, world) =
        (Project::new(), "<img src=x onerror=alert(1)>", "<b>x</b><!--&amp;%{x}</script>");
    project.write(
        "w.csv",
        format!("world,node,parent,step,score,status\n{world},r,,0,1,ok\n{world},a,r,1,2,ok\n"),
    );
    project.run(&["import", "w.csv", "--task", task]).success();
    Page::of(&project, &[]);
    let steps = json!([
        ["evaluate", "document.title"],
        ["text", "h1"],
        ["text", "#worlds table"],
        ["hover_point", "#progress", 1, 1],
        ["chart_text", "#progress"]
    ]);
    let [title, heading, table, chart] = visit(&project, steps);
    assert_eq!((title, heading), (json!(format!("{task} · dreamlog")), json!(task)));
    says(&table, &[world]);
    says(&chart, &[&format!("{world}\n"), &format!("{world}: 2")]);
}

#[test]
#[ignore = "needs Chromium"]
fn the_slider_plays_both_episodes_round_by_round() {
    let project = dreamt_runs();
    let traces = Page::of(&project, &[]).facts()["duels"][0]["episodes"][1].take();
    let pictures =
        "[...document.querySelectorAll('#episode canvas')].map((canvas) => canvas.toDataURL()).join()";
    let steps = json!([
        ["enter", "#episode input", "2"],
        ["text", "#episode .split p >> nth=0"],
        ["text", "#episode .split p >> nth=1"],
        ["evaluate", pictures],
        ["click", "button:text-is('Play')"],
        ["wait_for", "text=/round [4-9] of/"],
        ["evaluate", pictures],
        ["text", "#episode h3"]
    ]);
    let [incumbent, winner, early, later, titles] = visit(&project, steps);
    for (tally, trace) in [incumbent, winner].iter().zip(items(&traces)) {
        let size = items(&trace["rounds"]).iter().filter(|round| number(round) <= 2.0).count();
        let best = items(&trace["scores"])[..size].iter().filter_map(Value::as_f64).fold(0.0, f64::max);
        says(tally, &[&format!("after {} attempts", size - 1)]);
        assert!((decimals(tally)[0] - best).abs() < 1e-5, "{tally}");
    }
    assert_ne!(early, later);
    says(&titles, &["Incumbent: parallel_refine", "Winner: "]);
}

#[test]
#[ignore = "needs Chromium"]
fn each_shipped_task_has_its_picture_and_fits_a_phone_in_light_and_dark() {
    let paper = "document.querySelector('.main-svg').style.background";
    for (task, picture) in [
        ("circle-packing", ".packing circle >> nth=25"),
        ("sum-difference", "text=/members, .* sums and .* differences/"),
        ("autocorrelation", "text=/step, of/"),
    ] {
        let project = Project::new();
        project
            .run(&[&["run", "--task", task, "--laps", "2"], &crate::support::QUICK[..]].concat())
            .success();
        Page::of(&project, &[]);
        let steps = json!([
            ["wait_for", picture],
            ["evaluate", paper],
            ["prefer", "dark"],
            ["evaluate", paper],
            ["text", "body"],
            ["resize", 340],
            ["evaluate", "document.documentElement.scrollWidth"]
        ]);
        let [light, dark, page, width] = visit(&project, steps);
        assert!(light != dark && width == 340, "{light} {dark} {width}");
        let best = format!("The best: {:.9}", number(&project.rows(&["best"])[0]["score"]));
        says(
            &page,
            &[best.trim_end_matches('0'), "2 laps", "For lap 1: parallel_refine", "The forecast for lap 3"],
        );
    }
}

#[test]
#[ignore = "needs Chromium"]
fn versions_have_charts_of_their_own_and_an_open_lap_is_shown() {
    let lab = Lab::rising();
    lab.run([1, 4, 2], &[]).success();
    let evaluator =
        lab.project.read("t/evaluate.py").replace(r#"program.get("score")"#, r#"program["score"] / 100"#);
    lab.project.write("t/evaluate.py", evaluator);
    lab.run([2, 8, 2], &["limits.calls=6"]).success();
    Page::of(&lab.project, &[]);
    let highest = "Math.max(...document.querySelector('#progress .chart').data.flatMap((trace) => trace.y))";
    let steps = json!([
        ["evaluate", highest],
        ["choose", "#progress select", "Laps, version 1"],
        ["evaluate", highest],
        ["click_point", "#progress"],
        ["wait_for", "#node >> text=Node 4 of lap-1"],
        ["text", "body"]
    ]);
    let [second, first, page] = visit(&lab.project, steps);
    assert_eq!((number(&first), number(&second)), (5.0, 0.05));
    says(&page, &["The best: 0.05", "lap-2\tnot finished\t2", "never compared"]);
}

#[test]
#[ignore = "needs Chromium"]
fn wild_scores_failed_roots_and_hundreds_of_worlds_leave_the_charts_readable() {
    let mut csv = String::from(
        "world,node,parent,step,score,status\nlone,r,,0,,none\ndead,r,,0,,failed\ndead,a,r,1,,failed\n",
    );
    for world in 0..300 {
        let root = if world % 2 == 0 { ",failed" } else { "-1e15,ok" };
        csv += &format!("w{world},r,,0,{root}\nw{world},a,r,1,0.{world:03},ok\nw{world},b,a,2,-1e15,ok\n");
    }
    let project = Project::with_worlds(&csv);
    project.run(&["dream", "--set", "dream.candidates=24"]).success();
    Page::of(&project, &[]);
    let steps = json!([
        ["evaluate", "document.querySelector('#progress .chart').layout.yaxis.range"],
        ["choose", "#worlds select", "Score by attempt"],
        ["click_node", "node 2:"],
        ["text", "#node"],
        ["click", "td >> text=lone"],
        ["text", "#node"],
        ["click", "td >> text=dead"],
        ["text", "body"]
    ]);
    let [range, wild, lone, page] = visit(&project, steps);
    assert!(number(&range[0]) > -1.0 && number(&range[1]) > 0.299, "{range}");
    says(&wild, &["Node 2 of w299", "−1e+15"]);
    says(&lone, &["The root of lone", "not scored"]);
    says(&page, &["302 imported runs", "The root of dead", "failed: unknown"]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_history_with_no_dream_or_no_score_says_so() {
    let failures =
        Project::with_worlds("world,node,parent,step,score,status\nw,r,,0,,failed\nw,a,r,1,,failed\n");
    for (project, words) in
        [(wasteful_runs(), "Run dreamlog dream --task t"), (failures, "No attempt has a score")]
    {
        Page::of(&project, &[]);
        let [page] = visit(&project, json!([["text", "body"]]));
        says(&page, &[words]);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn fifty_thousand_programs_in_one_world_open_and_answer() {
    let project = with_programs(1, 50_000);
    let page = Page::of(&project, &[]);
    let nodes = page.block("remarks-0");
    let left_out = items(&nodes).iter().position(|node| node["diff"] == "left_out").unwrap().to_string();
    let steps = json!([
        ["text", "#node"],
        ["click", "#worlds .tree"],
        ["text", "#node"],
        ["click", "[aria-label='Zoom in'] >> nth=0"],
        ["enter", NODE_NUMBER, left_out],
        ["text", "#node"]
    ]);
    let [best, clicked, other] = visit(&project, steps);
    assert!(page.0.len() < 35_000_000);
    assert_ne!(best, clicked);
    says(&best, &["= adjust(weights", "bytes left out"]);
    says(&other, &["8 MB of diffs", "--diff-mb", "SELECT blob(blob) FROM nodes"]);
}
