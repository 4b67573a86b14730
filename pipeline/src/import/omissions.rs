//! What an import tells its user beside its rows.

use std::collections::BTreeMap;

use super::brief;

/// What an import did not take as it stood: how many of each sort, and the first example.
#[derive(Debug, Clone, Default)]
pub struct Omissions(BTreeMap<&'static str, (usize, Option<String>)>);

impl Omissions {
    pub(super) fn count(&mut self, sort: &'static str, count: usize) {
        if count > 0 {
            self.0.entry(sort).or_default().0 += count;
        }
    }

    pub(super) fn one(&mut self, sort: &'static str, example: impl ToString) {
        let (count, first) = self.0.entry(sort).or_default();
        *count += 1;
        first.get_or_insert_with(|| brief(&example.to_string()));
    }

    pub(super) fn absorb(&mut self, other: Self) {
        for (sort, (more, example)) in other.0 {
            let (count, first) = self.0.entry(sort).or_default();
            (*count, *first) = (*count + more, first.take().or(example));
        }
    }

    /// A line for each sort.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(sort, counted)| match counted {
            (1, Some(example)) => format!("{sort}: {example}"),
            (count, Some(example)) => format!("{sort}: {count}, such as {example}"),
            (count, None) => format!("{sort}: {count}"),
        })
    }
}
