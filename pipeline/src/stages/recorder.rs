//! The one way by which a stage writes to the log.

use std::sync::Arc;

use dreamlog_schemas::event::Claim;
use dreamlog_schemas::{Body, Event, Result};

use crate::Log;
use crate::log::{Right, Sighting};

/// Appends the events of one lap.
#[derive(Clone)]
pub(super) struct Recorder {
    pub log: Arc<Log>,
    pub task: String,
    pub lap: u32,
    pub version: u32,
}

impl Recorder {
    fn event(&self) -> impl Fn(Body) -> Event + use<> {
        let (task, lap, version) = (self.task.clone(), Some(self.lap), self.version);
        move |body| Event { task: task.clone(), lap, version, body }
    }

    /// A driver that has not claimed its task does so with its first events.
    pub fn record(&self, bodies: impl IntoIterator<Item = Body>) -> impl Future<Output = Result<()>> + Send {
        let mut bodies = bodies.into_iter().peekable();
        let claim = (bodies.peek().is_some() && !self.log.has_claimed(&self.task))
            .then_some(Body::Claim(Claim::ours()));
        self.log.append(claim.into_iter().chain(bodies).map(self.event()).collect())
    }

    /// See [`Log::append_drafted`].
    pub async fn draft(
        &self,
        right: Right,
        draft: impl Fn(&[Sighting]) -> Vec<Body> + Send + Sync + 'static,
    ) -> Result<Option<u64>> {
        if right == Right::Holder && !self.log.has_claimed(&self.task) {
            self.log.append(vec![self.event()(Body::Claim(Claim::ours()))]).await?;
        }
        let event = self.event();
        self.log
            .append_drafted(&self.task, right, move |seen| draft(seen).into_iter().map(&event).collect())
            .await
    }
}
