//! `import`.

use std::path::Path;

use dreamlog_pipeline::import::{Import, Summary};
use dreamlog_schemas::Result;

use crate::args::Common;
use crate::output::note;

pub async fn import(common: &Common, path: &Path) -> Result<()> {
    let log = common.log_if_any().await?;
    let task = common.task(log.as_deref()).await?.name;
    let import = Import::read_csv(path)?;
    let Summary { worlds, nodes, failed, known } =
        import.record(&*common.log_to_write(log).await?, &task).await?;
    let skipped = if known > 0 { format!("; {known} already there") } else { String::new() };
    let worlds = if worlds == 1 { "1 world".into() } else { format!("{worlds} worlds") };
    note(&format!("imported {worlds} into `{task}`: {nodes} nodes, of which {failed} failed{skipped}"));
    Ok(())
}
