//! One field of a structured candidate, and the changes that it can take.

use rand::Rng;
use rand::seq::IndexedRandom;
use serde::Deserialize;
use serde_json::{Number, Value};

#[derive(Debug, Clone)]
pub(super) struct Field {
    pub name: String,
    pub kind: Kind,
    /// Whether it says what the candidate is applied to, and not how it works.
    pub is_context: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Kind {
    Choices(Vec<Value>),
    /// From the least to the most.
    Levels(Vec<Value>),
    Range {
        min: f64,
        max: f64,
        whole: bool,
    },
    /// The field is a list of some of these, each at most once, in any order.
    Items(Vec<Value>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    choices: Option<Vec<Value>>,
    levels: Option<Vec<Value>>,
    min: Option<Number>,
    max: Option<Number>,
    items: Option<Vec<Value>>,
    #[serde(default)]
    context: bool,
}

/// One of `all` that is none of `used`.
fn another(all: &[Value], used: &[Value], rng: &mut impl Rng) -> Option<Value> {
    all.iter()
        .filter(|value| !used.contains(value))
        .collect::<Vec<_>>()
        .choose(rng)
        .map(|value| (*value).clone())
}

pub(super) fn list(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_default()
}

impl Field {
    /// The error continues a sentence that begins with the field's name.
    pub fn read(name: &str, written: Value) -> Result<Self, String> {
        let written = if written.is_array() { serde_json::json!({ "choices": written }) } else { written };
        let Written { choices, levels, min, max, items, context } =
            serde_json::from_value(written).map_err(|cause| format!("cannot be read: {cause}"))?;
        let kind = match (choices, levels, (min, max), items) {
            (Some(choices), None, (None, None), None) => Kind::Choices(choices),
            (None, Some(levels), (None, None), None) => Kind::Levels(levels),
            (None, None, (None, None), Some(items)) => Kind::Items(items),
            (None, None, (Some(min), Some(max)), None) => {
                let whole = !min.is_f64() && !max.is_f64();
                let [min, max] = [min, max].map(|end| end.as_f64().unwrap_or_default());
                Kind::Range { min, max, whole }
            }
            _ => return Err("needs just one of `choices`, `levels`, `items`, or `min` with `max`".into()),
        };
        Ok(Self { name: name.into(), kind, is_context: context })
    }

    pub fn allows(&self, value: &Value) -> bool {
        match &self.kind {
            Kind::Choices(all) | Kind::Levels(all) => all.contains(value),
            Kind::Range { min, max, whole } => value
                .as_f64()
                .is_some_and(|number| (*min..=*max).contains(&number) && !(*whole && number.fract() != 0.0)),
            Kind::Items(all) => {
                value.as_array().is_some_and(|items| items.iter().all(|item| all.contains(item)))
            }
        }
    }

    /// The nearest value to `number` that a range allows.
    pub fn within(&self, number: f64) -> Value {
        match self.kind {
            Kind::Range { min, max, whole: true } => (number.round().clamp(min, max) as i64).into(),
            Kind::Range { min, max, .. } => number.clamp(min, max).into(),
            _ => number.into(),
        }
    }

    /// `value` after a small change, unless it can take none.
    pub fn nudged(&self, value: &Value, rng: &mut impl Rng) -> Option<Value> {
        let up: bool = rng.random();
        let new = match &self.kind {
            Kind::Choices(_) => self.replaced(value, rng),
            Kind::Levels(_) => self.scaled(value, up).or_else(|| self.scaled(value, !up)),
            Kind::Range { min, max, whole } => {
                let step = ((max - min) / 10.0 * rng.random::<f64>()).max(f64::from(*whole));
                let steps = if up { [step, -step] } else { [-step, step] };
                steps
                    .map(|step| self.within(value.as_f64().unwrap_or(*min) + step))
                    .into_iter()
                    .find(|new| new != value)
            }
            Kind::Items(all) => {
                let mut items = list(value);
                let place = rng.random_range(0..=items.len());
                match another(all, &items, rng).filter(|_| up || items.len() < 2) {
                    Some(item) => items.insert(place, item),
                    None if place + 1 < items.len() => items.swap(place, place + 1),
                    None => items.truncate(items.len().max(2) - 1),
                }
                Some(items.into())
            }
        };
        new.filter(|new| new != value)
    }

    /// Another choice than `value`, or its list with one item replaced by one that it lacks.
    pub fn replaced(&self, value: &Value, rng: &mut impl Rng) -> Option<Value> {
        match &self.kind {
            Kind::Choices(all) => another(all, std::slice::from_ref(value), rng),
            Kind::Items(all) => {
                let mut items = list(value);
                let (new, place) = (another(all, &items, rng)?, rng.random_range(0..items.len().max(1)));
                *items.get_mut(place)? = new;
                Some(items.into())
            }
            _ => None,
        }
    }

    /// The next level, or twice or half the number, unless that is at its end.
    pub fn scaled(&self, value: &Value, up: bool) -> Option<Value> {
        match &self.kind {
            Kind::Levels(levels) => {
                let place = levels.iter().position(|level| level == value)?;
                levels.get(if up { place + 1 } else { place.checked_sub(1)? }).cloned()
            }
            Kind::Range { .. } => Some(self.within(value.as_f64()? * if up { 2.0 } else { 0.5 }))
                .filter(|new| new.as_f64() != value.as_f64()),
            _ => None,
        }
    }
}
