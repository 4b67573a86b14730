//! Replay through the command line, beside a hand-written loop of the same policy on the same worlds.
//!
//! The command's time is the CPU time of its whole process, with opening the store and printing. The
//! loop starts with the worlds in memory. The two must give the same means, or the benchmark fails.
#![expect(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod loops;
#[path = "../support/mod.rs"]
mod support;
mod worlds;

use std::time::Instant;

use serde_json::Value;
use tempfile::TempDir;

use self::loops::{Shape, Tally};
use self::support::{Cost, dreamlog, measure};
use self::worlds::World;

const REPEATS: usize = 3;

type Loop = Box<dyn FnMut(&World) -> Tally>;

struct Case {
    policy: &'static str,
    /// The `--param`s that make 1,000 candidates, for worlds of a width and a depth.
    params: fn(u32, u32) -> Vec<String>,
    by_hand: fn(Shape, &Value) -> Loop,
}

fn count(params: &Value, name: &str) -> u32 {
    params[name].as_u64().unwrap() as u32
}

const CASES: [Case; 2] = [
    Case {
        policy: "parallel_refine",
        params: |width, depth| vec![format!("width={width}"), format!("max_depth={depth}..{}", depth + 999)],
        by_hand: |shape, params| {
            Box::new(loops::parallel_refine(shape, count(params, "width"), count(params, "max_depth")))
        },
    },
    Case {
        policy: "halving",
        params: |width, _| {
            vec![
                format!("width={width}..{}", width + 19),
                "patience=3..12".into(),
                "keep=0.4,0.55,0.7,0.85,1".into(),
            ]
        },
        by_hand: |shape, params| {
            Box::new(loops::halving(
                shape,
                count(params, "width"),
                count(params, "patience"),
                params["keep"].as_f64().unwrap(),
            ))
        },
    },
];

fn main() {
    let filter = std::env::args().skip(1).find(|arg| !arg.starts_with("--")).unwrap_or_default();
    println!(
        "| Policy | Worlds | Episodes a CPU-second | By hand | Time against the loop | Two cores against one |"
    );
    println!("|---|---|---|---|---|---|");
    for (width, depth) in [(10, 11), (32, 20)] {
        let worlds: Vec<_> = (0..200).map(|seed| World::grid(seed, width, depth)).collect();
        let folder = TempDir::new().unwrap();
        std::fs::write(folder.path().join("worlds.csv"), worlds::csv(&worlds)).unwrap();
        measure(dreamlog(folder.path()).args(["import", "worlds.csv", "--task", "bench"]));
        let shape = Shape { workers: width, budget: width * depth };
        for case in CASES.iter().filter(|case| format!("{} {width}x{depth}", case.policy).contains(&filter)) {
            let replay = |threads: &str| {
                let mut command = dreamlog(folder.path());
                command.args(["replay", case.policy, "--format", "json", "--threads", threads]);
                command.args([
                    "--workers",
                    &shape.workers.to_string(),
                    "--budget",
                    &shape.budget.to_string(),
                ]);
                command.args((case.params)(width, depth).iter().flat_map(|param| ["--param", param]));
                (0..REPEATS)
                    .map(|_| measure(&mut command))
                    .min_by(|a: &Cost, b| a.wall.total_cmp(&b.wall))
                    .unwrap()
            };
            let (one, two) = (replay("1"), replay("2"));
            let rows: Vec<Value> = serde_json::from_str(&one.stdout).unwrap();
            let by_hand =
                (0..REPEATS).map(|_| time_by_hand(case, shape, &rows, &worlds)).fold(f64::MAX, f64::min);
            let episodes = (rows.len() * worlds.len()) as f64;
            let (ours, theirs) = (episodes / one.cpu, episodes / by_hand);
            let (ratio, scaling) = (one.cpu / by_hand, one.wall / two.wall);
            println!(
                "| {} | {width} × {depth} | {ours:.0} | {theirs:.0} | {ratio:.1}× | {scaling:.2}× |",
                case.policy
            );
        }
    }
    if "laps".contains(&filter) {
        let folder = TempDir::new().unwrap();
        let cost = measure(dreamlog(folder.path()).args(["run", "--task", "circle-packing", "--laps", "5"]));
        println!(
            "\nFive laps of circle packing: {:.1} s, {:.1} CPU-s, {:.0} MB",
            cost.wall, cost.cpu, cost.peak_mb
        );
    }
}

/// Runs the loop for each of the command's `rows`, and checks its means against them.
fn time_by_hand(case: &Case, shape: Shape, rows: &[Value], worlds: &[World]) -> f64 {
    let mut seconds = 0.0;
    for row in rows {
        let mut episode =
            (case.by_hand)(shape, &serde_json::from_str(row["params"].as_str().unwrap()).unwrap());
        let started = Instant::now();
        let sums = worlds.iter().map(&mut episode).fold([0.0; 4], |[best, probes, rounds, missed], tally| {
            [
                best + tally.best,
                probes + f64::from(tally.probes),
                rounds + f64::from(tally.rounds),
                missed + f64::from(tally.missed),
            ]
        });
        seconds += started.elapsed().as_secs_f64();
        let expected = ["best", "probes", "rounds", "missed"].map(|name| row[name].as_f64().unwrap());
        assert_eq!(sums.map(|sum| sum / worlds.len() as f64), expected, "{row}");
    }
    seconds
}
