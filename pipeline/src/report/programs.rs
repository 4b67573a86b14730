//! Reads many of a task's programs at once.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use dreamlog_runner::Program;
use dreamlog_schemas::Digest;
use futures::StreamExt;

use super::worlds::World;
use crate::Log;
use crate::log::Unread;

pub const IN_FLIGHT: usize = 32;

pub struct Programs<'a> {
    log: &'a Arc<Log>,
    /// When each was first recorded.
    turns: HashMap<&'a Digest, usize>,
}

impl<'a> Programs<'a> {
    pub fn new(log: &'a Arc<Log>, worlds: &'a [World]) -> Self {
        let mut turns = HashMap::new();
        for (turn, digest) in worlds.iter().flat_map(|world| &world.programs).flatten().enumerate() {
            turns.entry(digest).or_insert(turn);
        }
        Self { log, turns }
    }

    /// Those of `digests` that can be read. They are read in the order of the log, which opens each pack once.
    pub async fn read(
        &self,
        digests: impl Iterator<Item = &Digest>,
        trouble: &mut Option<String>,
    ) -> HashMap<Digest, Arc<Program>> {
        let in_order: BTreeSet<_> = digests.map(|digest| (self.turns.get(digest), digest.clone())).collect();
        let begin = |(_, digest): (_, Digest)| {
            let log = self.log.clone();
            tokio::spawn(
                async move { log.read_program(&digest).await.map(|program| (digest, Arc::new(program))) },
            )
        };
        let mut reads = futures::stream::iter(in_order).map(begin).buffered(IN_FLIGHT);
        let mut programs = HashMap::new();
        while let Some(Ok(read)) = reads.next().await {
            match read {
                Ok((digest, program)) => drop(programs.insert(digest, program)),
                Err(error) => {
                    trouble.get_or_insert_with(|| unreadable(&error));
                    // A store that has stopped answering would keep each further read waiting.
                    if matches!(error, Unread::Store(_)) {
                        break;
                    }
                }
            }
        }
        programs
    }
}

/// A store's own errors name its address, which does not belong in the page.
pub fn unreadable(error: &Unread) -> String {
    let cause = match error {
        Unread::File(flaw) => flaw.to_string(),
        Unread::Store(_) => "the store gave an error".into(),
    };
    format!("a program could not be read ({cause}); `dreamlog audit` checks the store")
}
