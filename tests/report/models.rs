//! What the page holds and shows of a task that learns, against the views.

use serde_json::{Value, json};

use super::stores::{HOSTILE, PRIVATE, robot, taught_robot, vandal_robot};
use super::{Page, items, number};
use crate::support::Project;

/// Whether `strips` are the pictures that the evaluator saw of `node`.
fn has_its_pictures(project: &Project, strips: &Value, node: &Value) -> bool {
    let metrics = project.value(&format!("SELECT metrics FROM nodes WHERE node = {node}"));
    let seen: Value = serde_json::from_str(metrics.as_str().unwrap()).unwrap();
    let ends_alike = |name| strips[name]["base64"].as_str().unwrap().ends_with(seen[name].as_str().unwrap());
    ends_alike("plan") && ends_alike("execution")
}

#[test]
fn pictures_keep_to_their_room_and_the_chosen_attempt_and_the_samples_come_first() {
    // An attempt's two pictures take 107 KB of the page.
    let project = robot("1", &["agent.command=python3 robot.py act 100", "learn.command="]);
    let printed = project.run(&["report", "--picture-mb", "1"]).success();
    assert!(printed.stderr.contains("the pictures of 9 attempts, and no room for"), "{printed}");
    let page = Page(project.read("report.html"));
    let (strips, samples) = (page.block("strips"), page.facts()["learning"]["samples"].take());
    assert!(strips.to_string().len() <= 1_000_000 && items(&samples).len() > 3);
    for sample in items(&samples) {
        let strips = &strips[number(&sample["strips"]) as usize];
        assert!(has_its_pictures(&project, strips, &sample["node"]), "{sample}");
    }

    let nodes = page.block("remarks-0");
    let left_out = items(&nodes).iter().rposition(|node| node["pictures"] == "left_out").unwrap();
    let chosen =
        Page::of(&project, &["--picture-mb", "1", "--world", "lap-1", "--node", &left_out.to_string()]);
    assert_eq!(chosen.block("remarks-0")[left_out]["pictures"], 0);
    assert!(has_its_pictures(&project, &chosen.block("strips")[0], &json!(left_out)));
    assert_eq!(Page::of(&project, &["--diff-mb", "0"]).block("strips"), json!([]));
    project.run(&["report", "--world", "lap-1", "--node", "17"]).fails(1, &["no node 17", "node 16"]);
    project.run(&["report", "--node", "1"]).fails(2, &["--world"]);
}

mod with_chromium {
    use super::*;
    use crate::agents::Lab;
    use crate::report::with_chromium::{says, visit};

    const SECTIONS: &str = "[...document.querySelectorAll('section')].map((section) => section.id).join(' ')";

    fn percent(share: &Value) -> String {
        format!("{}%", (100.0 * number(share)).round())
    }

