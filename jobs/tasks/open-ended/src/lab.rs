//! Lets the explorer loose in a simulated world. An item is a task, named by its place, and an attempt is a lap.

use dreamlog_explorer::{
    Announcement, Attempt, Entry, Explorer, Lab, Lap, Order, Portfolio, Reading, Stop, Variant, at_once,
};
use dreamlog_schemas::Seed;
use dreamlog_schemas::event::{Charter, Chooser, Finding, Rules, Solved};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::simulator::{Item, World};

const DAY: f64 = 86_400.0;

/// Takes one of the offers, or none.
pub type Heuristic = fn(&World, Vec<usize>) -> Option<usize>;

/// A way to learn.
pub struct Method {
    pub rules: Rules,
    /// Chooses in the place of the explorer, which still validates and unlocks.
    pub heuristic: Option<Heuristic>,
}

impl Method {
    /// The explorer's defaults, but that a skill is not practised once it is learnt.
    pub fn of(chooser: Chooser) -> Self {
        Self { rules: Rules { chooser, solved: Solved::Never, ..Rules::default() }, heuristic: None }
    }

    pub fn by(heuristic: Heuristic) -> Self {
        Self { heuristic: Some(heuristic), ..Self::of(Chooser::RoundRobin) }
    }

    #[must_use]
    pub fn but(mut self, change: impl Fn(&mut Rules)) -> Self {
        change(&mut self.rules);
        self
    }
}

/// How an item with an opener comes within reach.
#[derive(Clone, Copy, PartialEq)]
pub enum Opening {
    /// It is declared, with `requires`.
    Required,
    /// The opener's evaluator announces it, or it is proposed as a variant if its boundary is thinking.
    Discovered,
}

struct Try {
    step: usize,
    evaluations: usize,
}

/// A learner's life in a world.
pub struct Life {
    pub world: World,
    heuristic: Option<Heuristic>,
    opening: Opening,
    step_seconds: f64,
    step: usize,
    /// For each item.
    tries: Vec<Vec<Try>>,
}

fn item_of(name: &str) -> usize {
    name.parse().expect("a task is named by its item's place")
}

impl Life {
    /// Lives through all of a world's steps.
    pub fn lived(world: World, steps_a_day: usize, opening: Opening, method: &Method, seed: Seed) -> Outcome {
        let tries = world.items.iter().map(|_| Vec::new()).collect();
        let step_seconds = DAY / steps_a_day as f64;
        let mut life = Self { world, heuristic: method.heuristic, opening, step_seconds, step: 0, tries };
        let is_declared = |(_, item): &(usize, &Item)| opening == Opening::Required || item.opener.is_none();
        let declared = life.world.items.iter().enumerate().filter(is_declared).map(|(place, item)| {
            let charter = Charter::deserialize(cues(item)).expect("an item's cues are a charter's");
            (
                place.to_string(),
                Charter { requires: item.opener.iter().map(usize::to_string).collect(), ..charter },
            )
        });
        let mut explorer = Explorer::default();
        explorer
            .begin(Rules { seed, ..method.rules.clone() }, declared.collect())
            .expect("a world has no cycle");
        while life.step < life.world.steps {
            at_once(explorer.step(&mut life)).expect("a simulation never stops");
            life.step += 1;
        }
        at_once(explorer.tend(&mut life)).expect("a simulation never stops");
        Outcome { life, explorer }
    }

    /// The next evaluation of an attempt, if its outcome is there.
    fn read(&mut self, item: usize, attempt: usize) -> Reading {
        let made = &mut self.tries[item][attempt];
        let wait = (made.step + self.world.items[item].delay).saturating_sub(self.step);
        if wait > 0 {
            return Reading::pending(wait as f64 * self.step_seconds);
        }
        made.evaluations += 1;
        Reading::scored(self.world.evaluate(item, attempt, made.evaluations - 1))
    }

    /// What a skill for `opener` discovers across `boundary`, as announcements.
    fn discoveries(&self, opener: usize, boundary: &str) -> Vec<Value> {
        let items = if self.opening == Opening::Discovered { &self.world.items[..] } else { &[] };
        let opened = items
            .iter()
            .enumerate()
            .filter(|(_, item)| item.opener == Some(opener) && item.boundary == boundary);
        let announced = |(place, item): (usize, &Item)| {
            let mut task = cues(item);
            (task["name"], task["data"]) = (place.to_string().into(), json!({"item": place}));
            task
        };
        opened.map(announced).collect()
    }
}

/// All that a learner is told of an item.
fn cues(Item { category, source, boundary, salience, difficulty, .. }: &Item) -> Value {
    json!({"category": category, "source": source, "boundary": boundary, "salience": salience, "goal": difficulty})
}

impl Lab for Life {
    fn now(&self) -> f64 {
        self.step as f64 * self.step_seconds
    }

    fn offers(&mut self, portfolio: &Portfolio) -> Option<Vec<String>> {
        let is_open = |entry: &Entry| entry.held.is_none() && portfolio.is_available(entry);
        let mut offers =
            self.world.offers(self.step, |item| portfolio.entry(&item.to_string()).is_some_and(is_open));
        if let Some(heuristic) = self.heuristic {
            offers = Vec::from_iter(heuristic(&self.world, offers));
        }
        Some(offers.iter().map(usize::to_string).collect())
    }

    async fn lap(&mut self, order: Order<'_>, _: u32) -> Result<Lap, Stop> {
        let item = item_of(&order.task.subject);
        let attempt = self.tries[item].len();
        self.tries[item].push(Try { step: self.step, evaluations: 0 });
        Ok(Lap::of(Attempt::numbered(attempt as u32, self.read(item, attempt))))
    }

    async fn check(&mut self, _: Order<'_>, result: &Finding) -> Result<Reading, Stop> {
        let (item, attempt) = (item_of(&result.subject), result.node as usize);
        let worth = Some(self.world.worth(item, self.tries[item][attempt].step));
        let opens = Some(self.discoveries(item, "environmental").into());
        Ok(Reading { worth, opens, ..self.read(item, attempt) })
    }

    async fn propose(&mut self, order: Order<'_>, _: &Finding, _: u32) -> Result<Option<Vec<Variant>>, Stop> {
        let variants = self.discoveries(item_of(&order.task.subject), "thinking");
        Ok(Some(
            variants
                .iter()
                .map(|task| Announcement::deserialize(task).map_err(|cause| cause.to_string()))
                .collect(),
        ))
    }
}

/// How a life ended.
pub struct Outcome {
    life: Life,
    explorer: Explorer,
}

/// A validated result.
pub struct Skill<'a> {
    pub item: &'a Item,
    pub worth: f64,
    pub depth: usize,
    /// Whether it truly reaches its goal.
    pub is_sound: bool,
}

impl Outcome {
    pub fn portfolio(&self) -> &Portfolio {
        self.explorer.portfolio()
    }

    pub fn skills(&self) -> impl Iterator<Item = Skill<'_>> {
        let Life { world, tries, .. } = &self.life;
        self.portfolio().repertoire().map(move |(_, result)| {
            let (place, attempt) = (item_of(&result.subject), result.node as usize);
            let item = &world.items[place];
            let (worth, is_sound) = (
                world.worth(place, tries[place][attempt].step),
                world.quality(place, attempt) >= item.difficulty,
            );
            Skill { item, worth, depth: world.depth(place), is_sound }
        })
    }

    pub fn utility(&self) -> f64 {
        self.skills().map(|skill| skill.worth).sum()
    }
}
