//! The index's inner pages. Each covers 16 by 16 pages of the height below, and holds their bounds,
//! so one tree answers lookups by key and by distance.

use bytemuck::{Pod, Zeroable};

use super::PAGE_VERSION;
use crate::{Bounds, ContentHash, FormatError, records::Records};

const MAGIC: [u8; 4] = *b"OAIN";
/// Bits of each coordinate that one step up the tree drops.
pub(crate) const STEP: u32 = 4;
const MAX_HEIGHT: u32 = 7;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Child {
    /// Block coordinates, shifted right by `STEP * height`.
    pub(crate) at: [i32; 2],
    pub(crate) page: ContentHash,
    pub(crate) bounds: Bounds,
}

impl Child {
    fn parent_at(&self) -> [i32; 2] {
        self.at.map(|at| at >> STEP)
    }

    fn order(&self) -> [[i32; 2]; 2] {
        [self.parent_at(), self.at]
    }
}

#[derive(Debug)]
pub(crate) struct Branch {
    /// 0 when the children are blocks.
    pub(crate) height: u32,
    pub(crate) children: Vec<Child>,
}

impl Branch {
    /// Its children are sorted by their parent, so the first and the last speak for all.
    pub(crate) fn lies_under(&self, parent: &Child) -> bool {
        let ends = [self.children.first(), self.children.last()];
        (ends.into_iter().flatten()).all(|it| it.parent_at() == parent.at)
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, FormatError> {
        let mut records = Records(bytes);
        records.opening(MAGIC, PAGE_VERSION)?;
        let &[height, count] = records.one::<[u32; 2]>()?;
        if height > MAX_HEIGHT {
            return Err(FormatError::malformed("the index is too deep"));
        }
        let children: &[Child] = records.take(count)?;
        if !children.is_sorted_by(|a, b| a.order() < b.order()) {
            return Err(FormatError::malformed(
                "a branch's children are out of order, or one is repeated",
            ));
        }
        Ok(Self {
            height,
            children: children.to_vec(),
        })
    }
}

/// Builds the tree over `children`, which are blocks, and returns its root.
#[cfg(feature = "write")]
pub(crate) fn write_tree<E>(
    mut children: Vec<Child>,
    mut put_page: impl FnMut(Vec<u8>) -> Result<ContentHash, E>,
) -> Result<Child, E> {
    use crate::records::{append, opening};

    let mut write = |height: u32, children: &[Child]| {
        let mut bytes = opening(MAGIC, PAGE_VERSION);
        append(&mut bytes, &[height, children.len() as u32]);
        append(&mut bytes, children);
        let bounds = children
            .iter()
            .fold(children[0].bounds, |all, it| all.union(it.bounds));
        Ok(Child {
            at: children[0].parent_at(),
            page: put_page(bytes)?,
            bounds,
        })
    };
    let mut height = 0;
    loop {
        children.sort_unstable_by_key(Child::order);
        if children.len() <= 1 << (2 * STEP) {
            return write(height, &children);
        }
        let families = children.chunk_by(|a, b| a.parent_at() == b.parent_at());
        children = families
            .map(|family| write(height, family))
            .collect::<Result<_, E>>()?;
        height += 1;
    }
}
