//! What a policy's parameter is set to.

use std::fmt;

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

/// A parameter's value.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// Of an `int` parameter.
    Int(i64),
    /// Of a `float` parameter. Always finite.
    Float(f64),
}

impl Value {
    /// Reads `text` as a value of the same type as this one.
    pub(crate) fn parse_alike(self, text: &str) -> Option<Self> {
        match self {
            Self::Int(_) => text.parse().ok().map(Self::Int),
            Self::Float(_) => text.parse().ok().filter(|value: &f64| value.is_finite()).map(Self::Float),
        }
    }

    /// The value as a float.
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    pub(crate) fn data_type(self) -> DataType {
        match self {
            Self::Int(_) => DataType::Int64,
            Self::Float(_) => DataType::Float64,
        }
    }

    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Self::Int(_) => "a whole number",
            Self::Float(_) => "a finite number",
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Float(value) => value.fmt(f),
        }
    }
}
