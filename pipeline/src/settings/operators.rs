//! `deploy.operators` and `deploy.duplicates`.

use dreamlog_schemas::event::Operator;
use dreamlog_schemas::{Error, Result, suggest};
use serde::Deserialize;

use super::Given;

/// Those to choose from, where a policy names none.
#[derive(Debug, Clone)]
pub(crate) enum Operators {
    /// All that the agent has.
    All,
    Named(Vec<Operator>),
}

/// What becomes of an attempt whose program has been evaluated before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Duplicates {
    Drop,
    Evaluate,
}

impl Operators {
    pub(super) fn take(given: &mut Given) -> Result<Option<Self>> {
        let written: Vec<String> = given.take_list("deploy.operators")?;
        let names: Vec<_> = written.iter().flat_map(|names| names.split(',')).map(str::trim).collect();
        let operator = |name: &str| {
            Operator::named(name).ok_or_else(|| {
                Error::usage(format!("deploy.operators: there is no operator `{name}`"))
                    .hint(suggest(name, Operator::ALL.map(Operator::name).into_iter().chain(["all"])))
            })
        };
        Ok(match names[..] {
            [] => None,
            [only] if only.eq_ignore_ascii_case("all") => Some(Self::All),
            _ => Some(Self::Named(names.into_iter().map(operator).collect::<Result<_>>()?)),
        })
    }
}
