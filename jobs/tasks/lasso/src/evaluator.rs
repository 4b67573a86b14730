//! Builds a candidate, times it on fresh instances, and checks what it wrote.

use std::collections::{BTreeMap, VecDeque};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use dreamlog_runner::evaluators::{Harness, Needs, Recipe};
use dreamlog_runner::sandbox::{Job, Launch, Profile, Sandbox, Slot, broken};
use dreamlog_runner::{CommandLine, Evaluation, Evaluator, Program, async_trait};
use dreamlog_schemas::{Digest, Error, Outcome, Result, Seed};

use crate::Family;
use crate::check::{check, longest_output};
use crate::quiet::Turn;

/// A solver that hangs keeps every other evaluation waiting, so this is short.
const TIMEOUT: f64 = 30.0;

const BINARY: &str = "./solver";

/// Builds are kept, the latest first, since a tuner often comes back to a program.
const KEPT_BYTES: usize = 64 << 20;

/// The harness of `lasso-path`.
pub struct Stopwatch;

impl Harness for Stopwatch {
    fn needs(&self, seed: &Path) -> Result<Needs> {
        let (compiler, flags, hint) = match seed.extension().is_some_and(|ending| ending == "rs") {
            true => ("rustc".into(), "--edition=2021 -Copt-level=3 -Ctarget-cpu=native", "install Rust"),
            false => (
                std::env::var("CXX").unwrap_or("c++".into()),
                "-std=c++17 -O3 -march=native -fopenmp-simd -pthread",
                "install g++ or clang++, or name a C++ compiler in CXX",
            ),
        };
        let words = compiler.split_whitespace().chain(flags.split(' ')).chain(["-o", BINARY]);
        let command = CommandLine::of(words);
        let version = std::process::Command::new(&command.words()[0]).arg("--version").output();
        if !version.is_ok_and(|version| version.status.success()) {
            return Err(Error::failed(format!("lasso-path needs a compiler, and `{compiler}` does not run"))
                .hint(hint));
        }
        Ok(Needs { command, read: Vec::new(), timeout: TIMEOUT, gpu: false })
    }

    fn evaluator(&self, recipe: Recipe, profile: Profile, slots: usize) -> Result<Arc<dyn Evaluator>> {
        Ok(Arc::new(Timer { recipe, sandbox: Sandbox::new(profile, slots)?, builds: Mutex::default() }))
    }
}

struct Timer {
    recipe: Recipe,
    sandbox: Sandbox,
    builds: Mutex<VecDeque<(Digest, Arc<[u8]>)>>,
}

/// Why there is no score.
enum Stop {
    /// The candidate is at fault: a class, and what to tell its author.
    Fails(&'static str, String),
    /// The machine is.
    Broken(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Broken(error)
    }
}

/// What a job left at `path`, if that is a plain file of at most `most` bytes. A link would be followed with our rights.
fn left_at(path: &Path, most: usize) -> Option<Vec<u8>> {
    path.symlink_metadata().ok().filter(|file| file.is_file() && file.len() <= most as u64)?;
    std::fs::read(path).ok()
}

fn place(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    std::fs::write(path, bytes)?;
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755))
}

async fn compute<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let _turn = Turn::shared().await?;
    tokio::task::spawn_blocking(work).await.map_err(broken)
}

impl Timer {
    /// Runs `words`, and gives the seconds that the warden counted.
    async fn run(&self, slot: &mut Slot<'_>, mut words: Vec<String>, subject: &str) -> Result<f64, Stop> {
        let launch = Launch::Program { program: words.remove(0), stdin: None, env: BTreeMap::new() };
        let finished = slot.run_for_a_prompt(&Job { launch, args: words }, &self.recipe.secrets).await?;
        match self.sandbox.failure(&finished) {
            Some((class, error)) => Err(Stop::Fails(class, format!("{subject}: {error}"))),
            None => Ok(finished.seconds),
        }
    }

