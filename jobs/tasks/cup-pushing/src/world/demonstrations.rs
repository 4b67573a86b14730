//! A scripted teacher, who reads the simulator's state and hands on only clips.

use rand::Rng;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::paint::DEMONSTRATED;
use super::scene::Session;
use super::table::{CUPS, GOAL, REACH, Table};
use crate::random::{Stream, stream};
use crate::senses::{Action, Clip, Robot, SIDE};

/// The row in which the teacher gets behind a cup, clear of all of them.
const LINED_UP: f32 = 19.5;

/// How well the teacher pushes.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Quality {
    /// Every action is right.
    Good,
    /// Seven actions in ten are random.
    Poor,
}

/// `count` pushes, on tables that have only the demonstrated colours.
pub fn demonstrations(seed: u64, quality: Quality, count: usize) -> Vec<Clip> {
    let random = &mut stream(seed, "demonstrations");
    (0..count).map(|_| demonstrate(quality, random)).collect()
}

fn demonstrate(quality: Quality, random: &mut Stream) -> Clip {
    let mut colours = DEMONSTRATED;
    colours.shuffle(random);
    let mut table = Table::laid(&colours[..CUPS], random);
    let target = table.cups[random.random_range(0..CUPS)].clone();
    // Midway through a long instruction, some cups are across already.
    for cup in table.cups.iter_mut().filter(|cup| cup.name != target.name) {
        if random.random_bool(0.15) {
            cup.y = GOAL + random.random_range(-0.5..0.5);
        }
    }
    let mut session = Session::new(table, vec![target.name]);
    for y in [LINED_UP, (target.y + GOAL) / 2.0 + REACH, GOAL + REACH] {
        let Action { x: from_x, y: from_y } = session.table.paddle;
        session.act(if quality == Quality::Poor && random.random_bool(0.7) {
            let mut stray = |from: f32| (from + random.random_range(-6.0..6.0)).clamp(1.0, SIDE as f32 - 1.0);
            Action { x: stray(from_x), y: stray(from_y) }
        } else {
            Action { x: target.x, y }
        });
    }
    Clip { text: session.instruction(), frames: session.frames, actions: session.actions }
}
