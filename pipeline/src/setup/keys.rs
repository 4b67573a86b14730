//! Reads an API key from the variable that the settings name.

use dreamlog_runner::Section;
use dreamlog_runner::agents::Endpoint;
use dreamlog_schemas::{Error, Result};

pub(super) fn key_in(section: Section, variable: &str) -> Result<String> {
    // What is not a variable's name may be the key itself, so it is not repeated.
    if variable.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        || (variable.len() > 30 && variable.contains(char::is_lowercase))
    {
        return Err(Error::usage(format!("{section}.api_key_env is not the name of a variable"))
            .hint("put the key in the environment, and name its variable"));
    }
    std::env::var(variable).ok().filter(|key| !key.trim().is_empty()).ok_or_else(|| {
        Error::usage(format!("{variable} is not set"))
            .hint(format!("export the key in it, or name another variable with {section}.api_key_env"))
    })
}

/// The key in `variable`, or else in the one that `endpoint` usually has. An empty name means no key.
pub(super) fn key_for(
    section: Section,
    endpoint: &Endpoint,
    variable: Option<&str>,
) -> Result<Option<String>> {
    variable
        .or(endpoint.usual_key_variable())
        .filter(|name| !name.is_empty())
        .map(|name| key_in(section, name))
        .transpose()
}
