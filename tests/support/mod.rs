//! A scratch folder in which to run `dreamlog`.

pub mod cloud;
pub mod server;
pub mod trees;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// Makes laps small and dreams short.
pub const QUICK: [&str; 6] =
    ["--set", "deploy.workers=4", "--set", "deploy.budget=24", "--set", "dream.candidates=24"];

pub struct Project {
    folder: TempDir,
    /// Given to each of its commands.
    pub variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl std::fmt::Display for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit {}\n{}{}", self.code, self.stdout, self.stderr)
    }
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn success(self) -> Self {
        assert_eq!(self.code, 0, "{self}");
        self
    }

    /// Asserts the exit code, and that standard error has each of `parts`.
    #[track_caller]
    pub fn fails(self, code: i32, parts: &[&str]) -> Self {
        assert!(
            self.code == code && parts.iter().all(|part| self.stderr.contains(part)),
            "expected {parts:?} in {self}"
        );
        self
    }

    #[track_caller]
    pub fn rows(&self) -> Vec<Value> {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {self}"))
    }
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Project {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), variables: Vec::new() }
    }

    /// A project whose store has the worlds of `csv` as task `t`.
    pub fn with_worlds(csv: &str) -> Self {
        let project = Self::new();
        project.write("worlds.csv", csv);
        project.run(&["import", "worlds.csv", "--task", "t"]).success();
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `dreamlog`, with none of the test's environment but `PATH`.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dreamlog"));
        command
            .args(args)
            .current_dir(self.folder.path())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs(self.variables.clone());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args))
    }

    /// `dreamlog COMMAND` on small laps of circle packing.
    pub fn quick(&self, args: &[&str]) -> Output {
        self.run(&[args, &["--task", "circle-packing"], &QUICK].concat())
    }

    /// The rows that a command prints.
    #[track_caller]
    pub fn rows(&self, args: &[&str]) -> Vec<Value> {
        self.run(&[args, &["--format", "json"]].concat()).success().rows()
    }

    #[track_caller]
    pub fn sql(&self, query: &str) -> Vec<Value> {
        self.rows(&["sql", query])
    }

    /// The first column of a query.
    #[track_caller]
    pub fn column(&self, query: &str) -> Vec<Value> {
        self.sql(query).iter().map(|row| row.as_object().unwrap().values().next().unwrap().clone()).collect()
    }

    /// The one value of a query.
    #[track_caller]
    pub fn value(&self, query: &str) -> Value {
        let [value] = &self.column(query)[..] else { panic!("not one row: {query}") };
        value.clone()
    }

    pub fn commit_path(&self, number: usize) -> PathBuf {
        self.path(&format!("store/log/{number:020}.parquet"))
    }

    pub fn commits(&self) -> usize {
        std::fs::read_dir(self.path("store/log")).map_or(0, Iterator::count)
    }

    /// The files of its store's segments, in order.
    pub fn segments(&self) -> Vec<PathBuf> {
        let files = std::fs::read_dir(self.path("store/segments")).into_iter().flatten();
        let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
        paths.sort();
        paths
    }

    pub fn delete_segments(&self) {
        self.segments().iter().for_each(|path| std::fs::remove_file(path).unwrap());
    }

    /// Leaves its store as a crash just after commit `kept` could have.
    pub fn cut_log(&self, kept: usize) {
        self.delete_segments();
        (kept + 1..=self.commits())
            .for_each(|number| std::fs::remove_file(self.commit_path(number)).unwrap());
    }
}

/// A file of the real runs and the reference implementation, which lie beside the repository.
pub fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared").join(name)
}

/// The seeds of a random search: `0..count`, unless `DREAMLOG_TEST_SEEDS` gives others in that form.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(given) = std::env::var("DREAMLOG_TEST_SEEDS") else { return 0..count };
    let (first, end) = given.split_once("..").expect("DREAMLOG_TEST_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Python with DuckDB and PyArrow.
pub fn python() -> Command {
    Command::new(std::env::var_os("DREAMLOG_TEST_PYTHON").unwrap_or("python3".into()))
}
