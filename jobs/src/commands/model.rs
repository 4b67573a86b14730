//! `model`.

use std::path::{Path, PathBuf};

use clap::Args;
use dreamlog_pipeline::{Log, Models};
use dreamlog_schemas::{Error, Result};

use super::rows::print_query;
use crate::args::Common;
use crate::messages::note;

#[derive(Args)]
pub struct ModelArgs {
    /// The revision to save, such as model-3 [default: the deployed one]
    #[arg(value_name = "REVISION")]
    revision: Option<String>,
    /// Write its files to this folder
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Write the dataset that it was trained on to this folder
    #[arg(long, value_name = "FOLDER")]
    dataset: Option<PathBuf>,
}

pub async fn model(common: &Common, ModelArgs { revision, out, dataset }: ModelArgs) -> Result<()> {
    let log = common.log().await?;
    let task = common.logged_task(&log).await?.name;
    let models = Models::load(log.catalog(), &task).await?;
    let deployed = models.deployed().ok_or_else(|| {
        Error::failed(format!("task `{task}` has no model")).hint("set learn.command; see docs/learning.md")
    })?;
    let model = revision.map_or(Ok(deployed), |id| models.named(&id))?;
    if let Some(folder) = &out {
        Models::save_files(&log, model, empty_folder(folder)?).await?;
        note(&format!("wrote the files of {} to {}", model.model, folder.display()));
    }
    if let Some(folder) = &dataset {
        Models::save_dataset(&log, &task, model, empty_folder(folder)?).await?;
        note(&format!("wrote the dataset of {} to {}", model.model, folder.display()));
    }
    print_models(common, &log, &task).await
}

pub async fn print_models(common: &Common, log: &Log, task: &str) -> Result<()> {
    print_query(common, log, include_str!("../../tables/models.sql"), &[task]).await
}

/// Files of two revisions in one folder would be neither.
fn empty_folder(folder: &Path) -> Result<&Path> {
    match std::fs::create_dir_all(folder).and_then(|()| folder.read_dir()).map(|mut entries| entries.next()) {
        Ok(None) => Ok(folder),
        Ok(Some(_)) => {
            Err(Error::usage(format!("{} is not empty", folder.display())).hint("name a new folder"))
        }
        Err(cause) => Err(Error::failed(format!("cannot write {}: {cause}", folder.display()))
            .hint("name a folder that you can write to")),
    }
}