    async fn build(&self, program: &Program) -> Result<Arc<[u8]>, Stop> {
        let source = program.sole().ok_or(Stop::Fails("compile", "the program must be one file".into()))?;
        let (digest, builds) =
            (Digest::of(&source.bytes), || self.builds.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some((_, binary)) = builds().iter().find(|(built, _)| *built == digest) {
            return Ok(binary.clone());
        }
        let (mut slot, _turn) = (self.sandbox.slot().await?, Turn::shared().await?);
        let name = Path::new("solver").with_extension(self.recipe.seed.extension().unwrap_or("cpp".as_ref()));
        place(&slot.work().join(&name), &source.bytes).map_err(broken)?;
        let words = [self.recipe.command.argv(), vec![name.display().to_string()]].concat();
        self.run(&mut slot, words, "the compiler failed").await.map_err(|stop| match stop {
            Stop::Fails("crash", error) => Stop::Fails("compile", error),
            other => other,
        })?;
        let binary =
            left_at(&slot.work().join(BINARY), KEPT_BYTES).map(Arc::<[u8]>::from).ok_or_else(|| {
                Stop::Fails(
                    "compile",
                    format!("the compiler left no program of up to {} MiB", KEPT_BYTES >> 20),
                )
            })?;
        let (mut builds, mut bytes) = (builds(), 0);
        builds.push_front((digest, binary.clone()));
        builds.retain(|(_, binary)| {
            bytes += binary.len();
            bytes <= KEPT_BYTES
        });
        Ok(binary)
    }

    /// The milliseconds that `binary` takes for an instance of `family`, if its answer is right.
    async fn time(&self, binary: &[u8], family: Family, seed: Seed) -> Result<f64, Stop> {
        let subject = format!("on the {} instance", family.shape().0);
        let instance = compute(move || family.draw(seed)).await?;
        let (mut slot, turn) = (self.sandbox.slot().await?, Turn::alone().await?);
        for (name, bytes) in [(BINARY, binary), ("input", &instance.to_bytes())] {
            place(&slot.work().join(name), bytes).map_err(broken)?;
        }
        let seconds =
            self.run(&mut slot, [BINARY, "input", "output"].map(String::from).into(), &subject).await?;
        let output = left_at(&slot.work().join("output"), longest_output(&instance));
        drop((slot, turn));
        let output = output.ok_or("the output is missing, or has more records than there are coefficients");
        let verdict = compute(move || check(&instance, &output?)).await?;
        verdict.map(|()| seconds * 1e3).map_err(|fault| Stop::Fails("wrong", format!("{subject}: {fault}")))
    }

    async fn score(&self, program: &Program, seed: Seed) -> Result<Evaluation, Stop> {
        let binary = self.build(program).await?;
        let (mut evaluation, mut logs) = (Evaluation::from(Outcome::None), 0.0);
        for family in Family::ALL {
            let milliseconds = self.time(&binary, family, seed).await?;
            let shown = (milliseconds * 100.0).round() / 100.0;
            evaluation.details.metrics.insert(format!("{}_ms", family.shape().0), shown.into());
            evaluation.seconds += milliseconds / 1e3;
            logs += libm::log(milliseconds);
        }
        Ok(Evaluation { outcome: Outcome::scored(libm::exp(-logs / Family::ALL.len() as f64)), ..evaluation })
    }
}

#[async_trait]
impl Evaluator for Timer {
    async fn evaluate(&self, program: &Program) -> Result<Evaluation> {
        // Not from the run's seed, which an agent could know.
        let seed = Seed(getrandom::u64().map_err(broken)?);
        let mut evaluation = match self.score(program, seed).await {
            Ok(evaluation) => evaluation,
            Err(Stop::Fails(class, error)) => Outcome::failed(class, error).into(),
            Err(Stop::Broken(error)) => return Err(error),
        };
        evaluation.details.private.insert("instances".into(), seed.0.to_string().into());
        Ok(evaluation)
    }

    async fn close(&self) {
        self.sandbox.close().await;
    }
}
