//! A table and an instruction, drawn from a seed, and a robot that works at it.

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::paint::{DEMONSTRATED, NEW};
use super::table::{CUPS, Table};
use crate::random::stream;
use crate::senses::{self, Action, Frame, Robot};

/// Which colours an instruction may name.
#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Colours {
    /// Orange, purple and cyan, which no demonstration has.
    New,
    /// Red, green, blue, yellow and pink.
    Demonstrated,
}

/// The most pushes in an instruction.
pub const MOST_PUSHES: u8 = NEW.len() as u8;

/// All that is needed to lay a table again.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scene {
    /// Decides the cups, their places and the instruction.
    pub seed: u64,
    /// The colours that the instruction draws on.
    pub colours: Colours,
    /// How many cups it names, from 1 to [`MOST_PUSHES`].
    pub pushes: u8,
}

impl Scene {
    /// A robot at the freshly laid table.
    pub fn start(&self) -> Session {
        let random = &mut stream(self.seed, "scene");
        let (mut new, mut demonstrated) = (NEW, DEMONSTRATED);
        new.shuffle(random);
        demonstrated.shuffle(random);
        // All three new colours are there together, so "the strange one" does not find the cup.
        let mut colours = match self.colours {
            Colours::New => [&new[..], &demonstrated[..CUPS - NEW.len()]].concat(),
            Colours::Demonstrated => demonstrated.into(),
        };
        let named = colours.iter().take(self.pushes.into()).map(|colour| colour.0).collect();
        colours.shuffle(random);
        Session::new(Table::laid(&colours, random), named)
    }
}

/// A robot at a table, which records what it does and sees.
pub struct Session {
    pub(super) table: Table,
    pub(super) named: Vec<&'static str>,
    home: Action,
    /// Each push's first frame, and the one after each action.
    pub frames: Vec<Frame>,
    /// Every action so far.
    pub actions: Vec<Action>,
}

impl Session {
    pub(super) fn new(table: Table, named: Vec<&'static str>) -> Self {
        Self { home: table.paddle, frames: vec![table.frame()], actions: Vec::new(), table, named }
    }

    /// What the robot is asked to do.
    pub fn instruction(&self) -> String {
        match self.named[..] {
            [colour] => senses::push(colour),
            _ => self.named.join(", then "),
        }
    }
}

impl Robot for Session {
    fn look(&self) -> Frame {
        self.frames[self.frames.len() - 1].clone()
    }

    fn act(&mut self, action: Action) {
        self.table.act(action);
        self.actions.push(action);
        self.frames.push(self.table.frame());
    }

    fn retract(&mut self) {
        self.table.paddle = self.home;
        self.frames.push(self.table.frame());
    }
}
