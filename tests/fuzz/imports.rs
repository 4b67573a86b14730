//! Every importer. An import is refused and writes nothing, or gives sound trees to which a second one adds nothing.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use dreamlog_pipeline::import::{Import, Summary};
use dreamlog_pipeline::{Log, Store, Task};
use dreamlog_schemas::event::Node;
use dreamlog_schemas::{Body, Outcome, Result};
use futures::StreamExt;
use object_store::ObjectStore;
use object_store::memory::InMemory;

use super::samples::{self, Files, Sample};
use super::{MESSAGE_BYTES, Mutator, Verdict, fuzz, refused};
use crate::support::Project;

const WORDS: &[&str] =
    &["ok", "failed", "none", "keep", "crash", "error", "combined_score", "migrant", "world", "#"];

struct Case {
    /// What was imported before, if this is a later state of that run.
    earlier: Option<Files>,
    files: Files,
}

impl std::fmt::Debug for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(f, "{}:", if self.earlier.is_some() { "these, after the sample" } else { "these" })?;
        self.files.iter().try_for_each(|(path, bytes)| writeln!(f, "{path}: {}", bytes.escape_ascii()))
    }
}

impl Case {
    fn of(Sample { records, write }: &Sample, mutator: &mut Mutator) -> Self {
        let (changes_records, changes_a_file) =
            mutator.pick(&[(true, false), (true, false), (false, true), (true, true)]);
        let mut files = if changes_records { write(&mutator.json(records)) } else { write(records) };
        let at = mutator.below(files.len());
        if let Some((_, bytes)) = files.get_mut(at).filter(|_| changes_a_file) {
            *bytes = mutator.bytes(bytes);
        }
        Self { earlier: mutator.one_in(4).then(|| write(records)), files }
    }

    async fn check(&self) -> Verdict {
        let (task, objects) = (Task::named("t", &[]).unwrap(), Arc::new(InMemory::new()));
        let (run, mut options) = (OnDisk::new(&self.files), dreamlog::log_options(1));
        let first = match run.read(&task).await {
            Ok(import) => import,
            Err(error) => {
                assert!(error.message.len() < MESSAGE_BYTES);
                return refused(&error);
            }
        };
        options.linger = std::time::Duration::ZERO;
        let log = Log::open(Store::new(objects.clone()), options).await.unwrap();
        let mut earlier_nodes = 0;
        if let Some(files) = &self.earlier {
            earlier_nodes =
                added(&OnDisk::new(files).read(&task).await.unwrap().record(&log, &task).await.unwrap());
        }
        let stored =
            async || objects.list(None).fold(0, async |sum, object| sum + object.unwrap().size).await;
        let before = stored().await;
        let summary = match first.record(&log, &task).await {
            Ok(summary) => summary,
            Err(error) => {
                assert_eq!(stored().await, before);
                return refused(&error);
            }
        };
        let (after, given) =
            (stored().await, self.files.iter().map(|(_, bytes)| bytes.len() as u64).sum::<u64>());
        assert!(after - before < 50_000 + 20 * given, "{given} bytes became {after}");
        assert!(summary.omissions.lines().all(|line| line.len() < MESSAGE_BYTES));
        assert_eq!(named_nodes_of_sound_trees(&log).await, earlier_nodes + added(&summary));

        let head = log.head();
        let again = run.read(&task).await.unwrap().record(&log, &task).await.unwrap();
        assert_eq!((added(&again), log.head()), (0, head), "a second import added to the first");
        Verdict::Accepted
    }
}

struct OnDisk(Project);

impl OnDisk {
    fn new(files: &Files) -> Self {
        let project = Project::new();
        files.iter().for_each(|(path, bytes)| project.write(&format!("run/{path}"), bytes));
        Self(project)
    }

    async fn read(&self, task: &Task) -> Result<Import> {
        Import::read(&self.0.path("run"), task, 1).await
    }
}

fn added(summary: &Summary) -> usize {
    summary.runs.iter().map(|run| run.added).sum()
}

/// Asserts what replay relies on, and counts the nodes that are not added roots.
async fn named_nodes_of_sound_trees(log: &Log) -> usize {
    let (mut depths, mut names) = (HashMap::<String, Vec<u32>>::new(), HashSet::new());
    for event in log.catalog().events("kind = 'node'", &[]).await.unwrap() {
        let Body::Node(node) = event.body else { unreachable!() };
        let Node { world, parent, depth, outcome, name, usd, seconds, blob, .. } = &node;
        let earlier = depths.entry(world.clone()).or_default();
        let is_root = earlier.is_empty();
        assert_eq!((node.node as usize, parent.is_none()), (earlier.len(), is_root), "{node:?}");
        assert_eq!(*depth, parent.map_or(0, |parent| earlier[parent as usize] + 1), "{node:?}");
        assert!(is_root || *outcome != Outcome::None, "{node:?}");
        assert!(outcome.score().is_none_or(f64::is_finite), "{node:?}");
        assert!(usd.iter().chain(seconds).all(|amount| (0.0..f64::INFINITY).contains(amount)), "{node:?}");
        match name {
            Some(name) => assert!(names.insert((world.clone(), name.clone())), "{node:?}"),
            None => assert!(is_root && *outcome == Outcome::None, "{node:?}"),
        }
        if let Some(blob) = blob {
            log.program(blob).await.unwrap();
        }
        earlier.push(*depth);
    }
    names.len()
}

fn fuzz_importer(sample: Sample) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    fuzz(40, WORDS, |mutator| Case::of(&sample, mutator), |case| runtime.block_on(case.check()));
}

/// A test for each of these samples.
macro_rules! importers {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            fuzz_importer(samples::$name());
        }
    )*};
}

importers!(csv, json_lines, parquet, openevolve, skydiscover, trace, shinka, aide, gepa, autoresearch);
