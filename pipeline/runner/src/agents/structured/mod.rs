//! The agent for a candidate that is a JSON object of settings, steps or parts. Each operator is a real
//! transformation of it, so no model is needed.

mod field;
mod operators;

use async_trait::async_trait;
use dreamlog_schemas::event::Operator;
use dreamlog_schemas::{Error, Result};
use serde_json::{Map, Value};

use self::field::{Field, Kind};
use super::{Agent, Answer, Order, Reply, Request};
use crate::Program;

type Object = Map<String, Value>;

/// The fields of a candidate that may change, and what each may be.
#[derive(Debug, Clone)]
pub struct Space {
    fields: Vec<Field>,
    seed: Program,
    /// The seed's values.
    plain: Object,
    knows_other_tasks: bool,
}

fn object(program: &Program) -> Option<Object> {
    serde_json::from_slice(&program.sole()?.bytes).ok()
}

impl Space {
    /// The space that the JSON `text` describes, in which `seed` must lie.
    pub fn new(text: &str, seed: &Program, knows_other_tasks: bool) -> Result<Self> {
        let fault =
            |problem: String| Error::usage(problem).hint("docs/operators.md shows how a space is written");
        let written: Object = serde_json::from_str(text)
            .map_err(|cause| fault(format!("agent.space is not a JSON object: {cause}")))?;
        let plain =
            object(seed).ok_or_else(|| fault("with agent.space, the seed must be one JSON object".into()))?;
        let field = |(name, written): (String, Value)| {
            let field = Field::read(&name, written)
                .map_err(|cause| fault(format!("`{name}` of agent.space {cause}")))?;
            match plain.get(&name).is_some_and(|value| field.allows(value)) {
                true => Ok(field),
                false => {
                    Err(fault(format!("the seed has no `{name}`, or one that agent.space does not allow")))
                }
            }
        };
        let fields: Vec<_> = written.into_iter().map(field).collect::<Result<_>>()?;
        if fields.is_empty() {
            Err(fault("agent.space has no fields".into()))
        } else {
            Ok(Self { fields, seed: seed.clone(), plain, knows_other_tasks })
        }
    }

    /// `program` with the seed's value for each field that it lacks, or has outside this space.
    fn completed(&self, program: &Program) -> Object {
        let mut whole = object(program).unwrap_or_else(|| self.plain.clone());
        for field in &self.fields {
            if !whole.get(&field.name).is_some_and(|value| field.allows(value)) {
                whole.insert(field.name.clone(), self.plain[&field.name].clone());
            }
        }
        whole
    }
}

#[async_trait]
impl Agent for Space {
    fn is_free(&self) -> bool {
        true
    }

    fn operators(&self) -> Vec<Operator> {
        let has = |wanted: fn(&Field) -> bool| self.fields.iter().any(wanted);
        let applies = |operator: &Operator| match operator {
            Operator::Substitute => has(|field| matches!(field.kind, Kind::Choices(_) | Kind::Items(_))),
            Operator::Permute => has(|field| matches!(field.kind, Kind::Items(_))),
            Operator::Rescale => has(|field| matches!(field.kind, Kind::Levels(_) | Kind::Range { .. })),
            // Otherwise it could only copy a program that the task has had.
            Operator::Transfer => self.knows_other_tasks || has(|field| field.is_context),
            _ => true,
        };
        Operator::ALL.into_iter().filter(applies).collect()
    }

    fn order(&self, _: &Request) -> Result<Order> {
        Ok(Order { model: "structured".into(), ..Order::default() })
    }

    async fn call(&self, request: &Request, _: &Order) -> Reply {
        let (parent, second) = (self.completed(&request.parent), request.second.as_ref().and_then(object));
        let child = self.apply(request.operator, &parent, second.as_ref(), &mut request.seed.rng());
        let changes = child.iter().filter(|(name, value)| parent.get(*name) != Some(value));
        let note: Vec<_> = changes.map(|(name, value)| format!("{name} = {value}")).collect();
        // One candidate has one text, so that a duplicate is known by its hash.
        let program = match child == self.plain {
            true => self.seed.clone(),
            false => Program::single(format!("{:#}\n", Value::Object(child))),
        };
        Reply {
            note: Some(note.join(", ")).filter(|note| !note.is_empty()),
            ..Answer::Program(program).into()
        }
    }
}
