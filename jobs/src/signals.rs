//! Turns signals into an interrupt.

use dreamlog_pipeline::Interrupt;
use dreamlog_schemas::{Error, Result};
use tokio::signal::unix::{SignalKind, signal};

/// Ctrl-C or SIGTERM asks the run to stop. A second one ends the process, which loses no more than a crash.
pub fn interrupt_on_signals() -> Result<Interrupt> {
    let listen =
        |kind| signal(kind).map_err(|cause| Error::failed(format!("cannot listen for signals: {cause}")));
    let (mut keyboard, mut scheduler, interrupt) =
        (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?, Interrupt::default());
    let asked = interrupt.clone();
    tokio::spawn(async move {
        for _ in 0..2 {
            tokio::select! {
                _ = keyboard.recv() => asked.trigger(),
                _ = scheduler.recv() => asked.trigger(),
            }
        }
        std::process::exit(1);
    });
    Ok(interrupt)
}
