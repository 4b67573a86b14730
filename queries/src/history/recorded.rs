//! History as it was recorded, under `--beyond fail` and `hide`.

use dreamlog_schemas::event::Operator;

use super::forest::Record;
use super::{Forest, History, Seen, Worlds};
use crate::engine::{Node, Revealed, Source};

#[derive(Clone, Copy)]
pub(crate) struct Recorded<'a, const HIDE: bool> {
    worlds: &'a Worlds,
    records: &'a [Record],
}

impl<'a, const HIDE: bool> Recorded<'a, HIDE> {
    pub fn new(worlds: &'a Worlds) -> Self {
        Self { worlds, records: &worlds.forest.records }
    }

    #[inline]
    fn reveal(self, record: u32, missed: bool) -> ((), Revealed) {
        ((), Revealed { score: self.records[record as usize].score, source: Source::new(record, missed) })
    }
}

impl<const HIDE: bool> History for Recorded<'_, HIDE> {
    /// A node's source says all.
    type Cursor = ();

    const HIDES: bool = HIDE;

    fn root(self, world: usize) -> ((), Revealed) {
        self.reveal(self.worlds.forest.worlds[self.worlds.trees[world]].root, false)
    }

    #[inline]
    fn child(self, _: &[()], parent: &Node) -> Option<((), Revealed)> {
        let record = &self.records[parent.source.record()];
        let recorded = parent.children < record.child_count;
        let child = std::hint::select_unpredictable(
            recorded,
            record.first_child + parent.children,
            Forest::UNRECORDED,
        );
        (recorded || !HIDE).then(|| self.reveal(child, !recorded))
    }

    fn child_by(
        self,
        _: &[()],
        parent: &Node,
        seen: &mut Seen,
        operator: Option<Operator>,
    ) -> Option<((), Revealed)> {
        match seen.take(&self.worlds.forest, parent.source.record(), operator) {
            Some(child) => Some(self.reveal(child, false)),
            None => (!HIDE).then(|| self.reveal(Forest::UNRECORDED, true)),
        }
    }
}
