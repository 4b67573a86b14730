//! One job, on the machine that runs it.

use std::convert::Infallible;
use std::time::Duration;

use dreamlog_runner::{Evaluation, Evaluator, Program};
use dreamlog_schemas::{Digest, Error, Result};
use futures::FutureExt;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::sleep;

use crate::executor::{Manifest, PULSE, Receipt, host_name};
use crate::{Interrupt, Log, Setup, Shipped, Task};

/// A cluster signals a job's processes one by one. A candidate that got its signal first looks as if it had failed,
/// so an outcome counts only if no signal reaches us this soon after.
const GRACE: Duration = Duration::from_millis(250);

/// How often an evaluation is begun, if it is suspended each time.
const MOST_BEGINNINGS: usize = 3;

type FindShipped = fn(&Task) -> Result<Option<Shipped>>;

/// Evaluates `program` with `kit`, and leaves the result of the job `name` in the store. Once it is interrupted it
/// leaves none. This changes the working folder, so it is for a process that does nothing else.
pub async fn run_job(
    log: &Log,
    (kit, program, name): (&Digest, &Digest, &str),
    shipped: FindShipped,
    interrupt: &Interrupt,
) -> Result<()> {
    if log.result(name).await?.is_some() {
        return Ok(());
    }
    let (kit, program) = futures::try_join!(log.program(kit), log.program(program))?;
    let manifest = Manifest::of(&kit);
    let pulses = manifest.as_ref().is_ok_and(|manifest| manifest.pulses);
    let work = async {
        let evaluation = async { evaluate(log, manifest?, kit, &program, shipped).await }.await;
        if evaluation.is_err() {
            sleep(GRACE).await;
        }
        evaluation
    };
    let evaluation = tokio::select! {
        evaluation = interrupt.guard(work) => evaluation.map_err(|_| Error::failed("the job was told to stop"))?,
        never = show_life(log, name), if pulses => match never {},
    };
    let host = host_name();
    let receipt = match evaluation.clone() {
        Ok(Evaluation { outcome, details, seconds }) => {
            Receipt::Evaluated { host, outcome, details, seconds }
        }
        Err(Error { message, hint, .. }) => Receipt::Unable { host, error: message, hint },
    };
    log.put_result(name, serde_json::json!(receipt).to_string().into()).await?;
    if pulses {
        log.delete_pulse(name).await;
    }
    evaluation.map(drop)
}

/// A pulse that cannot be written only makes the driver doubt us.
async fn show_life(log: &Log, name: &str) -> Infallible {
    loop {
        log.put_pulse(name).await.ok();
        sleep(PULSE).await;
    }
}

async fn evaluate(
    log: &Log,
    manifest: Manifest,
    kit: Program,
    program: &Program,
    shipped: FindShipped,
) -> Result<Evaluation> {
    let no_room =
        |cause| Error::failed(format!("the job has no scratch folder: {cause}")).hint("check TMPDIR");
    let scratch = tempfile::Builder::new().prefix("dreamlog-job").tempdir().map_err(no_room)?;
    let built_in = manifest.built_in;
    let (task, base) = manifest.unpack(kit, &scratch.path().canonicalize().map_err(no_room)?)?;
    std::env::set_current_dir(base).map_err(no_room)?;
    let evaluator = Setup::evaluator_alone(&task, shipped(&task)?, built_in, log.store().folder())?;
    let evaluation = undisturbed(&*evaluator, program).await;
    evaluator.close().await;
    evaluation
}

/// An evaluation during which the job was not suspended, since that would count towards its timeout and its timings.
async fn undisturbed(evaluator: &dyn Evaluator, program: &Program) -> Result<Evaluation> {
    let mut resumed = signal(SignalKind::from_raw(rustix::process::Signal::CONT.as_raw()))
        .map_err(|cause| Error::failed(format!("cannot listen for signals: {cause}")))?;
    for _ in 0..MOST_BEGINNINGS {
        let evaluation = evaluator.evaluate(program).await;
        sleep(GRACE).await;
        if resumed.recv().now_or_never().is_none() {
            return evaluation;
        }
    }
    Err(Error::failed(format!("the evaluation was suspended {MOST_BEGINNINGS} times"))
        .hint("use a partition whose jobs are not time-sliced"))
}
