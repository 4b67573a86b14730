//! History as it was recorded, under `--beyond fail` and `hide`.

use super::{Forest, History};
use crate::engine::{Node, Revealed};

pub(crate) struct Recorded<'a> {
    pub forest: &'a Forest,
    pub trees: &'a [usize],
    pub hide: bool,
}

impl Recorded<'_> {
    #[inline]
    fn reveal(&self, index: u32) -> ((), Revealed) {
        let record = &self.forest.records[index as usize];
        let capacity = if self.hide { record.child_count } else { Revealed::UNLIMITED };
        ((), Revealed { score: record.score, record: index, capacity, missed: index == Forest::UNRECORDED })
    }
}

impl History for Recorded<'_> {
    /// A node's `record` says all.
    type Cursor = ();

    fn root(&self, world: usize) -> ((), Revealed) {
        self.reveal(self.forest.worlds[self.trees[world]].root)
    }

    #[inline]
    fn child(&self, _: &[()], parent: &Node) -> Option<((), Revealed)> {
        let record = &self.forest.records[parent.record as usize];
        let recorded = parent.children < record.child_count;
        let child = std::hint::select_unpredictable(
            recorded,
            record.first_child + parent.children,
            Forest::UNRECORDED,
        );
        (recorded || !self.hide).then(|| self.reveal(child))
    }
}
