//! Every command and the library, on tiny stores and on ones ten times the usual size, all made by real laps.
//!
//! `DREAMLOG_BENCH_STORES` names a folder in which to keep the stores for the next run.
#![expect(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

#[expect(dead_code, reason = "the other benchmarks use more of it")]
mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use dreamlog::{
    Agent, Answer, Evaluation, Evaluator, Order, Outcome, Program, Reply, Request, Result, Search, Store,
    async_trait,
};

use self::support::{dreamlog, measure};

/// A command is run this often, and the quickest counts, unless it takes longer than [`SLOW`] seconds.
const TRIES: usize = 3;
const SLOW: f64 = 3.0;

/// A kind of store.
struct Subject {
    name: &'static str,
    sizes: [u32; 2],
    /// Writes the task's files in a folder, and gives the command that fills its store.
    prepare: fn(&Path, u32) -> String,
    /// Each runs in a fresh copy of the folder. Of commands joined by `;`, the last is timed.
    commands: &'static [&'static str],
}

const SUBJECTS: [Subject; 3] = [
    Subject {
        name: "laps",
        sizes: [1, 100],
        prepare: packing,
        commands: &[
            "init new",
            "completions bash",
            "status",
            "best",
            "sql lineage",
            "sql -f laps.sql",
            "replay funnel halving ucb beam --beyond borrow",
            "export",
            "report",
            "audit --dreams 0",
            "audit",
            "import old.csv --task old",
            "deploy",
            "deploy; dream",
            "deploy; dream; select",
            "run --next",
            "compare --seeds 2 --laps 2 --draws 0",
        ],
    },
    Subject {
        name: "laps that learn",
        sizes: [1, 60],
        prepare: learning,
        commands: &["model --out saved --dataset data", "deploy; learn", "report", "audit"],
    },
    Subject {
        name: "tasks of a portfolio",
        sizes: [3, 280],
        prepare: portfolio,
        commands: &["status", "explore many --laps 1 --key next", "export", "report", "audit"],
    },
];

fn write(folder: &Path, name: &str, text: &str) {
    std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    std::fs::write(folder.join(name), text).unwrap();
}

fn packing(folder: &Path, laps: u32) -> String {
    write(folder, "thirteen/dreamlog.toml", "[task]\nbuiltin = 'circle-packing'\ndata = { n = 13 }\n");
    let row = |at: u32| {
        let (world, node) = (at / 111, at % 111);
        let parent = if node > 0 { (node / 2).to_string() } else { String::new() };
        format!("w{world},{node},{parent},{node},{},ok\n", libm::sin(at.into()))
    };
    let rows: String = (0..laps * 111).map(row).collect();
    write(folder, "old.csv", &format!("world,node,parent,step,score,status\n{rows}"));
    write(folder, "laps.sql", "SELECT * FROM laps");
    format!("run --task thirteen --seed 41 --laps {laps}")
}

