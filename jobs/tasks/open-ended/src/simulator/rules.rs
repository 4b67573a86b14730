//! The world of experiment 3: methods of five fields, and hidden rules that say which work. The sizes are the paper's.
//! The six families are our choice, made before any method was run.

use dreamlog_schemas::Seed;
use serde_json::{Value, json};

pub const FAMILIES: usize = 6;
pub const CYCLES: usize = 4;
pub const TESTS_A_CYCLE: usize = 4;

const FIELDS: [&str; 5] = ["object", "surface", "force", "speed", "order"];

/// How many values each field has.
pub const SIZES: [usize; 5] = [4, 4, 3, 3, 2];

/// Each field's value, by its place among those of [`values`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Method(pub [usize; 5]);

fn values() -> [Value; 5] {
    [
        json!(["block", "ball", "cup", "sponge"]),
        json!(["wood", "glass", "carpet", "metal"]),
        json!(["light", "medium", "firm"]),
        json!(["slow", "steady", "fast"]),
        json!([["align", "push"], ["push", "align"]]),
    ]
}

/// The methods as `agent.space` describes them.
pub fn space() -> Value {
    let [objects, surfaces, forces, speeds, orders] = values();
    json!({
        "object": { "choices": objects, "context": true },
        "surface": { "choices": surfaces, "context": true },
        "force": { "levels": forces },
        "speed": { "levels": speeds },
        "order": { "items": orders[0] },
    })
}

impl Method {
    pub fn text(self) -> String {
        let field = |((name, all), place): ((&str, Value), usize)| (name.to_owned(), all[place].clone());
        format!("{:#}\n", Value::Object(FIELDS.into_iter().zip(values()).zip(self.0).map(field).collect()))
    }

    /// None unless `text` is a whole method.
    pub fn read(text: &[u8]) -> Option<Self> {
        let written: Value = serde_json::from_slice(text).ok()?;
        let place =
            |(name, all): (&str, Value)| all.as_array()?.iter().position(|value| *value == written[name]);
        FIELDS.into_iter().zip(values()).map(place).collect::<Option<Vec<_>>>()?.try_into().ok().map(Self)
    }
}

/// One rule of a family. Its particulars are drawn from the seed.
#[derive(Debug, Clone, Copy)]
pub struct Rule {
    pub family: usize,
    pub seed: Seed,
}

impl Rule {
    pub fn allows(self, Method([object, surface, force, speed, order]): Method) -> bool {
        let drawn = |what: &str, of: usize, below: usize| self.seed.named(what).at(of as u64).below(below);
        let is_in_half = |what: &str, of: usize, value: usize| (value + drawn(what, of, 4)) % 4 < 2;
        match self.family {
            // Each object needs its least force, and one speed.
            0 => force >= drawn("force", object, 3) && speed == drawn("speed", 0, 3),
            // Each object suits two surfaces, and only one order works.
            1 => is_in_half("surfaces", object, surface) && order == drawn("order", 0, 2),
            // Force and speed trade off, on two of the surfaces.
            2 => force + speed == 2 && is_in_half("surfaces", 0, surface),
            // The surface decides the order, and one speed and one force fail.
            3 => {
                order == drawn("order", surface, 2)
                    && speed != drawn("speed", 0, 3)
                    && force != drawn("force", 0, 3)
            }
            // The surface decides the force, and the fastest speed fails.
            4 => force == drawn("force", surface, 3) && speed < 2,
            // Two of the objects, with one order and anything but the lightest force.
            _ => is_in_half("objects", 0, object) && order == drawn("order", 0, 2) && force > 0,
        }
    }

    /// The one method that a learner starts with: any that works.
    pub fn known(self) -> Method {
        let draw =
            |seed: Seed| Method(std::array::from_fn(|field| seed.at(field as u64).below(SIZES[field])));
        let mut draws = (0..).map(|turn| draw(self.seed.named("known").at(turn)));
        draws.find(|method| self.allows(*method)).unwrap_or(Method([0; 5]))
    }
}
