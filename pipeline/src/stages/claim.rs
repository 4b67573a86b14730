//! Taking a task over, and what a command asks of it that outlasts the command: a key's lap, and a named policy.

use dreamlog_queries::Candidate;
use dreamlog_schemas::event::{Appointment, Author, Claim};
use dreamlog_schemas::{Body, Error, Result};
use serde::Deserialize;

use super::{Driver, Progress, Stage, TaskState};
use crate::log::Right;

impl Driver {
    /// Takes the task from any other driver, if `stage` has work to do. Otherwise nothing is written.
    pub async fn claim_for(&self, stage: Stage) -> Result<()> {
        let state = self.state().await?;
        let awaits_selection = state.lap_is_open() && !state.deploying;
        let has_work = match stage {
            Stage::Deploy => !awaits_selection && !self.key_is_deployed(&state).await?,
            // It knows best, and claims for itself.
            Stage::Learn => false,
            Stage::Dream => state.undreamt && !state.deploying,
            Stage::Select => {
                if self.options.fixed {
                    awaits_selection
                } else {
                    state.dream.is_some()
                }
            }
        };
        if has_work { self.claim(&state).await.map(drop) } else { Ok(()) }
    }

    /// Takes the task. Returns whether that was news, and so whether `state` may be out of date.
    ///
    /// A task that the store does not know is claimed with its first events, so that a false start records nothing.
    pub(super) async fn claim(&self, state: &TaskState) -> Result<bool> {
        self.expect_credentials_withheld()?;
        if state.definition.is_none() || self.log.has_claimed(&self.task.name) {
            return Ok(false);
        }
        let claim = Body::Claim(Claim::ours());
        self.recorder(state).draft(Right::Anyone, move |_| vec![claim.clone()]).await.map(|_| true)
    }

    /// A program that had the store's credentials could rewrite its own history, or put them into it.
    pub(super) fn expect_credentials_withheld(&self) -> Result<()> {
        let settings = &self.task.settings;
        for (section, grants) in [
            ("sandbox", &settings.sandbox.grants),
            ("agent", &settings.agent.grants),
            ("learn", &settings.learn.rights.grants),
            ("judge", &settings.judge.rights.grants),
        ] {
            let opens_the_store = |entry: &&String| {
                self.log.store().is_opened_by(&std::env::var(entry).unwrap_or(entry.to_string()))
            };
            if let Some(name) =
                grants.env.iter().find(opens_the_store).and_then(|entry| entry.split('=').next())
            {
                return Err(Error::usage(format!(
                    "{section}.env would pass on the store's credentials, as {name}"
                ))
                .hint("take it off the list, and give it credentials of its own"));
            }
        }
        Ok(())
    }

    /// The lap that was begun for this run's key.
    pub(super) async fn keyed_lap(&self) -> Result<Option<u32>> {
        #[derive(Deserialize)]
        struct Keyed {
            lap: u32,
        }
        let Some(key) = &self.options.key else { return Ok(None) };
        let sql =
            "SELECT lap FROM events WHERE task = $1 AND kind = 'lap' AND json_get_str(attrs, 'key') = $2";
        Ok(self.log.catalog().records(sql, &[&self.task.name, key]).await?.pop().map(|Keyed { lap }| lap))
    }

    /// Whether this run's key has a lap whose world is complete.
    pub(super) async fn key_is_deployed(&self, state: &TaskState) -> Result<bool> {
        Ok(self.keyed_lap().await?.is_some_and(|lap| lap < state.lap || !state.deploying))
    }

    /// The named policy, if the task has yet to take it up. Unless the policy is fixed, naming the same
    /// one again is no news, so that a resumed run keeps what its dreams have found.
    pub(super) async fn new_policy(&self, state: &TaskState) -> Result<Option<&Candidate>> {
        let Some(policy) = &self.options.policy else { return Ok(None) };
        let last_named = r#"SELECT arrow_cast(named, 'Utf8') FROM (
            SELECT CASE kind WHEN 'lap' THEN json_get_str(attrs, 'given_policy') ELSE policy END AS named, "commit", seq
            FROM events WHERE task = $1 AND kind IN ('lap', 'appointment')
        ) WHERE named IS NOT NULL ORDER BY "commit" DESC, seq DESC LIMIT 1"#;
        let (id, last_named) =
            (policy.id(), self.log.catalog().names(last_named, &[&self.task.name]).await?.pop());
        Ok((last_named.as_ref() != Some(&id) || (self.options.fixed && state.next_policy() != Some(&id)))
            .then_some(policy))
    }

    /// An open lap keeps its policy, so a newly named one is logged for the next, whichever command begins that.
    pub(super) async fn appoint(&self, state: &TaskState) -> Result<()> {
        let Some(lap) = state.latest_lap.as_ref().filter(|_| state.lap_is_open()) else { return Ok(()) };
        let Some(policy) = self.new_policy(state).await? else { return Ok(()) };
        let root = "task = $1 AND kind = 'node' AND world = $2 AND node = 0";
        for event in self.log.catalog().events(root, &[&self.task.name, &lap.world]).await? {
            if let Body::Node(root) = event.body {
                self.expect_a_first_round(policy, lap, &root).await?;
            }
        }
        let revision =
            self.new_revisions(std::slice::from_ref(policy), Author::User, state.policy.as_deref()).await?;
        let appointment = Body::Appointment(Appointment { policy: policy.id() });
        self.recorder(state).record(revision.into_iter().chain([appointment])).await?;
        (self.progress)(Progress::Appointed { lap: state.lap + 1, policy: &policy.id() });
        Ok(())
    }
}
