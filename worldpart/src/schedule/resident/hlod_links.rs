//! The links between HLOD proxies and their children, across chunks. Siblings lie side by side.

use super::{BlockSlot, ChunkId, IndexCell, ResidentIndex};
use crate::schedule::tables::{CELLS, CellMask, bits, prefetch};

/// The children of one proxy: a run of cells, which may go on in the block's next chunks. There are
/// none while their block is not resident.
#[derive(Clone, Copy, Default)]
struct Children {
    chunk: ChunkId,
    first_bit: u8,
    count: u32,
}

/// The links of one chunk's cells.
pub(crate) struct HlodLinks {
    pub(crate) has_parent: CellMask,
    /// The cells whose parent is not that of the cell before.
    first_siblings: CellMask,
    parents: [IndexCell; CELLS],
    children: [Children; CELLS],
}

impl HlodLinks {
    pub(super) fn new() -> Box<Self> {
        Box::new(Self {
            has_parent: 0,
            first_siblings: 0,
            parents: [IndexCell::default(); CELLS],
            children: [Children::default(); CELLS],
        })
    }

    /// Starts fetching the links that are about to be followed.
    #[inline]
    pub(crate) fn prefetch(&self, to_parents: bool, to_children: bool) {
        prefetch(&self.has_parent);
        if to_parents {
            prefetch(&self.parents);
        }
        if to_children {
            prefetch(&self.children);
        }
    }

    /// This cell and its siblings in the chunk: from the last first sibling at or below it, to just
    /// below the next one.
    #[inline]
    fn siblings(&self, bit: u32) -> CellMask {
        let up_to_here = CellMask::MAX >> (63 - bit);
        // Siblings that began in the chunk before start at bit 0.
        let first = (self.first_siblings & up_to_here | 1).ilog2();
        let from_first = CellMask::MAX << first;
        let later_starts = self.first_siblings & !up_to_here;
        let next_start = later_starts & later_starts.wrapping_neg();
        // With no next start this wraps to every bit.
        let below_next = next_start.wrapping_sub(1);
        from_first & below_next & self.has_parent
    }
}

impl ResidentIndex {
    /// The parents of `cells`, once each, with those of their children that are in this chunk.
    #[inline]
    pub(crate) fn parents(
        &self,
        chunk: ChunkId,
        cells: CellMask,
    ) -> impl Iterator<Item = (IndexCell, CellMask)> {
        let links = self.chunk(chunk).hlod.as_deref();
        let mut left = links.map_or(0, |links| cells & links.has_parent);
        std::iter::from_fn(move || {
            let links = links.filter(|_| left != 0)?;
            let bit = left.trailing_zeros();
            let siblings = links.siblings(bit);
            left &= !siblings;
            Some((links.parents[bit as usize], siblings))
        })
    }

    /// Each chunk that has children of `parent`, with those children.
    #[inline]
    pub(crate) fn children(&self, parent: IndexCell) -> impl Iterator<Item = (ChunkId, CellMask)> {
        let links = self.chunk(parent.chunk).hlod.as_deref();
        let mut left = links.map_or_else(Children::default, |it| it.children[parent.bit as usize]);
        std::iter::from_fn(move || {
            let count = left.count.min(CELLS as u32 - u32::from(left.first_bit));
            // With none left the shift is by 64, which ends the iteration.
            let lowest_bits = CellMask::MAX.checked_shr(64 - count)?;
            let in_this_chunk = (left.chunk, lowest_bits << left.first_bit);
            left.count -= count;
            if left.count != 0 {
                left.chunk = self.chunk(left.chunk).next;
                left.first_bit = 0;
            }
            Some(in_this_chunk)
        })
    }

    fn links_mut(&mut self, chunk: ChunkId) -> &mut HlodLinks {
        self.chunks[chunk].hlod.get_or_insert_with(HlodLinks::new)
    }

    /// A cell whose parent is missing, against the format's rule, streams as if it needed none.
    pub(super) fn link(&mut self, block: BlockSlot, parent_block: BlockSlot) {
        self.blocks[block].parent = Some(parent_block);
        self.blocks[parent_block].resident_children += 1;
        let mut last = None;
        for chunk in self.blocks[block].chunks.clone() {
            for bit in bits(self.chunk(chunk).present) {
                let key = self.cell(self.chunk(chunk), bit).key().parent();
                let is_first = last.is_none_or(|(last, _)| last != key);
                let found = match last {
                    Some((_, found)) if !is_first => found,
                    _ => self.find_in(parent_block, key),
                };
                last = Some((key, found));
                let Some(parent) = found else { continue };
                let links = self.links_mut(chunk);
                links.has_parent |= 1 << bit;
                links.first_siblings |= u64::from(is_first) << bit;
                links.parents[bit as usize] = parent;
                let children = &mut self.links_mut(parent.chunk).children[parent.bit as usize];
                if is_first {
                    *children = Children {
                        chunk,
                        first_bit: bit,
                        count: 0,
                    };
                }
                children.count += 1;
            }
        }
    }

    pub(super) fn unlink(&mut self, block: BlockSlot) {
        let Some(parent_block) = self.blocks[block].parent.take() else {
            return;
        };
        for chunk in self.blocks[block].chunks.clone() {
            for (parent, _) in self.parents(chunk, CellMask::MAX).collect::<Vec<_>>() {
                self.links_mut(parent.chunk).children[parent.bit as usize] = Children::default();
            }
            let links = self.links_mut(chunk);
            links.has_parent = 0;
            links.first_siblings = 0;
        }
        self.blocks[parent_block].resident_children -= 1;
        self.list_if_idle(parent_block);
    }
}
