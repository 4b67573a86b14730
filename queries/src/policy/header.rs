//! A policy's parameters, declared in comments: `-- param NAME int|float DEFAULT [in LOW..HIGH]`.

use std::ops::Range;

use super::Fault;
use crate::Value;

const MOST_PARAMS: usize = 64;
const FORM: &str = "write `-- param NAME int|float DEFAULT in LOW..HIGH`; without a range it is not tuned";

/// A parameter of a policy.
#[derive(Debug, Clone)]
pub struct Param {
    /// Its name, in lower case.
    pub name: String,
    /// Its value unless another is given.
    pub default: Value,
    /// The lowest and highest values that a dream tries.
    pub range: Option<(Value, Value)>,
    /// Where the default stands in the policy's text.
    pub(super) default_at: Range<usize>,
}

pub(super) fn parse(text: &str) -> Result<Vec<Param>, Fault> {
    let mut params: Vec<Param> = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
        let Some(comment) = content.trim_start().strip_prefix("--") else { continue };
        let words: Vec<_> = comment.split_whitespace().collect();
        if !words.first().is_some_and(|word| word.eq_ignore_ascii_case("param")) {
            continue;
        }
        let param = declaration(text, &words[1..]).map_err(|problem| Fault::new(line, problem, FORM))?;
        if params.iter().any(|other| other.name == param.name) {
            return Err(Fault::new(
                line,
                format!("`{}` is declared twice", param.name),
                "remove one of the two",
            ));
        }
        if params.len() == MOST_PARAMS {
            let problem = format!("there are more than {MOST_PARAMS} parameters");
            return Err(Fault::new(line, problem, "write some of them as constants"));
        }
        params.push(param);
    }
    Ok(params)
}

/// `words` are slices of `text`.
fn declaration(text: &str, words: &[&str]) -> Result<Param, String> {
    let [name, kind, default, rest @ ..] = words else {
        return Err("a parameter needs a name, a type and a default".into());
    };
    if !name.starts_with(|c: char| c.is_ascii_alphabetic())
        || name.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_')
    {
        return Err(format!("`{name}` is not a name: use a letter, then letters, digits and `_`"));
    }
    let kind = match kind.to_lowercase().as_str() {
        "int" => Value::Int(0),
        "float" => Value::Float(0.0),
        _ => return Err(format!("`{kind}` is not a parameter's type")),
    };
    let value =
        |text: &str| kind.parse_alike(text).ok_or_else(|| format!("`{text}` is not {}", kind.type_name()));
    let start = default.as_ptr().addr() - text.as_ptr().addr();
    let (default_at, default) = (start..start + default.len(), value(default)?);
    let rest: Vec<_> = rest.iter().copied().take_while(|word| !word.starts_with("--")).collect();
    let rest = rest.join(" ").to_lowercase();
    let range = match rest.strip_prefix("in").and_then(|range| range.split_once("..")) {
        // `0...5` may end at 5 or at 0.5.
        Some((low, high)) if !rest.contains("...") => Some((value(low.trim())?, value(high.trim())?)),
        None if rest.is_empty() => None,
        _ => return Err(format!("the range of `{name}` cannot be read")),
    };
    match range {
        Some((low, high)) if low > high => Err(format!("the range {low}..{high} is empty")),
        _ => Ok(Param { name: name.to_lowercase(), default, range, default_at }),
    }
}

#[cfg(test)]
mod tests {
    use crate::{Candidate, Policy, Value};

    fn compile(header: &str) -> dreamlog_schemas::Result<std::sync::Arc<Policy>> {
        Policy::compile("p", &format!("{header}\nSELECT node FROM frontier"))
    }

    #[test]
    fn a_range_may_have_blanks_but_its_numbers_are_never_guessed() {
        let range =
            |text| compile(&format!("-- param x float 1 in {text}")).map(|policy| policy.params()[0].range);
        assert_eq!(range("0 .. .5 -- half"), Ok(Some((Value::Float(0.0), Value::Float(0.5)))));
        assert!(range("1..10 20").unwrap_err().message.contains("`10 20` is not"));
        assert!(range("0...5").unwrap_err().message.contains("cannot be read"));
    }

    #[test]
    fn line_ends_that_were_converted_twice_give_the_same_policy() {
        let id = |header| Candidate::with_defaults(&compile(header).unwrap()).id();
        assert_eq!(id("-- param x int 1\r\r"), id("-- param x int 1"));
    }
}
