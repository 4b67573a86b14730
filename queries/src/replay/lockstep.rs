//! Steps episodes a block at a time: one run of the policy decides a round for the whole block.

use std::ops::Range;
use std::sync::Arc;

use super::Replay;
use super::output::Chunk;
use super::sharing::Shared;
use crate::Policy;
use crate::engine::{Episode, Picks};
use crate::history::{Borrowing, History, Outcomes, Recorded, Seen};

/// About how many rows a block's tables should have: enough to pay for evaluating an expression, and few
/// enough to stay in the cache.
const BLOCK_ROWS: usize = 4096;

/// Runs ranges of a replay's episodes, keeping its memory from one to the next.
pub(super) struct Stepper {
    replay: Arc<Replay>,
    episodes: Vec<Episode>,
    picks: Picks,
    /// The run of candidates that have the policy now being played.
    family: Range<usize>,
    shared: Shared,
}

impl Stepper {
    pub fn new(replay: Arc<Replay>) -> Self {
        Self {
            replay,
            episodes: Vec::new(),
            picks: Picks::default(),
            family: 0..0,
            shared: Shared::default(),
        }
    }

    pub fn run(&mut self, numbers: Range<usize>, chunk: &mut Chunk) {
        let replay = self.replay.clone();
        let worlds = &replay.worlds;
        match &worlds.outcomes {
            Outcomes::Recorded { hide: false } => {
                self.run_on(&replay, Recorded::<false>::new(worlds), numbers, chunk)
            }
            Outcomes::Recorded { hide: true } => {
                self.run_on(&replay, Recorded::<true>::new(worlds), numbers, chunk)
            }
            Outcomes::Borrowed(pool) => {
                self.run_on(&replay, Borrowing::new(worlds, pool, false), numbers, chunk)
            }
            Outcomes::Resampled { pool, .. } => {
                self.run_on(&replay, Borrowing::new(worlds, pool, true), numbers, chunk)
            }
        }
    }

    fn run_on<H: History>(&mut self, replay: &Replay, history: H, numbers: Range<usize>, chunk: &mut Chunk) {
        let worlds = replay.worlds.len();
        let (mut waiting, mut places) = (Vec::new(), Vec::new());
        for candidate in numbers.start / worlds..numbers.end.div_ceil(worlds) {
            let (policy, first) = (&replay.candidates[candidate].policy, candidate * worlds);
            if !self.family.contains(&candidate) {
                let later = replay.candidates[candidate..].iter();
                self.family = candidate
                    ..candidate + later.take_while(|other| Arc::ptr_eq(&other.policy, policy)).count();
                let sharers = if chunk.keeps_attempts() { 0..0 } else { self.family.clone() };
                self.shared = Shared::among(&replay.candidates[sharers]);
            }
            let known = self.shared.known(replay, candidate);
            for number in first.max(numbers.start)..numbers.end.min(first + worlds) {
                match known(number - first) {
                    Some(ending) => chunk.share(number, ending),
                    None => waiting.push(number),
                }
            }
            drop(known);
            // In a block of one candidate each parameter is one value, and not a column. So half a block will do.
            let most = block_size(policy, replay);
            let is_last = candidate + 1 == self.family.end || first + worlds >= numbers.end;
            if !waiting.is_empty() && (is_last || 2 * waiting.len() >= most) {
                for block in waiting.chunks(waiting.len().div_ceil(waiting.len().div_ceil(most))) {
                    self.begin_block(history, block, &mut places);
                    self.finish_block(policy, history, &mut places[..block.len()], chunk);
                }
                waiting.clear();
            }
        }
    }

    /// `places` gets each episode's number, and the place in history of each of its nodes.
    fn begin_block<H: History>(
        &mut self,
        history: H,
        numbers: &[usize],
        places: &mut Vec<(usize, Vec<H::Cursor>)>,
    ) {
        let Replay { candidates, worlds, limits, .. } = &*self.replay;
        places.resize_with(numbers.len().max(places.len()), Default::default);
        self.episodes.resize_with(numbers.len().max(self.episodes.len()), Episode::default);
        for ((episode, place), &number) in self.episodes.iter_mut().zip(places).zip(numbers) {
            let (candidate, world) = (number / worlds.len(), number % worlds.len());
            let (cursor, root) = history.root(world);
            episode.restart(&candidates[candidate].values, *limits, worlds.seeds[world], root);
            (episode.hides, episode.standing, place.0) = (H::HIDES, worlds.standings[world], number);
            place.1.clear();
            place.1.push(cursor);
        }
    }

    fn finish_block<H: History>(
        &mut self,
        policy: &Policy,
        history: H,
        places: &mut [(usize, Vec<H::Cursor>)],
        chunk: &mut Chunk,
    ) {
        let mut running = places.len();
        // For each episode and each of its nodes.
        let mut seen = vec![Vec::<Seen>::new(); if policy.answer.has_operator { running } else { 0 }];
        while running > 0 {
            policy.answer.decide(
                &mut self.episodes[..running],
                &self.replay.worlds.forest.facts,
                &mut self.picks,
            );
            let mut failures = std::mem::take(&mut self.picks.failures).into_iter().peekable();
            let mut going_on = 0;
            for index in 0..running {
                let (episode, (number, cursors)) = (&mut self.episodes[index], &mut places[index]);
                let revealed_any = match seen.get_mut(index) {
                    Some(seen) => play_by_operators(episode, history, cursors, seen, (&self.picks, index)),
                    None => episode.play_round(self.picks.of(index), move |parent| {
                        let (cursor, revealed) = history.child(cursors, parent)?;
                        if size_of::<H::Cursor>() > 0 {
                            cursors.push(cursor);
                        }
                        Some(revealed)
                    }),
                };
                if !revealed_any || episode.seats() == 0 {
                    let failure = failures.next_if(|(failed, _)| *failed == index);
                    let failure = failure.map(|(_, error)| policy.blame(error));
                    let ending = chunk.ended(&self.replay, *number, episode, failure);
                    self.shared.offer(&self.replay, *number, episode, ending);
                    continue;
                }
                if going_on != index {
                    self.episodes.swap(going_on, index);
                    places.swap(going_on, index);
                    if !seen.is_empty() {
                        seen.swap(going_on, index);
                    }
                }
                going_on += 1;
            }
            running = going_on;
        }
    }
}

/// Plays the picks of episode `index`, whose policy names operators. Returns whether anything was revealed.
fn play_by_operators<H: History>(
    episode: &mut Episode,
    history: H,
    cursors: &mut Vec<H::Cursor>,
    seen: &mut Vec<Seen>,
    (picks, index): (&Picks, usize),
) -> bool {
    let (mut operators, mut named) = (picks.operators(index), std::mem::take(&mut episode.operators));
    seen.resize(episode.nodes.len(), Seen::default());
    named.resize(episode.nodes.len(), None);
    let revealed_any = episode.play_round(picks.of(index), |parent| {
        let operator = operators.next().flatten();
        let (cursor, revealed) =
            history.child_by(cursors, parent, &mut seen[parent.id as usize], operator)?;
        cursors.push(cursor);
        named.push(operator);
        Some(revealed)
    });
    episode.operators = named;
    revealed_any
}

fn block_size(policy: &Policy, replay: &Replay) -> usize {
    let (workers, budget) = (replay.limits.workers as usize, replay.limits.budget as usize);
    let rows = if policy.answer.reads_tree { workers.max(budget / 2) } else { 2 * workers };
    // Each episode keeps all its nodes, so long ones are run a few at a time even if their tables are small.
    (BLOCK_ROWS / rows.max(budget / 64)).max(1)
}
