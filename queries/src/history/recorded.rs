//! History as it was recorded, under `--beyond fail` and `hide`.

use super::{Forest, History};
use crate::engine::{Node, Revealed};

pub(crate) struct Recorded<'a> {
    pub forest: &'a Forest,
    pub hide: bool,
}

impl Recorded<'_> {
    #[inline]
    fn reveal(&self, index: u32) -> (u32, Revealed) {
        let record = &self.forest.records[index as usize];
        let capacity = if self.hide { record.child_count } else { Revealed::UNLIMITED };
        (
            index,
            Revealed { score: record.score, record: index, capacity, missed: index == Forest::UNRECORDED },
        )
    }
}

impl History for Recorded<'_> {
    type Cursor = u32;

    fn root(&self, world: usize) -> (u32, Revealed) {
        self.reveal(self.forest.worlds[world].root)
    }

    #[inline]
    fn child(&self, cursor: &u32, parent: &Node) -> Option<(u32, Revealed)> {
        let record = &self.forest.records[*cursor as usize];
        let recorded = parent.children < record.child_count;
        (recorded || !self.hide).then(|| {
            self.reveal(if recorded { record.first_child + parent.children } else { Forest::UNRECORDED })
        })
    }
}
