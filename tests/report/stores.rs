//! Histories to report on.

use std::fmt::Write;
use std::sync::Arc;

use dreamlog_pipeline::{Log, LogOptions, Store, StoreOptions, SystemClock};
use dreamlog_schemas::{Digest, Seed};
use serde_json::{Value, json};

use crate::agents::Lab;
use crate::support::Project;
use crate::support::server::Response;

/// Ends a script, opens a comment, and runs if it is taken for markup.
pub const HOSTILE: &str = "</script><!--<script><img src=x onerror=alert(1)><b>&amp;%{x}";

pub const PRIVATE: &str = "held-out-0.4711";

/// Six runs of eight chains, made one chain after another. A chain's first score tells how far it will rise,
/// so a strategy that looks before it digs does better than the runs did.
pub fn wasteful_runs() -> Project {
    let mut csv = String::from("world,node,parent,step,score,status\n");
    for world in 0..6 {
        writeln!(csv, "run-{world},n0,,0,1,ok").unwrap();
        for node in 1..=80u64 {
            let (chain, depth) = ((node - 1) / 10, (node - 1) % 10 + 1);
            let score = 1.0 + Seed(world).at(chain).unit().powi(4) * depth as f64;
            let parent = if depth == 1 { 0 } else { node - 1 };
            writeln!(csv, "run-{world},n{node},n{parent},{node},{score},ok").unwrap();
        }
    }
    Project::with_worlds(&csv)
}

/// As [`wasteful_runs`], after a dream of 30 attempts a lap.
pub fn dreamt_runs() -> Project {
    let project = wasteful_runs();
    project.run(&["dream", "--set", "deploy.budget=30", "--set", "deploy.workers=5"]).success();
    project
}

/// One lap of a task that minimises. Node 1 scores 0.5, node 2 fails and node 3 scores 0.25.
pub fn hostile_lab() -> Lab {
    let lab = Lab::new(|request| {
        let program = match request.node() {
            2 => format!("result = {{'error': '{HOSTILE}'}}"),
            node => format!(
                "score = {}  # {HOSTILE}\nresult = {{'feedback': 'so {HOSTILE}', '<i>speed': 7, 'private': {{'test': '{}' + '{}'}}}}",
                if node == 1 { 0.5 } else { 0.25 },
                &PRIVATE[..4],
                &PRIVATE[4..]
            ),
        };
        Response::text(&format!("Trying {HOSTILE}\n```python\n{program}\n```"))
    });
    lab.run([1, 3, 3], &["task.minimize=true", "agent.price=[1000, 1000, 1000]"]).success();
    lab
}

/// A store whose task `t` has `worlds` trees of `size` nodes, each with a note, metrics and a 3 KB program of its own.
/// The blobs are written directly, since syncing each would take minutes.
pub fn with_programs(worlds: u64, size: u64) -> Project {
    let project = Project::new();
    let store = Store::at(project.path("store").to_str().unwrap(), &StoreOptions::default()).unwrap();
    store.make().unwrap();
    let mut bodies = vec![json!({"kind": "task", "minimize": false, "fingerprint": {}})];
    for world in 0..worlds {
        let mut made: Vec<(Vec<u64>, u32, f64)> = Vec::new();
        for node in 0..size {
            let seed = Seed(world).at(node);
            let parent = (node > 0).then(|| made.len() - 1 - seed.below(made.len().min(200)));
            let (mut weights, depth, score) =
                parent.map_or((vec![0; 80], 0, 0.0), |parent| made[parent].clone());
            weights[seed.at(1).below(80)] = world * size + node;
            let line = |(line, weight)| format!("weight_{line} = adjust(weights, {weight:06})\n");
            let program: String = weights.iter().enumerate().map(line).collect();
            let (blob, score) = (Digest::of(&program), score + seed.at(2).unit() - 0.5);
            let packed = zstd::bulk::compress(program.as_bytes(), 1).unwrap();
            std::fs::write(project.path(&format!("store/blobs/{blob}.zst")), packed).unwrap();
            bodies.push(json!({
                "kind": "node", "world": format!("w{world}"), "node": node, "parent": parent, "depth": depth, "blob": blob,
                "status": "ok", "score": score, "note": "Adjusts a weight. ".repeat(20), "metrics": {"speed": score},
                "usd": 0.01,
            }));
            made.push((weights, depth + 1, score));
        }
        bodies.push(json!({"kind": "world", "world": format!("w{world}"), "seed": Seed(world)}));
    }
    let event = |mut body: Value| {
        (body["task"], body["version"]) = (json!("t"), json!(1));
        serde_json::from_value(body).unwrap()
    };
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let log = Log::open(store, LogOptions::new(Arc::new(SystemClock), "test", 1)).await.unwrap();
        log.append(bodies.into_iter().map(event).collect()).await.unwrap();
        log.close().await;
    });
    project
}

/// A task `t` of rollouts, which `robot.py` makes up, after `laps` of 16 under further `settings`.
pub fn robot(laps: &str, settings: &[&str]) -> Project {
    let project = Project::new();
    project.write("t/robot.py", include_str!("robot.py"));
    project.write("t/seed/instruction.txt", "");
    project.write(
        "t/dreamlog.toml",
        r#"
        task = { description = "Push.", seed = "seed", evaluate = "python3 robot.py evaluate", rollouts = true }
        agent.command = "python3 robot.py act 8"
        deploy = { budget = 16, workers = 16 }
        learn = { start = "python3 robot.py train 0.2", command = "python3 robot.py train 0.8", trials = 6 }
        "#,
    );
    let settings = settings.iter().flat_map(|setting| ["--set", setting]);
    project
        .run(&Vec::from_iter(["run", "--task", "t", "--laps", laps].into_iter().chain(settings)))
        .success();
    project
}

/// Two laps, with a judge and a distilled policy.
pub fn taught_robot() -> Project {
    robot("2", &["judge.command=python3 robot.py judge", "learn.distil=python3 robot.py distil"])
}

/// One lap whose attempts, judge and trainer all say [`HOSTILE`], and whose plans are no pictures.
pub fn vandal_robot() -> Project {
    let command = |words: &[&str]| json!([&["python3", "robot.py"], words, &[HOSTILE]].concat());
    let agent = format!("agent.command={}", command(&["vandal"]));
    let trainer = format!("learn.command={}", command(&["train", "0.5"]));
    robot("1", &[&agent, &trainer, "judge.command=python3 robot.py judge", "learn.trials=0"])
}