fn learning(folder: &Path, laps: u32) -> String {
    let settings = "[task]\ndescription = 'Guess.'\nseed = 'guess'\nevaluate = 'sh evaluate'\nrollouts = true\n\
        [agent]\ncommand = ['sh', '-c', 'echo $DREAMLOG_SEED > guess']\n[deploy]\nfixed = true\nbudget = 100\n\
        [learn]\nstart = 'sh train'\ncommand = 'sh train'\npatience = 0\n";
    write(folder, "guess/dreamlog.toml", settings);
    write(folder, "guess/guess", "0");
    write(folder, "guess/evaluate", r#"read n < "$1"; echo "{\"score\": $((${n#"${n%?}"} % 2))}""#);
    write(folder, "guess/train", r#"ls -R "${DREAMLOG_DATASET:-.}" > "$DREAMLOG_OUTPUT/weights""#);
    format!("run --task guess --laps {laps}")
}

fn portfolio(folder: &Path, tasks: u32) -> String {
    let shared = "[task]\nbuiltin = 'circle-packing'\n[deploy]\nbudget = 10\nfixed = true\n";
    write(folder, "many/dreamlog.toml", &format!("{shared}[explore]\nsolved = 'compete'\n"));
    for task in 0..tasks {
        let settings = format!("[task]\ndata = {{ n = {} }}\ngoal = 1.{task:03}\n", 5 + task % 9);
        write(folder, &format!("many/task-{task}/dreamlog.toml"), &settings);
    }
    format!("explore many --laps {}", 2 * tasks)
}

/// Puts the folder back as it was made. It keeps its path, which the log has.
fn restore(folder: &Path) {
    std::fs::remove_dir_all(folder).ok();
    measure(Command::new("cp").arg("-al").arg(folder.with_extension("made")).arg(folder));
}

fn make(subject: &Subject, folder: &Path, size: u32) {
    if !folder.with_extension("made").exists() {
        std::fs::remove_dir_all(folder).ok();
        let fill = (subject.prepare)(folder, size);
        measure(dreamlog(folder).args(fill.split(' ')));
        std::fs::rename(folder, folder.with_extension("made")).unwrap();
    }
}

fn quickest(folder: &Path, mut seconds: impl FnMut() -> f64) -> String {
    let mut least = f64::INFINITY;
    for _ in 0..TRIES {
        restore(folder);
        least = least.min(seconds());
        if least > SLOW {
            break;
        }
    }
    format!("{least:.3}")
}

fn time(folder: &Path, commands: &str) -> String {
    let run = |command: &str| measure(dreamlog(folder).args(command.split(' '))).wall;
    quickest(folder, || commands.split("; ").map(run).fold(0.0, |_, last| last))
}

/// An agent that writes its seed, and an evaluator that scores it.
struct Chance;

#[async_trait]
impl Agent for Chance {
    fn order(&self, _: &Request) -> Result<Order> {
        Ok(Order::default())
    }

    async fn call(&self, request: &Request, _: &Order) -> Reply {
        Answer::Program(Program::single(request.seed.unit().to_string())).into()
    }
}

#[async_trait]
impl Evaluator for Chance {
    async fn evaluate(&self, program: &Program) -> Result<Evaluation> {
        Ok(Outcome::scored(program.sole().unwrap().text().unwrap().parse().unwrap()).into())
    }
}

/// The seconds that `method` takes, with opening the store left out of all but `open`.
async fn call(folder: &Path, method: &str) -> Result<f64> {
    let opening = Instant::now();
    let store = Store::open(folder.join("store").to_str().unwrap()).await?;
    let started = Instant::now();
    match method {
        "open" => return Ok(opening.elapsed().as_secs_f64()),
        "best" => drop(store.best("thirteen").await?),
        "sql" => drop(store.sql("SELECT * FROM nodes").await?),
        #[cfg(feature = "polars")]
        "frame" => drop(store.frame("SELECT * FROM nodes").await?),
        "import" => drop(store.import(folder.join("old.csv"), "old").await?),
        _ => drop(store.run(&Search::new("own", Program::single("0"), Chance, Chance), 1).await?),
    }
    Ok(started.elapsed().as_secs_f64())
}

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let stores = std::env::var_os("DREAMLOG_BENCH_STORES").map_or(scratch.path().into(), PathBuf::from);
    let folder = |subject: &Subject, size| stores.join(format!("{size} {}", subject.name));
    for subject in &SUBJECTS {
        println!(
            "| Seconds | {} {name} | {} {name} |",
            subject.sizes[0],
            subject.sizes[1],
            name = subject.name
        );
        subject.sizes.iter().for_each(|&size| make(subject, &folder(subject, size), size));
        for commands in subject.commands {
            let [tiny, large] = subject.sizes.map(|size| time(&folder(subject, size), commands));
            println!("| `{}` | {tiny} | {large} |", commands.rsplit("; ").next().unwrap());
        }
    }
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let frame = cfg!(feature = "polars").then_some("frame");
    for method in ["open", "best", "sql", "import", "run"].into_iter().chain(frame) {
        let folders = SUBJECTS[0].sizes.map(|size| folder(&SUBJECTS[0], size));
        let [tiny, large] =
            folders.map(|folder| quickest(&folder, || runtime.block_on(call(&folder, method)).unwrap()));
        println!("| `Store::{method}` | {tiny} | {large} |");
    }
}
