//! `results/`, where jobs on other machines leave word for their driver. They never write to the log itself.

use std::sync::Arc;

use bytes::Bytes;
use dreamlog_schemas::{Digest, Result};

use super::reading::Reader;
use super::store::{Object, RESULTS};
use super::{Log, LogOptions, Store};

fn result_file(job: &str) -> String {
    format!("{job}.json")
}

fn pulse_file(job: &str) -> String {
    format!("{job}.alive")
}

impl Log {
    /// Reaches the blobs and the results of `store` without reading a commit, so its views are empty.
    pub fn for_a_job(store: Store, options: LogOptions) -> Result<Arc<Self>> {
        Self::of_pieces(Reader { store, warn: options.warn.clone() }, Vec::new(), Vec::new(), options)
    }

    /// A name that no other job has, and that Kubernetes and Docker accept too.
    pub(crate) fn new_job_name(&self) -> String {
        format!("dreamlog-{}", &Digest::of(self.shelf.ticket()).as_str()[..20])
    }

    /// If the job ran twice, its first result stands.
    pub(crate) async fn put_result(&self, job: &str, result: Vec<u8>) -> Result<()> {
        self.store().put_if_absent(RESULTS, &result_file(job), result.into(), &self.shelf.ticket()).await?;
        self.store().settle(RESULTS).await
    }

    pub(crate) async fn result(&self, job: &str) -> Result<Option<Bytes>> {
        self.store().get(RESULTS, &result_file(job)).await
    }

    /// Says that the job is alive, with content that differs each time.
    pub(crate) async fn put_pulse(&self, job: &str) -> Result<()> {
        let ticket = self.shelf.ticket();
        let content = Object::Memory(ticket.clone().into());
        self.store().replace(RESULTS, &pulse_file(job), &content, ticket.len() as u64, &ticket).await
    }

    pub(crate) async fn pulse(&self, job: &str) -> Result<Option<Bytes>> {
        self.store().get(RESULTS, &pulse_file(job)).await
    }

    pub(crate) async fn delete_pulse(&self, job: &str) {
        self.store().delete(RESULTS, &pulse_file(job)).await;
    }
}
