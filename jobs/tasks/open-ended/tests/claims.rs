//! What `docs/benchmarks.md` claims, on a few seeds.

use dreamlog_open_ended::Comparison;
use dreamlog_open_ended::experiments::{ablation, adaptation, persistence, recursion, thinking};

#[test]
fn seeds_are_paired_and_the_papers_figures_stand_beside_ours() {
    let comparison = Comparison::new([("Finds", 1)], 5)
        .with("Ours", [Some(3.0)], |seed| [2.0 * seed.0 as f64])
        .with("Other", [Some(2.0)], |seed| [seed.0 as f64]);
    // Five wins of five have the chance 2 / 32 in a two-sided test.
    assert!(comparison.tests().ends_with("|  | Other | 3.0 ± 0.7 | 2 | 2.00 | 1.50 | 5–0 | 0.062 |\n"));
    assert!(comparison.grid().ends_with("| Ours | 6.0 (3) |\n| Other | 3.0 (2) |\n"));
}

#[test]
fn the_explorer_covers_more_families_than_chance() {
    let comparison = persistence::compare(2);
    let [ours, random] = ["Explorer", "Random"].map(|method| comparison.means(method).unwrap());
    assert!(ours[1] > random[1] && ours[3] < 0.01 * ours[0], "{}", comparison.tests());
}

#[test]
fn a_learnt_priority_follows_what_is_useful() {
    let comparison = adaptation::compare(2);
    let utilities =
        ["Explorer", "Static priority", "Random"].map(|method| comparison.means(method).unwrap()[0]);
    assert!(utilities.is_sorted_by(|a, b| a > b), "{}", comparison.tests());
}

#[test]
fn each_expansion_brings_only_its_own_boundary() {
    let comparison = ablation::discoveries(2);
    for (method, lost) in [("No environmental", 1), ("No temporal", 2), ("No thinking", 3)] {
        for (boundary, found) in comparison.means(method).unwrap().into_iter().enumerate() {
            assert!(if boundary == lost { found == 0.0 } else { found > 12.0 }, "{}", comparison.grid());
        }
    }
}

#[test]
fn only_reuse_leads_past_the_first_items_and_a_seed_repeats() {
    let comparison = recursion::compare(5);
    assert_eq!(comparison.means("No reuse"), Some([1.0, 2.0]));
    assert!(comparison.means("Explorer").unwrap()[0] > 5.0);
    assert_eq!(comparison.tests(), recursion::compare(5).tests());
}

#[test]
fn thinking_with_feedback_finds_more_than_chance_and_habit_finds_nothing() {
    let comparison = thinking::compare(3).unwrap();
    let [ours, chance, habit] = ["Operators, with feedback", "Random mutation", "Exact reuse"]
        .map(|method| comparison.means(method).unwrap()[0]);
    assert!(ours > chance && habit == 0.0, "{}", comparison.tests());
}
