//! History continued past its end.

use std::fmt::Write;

use serde_json::Value;

use super::differential::traces;
use crate::support::{Project, trees};

fn chains(chains: &[&[f64]]) -> Project {
    let mut csv = String::from("world,node,parent,step,score,status\nw,r,,0,,none\n");
    for (chain, scores) in chains.iter().enumerate() {
        for (depth, score) in scores.iter().enumerate() {
            let parent = if depth == 0 { "r".into() } else { format!("{chain}.{}", depth - 1) };
            writeln!(csv, "w,{chain}.{depth},{parent},{},{score},ok", 100 * chain + depth + 1).unwrap();
        }
    }
    Project::with_worlds(&csv)
}

/// The attempts along the first branch, taken to `depth`.
fn first_branch(project: &Project, depth: usize, seed: usize) -> Vec<Value> {
    let (depth, seed) = (format!("max_depth={depth}"), seed.to_string());
    project.rows(&[
        "replay",
        "parallel_refine",
        "--trace",
        "--episodes",
        "--beyond",
        "borrow",
        "--param",
        "width=1",
        "--param",
        &depth,
        "--seed",
        &seed,
    ])
}

#[test]
fn a_cut_branch_goes_on_like_a_longer_one_shifted_to_its_own_best() {
    // The bests are 2, 4 and 6, so the cap is 8. The donor goes from 1 to 4, 3/7 of its way to the cap.
    let rows = first_branch(&chains(&[&[2.0], &[1.0, 4.0], &[6.0]]), 2, 0);
    assert_eq!(
        (&rows[0]["score"], &rows[0]["missed"], &rows[1]["missed"]),
        (&2.0.into(), &false.into(), &true.into())
    );
    assert!((rows[1]["score"].as_f64().unwrap() - (2.0 + 6.0 * 3.0 / 7.0)).abs() < 1e-12);
}

#[test]
fn a_diverged_run_that_recovers_lifts_no_branch_past_itself() {
    let project = chains(&[&[-0.5], &[-1e15, -0.7], &[-0.6], &[-0.4]]);
    for seed in 0..5 {
        let scores: Vec<_> =
            first_branch(&project, 30, seed).iter().map(|row| row["score"].as_f64().unwrap()).collect();
        assert!(scores.len() == 30 && scores.iter().all(|&score| score <= -0.5), "{scores:?}");
    }
}

#[test]
fn past_the_deepest_record_gains_shrink_and_stay_under_the_cap() {
    let rows = first_branch(&chains(&[&[1.0, 2.0], &[1.0, 2.0], &[2.0, 3.0]]), 33, 0);
    let scores: Vec<_> = rows.iter().map(|row| row["score"].as_f64().unwrap()).collect();
    assert!(scores.is_sorted() && scores[32] > 2.0 && scores[32] < 4.0, "{scores:?}");
    assert!(scores[32] - scores[31] < (scores[2] - scores[1]) / 5.0, "{scores:?}");
}

#[test]
fn scaling_the_scores_changes_no_decision() {
    let worlds = trees::random(3, 8, 80);
    let mut scaled = worlds.clone();
    scaled
        .iter_mut()
        .flat_map(|world| &mut world.nodes)
        .for_each(|node| node.score = node.score.map(|score| score * 1024.0));
    let trace = |worlds| {
        traces(&Project::with_worlds(&trees::csv(worlds)).rows(&[
            "replay",
            "halving",
            "--trace",
            "--episodes",
            "--beyond",
            "borrow",
        ]))
    };
    let mut expected = trace(&worlds);
    expected.values_mut().flatten().for_each(|step| step.2 = step.2.map(|score| score * 1024.0));
    assert_eq!(trace(&scaled), expected);
}
