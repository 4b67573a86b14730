//! The eight operators, on a structured candidate. One that finds nothing to change gives the parent back.

use dreamlog_schemas::event::Operator;
use rand::Rng;
use rand::seq::SliceRandom;
use serde_json::Value;

use super::field::{Field, Kind, list};
use super::{Object, Space};

type Changes<'a> = Vec<(&'a Field, Value)>;

impl Space {
    pub(super) fn apply(
        &self,
        operator: Operator,
        parent: &Object,
        second: Option<&Object>,
        rng: &mut impl Rng,
    ) -> Object {
        let mut fields: Vec<_> = self.fields.iter().map(|field| (field, &parent[&field.name])).collect();
        fields.shuffle(rng);
        // What each field could become, in an order of chance.
        let each = |change: &mut dyn FnMut(&Field, &Value) -> Option<Value>| -> Changes {
            let changed =
                |(field, value): &(&'_ Field, &Value)| change(field, value).filter(|new| new != *value);
            fields
                .iter()
                .map(changed)
                .zip(&fields)
                .filter_map(|(new, (field, _))| Some((*field, new?)))
                .collect()
        };
        let of_second = |field: &Field| second?.get(&field.name).filter(|value| field.allows(value)).cloned();
        let plain = |field: &Field| (!field.is_context).then(|| self.plain[&field.name].clone());
        let changes = match operator {
            Operator::Vary => first(each(&mut |field, value| field.nudged(value, rng)), 1),
            Operator::Substitute => first(each(&mut |field, value| field.replaced(value, rng)), 1),
            Operator::Permute => first(each(&mut |field, value| reordered(field, value, rng)), 1),
            Operator::Rescale => {
                let up: bool = rng.random();
                let ways = [up, !up].map(|up| each(&mut |field, value| field.scaled(value, up)));
                let changes = ways.into_iter().find(|changes| !changes.is_empty()).unwrap_or_default();
                let count = rng.random_range(1..=changes.len().max(1));
                first(changes, count)
            }
            // Where the two differ, the child has something of each.
            Operator::Combine => {
                let changes = each(&mut |field, _| of_second(field));
                let count = rng.random_range(1..changes.len().max(2));
                first(changes, count)
            }
            Operator::Transfer if second.is_some() => {
                each(&mut |field, _| of_second(field).filter(|_| !field.is_context))
            }
            Operator::Transfer => {
                let changes = each(&mut |field, value| field.nudged(value, rng).filter(|_| field.is_context));
                let count = rng.random_range(1..=changes.len().max(1));
                first(changes, count)
            }
            Operator::Abstract => {
                let rounded = each(&mut |field, value| rounded(field, value));
                [rounded, first(each(&mut |field, _| plain(field)), 1)].concat()
            }
            Operator::Decompose => match first(each(&mut |field, value| halved(field, value, rng)), 1) {
                half if !half.is_empty() => half,
                _ => {
                    let departures = each(&mut |field, _| plain(field));
                    let count = departures.len().div_ceil(2);
                    first(departures, count)
                }
            },
        };
        let mut child = parent.clone();
        child.extend(changes.into_iter().map(|(field, value)| (field.name.clone(), value)));
        child
    }
}

fn first(mut changes: Changes, count: usize) -> Changes {
    changes.truncate(count);
    changes
}

fn reordered(field: &Field, value: &Value, rng: &mut impl Rng) -> Option<Value> {
    let mut items =
        Some(list(value)).filter(|items| matches!(field.kind, Kind::Items(_)) && items.len() > 1)?;
    items.shuffle(rng);
    if Some(&items) == value.as_array() {
        items.rotate_left(1);
    }
    Some(items.into())
}

/// One half of a list, in its order.
fn halved(field: &Field, value: &Value, rng: &mut impl Rng) -> Option<Value> {
    let items = Some(list(value)).filter(|items| matches!(field.kind, Kind::Items(_)) && items.len() > 1)?;
    let (front, back) = items.split_at(items.len() / 2);
    Some(if rng.random() { front } else { back }.into())
}

/// A number to one significant digit.
fn rounded(field: &Field, value: &Value) -> Option<Value> {
    let number = value.as_f64().filter(|_| matches!(field.kind, Kind::Range { .. }))?;
    Some(field.within(format!("{number:.0e}").parse().ok()?)).filter(|new| new.as_f64() != Some(number))
}
