//! The dream stage: asks the method its question, lets the writer add to the field, and logs the conclusion.

use std::sync::Arc;

use dreamlog_queries::{Candidate, Catalog, Forest, Policy};
use dreamlog_schemas::event::{Aim, Author, Dream, Review};
use dreamlog_schemas::{Body, Error, Limits, Result};

use super::revisions::revision;
use super::{Driver, Ending, Progress, TaskState, standing};
use crate::dreaming::{Dreamer, METHOD, Question};

/// A policy's family is replaced once this many of its laps in a row end below their forecasts' range.
const SHORT_LAPS: u32 = 3;

impl Driver {
    /// Dreams, if there is a world that no dream has seen.
    pub async fn dream(&self) -> Result<Ending> {
        let (state, catalog, settings) = (self.state().await?, self.log.catalog(), &self.task.settings);
        state.expect_a_whole_world()?;
        let forest = Forest::load(catalog, &self.task.name, settings.dream.pool as usize).await?;
        if !state.undreamt {
            return Ok(Ending::NothingToDo);
        }
        let (writer, incumbent) = (self.writer(&state)?, self.incumbent(&state).await?);
        let review = review(&state, &forest, &incumbent);
        let (aim, anchor) = self.aim(&state, &forest, &incumbent, review.as_ref()).await?;
        let run_seed = self.run_seed(&state);
        let mut dream = Dream {
            method: METHOD.into(),
            run_seed,
            seed: run_seed.named("dream").at(state.worlds),
            pool: forest.names(),
            imported: forest.imported(),
            limits: settings
                .limits
                .over(state.latest_lap.as_ref().map_or(Limits::default(), |lap| lap.limits))?,
            candidates: settings.dream.candidates,
            incumbent: incumbent.id(),
            aim,
            review,
            ..Dream::default()
        };
        let (progress, interrupt) = (self.progress.clone(), &self.options.interrupt);
        let reporter =
            Arc::new(move |candidates, episodes| progress(Progress::Racing { candidates, episodes }));
        let question = question(&dream, forest, incumbent, anchor, catalog);
        let mut dreamer = interrupt.guard(Dreamer::begin(question, reporter)).await??;
        let written = match writer {
            Some(writer) => self.write_policies(writer, &mut dreamer, &state, dream.seed).await?,
            None => Vec::new(),
        };
        dream.written = written.iter().map(Candidate::id).collect();
        let results = interrupt.guard(conclude(&mut dreamer, &mut dream)).await??;

        let mut events = Vec::new();
        for (candidate, parent) in written.iter().zip([&dream.incumbent].into_iter().chain(&dream.written)) {
            events.extend(
                self.new_revisions(std::slice::from_ref(candidate), Author::Writer, Some(parent)).await?,
            );
        }
        let searched = dreamer.results().filter(|(_, result)| !dream.written.contains(&result.policy));
        let searched: Vec<_> = searched.map(|(candidate, _)| candidate.clone()).collect();
        events.extend(self.new_revisions(&searched, Author::Search, Some(&dream.incumbent)).await?);
        let news = Progress::Dreamt {
            lap: state.lap,
            candidates: results.len(),
            worlds: dream.pool.len(),
            episodes: dreamer.episodes(),
        };
        self.recorder(&state)
            .record(events.into_iter().chain(results).chain([Body::Dream(dream.into())]))
            .await?;
        (self.progress)(news);
        Ok(Ending::Done)
    }

