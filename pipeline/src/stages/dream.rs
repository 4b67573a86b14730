//! The dream stage: candidates race on worlds resampled from the latest recorded ones.

use dreamlog_queries::Forest;
use dreamlog_schemas::event::{self, Author, Dream};
use dreamlog_schemas::{Body, Error, Result};

use super::race::{Entrant, INCUMBENT, Race};
use super::{Driver, Ending, Progress, search};

/// Raise the number whenever the same seed and worlds would dream differently.
const METHOD: &str = "resample-race-1";

impl Driver {
    /// Dreams, if there is a world that no dream has seen.
    pub async fn dream(&self) -> Result<Ending> {
        let (state, catalog, settings) = (self.state().await?, self.log.catalog(), &self.task.settings);
        if state.deploying {
            let problem = format!("lap {} is still being deployed", state.lap);
            return Err(Error::failed(problem).hint("finish it with `dreamlog deploy`"));
        }
        let forest = Forest::load(catalog, &self.task.name, settings.pool as usize).await?;
        if !state.undreamt {
            return Ok(Ending::NothingToDo);
        }
        let limits =
            settings.limits.over(state.latest_lap.as_ref().map(|lap| lap.limits).unwrap_or_default())?;
        let run_seed = self.run_seed(&state);
        let seed = run_seed.named("dream").at(state.worlds);
        let incumbent = self.incumbent(&state).await?;
        let candidates = search::candidates(&incumbent, settings.candidates, seed.named("search"))?;
        let mut events = self.new_revisions(&candidates, Author::Search, Some(&incumbent.id())).await?;

        let pool = forest.names();
        let mut race = Race::new(candidates, forest, limits, catalog.threads());
        let report = |candidates, episodes| (self.progress)(Progress::Racing { candidates, episodes });
        let winner = self.options.interrupt.guard(race.run(seed.named("race"), report)).await??;
        let confirmation =
            if winner == INCUMBENT { None } else { race.confirm(winner, seed.named("confirm")).await? };
        let winner = if race.entrants[winner].bests.is_ok() { winner } else { INCUMBENT };

        let news = Progress::Dreamt {
            lap: state.lap,
            candidates: race.entrants.len(),
            worlds: pool.len(),
            episodes: race.episodes,
        };
        events.extend(race.entrants.iter().map(candidate_event));
        events.push(Body::Dream(Dream {
            method: METHOD.into(),
            run_seed,
            seed,
            pool,
            limits,
            candidates: settings.candidates,
            incumbent: incumbent.id(),
            policy: race.entrants[winner].candidate.id(),
            confirmation,
            incumbent_error: failure(&race.entrants[INCUMBENT]),
        }));
        self.recorder(&state).record(events).await?;
        (self.progress)(news);
        Ok(Ending::Done)
    }
}

fn failure(entrant: &Entrant) -> Option<String> {
    entrant.bests.as_ref().err().map(ToString::to_string)
}

fn candidate_event(entrant: &Entrant) -> Body {
    Body::Candidate(event::Candidate {
        policy: entrant.candidate.id(),
        params: entrant.candidate.params(),
        value: entrant.value(),
        worlds: entrant.bests.as_ref().map_or(0, |bests| bests.len() as u32),
        error: failure(entrant),
    })
}
