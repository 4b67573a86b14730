//! The tasks that are built into the binary.

use std::sync::Arc;

use dreamlog_autocorrelation::Autocorrelation;
use dreamlog_circle_packing::Circles;
use dreamlog_cup_pushing as cup_pushing;
use dreamlog_kernels::{KernelHarness, KernelTask};
use dreamlog_lasso as lasso;
use dreamlog_pipeline::{Scoring, Shipped, Task};
use dreamlog_runner::evaluators::Harness;
use dreamlog_schemas::{Error, Result, suggest};
use dreamlog_sum_difference::SumDifference;
use dreamlog_tuner::Tuner;

/// The task whose data says how many circles it has.
const CIRCLE_PACKING: &str = "circle-packing";

/// The task that is made from a file of runs.
const RECORDED: &str = "recorded";

/// The task that is made from a file with shapes and a reference kernel.
const KERNEL: &str = "kernel";

/// The task that is only settings and a seed, and runs by commands as a user's does.
const CUP_PUSHING: &str = "cup-pushing";

type Make = fn() -> Shipped;

const TASKS: [(&str, Make); 3] = [
    ("sum-difference", || Shipped::puzzle(SumDifference)),
    ("autocorrelation", || Shipped::puzzle(Autocorrelation)),
    ("lasso-path", || timed(lasso::DESCRIPTION.into(), "solver.cpp", lasso::SEED.into(), lasso::Stopwatch)),
];

/// A task that scores source code by its speed.
fn timed(
    description: String,
    file_name: &'static str,
    seed: String,
    harness: impl Harness + 'static,
) -> Shipped {
    let (agent, scoring) = (Arc::new(Tuner), Scoring::Source(Arc::new(harness)));
    Shipped { description, file_name, seed, minimize: false, agent, scoring }
}

/// The kernel task of this name, or in this file.
fn kernel(task: &Task, source: String) -> Result<Shipped> {
    let sizes = task.settings.sizes.clone();
    let opened = KernelTask::open(&source, &sizes)?;
    Ok(timed(opened.description(), "kernels.cu", opened.seed, KernelHarness { task: source, sizes }))
}

fn kernel_file(task: &Task) -> Result<String> {
    let file = task.settings.file.as_ref().map(|file| task.folder.clone().unwrap_or_default().join(file));
    file.and_then(|file| std::path::absolute(file).ok()).map(|file| file.display().to_string()).ok_or_else(
        || {
            Error::usage(format!("the task `{KERNEL}` needs a file with its shapes and a reference kernel"))
                .hint("add --set task.file=FILE.cu; see docs/kernels.md")
        },
    )
}

pub fn names() -> impl Iterator<Item = &'static str> {
    let plain = TASKS.iter().map(|(name, _)| *name);
    [CIRCLE_PACKING].into_iter().chain(plain).chain(KernelTask::names()).chain([
        KERNEL,
        CUP_PUSHING,
        RECORDED,
    ])
}

/// The name of the shipped task that `task` is or builds on. A task with a folder of its own may have none.
fn name_behind(task: &Task) -> Option<&String> {
    task.settings.builtin.as_ref().or(task.folder.is_none().then_some(&task.name))
}

/// `task` with the settings and the seed of the shipped task behind it, if that is made of such.
pub fn completed(task: Task) -> Result<Task> {
    match name_behind(&task).is_some_and(|name| name == CUP_PUSHING) {
        true => task.over(cup_pushing::SETTINGS, cup_pushing::SEED),
        false => Ok(task),
    }
}

/// What is built in of the shipped task behind `task`.
pub fn behind(task: &Task) -> Result<Option<Shipped>> {
    let Some(name) = name_behind(task).filter(|name| *name != CUP_PUSHING) else {
        return Ok(None);
    };
    match TASKS.iter().find(|(known, _)| known == name) {
        Some((_, make)) => Ok(Some(make())),
        None if name == CIRCLE_PACKING => Ok(Some(Shipped::puzzle(Circles::of(&task.settings.data)?))),
        None if name == RECORDED => Shipped::recorded(task).map(Some),
        None if name == KERNEL => kernel(task, kernel_file(task)?).map(Some),
        None if KernelTask::names().any(|known| known == name) => kernel(task, name.clone()).map(Some),
        None => Err(Error::usage(format!("`{name}` is neither a shipped task nor a task's folder"))
            .hint(suggest(name, names()))),
    }
}
