//! Replay against the reference implementation, on real runs.

use crate::support::{Output, Project, python, shared};

const OVER_THE_TREE: &str = "\
-- param c float 0.3
WITH scored AS (SELECT *, coalesce(score, baseline - 1) + $c / (1 + children) - 0.01 * stale AS priority FROM tree)
SELECT node, CASE WHEN depth = 0 THEN 3 ELSE 1 + stalled % 2 END AS copies FROM scored
WHERE failures < 2 AND (gain IS NULL OR gain > -0.5 OR peer_rank < 0.5)
ORDER BY priority DESC NULLS LAST, waited, successes, branch NULLS LAST, node";

#[test]
#[ignore = "needs ../shared, and Python with DuckDB"]
fn replay_agrees_with_the_reference_on_real_runs() {
    let (refine, halving) = (shared("reference/parallel_refine.sql"), shared("reference/halving.sql"));
    for (data, beyond, workers, budget) in [
        ("worlds/circle-packing.csv", "fail", "10", "50"),
        ("worlds/circle-packing.csv", "hide", "3", "40"),
        ("worlds/function-minimization.csv", "hide", "10", "110"),
        ("curves/imdb-p32_IRNN64_relu_last.csv", "fail", "10", "110"),
        ("curves/imdb-p128_LSTM128_avg.csv", "hide", "32", "640"),
    ] {
        let (project, data) = (Project::new(), shared("data").join(data));
        project.run(&["import", data.to_str().unwrap(), "--task", "t"]).success();
        project.write("tree.sql", OVER_THE_TREE);
        let flags = ["--beyond", beyond, "--workers", workers, "--budget", budget];
        let tree = project.path("tree.sql");
        for (policy, shipped) in
            [(&refine, Some("parallel_refine")), (&halving, Some("halving")), (&tree, None)]
        {
            let reference =
                Output::of(python().arg(shared("reference/replay.py")).args([&data, policy]).args(flags))
                    .success();
            let numbers = |line: &str| {
                let (world, rest) = line.split_once(',').unwrap();
                (world.to_owned(), rest.split(',').map(|cell| cell.parse::<f64>().ok()).collect::<Vec<_>>())
            };
            let expected: Vec<_> = reference.stdout.lines().skip(1).map(numbers).collect();
            assert!(expected.len() >= 5);
            for name in policy.to_str().into_iter().chain(shipped) {
                let rows = project.rows(&[&["replay", name, "--episodes"], &flags[..]].concat());
                let measures = |row: &serde_json::Value| {
                    ["best", "probes", "rounds", "missed"].map(|name| row[name].as_f64()).to_vec()
                };
                let mut actual: Vec<_> = rows
                    .iter()
                    .map(|row| (row["world"].as_str().unwrap().to_owned(), measures(row)))
                    .collect();
                actual.sort_by(|a, b| a.0.cmp(&b.0));
                assert_eq!(actual, expected, "{name} on {} with {flags:?}", data.display());
            }
        }
    }
}