    #[test]
    #[ignore = "needs Chromium"]
    fn rollouts_show_success_failures_revisions_the_judge_and_plans_and_nothing_about_strategies() {
        let project = taught_robot();
        Page::of(&project, &[]);
        let steps = json!([
            ["evaluate", SECTIONS],
            ["text", "#success"],
            ["evaluate", "[...document.querySelectorAll('#success .chart')].map((chart) => chart.data)"],
            ["text", "#models"],
            ["click", "#models td >> text=model-1"],
            ["text", "#models .details"],
            ["text", "#judges"],
            [
                "evaluate",
                "[...document.querySelectorAll('.sample:first-child img')].map((image) => [image.naturalWidth, image.x, image.y])"
            ],
            ["click", "#samples button.link >> nth=-1"],
            ["text", "#node"],
            ["choose", "#samples select", "model-3, distilled"],
            ["text", "#samples"],
            ["resize", 340],
            ["evaluate", "document.documentElement.scrollWidth"]
        ]);
        let [sections, top, charts, models, revision, judges, images, node, distilled, width] =
            visit(&project, steps);
        assert_eq!((sections, width), (json!("success samples models judges rollouts costs"), json!(340)));

        let by_lap = |share: &str| {
            project
                .column(&format!("SELECT avg({share}) FROM nodes WHERE node > 0 GROUP BY lap ORDER BY lap"))
        };
        let drawn = |trace: &Value| Vec::from_iter(items(&trace["y"]).iter().map(number));
        let (rates, laps) = (by_lap("score"), &charts[0][0]);
        says(
            &top,
            &[&format!("Success rose from {} to {} in 1 iteration", percent(&rates[0]), percent(&rates[1]))],
        );
        assert_eq!(drawn(laps), drawn(&json!({"y": rates})));
        // Wilson's bound is the rate from which the one seen lies 1.96 standard errors away.
        let (seen, reach) = (number(&rates[0]), number(&laps["error_y"]["array"][0]));
        assert!((reach / ((seen + reach) * (1.0 - seen - reach) / 16.0).sqrt() - 1.96).abs() < 1e-9);
        for kind in ["plan", "execution"] {
            let bars = items(&charts[1]).iter().find(|bars| bars["name"] == format!("wrong {kind}")).unwrap();
            let shares = by_lap(&format!(
                "CASE WHEN json_get_str(metrics, 'failure') = '{kind}' THEN 1.0 ELSE 0.0 END"
            ));
            assert_eq!(drawn(bars), drawn(&json!({"y": shares})));
        }

        let logged = project.sql("SELECT * FROM models ORDER BY model");
        let [success, before] = ["success", "parent_success"].map(|name| percent(&logged[1][name]));
        let row = format!("model-1\tmodel-0\t1\t{}\t{success}\t{before}\tdeployed", logged[1]["examples"]);
        says(
            &models,
            &[
                &row,
                "The distilled policy, model-3",
                &format!("{}\nsuccess in 6", percent(&logged[3]["success"])),
                "12×\nits speed as its trainer timed it",
                "its speed over a whole call",
            ],
        );
        says(&revision, &["of 1 world, kept by the judge", &format!("won {}", logged[1]["wins"]), "0.125"]);
        says(&judges, &[&format!("\t32\t{}", percent(&project.value("SELECT agreement FROM agreement")))]);

        let [plan, execution] = items(&images) else { panic!("{images}") };
        assert!(
            plan[0] == 32
                && execution[0] == 32
                && number(&plan[1]) < number(&execution[1])
                && plan[2] == execution[2]
        );
        says(&node, &["of lap-2", "Push the cup.", "execution", "Judge", "failure"]);
        says(&distilled, &["of its trial", "It has no plan.png"]);
    }

    #[test]
    #[ignore = "needs Chromium"]
    fn whatever_attempts_judges_and_trainers_write_is_text_or_a_png() {
        let project = vandal_robot();
        let page = Page::of(&project, &[]);
        assert!(
            [PRIVATE, "<svg", "robot.py train"].iter().all(|text| !page.facts().to_string().contains(text))
        );
        assert!(!page.0.contains(PRIVATE) && !page.block("strips").to_string().contains("onload"));
        let (strips, nodes) = (page.block("strips"), page.block("remarks-0"));
        let cell = |is_wanted: fn(&Value) -> bool| {
            let has_it = |node: &Value| is_wanted(&strips[number(&node["pictures"]) as usize]["plan"]);
            format!(".cells button >> nth={}", items(&nodes)[1..].iter().position(has_it).unwrap())
        };
        let steps = json!([
            ["click", cell(|plan| plan == "not_png")],
            ["text", "#node"],
            ["click", cell(|plan| plan == "too_large")],
            ["text", "#node"],
            ["click", cell(Value::is_object)],
            ["wait_for", "#node >> text=plan.png is damaged"],
            ["click", "#success summary"],
            ["wait_for", "#success table"],
            ["text", "#success table"],
            ["chart_text", "#success"],
            ["text", "#models"],
            ["text", "#samples"],
            ["count", "main img:not([src^='data:image/png;base64,']), main script"]
        ]);
        let [text, bomb, table, chart, models, samples, elements] = visit(&project, steps);
        says(&text, &["plan.png is no PNG image", &format!(": {HOSTILE}"), &format!("failure\n{HOSTILE}")]);
        says(&bomb, &["plan.png is too large"]);
        [table, chart].iter().for_each(|reading| says(reading, &[&HOSTILE[..40]]));
        [models, samples].iter().for_each(|reading| says(reading, &[HOSTILE]));
        assert_eq!(elements, 0);
    }

    #[test]
    #[ignore = "needs Chromium"]
    fn a_search_that_learns_keeps_its_trees_and_shows_a_revision_that_was_refused() {
        let lab = Lab::rising();
        // A server's model cannot be deployed without a new name.
        lab.project.write(
            "t/train.py",
            "import os\nopen(os.environ['DREAMLOG_OUTPUT'] + '/weights', 'w').write('1')",
        );
        lab.run([1, 4, 2], &["learn.command=python3 train.py"]).success();
        Page::of(&lab.project, &[]);
        let [sections, page] = visit(&lab.project, json!([["evaluate", SECTIONS], ["text", "body"]]));
        says(&sections, &["verdict progress success models worlds"]);
        says(
            &page,
            &["100% of 4 attempts succeeded", "beats the score that it started from", "not deployed"],
        );
    }
}
