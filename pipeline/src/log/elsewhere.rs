//! Finds in this store what a coordinator has named in its own. A name holds a commit's whole hash, so it cannot fit
//! another store, and only one who has read this one can give it.

use std::sync::Arc;

use dreamlog_queries::{Head, Stretch};
use dreamlog_schemas::{Digest, Error, Result};

use super::Warn;
use super::commit::checked_header;
use super::piece::Span;
use super::reading::Reader;
use super::segment::{Listed, Segment};
use super::store::Store;

/// It tells nothing of what the store has.
pub(crate) fn other_store() -> Error {
    Error::failed("it serves another store")
}

impl Span {
    pub fn address(&self) -> String {
        format!("{} {} {}", self.first, self.last, self.hash)
    }

    pub fn head(self) -> Head {
        Head { commit: self.last, hash: self.hash }
    }
}

pub(crate) async fn has_commit(store: &Store, head: &Head) -> Result<bool> {
    let hash = match head.commit {
        0 => Some(Digest::zero()),
        number => {
            let file = store.commit(number).await?;
            file.map(|file| checked_header(number, &file)).transpose()?.map(|header| header.hash)
        }
    };
    Ok(hash.as_ref() == Some(&head.hash))
}

/// The segment that has `address`. If it has been merged away since, it is made again from the log.
pub(crate) async fn stretch(store: &Store, warn: &Warn, address: &str) -> Result<Arc<dyn Stretch>> {
    let read = || {
        let mut parts = address.split(' ');
        let (first, commit): (u64, _) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        let hash = Digest::try_from(parts.next()?.to_owned()).ok()?;
        (1..=commit).contains(&first).then_some((first, Head { commit, hash }))
    };
    let ((first, head), reader) =
        (read().ok_or_else(other_store)?, Reader { store: store.clone(), warn: warn.clone() });
    let listed = Listed::all(store).await?;
    let alike: Vec<_> =
        listed.iter().filter(|listed| (listed.first, listed.last) == (first, head.commit)).collect();
    let opened = reader.open_all(&alike).await?.segments;
    if let Some(segment) = opened.into_iter().find(|segment| segment.span().hash == head.hash) {
        return Ok(segment);
    }
    if !has_commit(store, &head).await? {
        return Err(other_store());
    }
    let mut pieces = Vec::new();
    reader.read_commits(first..=head.commit, &mut pieces).await?;
    Ok(Segment::merge(&pieces, &Span::of(&pieces), &reader).await?)
}
