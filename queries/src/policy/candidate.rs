//! A policy with a value for each parameter.

use std::collections::BTreeMap;
use std::sync::Arc;

use dreamlog_schemas::{Digest, Error, Result, suggest};
use serde_json::Number;

use super::{Param, Policy};
use crate::Value;

const MOST_CANDIDATES: usize = 1_000_000;

/// A policy with a value for each of its parameters: the thing that is deployed or replayed.
#[derive(Debug, Clone)]
pub struct Candidate {
    pub(crate) policy: Arc<Policy>,
    pub(crate) values: Arc<[Value]>,
}

impl Candidate {
    /// `policy` with the value that `choose` gives each parameter, of that parameter's type.
    pub fn new(policy: &Arc<Policy>, choose: impl FnMut(&Param) -> Value) -> Self {
        Self { policy: policy.clone(), values: policy.params.iter().map(choose).collect() }
    }

    /// `policy` as it is written.
    pub fn with_defaults(policy: &Arc<Policy>) -> Self {
        Self::new(policy, |param| param.default)
    }

    /// Each policy with every combination of the `choices` that it declares. A choice is a parameter's
    /// name and its values, where `LOW..HIGH` stands for each whole number between the two.
    pub fn grid(policies: &[Arc<Policy>], choices: &[(String, Vec<String>)]) -> Result<Vec<Self>> {
        let declared = || policies.iter().flat_map(|policy| &policy.params).map(|param| param.name.as_str());
        for (index, (name, _)) in choices.iter().enumerate() {
            if !declared().any(|known| known.eq_ignore_ascii_case(name)) {
                return Err(Error::usage(format!("no policy has a parameter `{name}`"))
                    .hint(suggest(name, declared())));
            }
            if choices[..index].iter().any(|(other, _)| other.eq_ignore_ascii_case(name)) {
                return Err(
                    Error::usage(format!("`{name}` is given twice")).hint(format!("write {name}=A,B"))
                );
            }
        }
        let mut candidates = Vec::new();
        for policy in policies {
            let options =
                |param: &Param| match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&param.name))
                {
                    Some((_, texts)) => values_of(param, texts),
                    None => Ok(vec![param.default]),
                };
            let options = policy.params.iter().map(options).collect::<Result<Vec<_>>>()?;
            let count = options.iter().fold(1usize, |count, values| count.saturating_mul(values.len()));
            if count > MOST_CANDIDATES - candidates.len() {
                return Err(too_many());
            }
            candidates.extend((0..count).map(|index| {
                let mut stride = count;
                let value = |values: &Vec<Value>| {
                    stride /= values.len();
                    values[index / stride % values.len()]
                };
                Self { policy: policy.clone(), values: options.iter().map(value).collect() }
            }));
        }
        Ok(candidates)
    }

    /// The policy that it is one of.
    pub fn policy(&self) -> &Arc<Policy> {
        &self.policy
    }

    /// Its values, in the order of the policy's parameters.
    pub fn values(&self) -> &[Value] {
        &self.values
    }

    /// The same with `value` for the parameter `name`, if it has one of that name and type.
    pub fn with(&self, name: &str, value: Value) -> Option<Self> {
        let is_it = |param: &Param| param.name == name && param.default.data_type() == value.data_type();
        let (place, mut values) = (self.policy.params.iter().position(is_it)?, self.values.to_vec());
        values[place] = value;
        Some(Self { policy: self.policy.clone(), values: values.into() })
    }

    /// The same revision as a candidate of `policy`, if it is one.
    pub fn as_one_of(&self, policy: &Arc<Policy>) -> Option<Self> {
        let moved = Self { policy: policy.clone(), values: self.values.clone() };
        (policy.params.len() == self.values.len() && moved.id() == self.id()).then_some(moved)
    }

    /// Whether it reads `record` or `laps_stalled`, and so acts otherwise from lap to lap.
    pub fn reads_standing(&self) -> bool {
        self.policy.answer.reads_standing()
    }

    /// Whether it returns the column `operator`.
    pub fn names_operators(&self) -> bool {
        self.policy.answer.has_operator
    }

    /// The policy's text with these values as the header's defaults.
    pub fn sql(&self) -> String {
        let mut text = self.policy.text.clone();
        for (param, value) in self.policy.params.iter().zip(self.values.iter()).rev() {
            if *value != param.default {
                text.replace_range(param.default_at.clone(), &value.to_string());
            }
        }
        text
    }

    /// The name of this revision in the log.
    pub fn id(&self) -> String {
        format!("{}-{}", self.policy.name, Digest::of(self.sql()).short())
    }

    /// Its values, by name.
    pub fn params(&self) -> BTreeMap<String, Number> {
        let number = |value| match value {
            Value::Int(value) => Some(Number::from(value)),
            Value::Float(value) => Number::from_f64(value),
        };
        let named = self.policy.params.iter().zip(self.values.iter());
        named.filter_map(|(param, value)| Some((param.name.clone(), number(*value)?))).collect()
    }

    /// Its values, as a JSON object.
    pub fn params_json(&self) -> String {
        serde_json::json!(self.params()).to_string()
    }
}

fn values_of(param: &Param, texts: &[String]) -> Result<Vec<Value>> {
    let wrong = |text: &str| {
        let hint = format!("give {}, several with commas between, or LOW..HIGH", param.default.type_name());
        Error::usage(format!("`{text}` is not a value of `{}`", param.name)).hint(hint)
    };
    let mut values = Vec::new();
    for text in texts.iter().map(|text| text.trim()) {
        let Some((low, high)) = text.split_once("..") else {
            values.push(param.default.parse_alike(text).ok_or_else(|| wrong(text))?);
            continue;
        };
        match (low.parse::<i32>(), high.parse::<i32>()) {
            (Ok(low), Ok(high)) if values.len() + low.abs_diff(high) as usize >= MOST_CANDIDATES => {
                return Err(too_many());
            }
            (Ok(low), Ok(high)) if low <= high => {
                values.extend((low..=high).filter_map(|value| param.default.parse_alike(&value.to_string())));
            }
            _ if matches!(param.default, Value::Float(_)) => {
                let hint = format!(
                    "LOW..HIGH steps by whole numbers; list the values, as in {}=0.1,0.3,0.5",
                    param.name
                );
                return Err(wrong(text).hint(hint));
            }
            _ => return Err(wrong(text)),
        }
    }
    if values.is_empty() { Err(wrong("")) } else { Ok(values) }
}

fn too_many() -> Error {
    Error::usage(format!("that makes more than {MOST_CANDIDATES} candidates")).hint("give fewer values")
}
