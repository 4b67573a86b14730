//! Steps episodes a block at a time: one run of the policy decides a round for the whole block.

use std::ops::Range;
use std::sync::Arc;

use super::Replay;
use super::output::Chunk;
use crate::Policy;
use crate::engine::{Episode, Picks};
use crate::history::{Borrowing, History, Outcomes, Recorded};

/// About how many rows a block's tables should have: enough to pay for evaluating an expression, and few
/// enough to stay in the cache.
const BLOCK_ROWS: usize = 4096;

/// Runs ranges of a replay's episodes, keeping its memory from one to the next.
pub(super) struct Stepper {
    replay: Arc<Replay>,
    episodes: Vec<Episode>,
    picks: Picks,
}

impl Stepper {
    pub fn new(replay: Arc<Replay>) -> Self {
        Self { replay, episodes: Vec::new(), picks: Picks::default() }
    }

    pub fn run(&mut self, numbers: Range<usize>, chunk: &mut Chunk) {
        let replay = self.replay.clone();
        let (forest, trees, seeds) = (&*replay.worlds.forest, &replay.worlds.trees, &replay.worlds.seeds);
        match &replay.worlds.outcomes {
            Outcomes::Recorded { hide: false } => {
                self.run_on(&replay, Recorded::<false>::new(&replay.worlds), numbers, chunk)
            }
            Outcomes::Recorded { hide: true } => {
                self.run_on(&replay, Recorded::<true>::new(&replay.worlds), numbers, chunk)
            }
            Outcomes::Borrowed { donors, resampled } => {
                self.run_on(
                    &replay,
                    Borrowing { forest, donors, trees, seeds, resampled: *resampled },
                    numbers,
                    chunk,
                );
            }
        }
    }

    fn run_on<H: History>(
        &mut self,
        replay: &Replay,
        history: H,
        mut numbers: Range<usize>,
        chunk: &mut Chunk,
    ) {
        let policy_of = |number: usize| &replay.candidates[number / replay.worlds.len()].policy;
        // For each episode of the block: its number, and the place in history of each of its nodes.
        let mut places: Vec<(usize, Vec<H::Cursor>)> = Vec::new();
        while !numbers.is_empty() {
            let policy = policy_of(numbers.start);
            let (most, of_candidate) =
                (block_size(policy, replay), replay.worlds.len() - numbers.start % replay.worlds.len());
            // In a block of one candidate each parameter is one value, and not a column.
            let most = if 2 * of_candidate >= most {
                of_candidate.div_ceil(of_candidate.div_ceil(most))
            } else {
                most
            };
            let block = numbers.clone().take(most);
            let size = block.take_while(|&number| Arc::ptr_eq(policy_of(number), policy)).count();
            places.resize_with(size.max(places.len()), Default::default);
            self.episodes.resize_with(size.max(self.episodes.len()), Episode::default);
            for ((episode, place), number) in
                self.episodes[..size].iter_mut().zip(&mut places).zip(numbers.clone())
            {
                let (candidate, world) = (number / replay.worlds.len(), number % replay.worlds.len());
                let (cursor, root) = history.root(world);
                episode.restart(
                    &replay.candidates[candidate].values,
                    replay.limits,
                    replay.worlds.seeds[world],
                    root,
                );
                (episode.hides, place.0) = (H::HIDES, number);
                place.1.clear();
                place.1.push(cursor);
            }
            self.finish_block(policy, history, &mut places[..size], chunk);
            numbers.start += size;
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
                let revealed_any = episode.play_round(self.picks.of(index), move |parent| {
                    let (cursor, revealed) = history.child(cursors, parent)?;
                    if size_of::<H::Cursor>() > 0 {
                        cursors.push(cursor);
                    }
                    Some(revealed)
                });
                if !revealed_any || episode.seats() == 0 {
                    let failure = failures.next_if(|(failed, _)| *failed == index);
                    chunk.ended(*number, episode, failure.map(|(_, error)| policy.blame(error)));
                    continue;
                }
                if going_on != index {
                    self.episodes.swap(going_on, index);
                    places.swap(going_on, index);
                }
                going_on += 1;
            }
            running = going_on;
        }
    }
}

fn block_size(policy: &Policy, replay: &Replay) -> usize {
    let (workers, budget) = (replay.limits.workers as usize, replay.limits.budget as usize);
    let rows = if policy.answer.reads_tree { workers.max(budget / 2) } else { 2 * workers };
    // Each episode keeps all its nodes, so long ones are run a few at a time even if their tables are small.
    (BLOCK_ROWS / rows.max(budget / 64)).max(1)
}
