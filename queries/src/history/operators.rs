//! History for a policy that names operators: an attempt reveals only what that operator made.

use dreamlog_schemas::event::Operator;

use super::Forest;

/// Which recorded children of one revealed node are revealed too. Those of each operator come in order, so
/// it is enough to know where to look on for each.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Seen([u32; Operator::ALL.len()]);

impl Seen {
    /// The first unrevealed child of `record` that `wanted` made, or that any operator did. It counts as revealed.
    pub(super) fn take(&mut self, forest: &Forest, record: usize, wanted: Option<Operator>) -> Option<u32> {
        let children = forest.records[record].children();
        let next_of = |operator: Operator| {
            let passed = &mut self.0[operator as usize];
            let later = children.clone().skip(*passed as usize);
            *passed += later.take_while(|child| forest.facts.operator(*child) != operator).count() as u32;
            Some((children.start + *passed, operator)).filter(|(child, _)| children.contains(child))
        };
        let candidates =
            Operator::ALL.into_iter().filter(|operator| wanted.is_none_or(|wanted| wanted == *operator));
        let (child, operator) = candidates.filter_map(next_of).min()?;
        self.0[operator as usize] += 1;
        Some(child)
    }
}