    /// The settings' aim, with what the task's history adds to it, and the policy that is its anchor.
    async fn aim(
        &self,
        state: &TaskState,
        forest: &Forest,
        incumbent: &Candidate,
        review: Option<&Review>,
    ) -> Result<(Aim, Option<Candidate>)> {
        let (catalog, settings) = (self.log.catalog(), &self.task.settings);
        let mut aim = settings.dream.aim.clone();
        aim.from_best = settings.starts_from_best();
        aim.standing = standing::next(catalog, &self.task.name, state).await?;
        aim.barred =
            review.filter(|review| review.short_laps >= SHORT_LAPS).map(|review| review.family.clone());
        if aim.objective != "thrift" {
            return Ok((aim, None));
        }
        if aim.saves_usd && !forest.has_costs() {
            return Err(Error::usage("dream.cost is \"usd\", but no recorded attempt has a price")
                .hint("set agent.price for the next laps, or dream.cost = \"calls\""));
        }
        // What thrift chose is no yardstick for more thrift, or the expected best would slip a little each lap.
        let thrifty = state
            .latest_dream
            .as_ref()
            .filter(|dream| [&dream.policy, &dream.incumbent].contains(&&incumbent.id()));
        let anchor = match thrifty.and_then(|dream| dream.aim.anchor.as_ref()) {
            Some(anchor) => revision(catalog, &self.task.name, anchor).await?,
            None => incumbent.clone(),
        };
        Ok((Aim { anchor: Some(anchor.id()), ..aim }, Some(anchor)))
    }
}

/// The latest lap beside its forecast, if it had one and no dream has looked at it yet.
fn review(state: &TaskState, forest: &Forest, incumbent: &Candidate) -> Option<Review> {
    let lap = state.latest_lap.as_ref().filter(|_| state.lap_is_open() && state.dream.is_none())?;
    // An edit of the task starts its standing afresh.
    let foresaw = |dream: &&Dream| dream.limits == lap.limits && dream.aim.standing == lap.standing;
    let earlier = state.latest_dream.as_ref().filter(foresaw)?;
    let (forecast, best) = (*earlier.forecasts.get(&lap.policy)?, forest.best_of(&lap.world));
    let family = incumbent.policy().name().to_owned();
    let run = earlier
        .review
        .as_ref()
        .filter(|review| review.family == family)
        .map_or(0, |review| review.short_laps);
    // Less than a hundredth of the forecast's range is no shortfall.
    let short = best.is_none_or(|best| best < forecast.low - (forecast.high - forecast.low) / 100.0);
    Some(Review {
        world: lap.world.clone(),
        forecast,
        best,
        family,
        short_laps: if short { run + 1 } else { 0 },
    })
}

fn question(
    dream: &Dream,
    forest: Arc<Forest>,
    incumbent: Candidate,
    anchor: Option<Candidate>,
    catalog: &Catalog,
) -> Question {
    let Dream { limits, candidates, seed, .. } = *dream;
    Question {
        forest,
        aim: dream.aim.clone(),
        limits,
        candidates,
        seed,
        incumbent,
        anchor,
        threads: catalog.threads(),
    }
}

/// Writes the conclusion into `dream`, and gives the events of its candidates.
async fn conclude(dreamer: &mut Dreamer, dream: &mut Dream) -> Result<Vec<Body>> {
    let conclusion = dreamer.conclude().await?;
    let results: Vec<_> = dreamer.results().map(|(_, result)| result).collect();
    dream.policy = dreamer.candidate(conclusion.winner).id();
    (dream.confirmation, dream.forecasts) = (conclusion.confirmation, conclusion.forecasts);
    (dream.incumbent_error, dream.incumbent_fault) = (results[0].error.clone(), conclusion.incumbent_fault);
    Ok(results.into_iter().map(Body::Candidate).collect())
}

/// The `candidate` events and then the `dream` event that the question of `logged` gives now, with no call.
/// None if it was dreamt by another version of the method.
pub async fn dream_again(catalog: &Catalog, task: &str, logged: &Dream) -> Result<Option<Vec<Body>>> {
    if logged.method != METHOD {
        return Ok(None);
    }
    let (forest, mut dream) = (Forest::of_dream(catalog, task, logged).await?, logged.clone());
    let incumbent = revision(catalog, task, &dream.incumbent).await?;
    let anchor = match &dream.aim.anchor {
        Some(anchor) => Some(revision(catalog, task, anchor).await?),
        None => None,
    };
    let mut dreamer =
        Dreamer::begin(question(&dream, forest, incumbent, anchor, catalog), Arc::new(|_, _| {})).await?;
    for id in &logged.written {
        let policy: Arc<Policy> = revision(catalog, task, id).await?.policy().clone();
        dreamer.admit(&policy).await?.ok();
    }
    let results = conclude(&mut dreamer, &mut dream).await?;
    Ok(Some(results.into_iter().chain([Body::Dream(dream.into())]).collect()))
}
