//! Workers, and the commands that use them. All listen on 127.0.0.1.

mod access;
mod failures;
mod results;
mod with_minio;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::Value;

use crate::support::{Project, trees};

/// A running `dreamlog worker`. Dropping it ends it.
struct Worker {
    child: Child,
    url: String,
    build: String,
}

impl Worker {
    fn on(project: &Project) -> Self {
        Self::start(&mut project.command(&["worker", "--threads", "1"]))
    }

    fn start(command: &mut Command) -> Self {
        let mut child = command.args(["--listen", "127.0.0.1:0", "--log-format", "json"]).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        let news: Value = serde_json::from_str(&line).unwrap();
        let [url, build] = ["url", "build"].map(|name| news[name].as_str().expect(&line).to_owned());
        Self { child, url, build }
    }

    /// A way to it that counts what it answers.
    fn watched(&self) -> Wire {
        self.signalled_after(usize::MAX, "0")
    }

    /// A way to it that sends it `signal` once it has answered so many `bytes`, and passes on no more.
    fn signalled_after(&self, bytes: usize, signal: &'static str) -> Wire {
        let (listener, answered) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<AtomicUsize>::default());
        let wire =
            Wire { url: format!("http://{}", listener.local_addr().unwrap()), answered: answered.clone() };
        let (address, id) = (self.url.trim_start_matches("http://").to_owned(), self.child.id());
        std::thread::spawn(move || {
            for caller in listener.incoming().flatten() {
                let Ok(worker) = TcpStream::connect(&address) else { continue };
                [&caller, &worker].iter().for_each(|stream| stream.set_nodelay(true).unwrap());
                let (mut calls, mut onward) = (caller.try_clone().unwrap(), worker.try_clone().unwrap());
                std::thread::spawn(move || {
                    std::io::copy(&mut calls, &mut onward).ok();
                    onward.shutdown(Shutdown::Both)
                });
                let answered = answered.clone();
                std::thread::spawn(move || {
                    let mut buffer = [0; 4096];
                    while let Ok(length @ 1..) = (&worker).read(&mut buffer) {
                        let before = answered.fetch_add(length, Ordering::Relaxed);
                        if before + length <= bytes {
                            (&caller).write_all(&buffer[..length]).ok();
                        } else if before <= bytes {
                            Command::new("sh")
                                .args(["-c", &format!("kill -{signal} {id}")])
                                .status()
                                .unwrap();
                        }
                    }
                    caller.shutdown(Shutdown::Both)
                });
            }
        });
        wire
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

struct Wire {
    url: String,
    answered: Arc<AtomicUsize>,
}

impl Wire {
    /// How many bytes have come back since it was last asked.
    fn take(&self) -> usize {
        self.answered.swap(0, Ordering::Relaxed)
    }
}

/// More bytes than a worker answers to be counted in.
const GREETING_BYTES: usize = 1_500;

/// Imports task `t`: two segments, and a last commit that is in none.
fn import(project: &Project) {
    for (seed, worlds) in [(1, 40), (2, 40), (3, 3)] {
        let mut trees = trees::random(seed, worlds, 300);
        trees.iter_mut().for_each(|tree| tree.name = format!("{} of import number {seed}", tree.name));
        project.write("worlds.csv", trees::csv(&trees));
        project.run(&["import", "worlds.csv", "--task", "t"]).success();
    }
}

fn imported() -> Project {
    let project = Project::new();
    import(&project);
    assert_eq!(project.segments().len(), 2);
    project
}

/// Runs `args` alone and then on `cluster`, and asserts that they print the same. Gives the second's standard error.
#[track_caller]
fn assert_alike(project: &Project, cluster: &str, args: &[&str]) -> String {
    let args = [args, &["--format", "csv"]].concat();
    let (alone, split) =
        (project.run(&args).success(), project.run(&[&args[..], &["--cluster", cluster]].concat()));
    assert_eq!(split.code, 0, "{args:?}: {}", split.stderr);
    assert!(alone.stdout.lines().count() > 1, "{args:?} gives no rows");
    let difference = alone.stdout.lines().zip(split.stdout.lines()).find(|(alone, split)| alone != split);
    assert!(alone.stdout == split.stdout, "{args:?} differs at {difference:?}");
    split.stderr
}

/// All that the dreams and selections of `project` have logged, but for when.
fn verdicts(project: &Project) -> Vec<Value> {
    let sql = r#"SELECT kind, lap, policy, value, attrs FROM events
                 WHERE kind IN ('candidate', 'dream', 'selection') ORDER BY "commit", seq"#;
    let verdicts = project.sql(sql);
    assert_eq!(verdicts.last().unwrap()["kind"], "selection");
    verdicts
}
